"""Equation 3.2, the unconstrained objective that SciPy's solvers minimise."""

import numpy as np

from ces.frames.compiling import compiled
from ces.frames.cost import Cost


class BudgetSpent(Exception):
    """Raised through a solver to stop it."""


class Objective:
    """Σ T_i σ_i + c(T), as a function of the lengths of all frames but the last.

    It counts its evaluations and keeps the best point, so that a solver can be stopped anywhere.
    """

    def __init__(self, series: np.ndarray, frames: int, budget: int | None = None) -> None:
        self.cost = Cost(series)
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
