"""Made-up observations, on which an agent is checked when it is loaded."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from ces.envs.spaces import Batch

_SCALES = (0.1, 1.0, 10.0)
_WIDEST = 1e4  # bounds that lie further apart stand for no bounds


def probe_observations(space: Any, count: int, rng: np.random.Generator) -> Batch:
    """Draw a batch. Numbers come at several scales around 0, and evenly within any bounds."""
    if isinstance(space, spaces.Dict):
        return {key: probe_observations(part, count, rng) for key, part in space.items()}
    if not isinstance(space, spaces.Box) or space.dtype.kind != "f":
        space = copy.deepcopy(space)
        space.seed(int(rng.integers(2**32)))
        return np.array([space.sample() for _ in range(count)])
    shape, by_row = (count, *space.shape), (count, *[1] * len(space.shape))
    values = rng.standard_normal(shape) * rng.choice(_SCALES, by_row)
    low, high = (side.astype(float).clip(-_WIDEST, _WIDEST) for side in (space.low, space.high))
    even = (high - low < _WIDEST) & (rng.random(by_row) < 0.5)
    values = np.where(even, low + rng.random(shape) * (high - low), values)
    return values.clip(space.low, space.high).astype(space.dtype)
