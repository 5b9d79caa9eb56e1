"""Compiling the solvers' inner loops. Unlike the simulators' kernels, they fuse no arithmetic."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(function, cache=True)
    except RuntimeError:  # a read-only install, and no cache of the user's to write to
        return njit(function)
