"""Rows of states: how they split into variables, are mixed under a mask and become numbers.

A row starts with one value for each variable. Further columns may follow: the members of a
variable that is more than one number, and context that no intervention touches, such as a mask of
legal actions. A picture stays in a store, and the row holds a handle to it. Other modules treat
rows as opaque, and change them only through this one.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ces.core.variables import Variable


def encode_all(variables: Sequence[Variable], values: np.ndarray) -> np.ndarray:
    """(..., variables) -> (..., total width)."""
    parts = [
        values[..., _numbers(v)] if v.members else v.encode(values[..., i])
        for i, v in enumerate(variables)
    ]
    return np.concatenate(parts, axis=-1)


def column_owners(variables: Sequence[Variable]) -> np.ndarray:
    """(total width,): the index of the variable behind each column of `encode_all`."""
    return np.repeat(np.arange(len(variables)), [len(_numbers(v)) or v.width for v in variables])


def _numbers(variable: Variable) -> list[int]:
    """The members that are measurements, and so not a thing's handle."""
    return list(variable.members[:-1] if variable.thing else variable.members)


def _row_mask(variables: Sequence[Variable], masks: np.ndarray, columns: int) -> np.ndarray:
    """(..., variables) -> (..., columns). Members follow their group; context is True."""
    if columns == len(variables):
        return masks
    wide = np.ones((*masks.shape[:-1], columns), bool)
    wide[..., : len(variables)] = masks
    for i, variable in enumerate(variables):
        if variable.members:
            wide[..., list(variable.members)] = masks[..., [i]]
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
    if not variables[index].thing:  # which is moved to its value when its picture is painted
        changed[..., list(variables[index].members)] += (changed - rows)[..., [index]]
    return changed


def flagged(variables: Sequence[Variable], flags: np.ndarray) -> np.ndarray:
    """(..., columns) -> (..., variables): whether any of a variable's columns is flagged."""
    found = flags[..., : len(variables)].copy()
    for i, variable in enumerate(variables):
        if variable.members:
            found[..., i] |= flags[..., list(variable.members)].any(axis=-1)
    return found


def row_layout(variables: Sequence[Variable]) -> list[tuple[str, int, tuple[int, ...]]]:
    """A value that is equal for two lists of variables if their rows are laid out alike."""
    return [(variable.kind, variable.width, variable.members) for variable in variables]


def joined(
    state_variables: Sequence[Variable],
    action_variables: Sequence[Variable],
    states: np.ndarray,
    actions: np.ndarray,
) -> tuple[tuple[Variable, ...], np.ndarray]:
    """States (n, columns) and actions (n, actions) as the variables and rows of one system.

    The actions go between the states' values and their further columns.
    """
    count, shift = len(state_variables), len(action_variables)
    moved = [replace(v, members=tuple(m + shift for m in v.members)) for v in state_variables]
    return (*moved, *action_variables), np.hstack([states[:, :count], actions, states[:, count:]])


def columns_of(variables: Sequence[Variable], index: int) -> list[int]:
    """A group's members, or else the variable's own column."""
    return list(variables[index].members or [index])


def fits_rows(values: np.ndarray, rows: int, variables: tuple[Variable, ...]) -> bool:
    """Whether the values have a column for each variable and member. More are context."""
    members = [member for variable in variables for member in variable.members]
    return (
        values.shape[:-1] == (rows,)
        and values.shape[1] >= len(variables) + len(members)
        and all(len(variables) <= member < values.shape[1] for member in members)
        and all(
            variable.kind != "categorical" or np.isin(column, np.arange(variable.width)).all()
            for variable, column in zip(variables, values.T, strict=False)
        )
    )
