"""Backward Evaluation as published (section 3.4): its objectives, and the sampler that solves them.

A subset is a bitmask. Among parents, the states' bits come first and then the actions'.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ces.core.settings import Settings

_BATCH = 100_000


def g(actions: ArrayLike, states: ArrayLike, settings: Settings) -> np.ndarray:
    """g = (c_act·actions + c_effect·states)^−c_g, equation 3.8; 0 for no parents at all."""
    size = settings.c_act * np.asarray(actions) + settings.c_effect * np.asarray(states)
    return np.where(size > 0, size, np.inf) ** -settings.c_g


def h(new_causes: ArrayLike, settings: Settings) -> np.ndarray:
    """h = (c_cause·(1 + new causes))^−c_h: equation 3.11, offset to stay finite at none."""
    return (settings.c_cause * (settings.h_offset + np.asarray(new_causes))) ** -settings.c_h


def expected_union(size: ArrayLike, pool: int, draws: int) -> np.ndarray:
    """(1 − (1 − size/pool)^draws)·pool: the mean size of a union of random sets (appendix A.1)."""
    return (1 - (1 - np.asarray(size) / pool) ** draws) * pool


@dataclass(frozen=True)
class ParentObjective:
    settings: Settings
    states: int
    actions: int

    def total(self, sums: np.ndarray, unions: np.ndarray) -> np.ndarray:
        """g(U)·Σ v, equation 3.7."""
        return sums * g(*self._sizes(unions), self.settings)

    def estimate(self, subsets: np.ndarray, outputs: int) -> np.ndarray:
        """g̃ of equation 3.13."""
        actions, states = self._sizes(subsets)
        return g(
            expected_union(actions, self.actions, outputs),
            expected_union(states, self.states, outputs),
            self.settings,
        )

    def _sizes(self, subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _count(subsets >> self.states), _count(subsets & (1 << self.states) - 1)


@dataclass(frozen=True)
class CauseObjective:
    """The states in `known` are parents already, so they are not new causes."""

    settings: Settings
    states: int
    known: int

    def total(self, sums: np.ndarray, unions: np.ndarray) -> np.ndarray:
        """h(new causes)·Σ v, equation 3.10."""
        return sums * h(_count(unions & ~self.known), self.settings)

    def estimate(self, subsets: np.ndarray, outputs: int) -> np.ndarray:
        """h̃ of equation 3.14."""
        unknown = 1 - self.known.bit_count() / self.states
        return h(unknown * expected_union(_count(subsets), self.states, outputs), self.settings)


def select_by_sampling(
    values: np.ndarray,
    subsets: np.ndarray,
    objective: ParentObjective | CauseObjective,
    rng: np.random.Generator,
) -> np.ndarray:
    """Algorithms 2 and 3: from values (m, outputs), choose a subset for each output.

    Each output draws subsets in proportion to their positive estimates κ̃ (equation 3.12), and
    the best joint draw under the true objective wins. With no positive estimate it gets none.
    """
    outputs = values.shape[1]
    estimates = np.maximum(values, 0) * objective.estimate(subsets, outputs)[:, None]
    hopeful = np.flatnonzero(estimates.max(axis=0) > 0)
    cumulative = estimates[:, hopeful].cumsum(axis=0)
    keep_last = objective.settings.sampler_keeps == "last"
    draws = min(objective.settings.draws, 1) if keep_last else objective.settings.draws

    best = estimates[:, hopeful].argmax(axis=0)
    for done in range(0, draws if len(hopeful) else 0, _BATCH):
        count = min(_BATCH, draws - done)
        drawn = [np.searchsorted(c, rng.random(count) * c[-1], "right") for c in cumulative.T]
        rows = np.column_stack([best, np.array(drawn)])
        sums = values[rows, hopeful[:, None]].sum(axis=0)
        totals = objective.total(sums, np.bitwise_or.reduce(subsets[rows], axis=0))
        # As printed, line 17 scores the incumbent, so that every draw replaces the one before.
        best = rows[:, -1 if keep_last else totals.argmax()]
    picks = np.zeros(outputs, int)
    picks[hopeful] = subsets[best]
    return picks


def _count(subsets: np.ndarray) -> np.ndarray:
    return np.bitwise_count(subsets).astype(float)
