"""Measuring and wrapping text, which matplotlib leaves to its callers. Lengths are in points."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ces.render.figures.style import advance, figure_bytes
from ces.render.palette import INK
from ces.render.text.phrases import printable

LEADING = 1.36


class Span(NamedTuple):
    """A few words in one style, kept on one line unless they fill most of it."""

    text: str
    colour: str = INK
    bold: bool = False


class Line(NamedTuple):
    spans: list[Span]
    size: float


class Sheet(Figure):
    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """A notebook would show a bare figure only after pyplot has been set up."""
        return figure_bytes(self), {"width": round(100 * self.get_figwidth())}


def sheet(width: float, height: float) -> tuple[Figure, Axes]:
    """A figure, and bare axes over all of it that count points from the top left corner."""
    figure = Sheet(figsize=(width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def plain(text: str) -> str:
    """One line, without control characters."""
    return " ".join(printable(text).split())


def measure(text: str, size: float, bold: bool = False) -> float:
    return size * sum(advance(character, bold) for character in text)


def shorten(text: str, width: float, size: float, bold: bool = False) -> str:
    """Cut the middle out, since long names tend to differ at their ends."""
    text = plain(text)
    if measure(text, size, bold) <= width:
        return text
    keep = min(len(text) // 2, 100)
    while keep > 1 and measure(f"{text[:keep]}…{text[-keep:]}", size, bold) > width:
        keep -= 1
    return f"{text[:keep]}…{text[-keep:]}"


def wrap(
    text: str,
    width: float,
    size: float = 8.5,
    colour: str = INK,
    *,
    bold: bool = False,
    most: int = 8,
) -> list[Line]:
    return flow([Span(word, colour, bold) for word in text.split()], width, size, most=most)


def flow(spans: Iterable[Span], width: float, size: float, *, most: int = 8) -> list[Line]:
    """At most `most` lines that fit the width. An ellipsis marks whatever was cut."""
    lines: list[Line] = []
    used = width
    for text, colour, bold in spans:
        whole = plain(text)
        for part in [whole] if 0 < measure(whole, size, bold) <= 0.7 * width else whole.split():
            word = shorten(part, width, size, bold)
            used += measure(f" {word}", size, bold)
            if used > width:
                lines.append(Line([], size))
                used = measure(word, size, bold)
            lines[-1].spans.append(Span(word, colour, bold))
    if len(lines) > most:
        lines[most - 1].spans[-1] = Span("…")
    return lines[:most]


def gap(height: float) -> Line:
    return Line([], height / LEADING)


def height_of(lines: list[Line]) -> float:
    return LEADING * sum(line.size for line in lines)


def write(axes: Axes, x: float, y: float, lines: list[Line]) -> None:
    """Set the lines below and to the right of (x, y)."""
    for spans, size in lines:
        left = x
        for (colour, bold), alike in groupby(spans, lambda span: (span.colour, span.bold)):
            text = " ".join(span.text for span in alike)
            weight = "bold" if bold else "normal"
            axes.text(left, y + size, text, size=size, color=colour, weight=weight)
            left += measure(f"{text} ", size, bold)
        y += LEADING * size
