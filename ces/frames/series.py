"""Frames for one series whose columns share their splits: `ces.segment`."""

from functools import lru_cache
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ces.core.errors import InputError
from ces.core.segment_cost import SegmentCost, squared_error
from ces.frames.exact import exact_frames
from ces.frames.solvers import SCIPY_SOLVERS, equal_frames, fit, require_solver
from ces.thesis.time_frames import reduce_frames

MAX_SERIES_STEPS = 100_000
MAX_SCIPY_FRAMES = 100
MAX_SHGO_FRAMES = 10
MAX_VALUE = 1e150


def segment(
    actions: ArrayLike, *, penalty: float = 1.0, max_frames: int | None = 8, solver: str = "exact"
) -> list[int]:
    """The boundaries ``[0, ..., len(actions)]`` with the least squared error + penalty × frames.

    `actions` is (steps,) or (steps, columns), and the columns share their splits. With
    ``max_frames=None`` there is no cap. Only the exact solver is sure to find the minimum;
    docs/frames.md describes the others.
    """
    if not isinstance(penalty, Real) or not 0 <= penalty < np.inf:
        raise InputError(f"the penalty must be a finite number, 0 or more, not {penalty!r}")
    if max_frames is not None and (not isinstance(max_frames, Integral) or max_frames < 1):
        raise InputError(f"max_frames must be a whole number from 1, or None, not {max_frames!r}")
    require_solver(solver)
    return split(as_series(actions), float(penalty), max_frames, solver)


def as_series(actions: ArrayLike) -> np.ndarray:
    """Anything that a user calls a series of actions -> (T, columns) of finite floats."""
    try:
        given = np.asarray(actions)
        if given.dtype.kind not in "biufO":
            raise TypeError(f"they have the type {given.dtype}")
        series = given.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"actions must be real numbers, in rows of one length: {error}") from None
    if series.ndim not in (1, 2) or series.size == 0:
        raise InputError(
            "actions must have the shape (steps,) or (steps, columns) and hold a value, "
            f"but their shape is {series.shape}"
        )
    if len(series) > MAX_SERIES_STEPS:
        raise InputError(
            f"there are {len(series):,} steps and the limit is {MAX_SERIES_STEPS:,}; "
            "take one episode at a time, or every n-th step"
        )
    series = series.reshape(len(series), -1)
    usable = np.abs(series) <= MAX_VALUE
    if not usable.all():
        step, column = np.argwhere(~usable)[0]
        value = series[step, column]
        remedy = "rescale the actions" if np.isfinite(value) else "fill it in or drop the step"
        raise InputError(f"the action at step {step}, column {column}, is {value}; {remedy}")
    return series


def split(
    series: np.ndarray,
    penalty: float,
    max_frames: int | None,
    solver: str,
    *,
    ramp_prices: np.ndarray | None = None,
    reduce: bool = False,
    seed: int = 0,
) -> list[int]:
    """Equation 3.3 on (T, columns). SciPy's solvers know constant pieces only."""
    if solver not in SCIPY_SOLVERS:
        best = exact_frames(series, penalty, max_frames, ramp_prices)
        return equal_frames(len(series), len(best) - 1) if solver == "equal" else best
    most = min(max_frames or len(series), len(series))
    # SHGO visits every corner of its box, and their number doubles with each frame.
    limit = MAX_SHGO_FRAMES if solver == "shgo" else MAX_SCIPY_FRAMES
    if most > limit:
        raise InputError(f"{solver} takes a cap of {limit} frames at most; the exact solver, any")
    found = list(map(list, _solutions(series.tobytes(), len(series), most, solver, seed)))
    if reduce:
        found = reduce_frames(SegmentCost(series), found)
    return min(found, key=lambda b: squared_error(series, b) + penalty * (len(b) - 2))


@lru_cache(maxsize=64)
def _solutions(
    content: bytes, steps: int, most: int, solver: str, seed: int
) -> tuple[list[int], ...]:
    """Boundaries for 1 to `most` frames. c_D plays no part, so a sweep over it reuses them."""
    series = np.frombuffer(content).reshape(steps, -1)
    return tuple(fit(series, k, solver=solver, seed=seed).boundaries for k in range(1, most + 1))
