"""Rows of states: how they split into variables, are mixed under a mask and become numbers.

A row starts with one value for each variable. Further columns may follow: the members of a
variable that is more than one number, and context that no intervention touches, such as a mask of
legal actions. Other modules treat rows as opaque, and change them only through this one.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ces.core.variables import Variable


def encode_all(variables: Sequence[Variable], values: np.ndarray) -> np.ndarray:
    """(..., variables) -> (..., total width)."""
    parts = [
        values[..., list(v.members)] if v.members else v.encode(values[..., i])
        for i, v in enumerate(variables)
    ]
    return np.concatenate(parts, axis=-1)


def column_owners(variables: Sequence[Variable]) -> np.ndarray:
    """(total width,): the index of the variable behind each column of `encode_all`."""
    return np.repeat(np.arange(len(variables)), [len(v.members) or v.width for v in variables])


def _row_mask(variables: Sequence[Variable], masks: np.ndarray, columns: int) -> np.ndarray:
    """(..., variables) -> (..., columns). Members follow their group; context is True."""
    if columns == len(variables):
        return masks
    wide = np.ones((*masks.shape[:-1], columns), bool)
    for i, variable in enumerate(variables):
        wide[..., [i, *variable.members]] = masks[..., [i]]
    return wide


def mix(
    variables: Sequence[Variable], keep: np.ndarray, real: np.ndarray, other: ArrayLike
) -> np.ndarray:
    """Rows (..., columns) with the variables in `keep` (..., variables) real and the rest other."""
    return np.where(_row_mask(variables, keep, real.shape[-1]), real, other)


def assign(
    variables: Sequence[Variable], rows: np.ndarray, index: int, values: ArrayLike
) -> np.ndarray:
    """A copy of rows (..., columns) with one variable at `values`. A group moves as a whole."""
    changed = np.array(rows, float)
    changed[..., index] = values
    changed[..., list(variables[index].members)] += (changed - rows)[..., [index]]
    return changed


def flagged(variables: Sequence[Variable], flags: np.ndarray) -> np.ndarray:
    """(..., columns) -> (..., variables): whether any of a variable's columns is flagged."""
    found = flags[..., : len(variables)].copy()
    for i, variable in enumerate(variables):
        if variable.members:
            found[..., i] |= flags[..., list(variable.members)].any(axis=-1)
    return found


def summarised(variables: Sequence[Variable]) -> list[Variable]:
    """The variables as one number each, so that a group is encoded by its mean."""
    return [replace(variable, members=()) for variable in variables]


def row_layout(variables: Sequence[Variable]) -> list[tuple[str, int, tuple[int, ...]]]:
    """A value that is equal for two lists of variables if their rows are laid out alike."""
    return [(variable.kind, variable.width, variable.members) for variable in variables]
