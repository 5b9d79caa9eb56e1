"""Suite 1's tables, as data, text and files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ces.core.settings import PRESETS
from ces.explainers.baselines import BASELINES
from ces.metrics import Row, catalogue
from ces.metrics.statistics import paired, summarise, widened
from ces.render.text.tables import csv_text, estimate, number, text_table

RANKING = (
    "fidelity",
    "cause_stability",
    "parent_stability",
    "cause_precision",
    "cause_recall",
    "parent_precision",
    "parent_recall",
    "fault_detection",
    "false_alarm",
)
FILES = (
    *(f"leaderboard.{kind}" for kind in ("csv", "txt", "png")),
    *("differences.csv", "readings.csv", "cost.csv", "curves.png"),
)
_DIAGNOSTICS = ("cause_sufficiency", "cause_size", "parent_sufficiency", "parent_size", "seconds")


def headline(rows: pd.DataFrame, preset: str = "faithful") -> pd.DataFrame:
    """The presets as they are, and the other methods at the size of this one."""
    return rows[rows["cut"].isin(["own", preset])]


def differences(
    readings: pd.DataFrame, by: Sequence[str] = (), preset: str = "faithful"
) -> pd.DataFrame:
    """Each method minus the preset, at the preset's size and paired by episode."""
    return paired(headline(readings, preset), by, against=preset)


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """``print`` it to read it."""

    suite: int
    quick: bool
    readings: pd.DataFrame
    """One row for each episode, method, cut and metric."""
    timings: pd.DataFrame
    skipped: dict[tuple[str, str], str]
    """(group, method) -> why it sat episodes out."""
    errors: dict[str, str]
    """Outside explainer -> why it has no row."""

    @classmethod
    def of(cls, results: Sequence[Row], errors: dict[str, str], *, quick: bool) -> "Leaderboard":
        """Tabulate the runner's results on the stored episodes."""
        readings, timings, skipped = [], [], {}
        for result in results:
            place = {"group": result["family"], "run": result["subject"], "seed": result["seed"]}
            if result["status"] != "scored":
                skipped[result["family"], result["method"]] = result["reason"]
                continue
            readings += [place | row for row in result["readings"]]
            timings += [place | row for row in result["timings"]]
        return cls(1, quick, pd.DataFrame(readings), pd.DataFrame(timings), skipped, errors)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """group, method, cut, metric, value, low, high, n, runs."""
        return widened(summarise(self.readings, ["group", "method", "cut"]))

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each method minus `faithful`, paired by episode."""
        return widened(differences(self.readings, ["group"]), "difference")

    @cached_property
    def costs(self) -> pd.DataFrame:
        """Simulator steps, policy calls and CPU seconds for one episode."""
        keys = ["group", "run", "seed", "method"]
        long = self.timings.melt(keys, var_name="metric", value_name="total").assign(count=1)
        return widened(summarise(long, ["group", "method"]))

    def files(self) -> dict[str, bytes | str]:
        from ces.benchmark.figures import curves_figure, leaderboard_figure
        from ces.render.figures.style import figure_bytes

        versions = {"suite": self.suite, "metric_version": catalogue.VERSION}
        tables = {"leaderboard": self.scores, "differences": self.differences}
        tables |= {"readings": self.readings, "cost": self.costs}
        return {
            **{f"{name}.csv": csv_text(table.assign(**versions)) for name, table in tables.items()},
            "leaderboard.txt": f"{self}\n",
            "leaderboard.png": figure_bytes(leaderboard_figure(headline(self.scores), RANKING)),
            "curves.png": figure_bytes(curves_figure(self.scores)),
        }

    def __repr__(self) -> str:
        return f"<Leaderboard of {self.readings['method'].nunique()} methods>"

    def __str__(self) -> str:
        lines = [
            f"Stored episodes, version {self.suite}{' (the quick few)' * self.quick}; "
            f"metrics, version {catalogue.VERSION}.",
            "The presets choose their own sizes. Every other method is cut to that of faithful.",
            "faithful optimises sufficiency, so don't rank by it. Intervals on so few are rough.",
            "Fidelity far outside 0 to 1 means that blinding the agent hardly changes its return.",
        ]
        scores = pd.concat([headline(self.scores), self.costs])
        for group, found in scores.groupby("group", sort=False):
            episodes = (
                self.readings[self.readings["group"] == group].groupby(["run", "seed"]).ngroups
            )
            lines.append(f"\n{group} ({episodes} episode{'s' * (episodes != 1)})")
            values = found.pivot(index="method", columns="metric", values="value")
            values = values.loc[found["method"].unique()]
            names = [name for name in (*RANKING, *_DIAGNOSTICS) if name in values]
            tops, _, bottoms = zip(*(name.rpartition("_") for name in names), strict=True)
            rows = [[method, *map(number, row)] for method, *row in values[names].itertuples()]
            lines.append(text_table(["", *tops], [["", *bottoms], *rows]))
            lines += [f"{m} sat out: {why}" for (g, m), why in self.skipped.items() if g == group]
            lines += self._gaps(str(group))
        lines += [f"\n{name} has no row: {why}" for name, why in self.errors.items()]
        return "\n".join(lines)

    def _gaps(self, group: str) -> list[str]:
        gaps = self.differences
        gaps = gaps[(gaps["group"] == group) & gaps["metric"].isin(RANKING) & (gaps["n"] > 1)]
        lines = []
        for method, own in gaps[~gaps["method"].isin([*PRESETS, *BASELINES])].groupby("method"):
            lines.append(f"{method} minus faithful, with 95% intervals:")
            lines += [
                f"  {row.metric:<17}{estimate(row.difference, row.low, row.high, '+')}"
                for row in own.itertuples()
            ]
        return lines
