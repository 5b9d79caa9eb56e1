"""95% intervals over an audit's episodes, of which only the `distinct` ones are evidence.

An episode that comes up again still counts towards a mean, as it does in the agent's real use.
"""

import numpy as np

from ces.metrics.statistics import Estimate, bootstrap

_Z = 1.96


def mean_interval(values: np.ndarray, distinct: int) -> Estimate:
    """(episodes,) -> the mean, with a bootstrap interval as wide as `distinct` episodes give."""
    mean, scale = float(values.mean()), float(np.ptp(values))
    if not scale:
        return Estimate(mean, mean, mean)
    # The bootstrap rounds its results, so it is given values of size 1.
    _, low, high = bootstrap((values - mean) / scale)
    scale *= (len(values) / distinct) ** 0.5
    return Estimate(mean, mean + scale * low, mean + scale * high)


def rate_interval(rate: float, distinct: int) -> tuple[float, float]:
    """Wilson's interval, which has a width even when all the episodes or none succeeded."""
    centre = rate + _Z**2 / (2 * distinct)
    half = _Z * (rate * (1 - rate) / distinct + (_Z / (2 * distinct)) ** 2) ** 0.5
    low, high = ((centre + sign * half) / (1 + _Z**2 / distinct) for sign in (-1, 1))
    return round(max(low, 0.0), 6), round(min(high, 1.0), 6)
