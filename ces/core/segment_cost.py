"""What a frame costs: the squared error around its mean, or around a line where that pays."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

SHORTEST_RAMP = 5
"""A line fits fewer steps than this too easily to say anything."""


def squared_error(series: ArrayLike, boundaries: Sequence[int]) -> float:
    """(T,) or (T, columns) -> Σ_frames Σ_t ‖x_t − the frame's mean‖², equation 3.1."""
    values = np.asarray(series, float)
    total = 0.0
    for start, stop in pairwise(boundaries):
        # Measuring from the frame's first value keeps a huge offset out of the mean's rounding.
        piece = values[start:stop] - values[start]
        total += float(((piece - piece.mean(axis=0)) ** 2).sum())
    return total


class SegmentCost:
    """The cost of any frame of one series (T, columns) in constant time, from prefix sums.

    `ramp_prices` (columns,) is what a column pays to follow a line; infinity forbids it.
    """

    def __init__(self, series: np.ndarray, ramp_prices: np.ndarray | None = None) -> None:
        centred = series - series[0]
        centred -= centred.mean(axis=0)
        self.steps, width = series.shape
        self.ramp_prices = np.full(width, np.inf) if ramp_prices is None else ramp_prices
        self.sums = _prefix(centred)
        self.squares = _prefix((centred**2).sum(axis=1))
        self.moments = _prefix(centred * np.arange(self.steps)[:, None])

    def __call__(self, start: ArrayLike, stop: ArrayLike) -> np.ndarray:
        """Two integer arrays that broadcast -> the cost of each frame [start, stop)."""
        a, b = np.asarray(start), np.asarray(stop)
        explained = ((self.sums[b] - self.sums[a]) ** 2).sum(axis=-1) / (b - a)
        error = np.maximum(self.squares[b] - self.squares[a] - explained, 0)
        return error - self.ramp_savings(a, b).sum(axis=-1)

    def ramp_savings(self, start: ArrayLike, stop: ArrayLike) -> np.ndarray:
        """(..., columns): the error that a line removes less its price, or 0 if that is less."""
        a, b = np.asarray(start), np.asarray(stop)
        n, middle = (b - a)[..., None].astype(float), (a + b - 1)[..., None] / 2
        covariance = self.moments[b] - self.moments[a] - middle * (self.sums[b] - self.sums[a])
        removed = 12 * covariance**2 / np.maximum(n**3 - n, 1)
        return np.where(n >= SHORTEST_RAMP, np.maximum(removed - self.ramp_prices, 0), 0)

    def total(self, boundaries: Sequence[int]) -> float:
        return float(self(boundaries[:-1], boundaries[1:]).sum())


def _prefix(values: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
