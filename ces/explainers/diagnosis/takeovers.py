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

Substitute = Callable[[np.ndarray, np.ndarray], Controller]
"""Maps a batch's starts and variants to what acts in the agent's place. NaN keeps the agent's."""
OWN_NOISE = -1
_MOST_CONSTANTS = 32
_CORNERS = 8


class Overruling(NamedTuple):
    start: int
    length: int
    variant: int = 0
    """Tells the `Substitute` what to do."""
    draw: int = OWN_NOISE
    """Numbers the fresh noise that it meets from its start. Equal numbers give equal noise."""


@dataclass(frozen=True, eq=False)
class Overruler:
    rollouts: Rollouts
    policy: Policy
    substitute: Substitute
    slip_rate: float = 0.0
    """Under fresh noise, this share of the steps repeats the action before."""

    def endings(
        self, overrulings: Sequence[Overruling], budget: Budget
    ) -> dict[Overruling, Ending]:
        """Play them all under fresh noise, or none. The budget goes to the latest starts first."""
        starts = {o: o.start for o in sorted(overrulings, key=lambda o: -o.start)}
        return self.rollouts.run(starts, self._controller, budget, self._noise(list(starts)))

    def episode(self, overruling: Overruling, budget: Budget) -> Episode | None:
        """Give the whole episode with one takeover in it, if the budget covers that."""
        if self.rollouts.price(overruling.start) > budget.left:
            return None
        return self.rollouts.branch(np.array([overruling.start]), self._controller([overruling]))[0]

    def _noise(self, overrulings: Sequence[Overruling]) -> np.ndarray | None:
        if not overrulings or overrulings[0].draw == OWN_NOISE:
            return None
        first = generator("fresh noise", self.rollouts.episode.seed).integers(2**31)
        return first + np.array([o.draw for o in overrulings])

    def _controller(self, overrulings: Sequence[Overruling]) -> Controller:
        episode, adapter = self.rollouts.episode, self.policy.adapter
        (starts, lengths, variants, _), noise = np.array(overrulings).T, self._noise(overrulings)
        agent, other = self.policy.resume(episode, starts, noise), self.substitute(starts, variants)
        slips = None
        if self.slip_rate and noise is not None:
            drawn = {
                n: generator("slips", n).random(self.rollouts.limit + 1) for n in {*noise.tolist()}
            }
            slips = np.array([drawn[n] < self.slip_rate for n in noise.tolist()])
        previous = np.where(starts[:, None] > 0, episode.actions[starts - 1], np.nan)

        def controller(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
            actions = agent(at, rows, states)
            if (due := at < starts[rows] + lengths[rows]).any():
                others = np.full(actions.shape, np.nan)
                others[due] = other(at[due], rows[due], states[due])
                actions = overrule(adapter, states, actions, others)
            if slips is not None:
                repeated = np.where(slips[rows, at, None], previous[rows], np.nan)
                previous[rows] = actions = overrule(adapter, states, actions, repeated)
            return actions

        return controller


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
    return lambda starts, variants: lambda at, rows, states: table[variants[rows]]


def following(sequences: np.ndarray) -> Substitute:
    """Variant i follows sequence i of (k, T, actions)."""
    return lambda starts, variants: lambda at, rows, states: sequences[variants[rows], at]


def deferring(reference: Policy, episode: Episode) -> Substitute:
    """The reference acts. Bit j of a variant leaves action j to the agent."""

    def substitute(starts: np.ndarray, variants: np.ndarray) -> Controller:
        acts = reference.resume(episode, starts)
        left = variants[:, None] >> np.arange(episode.actions.shape[1]) & 1
        return lambda at, rows, states: np.where(left[rows], np.nan, acts(at, rows, states))

    return substitute


def _playable(adapter: Adapter, actions: np.ndarray) -> np.ndarray:
    """(n, actions), rounded as the env's action space would round them."""
    return adapter.to_actions(adapter.to_env_actions(actions))
