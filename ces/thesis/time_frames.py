"""Time Frame Grouping as published (section 3.3): numerical solvers, then post-processing.

SciPy's solvers minimise equation 3.2 with SciPy's default effort.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy  # it loads scipy.optimize on first use, which the exact solver never pays for

from ces.core.compiling import compiled
from ces.core.segment_cost import SegmentCost


class BudgetSpent(Exception):
    """Raised through a solver to stop it."""


class Objective:
    """Σ T_i σ_i + c(T), as a function of the lengths of all frames but the last.

    It counts its evaluations and keeps the best point, so that a solver can be stopped anywhere.
    """

    def __init__(self, series: np.ndarray, frames: int, budget: int | None = None) -> None:
        self.cost = SegmentCost(series)
        self.budget = budget
        self.evaluations = 0
        self.lowest = np.inf
        self.best = np.ones(frames - 1)
        self.bounds = [(1.0, len(series) - 1.0)] * (frames - 1)
        # c_const: one step past the end costs more than any splits inside the series.
        self.overshoot_price = 2 * float(self.cost.squares[-1]) or 1.0

    def __call__(self, lengths: np.ndarray) -> np.ndarray | float:
        """(frames − 1,) -> a loss, or (frames − 1, points) -> (points,)."""
        points = np.ascontiguousarray(lengths.T).reshape(-1, len(self.bounds))
        allowed = points if self.budget is None else points[: self.budget - self.evaluations]
        losses = _losses(allowed, self.cost.sums, self.cost.squares, self.overshoot_price)
        self.evaluations += len(allowed)
        if len(allowed) and losses[winner := losses.argmin()] < self.lowest:
            self.lowest, self.best = losses[winner], allowed[winner].copy()
        if len(allowed) < len(points):
            raise BudgetSpent
        return losses if lengths.ndim == 2 else float(losses[0])

    def boundaries(self) -> list[int]:
        """The best point's boundaries. Frames that lie past the end are dropped."""
        splits = np.maximum(np.rint(self.best), 1).cumsum()
        return [0, *(int(s) for s in splits if s < self.cost.steps), self.cost.steps]


@compiled
def _losses(points: np.ndarray, sums: np.ndarray, squares: np.ndarray, price: float) -> np.ndarray:
    steps, splits = len(squares) - 1, points.shape[1]
    losses = np.zeros(len(points))
    for p in range(len(points)):
        reached = 0.0
        for i in range(splits + 1):
            length = steps - reached
            if i < splits:
                length = np.rint(points[p, i]) if points[p, i] > 1 else 1.0
            else:
                # The last frame needs a step of its own, which the constraint of 3.1 ensures.
                losses[p] += price * max(1 - length, 0)
            start, stop = int(min(reached, steps)), int(min(reached + length, steps))
            if start < stop:
                error = squares[stop] - squares[start]
                for c in range(sums.shape[1]):
                    error -= (sums[stop, c] - sums[start, c]) ** 2 / (stop - start)
                losses[p] += length * max(error, 0.0) / (stop - start)
            reached += length
    return losses


def _differential_evolution(objective: Objective, rng: np.random.Generator) -> None:
    scipy.optimize.differential_evolution(
        objective, objective.bounds, rng=rng, vectorized=True, updating="deferred"
    )


def _dual_annealing(objective: Objective, rng: np.random.Generator) -> None:
    scipy.optimize.dual_annealing(objective, objective.bounds, rng=rng)


def _shgo(objective: Objective, _: np.random.Generator) -> None:
    scipy.optimize.shgo(objective, objective.bounds)


def _basin_hopping(objective: Objective, rng: np.random.Generator) -> None:
    # It takes a first guess instead of bounds; equal lengths are valid and say nothing of the data.
    splits = len(objective.bounds)
    scipy.optimize.basinhopping(
        objective, np.full(splits, objective.cost.steps / (splits + 1)), rng=rng
    )


SCIPY_SOLVERS: dict[str, Callable[[Objective, np.random.Generator], None]] = {
    "differential_evolution": _differential_evolution,
    "dual_annealing": _dual_annealing,
    "shgo": _shgo,
    "basin_hopping": _basin_hopping,
}


def reduce_frames(cost: SegmentCost, solutions: Sequence[list[int]]) -> list[list[int]]:
    """Dimensionality reduction. `solutions[k − 1]` holds a solver's boundaries for k frames.

    From the most frames down, each solution sheds its least useful split again and again, and
    replaces any stored solution that it beats on the way.
    """
    stored = list(solutions)
    for index in range(len(stored) - 1, 0, -1):
        boundaries = stored[index]
        while len(boundaries) > 2:
            b = np.array(boundaries)
            added = cost(b[:-2], b[2:]) - cost(b[:-2], b[1:-1]) - cost(b[1:-1], b[2:])
            boundaries = np.delete(b, 1 + added.argmin()).tolist()
            slot = len(boundaries) - 2
            if cost.total(boundaries) < cost.total(stored[slot]):
                stored[slot] = boundaries
    return stored


def merge_frames(
    costs: Sequence[SegmentCost], own: Sequence[list[int]], limit: float
) -> list[list[int]]:
    """Frame merging: snap neighbouring splits of different actions to one step.

    Each merge saves the explanation one frame. The cheapest goes first, for as long as it adds
    less loss than `limit`. Splits that have merged move together from then on.
    """
    merged = list(own)
    while True:
        added, pair, step = min(_merges(costs, merged), default=(np.inf, (0, 0), 0))
        if added >= limit:
            return merged
        merged = [[step if split in pair else split for split in splits] for splits in merged]


def _merges(
    costs: Sequence[SegmentCost], own: Sequence[list[int]]
) -> Iterator[tuple[float, tuple[int, int], int]]:
    """(added loss, the two splits, the best step for both) for each pair that can merge."""
    union = sorted({split for splits in own for split in splits})
    for before, left, right, after in zip(union, union[1:], union[2:], union[3:], strict=False):
        if any(left in splits and right in splits for splits in own):
            continue
        steps = np.arange(before + 1, after)
        added = np.zeros(len(steps))
        for cost, splits in zip(costs, own, strict=True):
            for split in {left, right}.intersection(splits):
                place = splits.index(split)
                moved = cost(splits[place - 1], steps) + cost(steps, splits[place + 1])
                added += moved - moved[split - steps[0]]
        yield float(added.min()), (left, right), int(steps[added.argmin()])
