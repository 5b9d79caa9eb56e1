"""The result of suite 2, as data, text, figures and a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ces.benchmark.leaderboard import Leaderboard, headline
from ces.benchmark.scores import Standings, standings
from ces.benchmark.suites import SUITE
from ces.envs.designs import DESIGNS
from ces.metrics.statistics import summarise
from ces.render.text.ranking import CHECKS, Scorecard, ranking_text
from ces.render.text.tables import csv_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = (
    *(f"ranking.{kind}" for kind in ("csv", "txt", "png", "html")),
    *("families.csv", "families.png", "pairs.csv", "cases.csv"),
)
_STORED_TABLES = ("scores", "differences", "readings", "costs", "timings")


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """``print`` it to read it. It also has the tables of its `stored` leaderboard."""

    cases: pd.DataFrame
    """One row for each case and entrant."""
    quick: bool = False
    errors: dict[str, str] = field(default_factory=dict)
    """Outside explainer -> why it has no row."""
    notes: Sequence[str] = ()
    stored: Leaderboard | None = None
    """Suite 1's tables, which give the checks beside the ranking."""
    suite: int = SUITE

    @cached_property
    def standings(self) -> Standings:
        return standings(self.cases)

    @property
    def skipped(self) -> dict[tuple[str, str], str]:
        """(group or family, method) -> why it sat cases out."""
        idle = self.cases.dropna(subset="reason")[["family", "method", "reason"]].to_numpy()
        skipped = {(family, method): reason for family, method, reason in idle}
        return skipped | (self.stored.skipped if self.stored else {})

    def to_frame(self) -> pd.DataFrame:
        """track, method, score, low, high, simulator_steps, policy_calls."""
        return self.standings.ranking.copy()

    def plot(self, *, by_family: bool = False) -> "Figure":
        """Each track's scores against their costs, or else by family."""
        from ces.render.figures.ranking import cost_figure, family_figure

        found = self.standings
        return family_figure(found.families) if by_family else cost_figure(found.ranking)

    def files(self) -> dict[str, bytes | str]:
        found = self.standings
        tables = {"families": found.families, "pairs": found.pairs, "cases": self.cases}
        return {
            **(self.stored.files() if self.stored else {}),
            **{
                f"{name}.csv": csv_text(table.assign(suite=SUITE)) for name, table in tables.items()
            },
            "ranking.csv": csv_text(found.ranking),
            "ranking.txt": f"{self}\n",
            "ranking.png": self._pictures[0],
            "families.png": self._pictures[1],
            "ranking.html": self._page(),
        }

    def __getattr__(self, name: str) -> Any:
        if name in _STORED_TABLES and self.stored:
            return getattr(self.stored, name)
        hint = "; the stored episodes were not run" * (name in _STORED_TABLES)
        raise AttributeError(f"this ranking has no {name!r}{hint}")

    def __repr__(self) -> str:
        return f"<Ranking of {self.cases['method'].nunique()} methods>"

    def __str__(self) -> str:
        return ranking_text(self._sheet)

    def _repr_html_(self) -> str:
        from ces.render.pages.notebook import embed

        return embed(self._page(), "Ranking of explainers")

    def _page(self) -> str:
        from ces.render.pages.ranking import ranking_page

        return ranking_page(self._sheet, self._pictures[0])

    @cached_property
    def _pictures(self) -> list[bytes]:
        from ces.render.figures.style import figure_bytes

        return [figure_bytes(self.plot(by_family=by_family)) for by_family in (False, True)]

    @cached_property
    def _sheet(self) -> Scorecard:
        found, checks = self.standings, pd.DataFrame()
        if self.stored:
            readings = headline(self.stored.readings)
            checks = summarise(readings[readings["metric"].isin(list(CHECKS))], ["method"])
            checks = checks.pivot(index="method", columns="metric", values="value")
        first = f", on seeds from {self.cases['seed'].min()}" if len(self.cases) else ""
        title = f"Suite {SUITE}{' (the quick few cases)' * self.quick}{first}"
        return Scorecard(title, found.ranking, found.families, found.pairs, checks, self._remarks())

    def _remarks(self) -> list[str]:
        remarks = list(dict.fromkeys(self.notes))
        remarks += [
            f"{family} is left out of {track}: what there is to explain is within noise."
            for track, family in self.standings.left_out
        ]
        for (track, method), rows in self.cases.groupby(["track", "method"], sort=False):
            if len(reasons := rows["reason"].dropna()):
                result = "has no row" if len(reasons) == len(rows) else "scores 0 there"
                remarks.append(
                    f"On {track}, {method} sat out {len(reasons)} of {len(rows)} cases and "
                    f"{result}: {reasons.mode().iloc[0]}."
                )
        ours = self.cases.query("track == 'causes' and method == 'faithful'")
        if not ours["family"].isin(list(DESIGNS)).all():
            remarks.append(
                "On trained agents causes are scored by fidelity, a near relative of what faithful "
                "optimises. Read the known worlds and the faults too."
            )
        return remarks + [f"{name} has no row: {why}" for name, why in self.errors.items()]
