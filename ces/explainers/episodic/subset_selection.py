"""Best subset selection: one subset of inputs for each output, with a price on their union.

A subset is a bitmask. Among parents, the states' bits come first and then the actions'.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ces.core.settings import Settings
from ces.games.game import all_masks
from ces.thesis.backward import CauseObjective, ParentObjective, select_by_sampling

Total = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(sums of the outputs' gains, unions as bitmasks) -> the objective.

It must rise with the sum, and never with a member added to the union.
"""

_TIE = 1e-9


def best_within(gains: np.ndarray) -> np.ndarray:
    """(2^d, outputs) -> the same shape: best[U] = max over S ⊆ U of gains[S], in d·2^d steps."""
    best = gains.copy()
    for i in range(len(gains).bit_length() - 1):
        pairs = best.reshape(len(gains) >> (i + 1), 2, -1)
        np.maximum(pairs[:, 0], pairs[:, 1], out=pairs[:, 1])
    return best


def first_best(scores: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    """(m, k) -> (k,) subsets. Near ties go to the fewest members, then the lowest bitmask."""
    top = scores.max(axis=0)
    near = scores >= top - _TIE * np.abs(top)
    sizes = np.where(near, np.bitwise_count(subsets)[:, None], 255)
    return subsets[sizes.argmin(axis=0)]


def picks_within(gains: np.ndarray, subsets: np.ndarray, union: int) -> np.ndarray:
    """(outputs,): each output's best subset inside the union."""
    inside = subsets & ~union == 0
    return first_best(gains[inside], subsets[inside])


def select_exactly(gains: np.ndarray, total: Total) -> np.ndarray:
    """The optimum (outputs,), given gains (2^d, outputs) that are −inf where forbidden."""
    subsets = np.arange(len(gains))
    scores = total(best_within(gains).sum(axis=1), subsets)
    return picks_within(gains, subsets, first_best(scores[:, None], subsets)[0])


def select_greedily(gains: np.ndarray, subsets: np.ndarray, total: Total) -> np.ndarray:
    """For a screened list of subsets: drop members of the union for as long as that pays."""
    union = int(np.bitwise_or.reduce(picks_within(gains, subsets, -1)))
    while True:
        options = np.array([union] + [union ^ 1 << i for i in range(63) if union >> i & 1])[::-1]
        sums = np.array([gains[subsets & ~option == 0].max(axis=0).sum() for option in options])
        best = int(first_best(total(sums, options)[:, None], options)[0])
        if best == union:
            return picks_within(gains, subsets, union)
        union = best


class SubsetScores(NamedTuple):
    values: np.ndarray
    """(m, outputs): q or v of each subset, −inf where it can't be chosen."""
    subsets: np.ndarray
    """(m,) rising bitmasks."""
    complete: bool


@dataclass(frozen=True)
class SubsetChoice:
    parents: dict[int, int]
    """State -> a bitmask of states and then actions."""
    causes: dict[int, int]
    """Action -> a bitmask of states."""


def union_of(choices: dict[int, int]) -> int:
    return int(np.bitwise_or.reduce([0, *choices.values()]))


def parent_prices(subsets: np.ndarray, settings: Settings) -> np.ndarray:
    return _prices(subsets, settings.parent_price, settings.most_parents, settings)


def cause_prices(subsets: np.ndarray, settings: Settings) -> np.ndarray:
    return _prices(subsets, settings.cause_price, settings.max_sources, settings)


def _prices(subsets: np.ndarray, price: float, most: int | None, settings: Settings) -> np.ndarray:
    """(m,) -> (m,): price·n + step·n(n − 1)/2 for n members, and ∞ past `most`."""
    n = np.bitwise_count(subsets).astype(float)
    return np.where(n > (most or np.inf), np.inf, price * n + settings.price_step * n * (n - 1) / 2)


def choose_parents(
    scores: SubsetScores,
    wanted: list[int],
    actions: int,
    settings: Settings,
    rng: np.random.Generator,
) -> dict[int, int]:
    """The first half of Algorithm 1."""
    published = ParentObjective(settings, scores.values.shape[1], actions)
    return _select(scores, wanted, parent_prices(scores.subsets, settings), 0, published, rng)


def choose_causes(
    scores: SubsetScores, parents: int, states: int, settings: Settings, rng: np.random.Generator
) -> dict[int, int]:
    """The second half, given the union of the frame's parents."""
    actions, known = range(scores.values.shape[1]), parents & (1 << states) - 1
    acting = [a for a in actions if settings.explain_every_action or parents >> states + a & 1]
    published = CauseObjective(settings, states, known)
    return _select(scores, acting, cause_prices(scores.subsets, settings), known, published, rng)


def _select(
    scores: SubsetScores,
    outputs: list[int],
    prices: np.ndarray,
    known: int,
    published: ParentObjective | CauseObjective,
    rng: np.random.Generator,
) -> dict[int, int]:
    """Maximise Σ (q − price) − node price × nodes not yet `known`, or the `published` objective."""
    if not outputs:
        return {}
    settings, gains = published.settings, scores.values[:, outputs]

    def priced(sums: np.ndarray, unions: np.ndarray) -> np.ndarray:
        return sums - settings.node_price * np.bitwise_count(unions & ~known).astype(float)

    total: Total = published.total
    if settings.objective == "sufficiency":
        gains, total = gains - prices[:, None], priced
    if settings.solver == "sampler":
        picks = select_by_sampling(gains, scores.subsets, published, rng)
    elif scores.complete:
        picks = select_exactly(gains, total)
    else:
        picks = select_greedily(gains, scores.subsets, total)
    return dict(zip(outputs, picks.tolist(), strict=True))


class JointFrame:
    """One frame as a function of U, the states and actions that it may draw on (thesis §6.1).

    An output's regret is what it loses by keeping inside U. Counting regrets, not gains, means
    that a state is never added to the graph for the sake of being explained.
    """

    def __init__(self, parents: SubsetScores, causes: SubsetScores, settings: Settings) -> None:
        self.states = parents.values.shape[1]
        self.unions = parents.subsets
        self.state_part = self.unions & (1 << self.states) - 1
        self.parent_gains = parents.values - parent_prices(parents.subsets, settings)[:, None]
        self.cause_gains = causes.values - cause_prices(causes.subsets, settings)[:, None]
        best_parents, best_causes = best_within(self.parent_gains), best_within(self.cause_gains)
        self.regrets = best_parents[-1] - best_parents
        """(unions, states)."""
        cause_regret = (best_causes[-1] - best_causes).sum(axis=1)[self.state_part]
        self.overhead = cause_regret + settings.node_price * np.bitwise_count(self.unions)

    def solve(self, wanted: list[int], earlier: np.ndarray) -> SubsetChoice:
        """`earlier` (2^states,) is the cost, in the frames before, of each set of states."""
        costs = self.regrets[:, wanted].sum(axis=1) + self.overhead + earlier[self.state_part]
        union = int(first_best(-costs[:, None], self.unions)[0])
        parents = picks_within(self.parent_gains[:, wanted], self.unions, union)
        causes = picks_within(self.cause_gains, np.arange(2**self.states), union)
        return SubsetChoice(
            dict(zip(wanted, parents.tolist(), strict=True)), dict(enumerate(causes.tolist()))
        )

    def least_costs(self, earlier: np.ndarray) -> np.ndarray:
        """(2^states,): the least cost, this frame included, of each set of states at its stop."""
        costs = all_masks(self.states) @ self.regrets.T
        return (costs + self.overhead + earlier[self.state_part]).min(axis=1)


def costs_before(frames: Sequence[JointFrame]) -> list[np.ndarray]:
    """The whole-graph solver's forward pass: `earlier` for each frame, by dynamic programming."""
    costs = [np.zeros(2 ** frames[0].states)]
    for frame in frames[:-1]:
        costs.append(frame.least_costs(costs[-1]))
    return costs
