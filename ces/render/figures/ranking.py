"""A ranking of explainers: score against cost, and score by family."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ces.render.figures.style import WIDTH, style
from ces.render.figures.typeset import Sheet
from ces.render.palette import FAINT, INK, MUTED, PALETTE, RULE

SHADES = LinearSegmentedColormap.from_list("score", ["#f0a070", "#ffffff", "#5aa9d6"])
"""From −1 through chance to 1, and light enough throughout for dark text."""
_LABEL_GAP = 0.06  # of the range of scores in a panel
_LONG_NAME = 22


@style()
def cost_figure(ranking: pd.DataFrame) -> Figure:
    """A panel for each track, with 95% intervals and a line along the frontier of cost."""
    tracks = list(ranking.groupby("track", sort=False))
    columns = 2 if len(tracks) > 1 and ranking["method"].str.len().max() < _LONG_NAME else 1
    rows = -(-len(tracks) // columns) or 1
    figure = Sheet(figsize=(WIDTH, 3.3 * rows), layout="constrained")
    for turn, (track, own) in enumerate(tracks, 1):
        axes = figure.add_subplot(rows, columns, turn)
        own = own.sort_values("score", ascending=False)
        costs = (own["simulator_steps"] + own["policy_calls"]).to_numpy(float)
        axes.axhline(0, color=RULE, zorder=0)
        axes.vlines(costs, own["low"], own["high"], color=PALETTE[0], linewidth=1)
        axes.scatter(costs, own["score"], color=PALETTE[0], s=20, zorder=3)
        if "frontier" in own:
            best, partial = own["frontier"].to_numpy(bool), own["place"].isna().to_numpy()
            axes.step(costs[best], own["score"][best], where="pre", color=PALETTE[1], linewidth=1)
            axes.scatter(costs[partial], own["score"][partial], color="white", s=7, zorder=4)
        axes.set_xscale("symlog", linthresh=100, linscale=0.5)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))  # the default needs mathtext
        axes.set_xlim(-40, 3 * max(costs.max(), 1e3))
        _label(axes, list(own["method"]), costs, own["score"].to_numpy(), own["low"].min())
        axes.set_title(str(track))
        axes.set(xlabel="Simulator steps + policy calls a case", ylabel="Score")
        axes.update_datalim([(0, -0.1), (0, 1), (0, own["low"].min())])
        axes.autoscale(axis="y")
    return figure


@style()
def family_figure(families: pd.DataFrame) -> Figure:
    """A grid for each track. A dash marks a family that the method sat out."""
    grids = {str(track): score_grid(own) for track, own in families.groupby("track", sort=False)}
    heights = [len(grid) + 4 for grid in grids.values()] or [1]
    figure = Sheet(figsize=(WIDTH, 0.24 * sum(heights)), layout="constrained")
    places = figure.add_gridspec(
        len(heights), 1, height_ratios=[h - 3 for h in heights] if grids else None
    )
    for turn, (track, grid) in enumerate(grids.items()):
        axes = figure.add_subplot(places[turn])
        axes.imshow(grid, cmap=SHADES, vmin=-1, vmax=1, aspect="auto")
        for (row, column), score in np.ndenumerate(grid):
            axes.text(column, row, score_cell(score), ha="center", va="center", fontsize=7.5)
        axes.set_xticks(range(grid.shape[1]), grid.columns, rotation=30, ha="right")
        axes.set_yticks(range(len(grid)), grid.index)
        axes.set_xlim(-0.5, max(grid.shape[1] for grid in grids.values()) - 0.5)
        axes.tick_params(length=0, labelcolor=INK)
        axes.spines[:].set_visible(False)
        axes.set_title(track)
    return figure


def score_grid(families: pd.DataFrame) -> pd.DataFrame:
    """One track's rows -> methods by families, with NaN where a method entered no case."""
    shown = families.assign(score=families["score"].where(families["entered"] > 0))
    grid = shown.pivot(index="method", columns="family", values="score")
    return grid.loc[families["method"].unique(), families["family"].unique()]


def score_cell(score: float) -> str:
    return "–" if np.isnan(score) else f"{round(score, 2) + 0.0:.2f}"


def _label(axes: Axes, names: list[str], costs: np.ndarray, scores: np.ndarray, low: float) -> None:
    """Names stand to the right, best first, each pushed down until it clears the one above."""
    gap = _LABEL_GAP * (1 - min(low, -0.25))
    height = 1 + gap
    for name, cost, score in zip(names, costs, scores, strict=True):
        height = min(score, height - gap)
        line = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.5, "relpos": (0, 0.5)}
        place: dict[str, Any] = {
            "textcoords": ("axes fraction", "data"),
            "va": "center",
            "color": MUTED,
        }
        axes.annotate(name, (cost, score), (1.04, height), arrowprops=line, fontsize=8, **place)
        axes.update_datalim([(0, height)])
