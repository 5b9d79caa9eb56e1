"""Suite 2's ranking."""

from typing import NamedTuple

from ces.core.edges import TRACKS
from experiments.findings.data import PaperParts, RunResults, Table, TableRow, plain

_QUESTIONS = {
    "causes": "Which states drove each action?",
    "parents": "What produced each state?",
    "moments": "Which steps decided the return?",
    "faults": "Which sensor was tampered with?",
}
_SIDES = {1: "ahead", 0: "unclear", -1: "behind"}


class _Duel(NamedTuple):
    """`faithful` and the best of the other entrants, on one track."""

    place: str
    ours: TableRow
    rival: TableRow
    lead: TableRow
    cost: str


def findings(run: RunResults) -> PaperParts:
    tracks: list[str] = [track for track in TRACKS if len(run.rows("ranking", track=track))]
    duels = {track: _duel(run, track) for track in tracks}
    return {
        "ranking-table": _ranking_table(run, tracks),
        "duels-table": _duels_table(duels),
    }


def _duel(run: RunResults, track: str) -> _Duel:
    rows = run.rows("ranking", track=track).rename(columns={"score": "value"})
    methods = list(rows["method"])
    rival = next(method for method in methods if method != "faithful")
    pair = run.one("ranking-pairs", track=track, method="faithful", against=rival)
    scores = {row["method"]: TableRow(row | {"n": pair["n"]}) for row in rows.to_dict("records")}
    lead = TableRow({**pair.row, "value": pair["difference"]})
    place = f"{1 + methods.index('faithful')} of {len(methods)}"
    cheap = "overruling" if track == "moments" else "occlusion"
    ours, theirs = (
        scores[m]["simulator_steps"] + scores[m]["policy_calls"] for m in ("faithful", cheap)
    )
    cost = f"{float(f'{ours / theirs:.2g}'):,g}× {cheap}'s"
    return _Duel(place, scores["faithful"], scores[rival], lead, cost)


def _duels_table(duels: dict[str, _Duel]) -> Table:
    rows = [
        [
            f"{_QUESTIONS[track]} ({track})",
            f"{ours:.2fi}",
            place,
            f"{rival:.2f}, {plain(rival.row['method'])}",
            f"{lead:.2fi}, {_SIDES[lead.sign]}",
            cost,
        ]
        for track, (place, ours, rival, lead, cost) in duels.items()
    ]
    return Table(["Track", "faithful", "Place", "Best other", "Our lead", "Our cost"], rows)


def _ranking_table(run: RunResults, tracks: list[str]) -> Table:
    rows = run.rows("ranking").rename(columns={"score": "value"}).assign(n=2)
    cells = {(r["method"], r["track"]): f"{TableRow(r):.2fi}" for r in rows.to_dict("records")}
    body = [
        [plain(method), *(cells.get((method, track), "") for track in tracks)]
        for method in rows["method"].unique()
    ]
    cases = run.rows("ranking-pairs").groupby("track")["n"].max()
    return Table(["Entrant", *(f"{track} (n = {cases[track]})" for track in tracks)], body)
