"""What an action is said to do in each frame: hold a value, or follow a line."""

from typing import NamedTuple

import numpy as np

from ces.core.grouping import Grouping
from ces.core.records.explanation import Conduct, Explanation
from ces.core.variables import Variable


class Piece(NamedTuple):
    start: int
    stop: int
    first: float
    last: float


def line_ends(values: np.ndarray) -> tuple[float, float]:
    """(n,) -> the first and last value of the least-squares line, for n of 2 or more."""
    slope, first = np.polyfit(np.arange(len(values)), values, 1)
    return float(first), float(first + slope * (len(values) - 1))


def grouped_pieces(
    values: np.ndarray, variable: Variable, grouping: Grouping, action: int
) -> list[Piece]:
    """The own pieces of one action, whose values are (T,)."""
    pieces = {}
    for frame in range(len(grouping.spans)):
        start, stop = grouping.own_span(frame, action)
        mean = float(variable.mean(values[start:stop]))
        ends = line_ends(values[start:stop]) if (frame, action) in grouping.ramps else (mean, mean)
        pieces[start] = Piece(start, stop, *ends)
    return list(pieces.values())


def is_mixed(conduct: Conduct) -> bool:
    """Whether a discrete action's commonest label is too rare to stand for its frame."""
    return conduct.mix is not None and max(conduct.mix.values(), default=0) < 2 / 3


def explained_pieces(explanation: Explanation, action: str) -> list[Piece]:
    """One piece for each run of frames in which the explanation says the same of the action."""
    pieces: list[Piece] = []
    for frame in explanation.frames:
        conduct = frame.conduct[action]
        if is_mixed(conduct):
            continue
        ends = conduct.ramp or (conduct.value, conduct.value)
        continues = pieces and pieces[-1][1:] == (frame.start, *ends)
        start = pieces.pop().start if continues else frame.start
        pieces.append(Piece(start, frame.stop, *ends))
    return pieces
