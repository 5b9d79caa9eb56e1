"""An audit, and a comparison of two, as one figure each."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ces.render.figures.style import WIDTH, style
from ces.render.figures.typeset import Sheet
from ces.render.palette import FAINT, INK, MUTED, WASH, action_colour
from ces.render.text.audit import headline, ranked_states, worse_words
from ces.render.text.audit_comparison import number_format
from ces.render.text.phrases import fold, percent

_GOOD, _BAD = action_colour(0), action_colour(1)
_PANELS = {
    "metric": "The explanations: change in each metric",
    "dependence": "Change in the share of steps in which an action depends on a state",
}


@style()
def audit_figure(summary: dict[str, Any]) -> Figure:
    """What each action depends on, beside each episode's return."""
    height = max(3.0, 1.3 + 0.27 * len(summary["states"]))
    figure = Sheet((WIDTH, height), layout="constrained")
    # Matplotlib's own wrapping would read a name such as "$x" as mathematics.
    figure.suptitle(fold(headline(summary), hanging=0), x=0.01, ha="left")
    table, returns = figure.subplots(1, 2, width_ratios=[max(len(summary["actions"]), 3), 4])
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
