"""The causal graph on a grid, for the figure and the page alike.

Each variable has a lane: the states in the middle, and the actions above and below, where their
edges cross least. A column stands for each boundary, and a frame's actions sit between its two.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ces.core.records.explanation import Explanation
from ces.render.palette import FAINT, action_colour
from ces.render.text.phrases import percent

Key = tuple[str, int]
"""A state and the index of a boundary, or an action and the index of a frame."""


@dataclass(frozen=True)
class Link:
    kind: Literal["cause", "parent", "effect"]
    source: Key
    target: Key
    colour: str
    strength: float | None = None
    weak: bool = False

    @property
    def frame(self) -> int:
        return self.source[1]

    @property
    def width(self) -> float:
        """From 0.7 to 2.3, with the edge's strength."""
        return 0.7 + 1.6 * min(max(self.strength or 0.0, 0.0), 1.0) ** 0.5


class GraphGrid:
    """The whole graph or, with a `focus`, only those actions with their causes and effects."""

    def __init__(self, explanation: Explanation, focus: list[str] | None = None) -> None:
        self.explanation = explanation
        self.actions = focus or explanation.actions
        self.colours = {n: action_colour(explanation.actions.index(n)) for n in self.actions}
        self.links = [
            Link(
                edge.kind,
                (edge.source, index),
                (edge.target, index + (edge.kind == "parent")),
                self.colours.get(edge.target) or self.colours.get(edge.source, FAINT),
                edge.strength,
                edge.weak,
            )
            for index, frame in enumerate(explanation.frames)
            for edge in frame.edges
            if not focus or edge.target in focus
        ]
        keys = [(name, k) for k in range(len(explanation.frames)) for name in self.actions]
        effects = [(key, effect) for key in keys for effect in sorted(self.effects(key))]
        if focus:
            self.links += [Link("effect", key, to, self.colours[key[0]]) for key, to in effects]
        # Edges between states are the many and the dull, so they lie underneath.
        self.links.sort(key=lambda link: link.colour != FAINT)
        self._by_frame: dict[int, list[tuple[int, Link]]] = defaultdict(list)
        # Within a frame, causes come before what the actions bring about.
        for i, link in sorted(enumerate(self.links), key=lambda pair: pair[1].kind):
            self._by_frame[link.frame].append((i, link))
        self.causes = {link.source for link in self.links if link.kind == "cause"}
        self.nodes = {key for link in self.links for key in (link.source, link.target)}
        self.nodes |= {effect for _, effect in effects}
        named = {name for name, _ in self.nodes}
        self.states = [name for name in explanation.states if name in named]
        self.unused = [name for name in explanation.states if name not in named]
        half = (len(self.actions) + 1) // 2
        above, below = self.actions[:half], self.actions[half:]
        self.lanes = {
            name: i + 0.5 * (i >= half) + 0.5 * (name in below)
            for i, name in enumerate([*above, *self.states, *below])
        }
        self._inner = {above[-1], *below[:1]}

    def place(self, key: Key) -> tuple[float, float]:
        """(column, lane)."""
        name, index = key
        return index + 0.5 * (name in self.colours), self.lanes[name]

    def curve(self, link: Link, inset: float) -> list[tuple[float, float]]:
        """A cubic Bézier's four points. An action's shape reaches `inset` columns to each side."""
        (x0, y0), (x1, y1) = self.place(link.source), self.place(link.target)
        if link.target[0] in self._inner:
            return [(x0, y0), (x0 + 0.3, y0), (x1 - 0.06, (2 * y0 + y1) / 3), (x1 - 0.06, y1)]
        if link.source[0] in self._inner:
            return [(x0 + 0.06, y0), (x0 + 0.06, (y0 + 2 * y1) / 3), (x1 - 0.3, y1), (x1, y1)]
        # An outer action is reached from its side, past the actions in between.
        x0 += inset * (link.source[0] in self.colours)
        x1 -= inset * (link.target[0] in self.colours)
        return [(x0, y0), ((x0 + x1) / 2, y0), ((x0 + x1) / 2, y1), (x1, y1)]

    def effects(self, action: Key) -> set[Key]:
        name, index = action
        found = [e for e in self.explanation.frames[index].effects if e.action == name]
        return {(e.state, self.explanation.boundaries.index(e.step)) for e in found}

    def label(self, action: Key) -> str:
        """What the action did, in a few characters: its commonest range, or its mean."""
        (name, index), of = action, self.explanation
        frame, words = of.frames[index], of.words_of(name)
        # A method that replays an action's mean explains that mean, whatever range it is in.
        ranged = words.cuts and of.settings.get("frame_actions") != "mean"
        if ranged or of.is_category(name):
            counts = np.bincount(of.choices(name, frame.start, frame.stop))
            label = (words.labels or of.variable(name).labels)[counts.argmax()]
            share = counts.max() / counts.sum()
            return label if share == 1 else f"{label} {percent(share)}"
        return of.describe(name, frame.conduct[name].value)

    def lit(self, action: Key) -> tuple[set[Key], set[Key], list[int]]:
        """An action's causes, its stated effects, and only the links that lead to either."""
        effects = self.effects(action)
        horizon = max((index for _, index in effects), default=action[1] + 1)
        near = [pair for k in range(action[1], horizon) for pair in self._by_frame[k]]
        causes = {i: link.source for i, link in near if link.target == action}
        direct = [i for i, link in near if link.kind == "effect" and link.source == action]
        downstream, upstream = {action}, set(effects)
        for _, link in near:
            if link.source in downstream:
                downstream.add(link.target)
        for _, link in reversed(near):
            if link.target in upstream:
                upstream.add(link.source)
        paths = [i for i, link in near if link.source in downstream and link.target in upstream]
        return {*causes.values()}, effects, sorted([*causes, *(direct or paths)])
