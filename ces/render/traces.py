"""A variable over time, for the strip's timeline and the page's alike."""

from dataclasses import dataclass

import numpy as np

from ces.core.records.explanation import Explanation
from ces.frames.cycles import runs
from ces.frames.parts import leading_actions
from ces.render.claims import watched_states
from ces.render.palette import MUTED, action_colour
from ces.render.text.wording import Wording

_MOST_STATES, _MOST_TICKS = 3, 8


@dataclass(frozen=True)
class TimelineRow:
    """Points are (step, depth), with a depth of 0 at the top and 1 at the bottom."""

    name: str
    colour: str
    shapes: list[list[tuple[float, float]]]
    """One line for a number, or a box for each run of one category."""
    filled: bool
    cuts: list[float]
    ticks: list[tuple[float, str]]


def leading_variables(of: Explanation) -> list[str]:
    """The state to follow and the leading actions. With no picture, the first reasons join them."""
    reasons = [deed.reasons[0].state for part in of.parts for deed in part.deeds if deed.reasons]
    states = list(dict.fromkeys(watched_states(of) + reasons))
    return states[: 1 if of.pictures else _MOST_STATES] + leading_actions(of)


def trace(wording: Wording, name: str) -> TimelineRow:
    of = wording.of
    values = of.series(name)[: len(of.trajectory.actions)]
    colour = action_colour(of.actions.index(name)) if name in of.actions else MUTED
    if of.is_category(name):
        # One row of marks for each label: a line that jumps at every step would be a solid block.
        taken, rows = np.unique(values, return_inverse=True)
        depths, half = 1 - (rows + 0.5) / len(taken), 0.3 / len(taken)
        boxes: list[list[tuple[float, float]]] = []
        for start, stop in runs(depths):
            top, bottom = depths[start] - half, depths[start] + half
            boxes.append([(start, top), (stop, top), (stop, bottom), (start, bottom)])
        ticks = [(1 - (i + 0.5) / len(taken), wording.value(name, c)) for i, c in enumerate(taken)]
        few = ticks[:: -(-len(ticks) // _MOST_TICKS)]
        return TimelineRow(wording.name(name), colour, boxes, True, [], few)

    margin = 0.12 * np.ptp(values) or max(abs(values[0]), 1.0)
    low, high, words = values.min() - margin, values.max() + margin, of.words_of(name)

    def depth(value: float) -> float:
        return float((high - value) / (high - low))

    ticks = [(depth(v), wording.value(name, v)) for v in sorted({values.min(), values.max()})]
    if cuts := [cut for cut in words.cuts if low < cut < high]:
        edges = np.array([low, *cuts, high])
        codes = words.codes((edges[1:] + edges[:-1]) / 2)
        ticks = [(1 - (i + 0.5) / len(codes), words.labels[c]) for i, c in enumerate(codes)]
    line = [(float(step), depth(values[a])) for a, b in runs(values) for step in (a, b)]
    return TimelineRow(wording.name(name), colour, [line], False, [*map(depth, cuts)], ticks)
