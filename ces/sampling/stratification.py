"""Draw a few background samples that stand for the whole pool."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ces.core.episode import Background
from ces.core.features import encode_all

_AHEAD = (8, 48)  # steps over which a sample's following actions are summed up
_OPTIONS = 64  # rows that each cell offers
_SWEEPS = 3
_MOMENT_COLUMNS = 48


def stratified_rows(pool: Background, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count,) rows, one from each of `count` equal cells, in random order.

    They are chosen to match the pool's means and covariances, which is all that sufficiency
    depends on where a system is linear.
    """
    points = _describe(pool)
    cells = _split(points, np.arange(len(points)), count)
    options = [rng.permutation(np.sort(cell))[:_OPTIONS] for cell in cells]
    points = points[:, :_MOMENT_COLUMNS]
    rows = np.array([offered[0] for offered in options])
    # By how much the chosen rows' sums of x and of x·xᵀ exceed their share of the pool's.
    first = points[rows].sum(axis=0) - count * points.mean(axis=0)
    second = points[rows].T @ points[rows] - count * points.T @ points / len(points)
    for cell in np.tile(np.arange(count), _SWEEPS):
        old, offered = points[rows[cell]], points[options[cell]]
        first, second = first - old, second - np.outer(old, old)
        best = _misfits(offered, first, second).round(6).argmin()
        rows[cell], new = options[cell][best], offered[best]
        first, second = first + new, second + np.outer(new, new)
    return rng.permutation(rows)


def _misfits(offered: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n,): |first + x|² + |triu(second + x·xᵀ)|² for each x of (n, columns), less a constant."""
    squares = offered**2
    length = squares.sum(axis=1)
    crossed = (offered * (first + offered @ np.triu(second))).sum(axis=1)
    return 2 * crossed + length + (length**2 + (squares**2).sum(axis=1)) / 2


def _describe(pool: Background) -> np.ndarray:
    """(N, columns): each row's state, action, and mean actions ahead, standardised."""
    actions, rows = encode_all(pool.action_variables, pool.pool_actions), np.arange(len(pool.last))
    # A group goes by its mean, or its many members would crowd the other variables out.
    states = [replace(variable, members=()) for variable in pool.state_variables]
    columns = [encode_all(states, pool.pool_states), actions]
    actions = actions - actions[0]  # so that a constant action adds up to exactly nothing
    sums = np.cumsum(np.vstack([np.zeros(actions.shape[1]), actions]), axis=0)
    for steps in _AHEAD:
        stop = np.minimum(rows + steps, pool.last + 1)
        held = (rows + steps - stop)[:, None] * actions[pool.last]  # past the episode's end
        columns.append(sums[stop] - sums[rows] + held)
    points = np.column_stack(columns)
    spread = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), np.inf)
    # Rounded, so that a change of unit can't reorder ties.
    return ((points - points.mean(axis=0)) / spread).round(4)


def _split(points: np.ndarray, rows: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Cut the rows into `count` cells of equal size, each time across the widest column."""
    if count == 1:
        yield rows
        return
    widest = points[rows].var(axis=0).round(3).argmax()
    rows = rows[np.argsort(points[rows, widest], kind="stable")]
    cut = len(rows) * (count // 2) // count
    yield from _split(points, rows[:cut], count // 2)
    yield from _split(points, rows[cut:], count - count // 2)
