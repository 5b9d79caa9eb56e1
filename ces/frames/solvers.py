"""One solver at one number of frames. SciPy's four run with SciPy's default effort."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ces.core.errors import InputError
from ces.core.seeds import generator
from ces.core.segment_cost import squared_error
from ces.frames.exact import exact_count
from ces.thesis.time_frames import SCIPY_SOLVERS, BudgetSpent, Objective

SOLVERS = ("exact", *SCIPY_SOLVERS, "equal")


@dataclass(frozen=True)
class Fit:
    boundaries: list[int]
    loss: float
    """The squared error of these boundaries."""
    evaluations: int
    """How often equation 3.2 was evaluated; 0 for a solver that doesn't use it."""
    valid: bool
    """False when the solver's splits ran past the end, which leaves fewer frames than asked."""


def require_solver(solver: str) -> None:
    if solver not in SOLVERS:
        raise InputError(f"unknown solver {solver!r}; choose one of {', '.join(SOLVERS)}")


def equal_frames(steps: int, frames: int) -> list[int]:
    return [steps * i // frames for i in range(frames + 1)]


def fit(
    series: ArrayLike, frames: int, *, solver: str, seed: int = 0, budget: int | None = None
) -> Fit:
    """Split (T,) or (T, columns) into `frames` frames, in at most `budget` evaluations."""
    require_solver(solver)
    values = np.asarray(series, float)
    values = values.reshape(len(values), -1)
    if not 1 <= frames <= len(values):
        raise InputError(f"{len(values)} steps make 1 to {len(values)} frames, not {frames}")
    evaluations = 0
    if solver == "equal" or frames in (1, len(values)):
        boundaries = equal_frames(len(values), frames)
    elif solver == "exact":
        boundaries = exact_count(values, frames)
    else:
        objective = Objective(values, frames, budget)
        with suppress(BudgetSpent):
            SCIPY_SOLVERS[solver](objective, generator("frames", solver, seed, frames))
        boundaries, evaluations = objective.boundaries(), objective.evaluations
    valid = len(boundaries) == frames + 1
    return Fit(boundaries, squared_error(values, boundaries), evaluations, valid)
