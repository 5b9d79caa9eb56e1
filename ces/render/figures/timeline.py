"""The comic strip's timeline, drawn straight on the sheet: real axes take many times as long."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from ces.render.figures.typeset import measure, shorten
from ces.render.palette import FAINT, INK, MUTED, RULE, WASH
from ces.render.text.narrative import Scene
from ces.render.traces import TimelineRow

_ABOVE, _BETWEEN, _BELOW = 22.0, 5.0, 14.0
_NAME, _TICK = 8.5, 8.0


def timeline_height(traces: list[TimelineRow]) -> float:
    return _ABOVE + sum(_height(trace) + _BETWEEN for trace in traces) + _BELOW


def draw_timeline(
    axes: Axes,
    steps: int,
    traces: list[TimelineRow],
    scenes: list[Scene],
    box: tuple[float, float, float],
) -> None:
    """`box` is the left, the top and the width, in points."""
    margin, top, width = box
    names = min(max(measure(trace.name, _NAME, bold=True) for trace in traces), 100)
    ticks = min(max(measure(text, _TICK) for trace in traces for _, text in trace.ticks), 66)
    left = margin + names + ticks + 12
    scale, y = (margin + width - 10 - left) / steps, top + _ABOVE
    for trace in traces:
        height = _height(trace)
        name = shorten(trace.name, names, _NAME, bold=True)
        axes.text(margin, y + height / 2 + 3, name, size=_NAME, weight="bold", c=trace.colour)
        for depth, text in trace.ticks:
            label = shorten(text, ticks, _TICK)
            axes.text(left - 4, y + depth * height + 3, label, size=_TICK, c=MUTED, ha="right")
        _draw_trace(axes, trace, scenes, steps, np.array([[left, y], [scale, height]]))
        y += height + _BETWEEN
    numbers = [((s.start + s.stop) / 2, str(n)) for n, s in enumerate(scenes, 1)]
    _label(axes, [(left + scale * t, text) for t, text in numbers], top + _ABOVE - 4, INK)
    spans = [(s.start, s.stop) for s in scenes]
    spans += [(s.comparison.start, s.comparison.stop) for s in scenes if s.comparison]
    bounds = sorted({0, steps, *(step for span in spans for step in span)})
    _label(axes, [(left + scale * t, str(t)) for t in bounds], y + 6, MUTED)
    axes.text(left - 10, y + 6, "step", size=_TICK, c=MUTED, ha="right")


def _height(trace: TimelineRow) -> float:
    return max(30.0, 11.0 * len(trace.ticks))


def _draw_trace(
    axes: Axes, trace: TimelineRow, scenes: list[Scene], steps: int, grid: np.ndarray
) -> None:
    """`grid` (2, 2) holds the top left corner, and the size of one step and of the whole depth."""

    def placed(shapes: list[list[tuple[float, float]]]) -> list[np.ndarray]:
        return [grid[0] + grid[1] * np.array(shape) for shape in shapes]

    bands = placed([[(s.start, 0), (s.stop, 0), (s.stop, 1), (s.start, 1)] for s in scenes[1::2]])
    cuts = placed([[(0, depth), (steps, depth)] for depth in trace.cuts])
    for collection in (
        PolyCollection(bands, color=WASH, lw=0),
        LineCollection(placed([[(0, 1), (steps, 1)]]), color=RULE, lw=0.8),
        LineCollection(cuts, color=FAINT, lw=0.6, ls=":"),
        PolyCollection(placed(trace.shapes), color=trace.colour, alpha=0.7, lw=0)
        if trace.filled
        else LineCollection(placed(trace.shapes), color=trace.colour, lw=1.1),
    ):
        collection.set_zorder(1)
        axes.add_collection(collection, autolim=False)


def _label(axes: Axes, labels: list[tuple[float, str]], y: float, colour: str) -> None:
    """Centred on their places, from the right, and only where there is room."""
    free, bold = np.inf, colour == INK
    for x, text in reversed(labels):
        half = measure(text, _TICK, bold) / 2 + 1.5
        if x + half <= free:
            free, weight = x - half, "bold" if bold else "normal"
            axes.text(x, y, text, size=_TICK, c=colour, weight=weight, ha="center")
