"""Measuring and wrapping text, which matplotlib leaves to its callers. Lengths are in points."""

from dataclasses import dataclass
from functools import lru_cache

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ces.render.palette import INK

LEADING = 1.36


@dataclass(frozen=True)
class Line:
    text: str
    size: float = 8.5
    colour: str = INK
    bold: bool = False
    indent: float = 0.0

    @property
    def height(self) -> float:
        return self.size * LEADING


def sheet(width: float, height: float) -> tuple[Figure, Axes]:
    """A figure, and bare axes over all of it that count points from the top left corner."""
    figure = Figure(figsize=(width / 72, height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def plain(text: str) -> str:
    """One line, without control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def measure(text: str, size: float, bold: bool = False) -> float:
    return size * sum(_advance(character, bold) for character in text)


@lru_cache(maxsize=4096)
def _advance(character: str, bold: bool) -> float:
    """The room that a character takes between two others, at a size of 1."""
    font = FontProperties(family="DejaVu Sans", weight="bold" if bold else "normal", size=100)
    inside, bare = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return (inside - bare) / 100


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
    indent: float = 0.0,
    most: int = 8,
) -> list[Line]:
    """At most `most` lines that fit the width. An ellipsis marks whatever was cut."""
    room = width - indent
    rows: list[str] = []
    for whole in plain(text).split():
        word = shorten(whole, room, size, bold)
        if rows and measure(f"{rows[-1]} {word}", size, bold) <= room:
            rows[-1] += f" {word}"
        else:
            rows.append(word)
    if len(rows) > most:
        rows[most - 1 :] = [rows[most - 1].rpartition(" ")[0] + " …"]
    return [Line(row, size, colour, bold, indent) for row in rows]


def gap(height: float) -> Line:
    return Line("", height / LEADING)


def height_of(lines: list[Line]) -> float:
    return sum(line.height for line in lines)


def write(axes: Axes, x: float, y: float, lines: list[Line]) -> float:
    """Set the lines below (x, y), and return the y under them."""
    for line in lines:
        if line.text:
            axes.text(
                x + line.indent,
                y + line.size,
                line.text,
                size=line.size,
                color=line.colour,
                weight="bold" if line.bold else "normal",
            )
        y += line.height
    return y
