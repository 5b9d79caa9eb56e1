"""The phrases, figures and line wrapping that every text shares."""

import textwrap
from collections.abc import Sequence

WIDTH = 100


def listed(parts: Sequence[str], last: str = "and", most: int | None = None) -> str:
    """Such as "a, b and c", or past `most` of them, "a, b and 5 more"."""
    if most is not None and len(parts) > most + 1:
        parts = [*parts[:most], f"{len(parts) - most} more"]
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def out_of(count: int, total: int) -> str:
    """Such as "21 times in 32", since a rate should say what it is out of."""
    return f"{counted(count, 'time')} in {total:,}"


def percent(share: float) -> str:
    """Only none and all are 0% and 100%."""
    share = round(share, 9)
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def between(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def steps(start: int, stop: int) -> str:
    return f"steps {start}-{stop}"


def printable(text: str) -> str:
    """The text with spaces for its control characters, so that a name can't steer a terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def fold(text: str, indent: int = 0, hanging: int = 4) -> str:
    """The text wrapped to the width of a terminal, with its later lines indented further."""
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_on_hyphens=False,
        break_long_words=False,
    )
