"""Where the default preset loses, and which of its targets it meets."""

from ces.metrics.catalogue import METRICS
from experiments.findings.data import PaperParts, RunResults, Table, TableRow, listed, plain
from experiments.findings.leaderboard import group_name

_RANKING = {
    "frame_fidelity": "frame fidelity",
    "fidelity": "signed fidelity",
    "stability": "stability",
    "randomised_similarity": "randomisation check",
    "cause_precision": "cause precision",
    "cause_recall": "cause recall",
    "parent_precision": "parent precision",
    "parent_recall": "parent recall",
    "fault_detection": "faults found",
    "false_alarm": "false alarms",
}
_SETTINGS = {"end-to-end": ", end to end", "equal": ", at equal size"}


def findings(run: RunResults) -> PaperParts:
    families, (compared, lost) = _families(run), _comparisons(run)
    entered = len(run.rows("ranking-families", method="faithful"))
    verdicts = run.rows("targets")["verdict"].value_counts()
    return {
        "family-losses": (
            f"Of its {entered} scores in a family on a track, faithful is clearly beaten in "
            f"{len(families.rows)}: another entrant's interval lies wholly above its own."
        ),
        "family-losses-table": families,
        "losses": (
            f"Of {compared} paired comparisons outside that suite, on the measures that rank "
            f"methods, faithful clearly loses {sum(map(len, lost.values()))}."
        ),
        "losses-table": Table(
            ["Measure", "Agents", "Lost to, and by how much"],
            [[*place, listed(rivals)] for place, rivals in sorted(lost.items())],
        ),
        "targets": (
            f"Of {verdicts.sum()} targets that were set before the method was tuned, "
            f"{verdicts.get('met', 0)} are met on these episodes, {verdicts.get('missed', 0)} "
            f"are missed, and {verdicts.get('unclear', 0)} are unclear."
        ),
        "targets-table": _targets(run),
    }


def _families(run: RunResults) -> Table:
    rows = []
    scores = run.rows("ranking-families").rename(columns={"score": "value"})
    for (track, family), own in scores.groupby(["track", "family"], sort=False):
        for ours in own[own["method"] == "faithful"].to_dict("records"):
            above = own[own["low"] > ours["high"]].sort_values("value", ascending=False)
            if len(above) and ours["n"] > 1:
                best = above.to_dict("records")[0]
                cells = f"{TableRow(ours):.2fi}", plain(best["method"]), f"{TableRow(best):.2fi}"
                rows.append([str(track), str(family), str(ours["n"]), *cells])
    return Table(["Track", "Family", "Cases", "faithful", "Beaten by", "Its score"], rows)


def _comparisons(run: RunResults) -> tuple[int, dict[tuple[str, str], list[str]]]:
    """How many there are, and by measure and group, each paired interval that favours another."""
    rows = run.rows("leaderboard", compared_with="faithful")
    rows = rows[rows["metric"].isin(_RANKING)]
    lost: dict[tuple[str, str], list[str]] = {}
    for row in rows.to_dict("records"):
        gap = TableRow(row).gap
        if gap.sign == METRICS[row["metric"]].better:
            setting = _SETTINGS.get(row["track"]) or _SETTINGS.get(row["cut"], "")
            rival = f"{plain(row['method'])} ({abs(gap.value):.2g}{setting})"
            lost.setdefault((_RANKING[row["metric"]], group_name(row["group"])), []).append(rival)
    return len(rows), lost


def _targets(run: RunResults) -> Table:
    rows = [
        [row["target"], row["bound"], f"{TableRow(row):.3fi}", str(row["n"]), row["verdict"]]
        for row in run.rows("targets").fillna({"verdict": ""}).to_dict("records")
    ]
    return Table(["Target", "Bound", "Mean", "n", "Verdict"], rows)
