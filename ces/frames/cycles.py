"""Find a gait or a swing that repeats."""

from itertools import pairwise

import numpy as np

LIKENESS = 0.6
"""The least correlation between the actions of one period and the next."""
DRIFT = 1.35
"""The most by which one period may be longer than its neighbour."""
FEWEST_PERIODS = 3
_SHORTEST, _COVER, _PHASES = 5, 0.4, 24


def runs(values: np.ndarray) -> list[tuple[int, int]]:
    """(n,) -> the start and stop of each stretch of equal values."""
    edges = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]
    return list(pairwise(edges))


def upswings(values: np.ndarray) -> np.ndarray:
    """(n,) -> the steps at which it enters the top third of its range from the bottom third."""
    low, high = values.min() + np.ptp(values) * np.array([1, 2]) / 3
    outer = np.flatnonzero((values < low) | (values > high))
    return outer[1:][(values[outer[1:]] > high) & (values[outer[:-1]] < low)]


def find_beats(states: list[np.ndarray], actions: np.ndarray) -> list[int]:
    """The steps between the periods of the longest cycle, if one covers much of the actions (T, n).

    The beats are the upswings of one of the states, each of which is (T,) or (T + 1,).
    """
    cycles = [
        beats
        for beats in (_like_beats(upswings(values), actions) for values in states)
        if len(beats) > FEWEST_PERIODS and np.diff(beats).min() >= _SHORTEST
        if beats[-1] - beats[0] >= _COVER * len(actions)
    ]
    # Among near equals, the one with the most periods has not skipped any.
    longest = max((beats[-1] - beats[0] for beats in cycles), default=0)
    near = [beats for beats in cycles if beats[-1] - beats[0] >= 0.8 * longest]
    return max(near, key=len, default=[])


def _like_beats(beats: np.ndarray, actions: np.ndarray) -> list[int]:
    """The longest run of beats whose neighbouring periods agree in length and in actions."""
    if len(beats) <= FEWEST_PERIODS:
        return []
    lengths = np.diff(beats)
    shapes = actions[beats[:-1, None] + np.arange(_PHASES) * lengths[:, None] // _PHASES]
    shapes = (shapes - shapes.mean(axis=1, keepdims=True)).reshape(len(lengths), -1)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-12
    alike = (shapes[1:] * shapes[:-1]).sum(axis=1) >= LIKENESS
    alike &= np.abs(np.diff(np.log(lengths))) <= np.log(DRIFT)
    start, stop = max(runs(alike), key=lambda run: alike[run[0]] * (run[1] - run[0]))
    return beats[start : stop + 2].tolist() if alike[start] else []
