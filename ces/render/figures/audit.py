"""An audit, and a comparison of two, as one figure each."""

import textwrap
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import MaxNLocator

from ces.core.seeds import generator
from ces.render.figures.style import WIDTH, style
from ces.render.figures.typeset import Sheet
from ces.render.palette import FAINT, INK, MUTED, WASH, action_colour
from ces.render.text.audit import (
    condition_words,
    failing_words,
    headline,
    ranked_states,
    worse_words,
)
from ces.render.text.audit_comparison import number_format
from ces.render.text.phrases import fold, percent

_GOOD, _BAD = action_colour(0), action_colour(1)
_CONDITIONS_HEIGHT = 2.8
_PANELS = {
    "metric": "The explanations: change in each metric",
    "dependence": "Change in the share of steps in which an action depends on a state",
}


@style()
def audit_figure(summary: dict[str, Any]) -> Figure:
    """What each action depends on, beside each episode's return."""
    height = max(3.0, 1.3 + 0.27 * len(summary["states"]))
    below = _CONDITIONS_HEIGHT * bool(summary["conditions"])
    figure = Sheet((WIDTH, height + below), layout="constrained")
    # Matplotlib's own wrapping would read a name such as "$x" as mathematics.
    figure.suptitle(fold(headline(summary), hanging=0), x=0.01, ha="left")
    grid = figure.add_gridspec(1 + bool(below), height_ratios=[height, below][: 1 + bool(below)])
    top = grid[0].subgridspec(1, 2, width_ratios=[max(len(summary["actions"]), 3), 4])
    table, returns = map(figure.add_subplot, (top[0], top[1]))
    if below:
        _draw_conditions(grid[1], summary)
    _draw_dependence(table, summary)
    for worse, label in zip((True, False), worse_words(summary)[1:], strict=True):
        if runs := [run for run in summary["runs"] if run["worse"] == worse]:
            seeds, totals = ([run[key] for run in runs] for key in ("seed", "return"))
            colour, marker = (_BAD, "x") if worse else (_GOOD, "o")
            returns.scatter(seeds, totals, color=colour, marker=marker, label=label)
    returns.set(title="Return", xlabel="seed")
    returns.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    returns.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, handletextpad=0)
    return figure


@style()
def conditions_figure(summary: dict[str, Any]) -> Figure:
    figure = Sheet((WIDTH, _CONDITIONS_HEIGHT), layout="constrained")
    _draw_conditions(figure.add_gridspec()[0], summary)
    return figure


@style()
def comparison_figure(report: dict[str, Any]) -> Figure:
    """A panel for the return, for success, for the metrics and for the dependences."""
    panels: dict[str, list[dict[str, Any]]] = {}
    for change in report["changes"]:
        if change["low"] is not None:
            title = _PANELS.get(change["kind"], f"The agent: change in {change['name']}")
            panels.setdefault(title, []).append(change)
    sizes = [len(changes) for changes in panels.values()]
    figure = Sheet((WIDTH, 0.5 + 0.65 * len(sizes) + 0.24 * sum(sizes)), layout="constrained")
    verdict = "passed" if report["passed"] else "failed"
    title = f"{report['candidate']} {verdict} against {report['baseline']}"
    figure.suptitle(f"{title}. Lines are 95% intervals, and bands margins.", x=0.01, ha="left")
    column = figure.subplots(len(sizes), height_ratios=sizes, squeeze=False)[:, 0]
    for axes, (title, changes) in zip(column, panels.items(), strict=True):
        axes.set_title(title)
        _draw_changes(axes, changes)
    return figure


def _draw_conditions(place: SubplotSpec, summary: dict[str, Any]) -> None:
    """For each condition, the episodes that checked it, with the region that it names shaded."""
    survey, conditions = summary["survey"], summary["conditions"]
    failed, words = np.array(survey["failed"]), (failing_words(survey), "it succeeds")
    if survey["low_return"] is not None:
        words = words[0], "it is higher"
    row = place.subgridspec(1, len(conditions)).subplots(squeeze=False)[0]
    for axes, condition in zip(row, conditions, strict=True):
        (across, *up) = (
            _placed(axis, name, survey["values"][name], name in survey["choices"], bounds)
            for axis, (name, bounds) in zip(
                (axes.xaxis, axes.yaxis), condition["bounds"].items(), strict=False
            )
        )
        outcomes = [words[not one] for one in failed]
        (x, spans), (y, heights) = across, up[0] if up else _placed(axes.yaxis, "", outcomes, True)
        for (left, right), (low, high) in product(spans, heights):
            axes.fill_between([left, right], low, high, color=_BAD, alpha=0.1, linewidth=0)
        axes.scatter(x[~failed], y[~failed], 10, _GOOD, marker="o", label=words[1])
        axes.scatter(x[failed], y[failed], 14, _BAD, marker="x", label=words[0])
        title = f"Shaded: {condition_words(condition, survey)}"
        axes.set_title(textwrap.fill(title, 84 // len(conditions)), size=9)
        if up:
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2)


def _placed(
    axis: Axis, name: str, values: list[Any], is_choice: bool, bounds: list[Any] | None = None
) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """Label the axis. Give the values' places along it, and the stretches within the bounds."""
    axis.set_label_text(name)
    if bounds and not is_choice:
        low, high = bounds
        span = min(values) if low is None else low, max(values) if high is None else high
        return np.array(values), [span]
    choices = sorted(set(values), key=lambda choice: (str(type(choice)), choice))
    axis.set_ticks(range(len(choices)), list(map(str, choices)))
    jitter = generator("jitter", name).uniform(-0.3, 0.3, len(values))
    spans = [(i - 0.5, i + 0.5) for i, one in enumerate(choices) if not bounds or one in bounds]
    return np.array([choices.index(value) for value in values]) + jitter, spans


def _draw_dependence(axes: Axes, summary: dict[str, Any]) -> None:
    states, rows = zip(*ranked_states(summary), strict=True)
    shares = np.array(rows, float)
    colours = LinearSegmentedColormap.from_list("shares", [WASH, _GOOD])
    axes.imshow(shares, cmap=colours, vmin=0, vmax=1, aspect="auto")
    crowded = len(summary["actions"]) > 6
    for (row, column), share in np.ndenumerate(shares):
        text = ("-" if crowded else "not tested") if np.isnan(share) else percent(share)
        colour = "white" if share > 0.6 else INK if share > 0 else MUTED
        axes.text(column, row, text, ha="center", va="center", color=colour, size=8 - 2 * crowded)
    axes.set_xticks(range(shares.shape[1]), summary["actions"], rotation=90 * (shares.shape[1] > 3))
    axes.set_yticks(range(len(states)), states)
    axes.set_title("Share of steps as a cause")
    axes.spines[:].set_visible(False)


def _draw_changes(axes: Axes, changes: list[dict[str, Any]]) -> None:
    labels = []
    for row, change in enumerate(changes):
        colour, shown = _BAD if change["failed"] else _GOOD, number_format(change)
        if margin := change["margin"]:
            axes.barh(row, 2 * margin, 0.7, -margin, color=WASH)
        axes.plot([change["low"], change["high"]], [row, row], color=colour)
        axes.plot(change["difference"], row, "X" if change["failed"] else "o", color=colour)
        verdict = f" ({change['verdict']})" if change["verdict"] else ""
        values = f"{shown(change['baseline'])} → {shown(change['candidate'])}"
        labels.append(f"{change['name']}{verdict}: {values}")
    axes.axvline(0, color=FAINT, linewidth=0.8)
    axes.set_yticks(range(len(changes)), labels)
    axes.set_ylim(len(changes) - 0.5, -0.5)
