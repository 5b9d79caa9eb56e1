"""What a log's states say about its episodes: within one, a state is near the one before.

This is only evidence, since some envs draw a state anew at each step. A test here says yes only
where the states clearly show it.
"""

import numpy as np

Pairs = tuple[np.ndarray, np.ndarray]
"""Two (n,) arrays of rows: those of some steps, and those of the steps that follow them."""


def successive(episodes: list[np.ndarray]) -> Pairs:
    return np.concatenate([e[:-1] for e in episodes]), np.concatenate([e[1:] for e in episodes])


def distance(before: np.ndarray, after: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Two (n, states) -> (n,): the mean over the states of |after − before| / unit."""
    return (np.abs(after - before) / np.where(unit > 0, unit, np.inf)).mean(axis=1)


def mean_change(states: np.ndarray, pairs: Pairs) -> np.ndarray:
    """(states,): how far each state moves from one row of a pair to the other, on average."""
    return np.abs(states[pairs[1]] - states[pairs[0]]).sum(axis=0) / max(1, len(pairs[0]))


def jumps(states: np.ndarray, at: Pairs, usual: Pairs) -> bool:
    """Whether the states move far more at these pairs of rows than at the usual ones."""
    if not len(at[0]) or len(usual[0]) < 4:
        return False
    unit = mean_change(states, usual) + mean_change(states, at) / len(usual[0])
    there, elsewhere = (distance(states[a], states[b], unit) for a, b in (at, usual))
    return bool(np.median(there) > max(3 * np.median(elsewhere), np.quantile(elsewhere, 0.9)))


def lone_jump(states: np.ndarray, pairs: Pairs) -> int | None:
    """The first row at which most of the states leap at once, as they do at a reset."""
    if len(pairs[0]) < 20:
        return None
    changes = np.abs(states[pairs[1]] - states[pairs[0]])
    usual = np.quantile(changes, 0.9, axis=0)
    smooth = (usual > 0) & (usual < states.std(axis=0))
    beside = np.maximum(np.roll(changes, 1, axis=0), np.roll(changes, -1, axis=0))
    sudden = (changes > 6 * usual) & (changes > 3 * beside)
    leaps = 2 * sudden[:, smooth].sum(axis=1) > smooth.sum()
    return int(pairs[1][leaps].min()) if leaps.any() else None


def regrouping_gain(states: np.ndarray, now: Pairs, regrouped: list[np.ndarray]) -> int:
    """+1 if the states are clearly smoother in the regrouped episodes, −1 if rougher, or else 0.

    Grouping rows by the size of a state makes that state smoother too, but then the order of the
    rows within a group doesn't matter. So the rows must also be nearer than those half a group on.
    """
    pairs = successive(regrouped)
    if len(pairs[0]) < 4:
        return -1
    distant = (
        np.concatenate([rows[: len(rows) // 2] for rows in regrouped]),
        np.concatenate([rows[len(rows) - len(rows) // 2 :] for rows in regrouped]),
    )
    old, new, far = (mean_change(states, some) for some in (now, pairs, distant))
    smoother = ((new < 0.5 * old) & (new <= 0.7 * far)).any()
    # The mean of n changes is off by about 1/√n of itself by chance.
    if not (new > old * (1.1 + 2 / np.sqrt(len(pairs[0])))).any():
        return int(smoother)
    # A speed that swings at each step may differ less between two envs than within one.
    moving = (old > 0) & (new > 0)
    overall = np.exp(np.log(new[moving] / old[moving]).mean()) if moving.any() else 1
    return -1 if not smoother or overall > 0.7 else int(overall < 0.35)


def rounding(values: np.ndarray) -> np.ndarray:
    """(n, columns) -> (columns,): how far rounding may have moved each column's values.

    That is half a unit of the last decimal that was kept, and the precision of float32. Values on
    a coarse grid look rounded too, so the first part is at most a twentieth of their range.
    """
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values):
        return np.zeros(values.shape[1])
    half, some = np.zeros(values.shape[1]), values[:: 1 + len(values) // 2000]
    for decimals in range(12, 0, -1):
        kept = np.isclose(some.round(decimals), some, 1e-7, 0).all(axis=0)
        half[kept] = 0.51 * 10.0**-decimals
    half[(some % 1 == 0).all(axis=0)] = 0
    return np.minimum(half, np.ptp(values, axis=0) / 20) + 2.4e-7 * np.abs(values).max(axis=0)
