"""A ranking of explainers as text, and the cells that its page shows too."""

from typing import NamedTuple

import pandas as pd

from ces.render.text.tables import number, text_table

QUESTIONS = {
    "causes": "Which states drove each action?",
    "parents": "What produced each state?",
    "moments": "Which steps decided the return?",
    "faults": "Which sensor was tampered with?",
}
CHECKS = {
    "cause_stability": "Stability",
    "randomised_similarity": "Randomised",
    "shap_jaccard": "SHAP",
    "aim": "AIM",
    "aum": "AUM",
    "pgi": "PGI",
    "pgu": "PGU",
    "ris": "RIS",
}
HEADER = ("", "Method", "Score [95% interval]", "Against the first", "Steps", "Calls")
LEGEND = (
    "A score is 0 at chance and 1 at best. Steps (simulator) and calls (policy) are for one case."
)
CHECKS_LEGEND = "Checks on suite 1's stored episodes, which rank nothing (see docs/metrics.md)"


class Scorecard(NamedTuple):
    """The tables are those of `ces.benchmark.scores.Standings`."""

    title: str
    ranking: pd.DataFrame
    families: pd.DataFrame
    pairs: pd.DataFrame
    checks: pd.DataFrame
    """Method -> its CHECKS. It is empty where they were not run."""
    remarks: list[str]

    @property
    def tracks(self) -> list[str]:
        return list(self.ranking["track"].unique())

    def heading(self, track: str) -> str:
        counts = self.families[self.families["track"] == track].groupby("family")["n"].first()
        families = "1 family" if len(counts) == 1 else f"{len(counts)} families"
        return f"{QUESTIONS[track]} ({counts.sum()} cases in {families})"

    def rows(self, track: str) -> list[list[str]]:
        """The cells under HEADER. A method is "behind" if the paired interval excludes zero."""
        ranked = self.ranking[self.ranking["track"] == track].to_dict("records")
        pairs = self.pairs[self.pairs["track"] == track]
        gaps = pairs[pairs["against"] == ranked[0]["method"]].to_dict("records")
        verdicts = {
            gap[
                "method"
            ]: f"{_score(gap['difference'])} {'behind' if gap['high'] < 0 else 'unclear'}"
            for gap in gaps
        }
        return [
            [
                str(1 + sum(other["score"] > row["score"] for other in ranked)),
                row["method"],
                f"{_score(row['score'])} [{_score(row['low'], 0)}, {_score(row['high'], 0)}]",
                verdicts.get(row["method"], ""),
                f"{row['simulator_steps']:,}",
                f"{row['policy_calls']:,}",
            ]
            for row in ranked
        ]

    def check_rows(self) -> list[list[str]]:
        """A header, then a row for each method."""
        names = [name for name in CHECKS if name in self.checks]
        rows = [[m, *map(number, values)] for m, *values in self.checks[names].itertuples()]
        return [["Method", *(CHECKS[name] for name in names)], *rows] if names else []


def ranking_text(sheet: Scorecard) -> str:
    parts = [f"{sheet.title}\n{LEGEND}"]
    parts += [
        f"{track}: {sheet.heading(track)}\n{text_table(HEADER, sheet.rows(track))}"
        for track in sheet.tracks
    ]
    if checks := sheet.check_rows():
        parts.append(f"{CHECKS_LEGEND}\n{text_table(checks[0], checks[1:])}")
    return "\n\n".join(filter(None, [*parts, "\n".join(sheet.remarks)]))


def _score(value: float, width: int = 5) -> str:
    return f"{round(value, 2) + 0.0:{width}.2f}"
