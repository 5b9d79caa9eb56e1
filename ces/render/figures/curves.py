"""Action curves with their frames, like the thesis's Figures 4.1 to 4.3."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ces.core.grouping import Grouping
from ces.core.records.explanation import Explanation
from ces.core.variables import Variable
from ces.frames.cycles import runs
from ces.render.figures.style import WIDTH, style
from ces.render.figures.typeset import shorten
from ces.render.palette import INK, MUTED, RULE, WASH, action_colour
from ces.render.pieces import Piece, explained_pieces, grouped_pieces
from ces.render.text.narrative import whereabouts


@style()
def action_curves(explanation: Explanation) -> Figure:
    """Each action over time, with the value or ramp that each frame ascribes to it."""
    figure, rows = _rows(len(explanation.actions), whereabouts(explanation))
    taken = np.array(explanation.trajectory.actions)
    for action, axes in enumerate(rows):
        name = explanation.actions[action]
        pieces, variable = explained_pieces(explanation, name), explanation.variable(name)
        _draw(
            axes, taken[:, action], variable, pieces, explanation.boundaries, action_colour(action)
        )
    number_frames(rows[0], explanation.boundaries)
    return figure


@style()
def series_figure(
    actions: np.ndarray, variables: Sequence[Variable], grouping: Grouping, *, title: str = ""
) -> Figure:
    """The same for bare actions (T, variables) and their grouping."""
    figure, rows = _rows(len(variables), title)
    for action, axes in enumerate(rows):
        draw_action(axes, actions, variables, grouping, action)
    number_frames(rows[0], grouping.boundaries)
    return figure


def draw_action(
    axes: Axes, actions: np.ndarray, variables: Sequence[Variable], grouping: Grouping, action: int
) -> None:
    """Draw one column of actions (T, variables) with its own pieces, over everyone's frames."""
    values, variable = actions[:, action], variables[action]
    pieces = grouped_pieces(values, variable, grouping, action)
    _draw(axes, values, variable, pieces, grouping.boundaries, action_colour(action))


def number_frames(axes: Axes, boundaries: Sequence[int]) -> None:
    """Put each frame's number above it, where there is room."""
    free = -np.inf
    for number, (start, stop) in enumerate(pairwise(boundaries), 1):
        middle, half = (start + stop) / 2 / axes.get_xlim()[1], 0.006 * len(str(number)) + 0.001
        if middle - half >= free:
            free = middle + half
            axes.annotate(
                str(number),
                (middle, 1),
                (0, 3),
                xycoords="axes fraction",
                textcoords="offset points",
                ha="center",
                size=8,
                weight="bold",
                color=INK,
            )


def _rows(count: int, title: str) -> tuple[Figure, list[Axes]]:
    figure = Figure(
        figsize=(WIDTH, 0.9 + count * (1.4 if count < 7 else 0.8)), layout="constrained"
    )
    rows = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
    rows[0].set_title(shorten(title, 450, 10, bold=True), pad=18)
    rows[-1].set_xlabel("step", color=MUTED)
    figure.align_ylabels()
    return figure, rows


def _draw(
    axes: Axes,
    values: np.ndarray,
    variable: Variable,
    pieces: list[Piece],
    boundaries: Sequence[int],
    colour: str,
) -> None:
    full_height = axes.get_xaxis_transform()
    bands = [[(a, 0), (b, 0), (b, 1), (a, 1)] for a, b in list(pairwise(boundaries))[1::2]]
    axes.add_collection(
        PolyCollection(bands, color=WASH, lw=0, transform=full_height, zorder=0), autolim=False
    )
    splits = [[(step, 0), (step, 1)] for step in boundaries[1:-1]]
    axes.add_collection(
        LineCollection(splits, color=RULE, lw=0.6, transform=full_height, zorder=0), autolim=False
    )
    if variable.kind == "categorical":
        # One row of marks for each label: a line that jumps at every step would be a solid block.
        stretches = [(start, stop, values[start]) for start, stop in runs(values)]
        marks = [[(a, v - 0.3), (b, v - 0.3), (b, v + 0.3), (a, v + 0.3)] for a, b, v in stretches]
        axes.add_collection(PolyCollection(marks, color=colour, alpha=0.35, lw=0))
        labels = [shorten(label, 60, 8) for label in variable.labels]
        axes.set_yticks(range(len(labels)), labels, parse_math=False)
        axes.set_ylim(-0.6, len(labels) - 0.4)
    else:
        steps = np.arange(len(values) + 1)
        axes.plot(steps, [*values, values[-1]], c=colour, alpha=0.45, lw=0.8, ds="steps-post")
        axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], min_n_ticks=3))
        axes.margins(y=0.12)
    lines = np.array([[(a, first), (b, last), (np.nan, np.nan)] for a, b, first, last in pieces])
    axes.plot(*lines.reshape(-1, 2).T, color=colour, lw=2.2, solid_capstyle="butt")
    axes.set_xlim(0, len(values))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.set_ylabel(
        shorten(variable.name, 70, 9, bold=True),
        color=colour,
        weight="bold",
        rotation=0,
        ha="right",
        va="center",
        parse_math=False,
    )
