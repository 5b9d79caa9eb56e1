"""Overrule the agent for a stretch of steps, and then let it resume.

In its place come constant actions, random ones or another agent's.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ces.agents.policy import Policy
from ces.core.budget import Budget
from ces.core.episode import Episode
from ces.core.seeds import generator
from ces.engines.access import Controller
from ces.envs.adapter import Adapter
from ces.explainers.diagnosis.rollouts import Ending, Rollouts
from ces.games.overruling import overrule
from ces.sampling.playing import Amend

Substitute = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""(steps (m,), variants (m,), states (m, states)) -> (m, actions); NaN keeps the agent's."""
_MOST_CONSTANTS = 32
_CORNERS = 8


class Overruling(NamedTuple):
    start: int
    length: int
    variant: int = 0
    """Tells the `Substitute` what to do."""

    def shifted(self, steps: int) -> "Overruling":
        return self._replace(start=self.start + steps)


@dataclass(frozen=True, eq=False)
class Overruler:
    rollouts: Rollouts
    policy: Policy
    substitute: Substitute

    def endings(
        self, overrulings: Sequence[Overruling], budget: Budget
    ) -> dict[Overruling, Ending]:
        """How each ends on a branch. The budget goes to the latest starts first."""
        starts = {o: o.start for o in sorted(overrulings, key=lambda o: -o.start)}
        return self.rollouts.run(starts, self._controller, budget)

    def amend(self, overrulings: Sequence[Overruling]) -> Amend:
        """For whole episodes on the stock env: row i is overruled by `overrulings[i]`."""
        table = np.array(overrulings)
        return lambda step, rows, states, own: self._overrule(
            table[rows], np.full(len(rows), step), states, own
        )

    def _controller(self, overrulings: Sequence[Overruling]) -> Controller:
        table = np.array(overrulings)
        agent = self.policy.resume(self.rollouts.episode, table[:, 0])
        return lambda at, rows, states: self._overrule(
            table[rows], at, states, agent(at, rows, states)
        )

    def _overrule(
        self, overrulings: np.ndarray, at: np.ndarray, states: np.ndarray, own: np.ndarray
    ) -> np.ndarray:
        """The agent's `own` actions (m, actions), overruled where that is due and legal."""
        starts, lengths, variants = overrulings.T
        if not (due := (starts <= at) & (at < starts + lengths)).any():
            return own
        others = np.full(own.shape, np.nan)
        others[due] = self.substitute(at[due], variants[due], states[due])
        return overrule(self.policy.adapter, states, own, others)


def constants(adapter: Adapter, episode: Episode) -> np.ndarray:
    """(k, actions): every combination of each action's categories, or its ends and middle.

    Where those are too many: the middle, some random corners, and each action moved alone.
    """
    low, high = adapter.action_bounds(episode)
    count = 5 if len(low) == 1 else 3
    levels = [
        np.arange(v.width, dtype=float) if v.kind == "categorical" else np.linspace(a, b, count)
        for v, a, b in zip(adapter.actions, low, high, strict=True)
    ]
    if len(levels) == 1 or math.prod(map(len, levels)) <= _MOST_CONSTANTS // 2:
        table = np.array(list(itertools.product(*levels)))
    else:
        rng = generator("constant actions")
        middle = np.array([values[(len(values) - 1) // 2] for values in levels])
        alone = [
            np.where(np.arange(len(middle)) == i, value, middle)
            for i, values in enumerate(levels)
            for value in values
        ]
        corners = [
            np.where([code >> i & 1 for i in range(len(low))], high, low)
            for code in rng.choice(2 ** len(low), min(_CORNERS, 2 ** len(low)), replace=False)
        ]
        table = np.vstack([middle, corners, rng.permutation(alone)])
    distinct = list(dict.fromkeys(map(tuple, _playable(adapter, table))))
    return np.array(distinct if len(levels) == 1 else distinct[:_MOST_CONSTANTS])


def holding(table: np.ndarray) -> Substitute:
    """Variant i holds row i of the table (k, actions)."""
    return lambda steps, variants, states: table[variants]


def following(sequences: np.ndarray) -> Substitute:
    """Variant i follows sequence i of (k, T, actions)."""
    return lambda steps, variants, states: sequences[variants, steps]


def deferring(reference: Policy) -> Substitute:
    """The reference acts. Bit j of a variant leaves action j to the agent."""
    bits = np.arange(len(reference.adapter.actions))

    def substitute(steps: np.ndarray, variants: np.ndarray, states: np.ndarray) -> np.ndarray:
        actions = reference(states, int(steps[0]))
        return np.where(variants[:, None] >> bits & 1, np.nan, actions)

    return substitute


def _playable(adapter: Adapter, actions: np.ndarray) -> np.ndarray:
    """(n, actions), rounded as the env's action space would round them."""
    return adapter.to_actions(adapter.to_env_actions(actions))
