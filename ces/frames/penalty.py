"""The automatic c_D, which the thesis's section 5.3 asks for."""

import numpy as np

from ces.core.segment_cost import squared_error

SHARE = 0.007
"""A frame must remove this share of the episode's squared error."""
NOISE_MARGIN = 3.0


def automatic_penalty(series: np.ndarray) -> float:
    """(T, columns) -> c_D = max(SHARE × the error of one frame, what a split gains from noise).

    Both terms grow with the square of the actions, so the frames don't depend on their scale.
    The second is Σσ² + 3 ln T × max σ², with each column's noise σ² taken from its step-to-step
    changes: about the most that the best split of pure noise removes.
    """
    if len(series) < 2:
        return 0.0
    noise = np.minimum((np.diff(series, axis=0) ** 2).mean(axis=0) / 2, series.var(axis=0))
    chance = noise.sum() + NOISE_MARGIN * np.log(len(series)) * noise.max()
    return float(max(SHARE * squared_error(series, [0, len(series)]), chance))
