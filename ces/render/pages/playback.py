"""What a page's player shows: the pictures, and the steps at which it can stop."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

PICTURE_BYTES = 2_000_000
"""This keeps a page well under 5 MB, after base64 has added its third."""


def playback(
    pictures: Mapping[int, bytes],
    steps: int,
    marks: Iterable[int] = (),
    start: int = 0,
    slow: tuple[int, int] = (0, 0),
) -> dict[str, Any]:
    """The argument of the macros in player.html, for an episode of `steps` steps.

    The player opens at `start`, Shift and an arrow jump between the `marks`, and the `slow` steps
    play slowly enough to watch. Where there are pictures it stops only at steps that have one, so
    that all on the screen is of one step.
    """
    marks = sorted({0, start, steps, *marks})
    kept = _thinned(pictures, marks)
    stops = sorted(kept) or list(range(steps + 1))
    return {
        "steps": steps,
        "stops": stops,
        "marks": [step for step in marks if step in stops],
        "start": min(stops, key=lambda step: abs(step - start)),
        "slow": slow,
        "pictures": {step: address(kept[step]) for step in sorted(kept)},
    }


def address(picture: bytes) -> str:
    return f"data:image/webp;base64,{base64.b64encode(picture).decode()}"


def _thinned(pictures: Mapping[int, bytes], marks: list[int]) -> dict[int, bytes]:
    """The marks' pictures and every n-th other, so that all fit in the page."""
    if not pictures:
        return {}
    room = max(PICTURE_BYTES * len(pictures) // sum(map(len, pictures.values())), 2)
    first = [step for step in marks if step in pictures]
    first = first[:: -(-len(first) // room) or 1]
    rest = sorted(set(pictures) - set(first)) if room > len(first) else []
    rest = rest[:: -(-len(rest) // max(room - len(first), 1)) or 1]
    return {step: pictures[step] for step in first + rest}
