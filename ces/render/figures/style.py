"""One look and one font for all figures, and bytes that depend on nothing but the figure."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from ces.core.errors import notify
from ces.render.palette import INK, MUTED, PALETTE, RULE

WIDTH = 8.4
"""Inches. At 100 pixels an inch this is a README's width, where 9-point text reads well."""
DPI = 200
FAMILY = "DejaVu Sans"
"""It has no Chinese, so such characters borrow an installed font."""

RC: dict[str, Any] = {
    "text.parse_math": False,  # a variable may be called "$x$"
    "font.family": FAMILY,
    "font.size": 9,
    "text.hinting": "no_hinting",  # so that text is as wide as `typeset` measures it
    "text.color": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": RULE,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "pdf.fonttype": 42,
    "svg.hashsalt": "ces",
}
_UNDATED: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
    "svg": {"Creator": None, "Date": None},
}


@contextmanager
def style() -> Iterator[None]:
    """Our settings in place of the user's, with mathtext off. It also works as a decorator."""
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+")  # `lend_fonts` gives one notice for all
        yield


@style()
def figure_bytes(figure: Figure, kind: str = "png", dpi: int = DPI) -> bytes:
    """The figure as a "png", "pdf" or "svg" file, with no date or version in it."""
    buffer = io.BytesIO()
    lend_fonts(figure)
    figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return buffer.getvalue()


def advance(character: str, bold: bool) -> float:
    """The room that a character takes, at a size of 1."""
    return _advance(character, bold, family_with(character) or FAMILY)


@cache
def family_with(character: str) -> str | None:
    """Our family if it has the character, or else the first installed one that does."""
    if character.isspace() or _font(FAMILY, False).get_char_index(ord(character)):
        return FAMILY
    for entry in sorted(fontManager.ttflist, key=lambda e: ("Sans" not in e.name, e.name, e.fname)):
        usable = entry.style == "normal" and not entry.name.startswith("Last Resort")
        if usable and _has(entry.fname, character):
            return entry.name
    return None


def lend_fonts(figure: Figure) -> Figure:
    """Give each text the fonts that it needs, with a notice if there are none."""
    missing: set[str] = set()
    for text in figure.findobj(Text):
        needed = {character: family_with(character) for character in text.get_text()}
        missing |= {character for character, family in needed.items() if family is None}
        if others := set(filter(None, needed.values())) - {FAMILY}:
            text.set_fontfamily([FAMILY, *sorted(others)])
    if missing:
        notify(
            f"no installed font has {''.join(sorted(missing)[:8])!r}, so the figure shows boxes; "
            "install one, such as Noto Sans CJK, and delete matplotlib's fontlist cache"
        )
    return figure


def _has(path: str, character: str) -> bool:
    try:
        return bool(get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # matplotlib's list outlives a font that is removed
        return False


@cache
def _font(family: str, bold: bool) -> FT2Font:
    weight = "bold" if bold and family == FAMILY else "normal"
    look = FontProperties(family=[family], style="normal", weight=weight, stretch="normal")
    return FT2Font(findfont(look))


@cache
def _advance(character: str, bold: bool, family: str) -> float:
    font = _font(family, bold)
    if not font.get_char_index(ord(character)):
        return 1.2  # the box that stands in for it
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
