"""The causal graph as a figure, like the thesis's Figure 3.10."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from ces.core.records.explanation import Explanation
from ces.render.figures.style import WIDTH, style
from ces.render.figures.typeset import height_of, measure, sheet, shorten, wrap, write
from ces.render.graph_grid import GraphGrid
from ces.render.palette import CAUTION, CAUTION_WASH, FAINT, INK, MUTED, WASH, action_colour
from ces.render.text.narrative import whereabouts

FRAMES_IN_A_BAND = 8
MOST_BANDS = 6
MARGIN = 14.0
LANE = 20.0
DASHES = (0, (2.5, 2))


@style()
def causal_graph(explanation: Explanation) -> Figure:
    """Time runs to the right, and a long episode continues in further bands below."""
    layout, width, count = GraphGrid(explanation), WIDTH * 72, len(explanation.frames)
    shown = min(count, FRAMES_IN_A_BAND * MOST_BANDS)
    per_band = -(-shown // -(-shown // FRAMES_IN_A_BAND))
    bands = [range(i, min(i + per_band, shown)) for i in range(0, shown, per_band)]
    title = f"Causal graph of {whereabouts(explanation)}"
    head = wrap(title, width - 2 * MARGIN, 11, bold=True, most=2)
    notes = [f"Frames {shown + 1} to {count} are not drawn."] if shown < count else []
    notes += [f"No edge was found for {', '.join(layout.unused)}."] if layout.unused else []
    foot = wrap(" ".join(notes), width - 2 * MARGIN, 7.5, MUTED, most=3)
    band_height = (max(layout.lanes.values()) + 3.4) * LANE
    top = MARGIN + height_of(head) + 4
    bottom = top + len(bands) * band_height
    figure, axes = sheet(width, bottom + height_of(foot) + 32)
    write(axes, MARGIN, MARGIN, head)
    left = MARGIN + 10 + min(max(measure(n, 8.5, True) for n in ["frame", *layout.lanes]), 96)
    column = (width - left - MARGIN - 8) / per_band
    for row, frames in enumerate(bands):
        grid = Affine2D().translate(-frames[0], 1.5).scale(column, LANE)
        grid.translate(left, top + row * band_height)
        _draw_grid(axes, layout, frames, grid, left - MARGIN - 10)
        _draw_graph(axes, layout, frames, grid, column)
    write(axes, MARGIN, bottom, foot)
    _draw_key(figure)
    return figure


def _draw_grid(axes: Axes, layout: GraphGrid, frames: range, grid: Affine2D, room: float) -> None:
    on_grid, depth = grid + axes.transData, max(layout.lanes.values())
    centred: dict[str, Any] = {"transform": on_grid, "ha": "center", "va": "center", "size": 7.5}
    for index in frames:
        doubtful = layout.explanation.frames[index].replays_badly
        if doubtful or index % 2:
            colour = CAUTION_WASH if doubtful else WASH
            axes.add_patch(
                Rectangle(
                    (index, -1.4), 1, depth + 2, fc=colour, ec="w", transform=on_grid, zorder=0
                )
            )
        label = f"{index + 1} ⚠" if doubtful else str(index + 1)
        axes.text(
            index + 0.5, -0.95, label, c=CAUTION if doubtful else INK, weight="bold", **centred
        )
    for index in range(frames.start, frames.stop + 1):
        axes.text(
            index, depth + 1.05, str(layout.explanation.boundaries[index]), c=MUTED, **centred
        )
    labels = [(name, lane, layout.colours.get(name, INK)) for name, lane in layout.lanes.items()]
    for name, lane, colour in [*labels, ("frame", -0.95, MUTED), ("step", depth + 1.05, MUTED)]:
        x, y = grid.transform((frames.start, lane))
        size, bold = 7.5 if colour == MUTED else 8.5, colour not in (INK, MUTED)
        text, weight = shorten(name, room, size, bold), "bold" if bold else "normal"
        axes.text(x - 12, y, text, ha="right", va="center", size=size, c=colour, weight=weight)


def _draw_graph(
    axes: Axes, layout: GraphGrid, frames: range, grid: Affine2D, column: float
) -> None:
    explanation, pill = layout.explanation, min(0.56 * column, 64)
    links = [link for link in layout.links if link.frame in frames]
    codes = [Path.MOVETO, *[Path.CURVE4] * 3]
    if links:
        curves = PathCollection(
            [Path(grid.transform(layout.curve(k, pill / 2 / column)), codes) for k in links],
            facecolors="none",
            edgecolors=[link.colour for link in links],
            linewidths=[0.75 * link.width for link in links],
            linestyles=[DASHES if link.weak else "solid" for link in links],
        )
        axes.add_collection(curves, autolim=False)
    for index in frames:
        for name, colour in layout.colours.items():
            key = (name, index)
            x, y = grid.transform(layout.place(key))
            solid = name in explanation.frames[index].causes
            fill, ink = (colour, "white") if solid else ("white", colour)
            corner = (x - pill / 2, y - 7)
            shape = "round,pad=0,rounding_size=7"
            axes.add_patch(FancyBboxPatch(corner, pill, 14, shape, fc=fill, ec=colour, zorder=3))
            label = shorten(layout.label(key), pill - 4, 7)
            axes.text(x, y + 2.5, label, ha="center", size=7, color=ink, zorder=4)
    keys = [(name, i) for name in layout.states for i in range(frames.start, frames.stop + 1)]
    kinds = {
        "cause": [key for key in keys if key in layout.causes],
        "final state": [k for k in keys if k in layout.nodes and k[1] == len(explanation.frames)],
    }
    marked = {*kinds["cause"], *kinds["final state"]}
    kinds["other state"] = [key for key in keys if key in layout.nodes - marked]
    for kind, members in kinds.items():
        if members:
            places = grid.transform([layout.place(key) for key in members])
            axes.plot(*places.T, zorder=3, **_MARKERS[kind])


_MARKERS: dict[str, dict] = {
    "cause": {"ls": "", "marker": "o", "ms": 6.5, "mfc": INK, "mec": "white", "mew": 0.6},
    "other state": {"ls": "", "marker": "o", "ms": 5, "mfc": "white", "mec": MUTED},
    "final state": {"ls": "", "marker": "s", "ms": 6, "mfc": "white", "mec": INK, "mew": 1.4},
}


def _draw_key(figure: Figure) -> None:
    blue = action_colour(0)
    entries = {
        **_MARKERS,
        "action not examined": {"ls": "", "marker": "o", "ms": 9, "mfc": "w", "mec": blue},
        "into or out of an action": {"color": blue},
        "state to state; wider is stronger": {"color": FAINT},
        "weak edge": {"color": MUTED, "ls": DASHES, "lw": 1},
        "⚠ frame that replays badly": {"ls": "", "marker": "s", "ms": 9, "color": CAUTION_WASH},
    }
    handles = [Line2D([], [], label=label, **look) for label, look in entries.items()]
    figure.legend(handles=handles, loc="lower center", ncols=4, fontsize=7.5, labelcolor=MUTED)
