"""A ranking of explainers as text, and the cells that its page shows too."""

from typing import Any, NamedTuple

import pandas as pd

from ces.render.text.phrases import counted, fold
from ces.render.text.tables import number, text_table

QUESTIONS = {
    "causes": "Which states drove each action?",
    "parents": "What produced each state?",
    "moments": "Which steps decided the return?",
    "faults": "Which sensor was tampered with?",
    "bugs": "Why does a good agent fail here?",
}
CHECKS = {
    "cause_stability": ("Stability", "How alike the causes are on another background"),
    "randomised_similarity": (
        "Randomised",
        "How alike they are with random weights; less is better",
    ),
    "shap_jaccard": ("SHAP", "Their overlap with SHAP's top states"),
    "aim": ("AIM", "How often the action survives zeroing the top states; less is better"),
    "aum": ("AUM", "How often it survives zeroing the bottom states"),
    "pgi": ("PGI", "How far noise on the top states moves the action's score"),
    "pgu": ("PGU", "The same for the bottom states; less is better"),
    "ris": ("RIS", "How far the scores move when the states are nudged; less is better"),
}
LEGEND = (
    "A score is 0 at chance and 1 at best, with its 95% interval; on bugs it is the share named "
    "rightly. Cost is simulator steps plus policy calls for one case, and * marks a method that no "
    "cheaper one beats. Two methods are compared on the cases that both entered."
)
CHECKS_LEGEND = "Checks on suite 1's stored episodes, which rank nothing"


class Scorecard(NamedTuple):
    title: str
    entrants: pd.DataFrame
    """This table and the next are those of entrants.csv and families.csv."""
    families: pd.DataFrame
    small_budget: tuple[int, ...] | None
    """Simulator steps and policy calls."""
    cautions: dict[str, list[str]]
    """By track."""
    checks: pd.DataFrame
    """Method -> its CHECKS. It is empty where they were not run."""
    remarks: list[str]

    @property
    def tracks(self) -> list[str]:
        return list(self.entrants["track"].unique())

    def heading(self, track: str) -> str:
        counts = self.families[self.families["track"] == track].groupby("family")["n"].first()
        families = "1 family" if len(counts) == 1 else f"{len(counts)} families"
        return f"{QUESTIONS[track]} ({counted(int(counts.sum()), 'case')} in {families})"

    def small_heading(self) -> str:
        assert self.small_budget
        return "Within {:,} steps and {:,} calls, past which a case counts as chance".format(
            *self.small_budget
        )

    def rows(self, track: str, budget: str = "full") -> list[list[str]]:
        """A header, then a row for each method. A column that is empty is left out."""
        own = self.entrants.query("track == @track and budget == @budget")
        cells = [_cells(row) for row in own.itertuples()]
        names = [name for name in cells[0] if not name or any(row[name] for row in cells)]
        return [names, *([row[name] for name in names] for row in cells)]

    def check_rows(self) -> list[list[str]]:
        """A header, then a row for each method."""
        names = [name for name in CHECKS if name in self.checks]
        rows = [[m, *map(number, values)] for m, *values in self.checks[names].itertuples()]
        return [["Method", *(CHECKS[name][0] for name in names)], *rows] if names else []


def ranking_text(card: Scorecard) -> str:
    parts = [f"{card.title}\n{fold(LEGEND, hanging=0)}"]
    for track in card.tracks:
        lines = [f"{track}: {card.heading(track)}", _table(card.rows(track))]
        parts.append("\n".join([*lines, *map(fold, card.cautions[track])]))
        if card.small_budget:
            parts.append(f"{card.small_heading()}:\n{_table(card.rows(track, 'small'))}")
    if checks := card.check_rows():
        parts.append(f"{CHECKS_LEGEND} (see docs/metrics.md)\n{_table(checks)}")
    return "\n\n".join(filter(None, [*parts, "\n".join(card.remarks)]))


def _cells(row: Any) -> dict[str, str]:
    full = row.budget == "full"
    return {
        "": "-" if pd.isna(row.place) else str(row.place),
        "Method": row.method,
        "Score": f"{_score(row.score)} [{_score(row.low, 0)}, {_score(row.high, 0)}]",
        "Cost": f"{row.simulator_steps + row.policy_calls:,}{'*' * row.frontier}" * full,
        "Against the first": f"{_score(row.difference)} {row.verdict}" * pd.notna(row.verdict),
        "Cases": f"{row.entered}/{row.cases}",
        "Planted": _score(row.planted) * full,
        "Stopped": "" if full else f"{row.stopped:.0f}" * bool(row.stopped),
    }


def _table(rows: list[list[str]]) -> str:
    return text_table(rows[0], rows[1:])


def _score(value: float, width: int = 5) -> str:
    return "" if pd.isna(value) else f"{round(value, 2) + 0.0:{width}.2f}"
