"""A variable over time, for the strip's timeline and the page's alike."""

from dataclasses import dataclass

import numpy as np

from ces.render.claims.courses import watched_states
from ces.render.claims.evidence import Evidence
from ces.render.claims.outline import leading_actions
from ces.render.palette import MUTED, action_colour
from ces.render.pieces import runs
from ces.render.text.sentences import Voice

_MOST_ACTIONS, _MOST_TICKS = 3, 8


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


def leading_variables(evidence: Evidence) -> list[str]:
    """The state to follow, with a second where no picture shows it, and the leading actions."""
    states = watched_states(evidence, 0, len(evidence.of.trajectory.actions))
    return states[: 1 if evidence.of.pictures else 2] + leading_actions(evidence, _MOST_ACTIONS)


def trace(voice: Voice, name: str) -> TimelineRow:
    evidence, of = voice.evidence, voice.of
    steps = len(of.trajectory.actions)
    values = evidence.series(name, 0, steps)[:steps]
    colour = action_colour(of.actions.index(name)) if name in of.actions else MUTED
    if evidence.is_category(name):
        # One row of marks for each label: a line that jumps at every step would be a solid block.
        taken, rows = np.unique(values, return_inverse=True)
        depths, half = 1 - (rows + 0.5) / len(taken), 0.3 / len(taken)
        boxes: list[list[tuple[float, float]]] = [
            [(a, d - half), (b, d - half), (b, d + half), (a, d + half)]
            for a, b, d, _ in runs(depths)
        ]
        ticks = [(1 - (i + 0.5) / len(taken), voice.value(name, c)) for i, c in enumerate(taken)]
        few = ticks[:: -(-len(ticks) // _MOST_TICKS)]
        return TimelineRow(voice.name(name), colour, boxes, True, [], few)

    margin = 0.12 * np.ptp(values) or max(abs(values[0]), 1.0)
    low, high, words = values.min() - margin, values.max() + margin, evidence.words(name)

    def depth(value: float) -> float:
        return float((high - value) / (high - low))

    ticks = [(depth(v), voice.value(name, v)) for v in sorted({values.min(), values.max()})]
    if cuts := [cut for cut in words.cuts if low < cut < high]:
        edges = np.array([low, *cuts, high])
        codes = words.codes((edges[1:] + edges[:-1]) / 2)
        ticks = [(1 - (i + 0.5) / len(codes), words.labels[c]) for i, c in enumerate(codes)]
    line = [(float(step), depth(v)) for a, b, v, _ in runs(values) for step in (a, b)]
    return TimelineRow(voice.name(name), colour, [line], False, [*map(depth, cuts)], ticks)
