"""The exact solver: dynamic programming over the start of the last frame.

    best[k, stop] = min over start of best[k − 1, start] + cost(start, stop)

Time grows with frames × steps² and memory with frames × steps: no cost matrix is stored.
"""

import numpy as np

from ces.core.compiling import compiled
from ces.core.errors import InputError
from ces.core.segment_cost import SHORTEST_RAMP

MAX_WORK = 10**11
"""The most frames × steps² that a search with a fixed number of frames will take on."""


def exact_frames(
    series: np.ndarray,
    penalty: float,
    max_frames: int | None,
    ramp_prices: np.ndarray | None = None,
) -> list[int]:
    """(T, columns) -> the boundaries with the least cost + penalty × frames, equation 3.3."""
    arguments = _arguments(series, ramp_prices)
    boundaries = [len(series)]
    starts = _search(*arguments, float(penalty), 0)[1][0]
    while boundaries[-1]:
        boundaries.append(int(starts[boundaries[-1]]))
    # The search without a cap needs one row instead of a row for each count, so it goes first.
    if max_frames is None or len(boundaries) - 1 <= max_frames:
        return boundaries[::-1]
    costs, table = _by_count(arguments, max_frames)
    return _trace(table, 1 + int(np.argmin(costs + penalty * np.arange(max_frames))))


def exact_count(series: np.ndarray, frames: int) -> list[int]:
    """(T, columns) -> the boundaries of exactly `frames` frames with the least squared error."""
    return _trace(_by_count(_arguments(series, None), frames)[1], frames)


def _arguments(series: np.ndarray, prices: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    prices = np.full(series.shape[1], np.inf) if prices is None else prices
    return np.array(series.T, float, order="C"), prices


def _by_count(
    arguments: tuple[np.ndarray, np.ndarray], frames: int
) -> tuple[np.ndarray, np.ndarray]:
    """The least cost with 1 to `frames` frames, and the table that `_trace` reads."""
    steps = arguments[0].shape[1]
    if frames * steps**2 > MAX_WORK:
        raise InputError(
            f"a cap of {frames:,} frames on {steps:,} steps is too long a search; "
            f"lower the cap to {MAX_WORK // steps**2:,}, remove it, or raise the penalty"
        )
    best, starts = _search(*arguments, 0.0, frames)
    return best[1:, -1], starts


def _trace(starts: np.ndarray, frames: int) -> list[int]:
    boundaries = [starts.shape[1] - 1]
    for count in range(frames, 0, -1):
        boundaries.append(int(starts[count, boundaries[-1]]))
    return boundaries[::-1]


def _search(
    columns: np.ndarray, prices: np.ndarray, penalty: float, frames: int
) -> tuple[np.ndarray, np.ndarray]:
    """best and its arg min, each (frames + 1, T + 1). With frames = 0, one row for any count."""
    width, steps = columns.shape
    best = np.full((frames + 1, steps + 1), np.inf)
    best[0, 0] = 0.0
    starts, totals = np.zeros(best.shape, np.int32), np.empty(steps)
    # Lengths run backwards, so that the inner loops read every array forwards and vectorise.
    lengths = np.arange(steps, 0, -1.0)
    line_weights = (lengths >= SHORTEST_RAMP) * 12 / np.maximum(lengths**3 - lengths, 1)
    tables = np.array([lengths, 1 / lengths, line_weights])
    scratch = np.zeros((3, width, steps)), np.empty(steps), totals, totals.view(np.int64)
    _fill(best, starts, columns, prices, penalty, tables, *scratch)
    return best, starts


@compiled
def _fill(
    best: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    prices: np.ndarray,
    penalty: float,
    tables: np.ndarray,
    running: np.ndarray,
    cost: np.ndarray,
    totals: np.ndarray,
    bits: np.ndarray,
) -> None:
    """The recurrence. `bits` is `totals`, seen as integers.

    Each candidate frame keeps running sums of its values minus its own first value. Unlike prefix
    sums, these lose nothing to a huge offset, even one that comes halfway through the series.
    """
    (width, steps), frames = columns.shape, len(best) - 1
    for stop in range(1, steps + 1):
        length, inverse = tables[0, steps - stop :], tables[1, steps - stop :]
        line_weight = tables[2, steps - stop :]
        for s in range(stop):
            cost[s] = 0.0
        for c in range(width):
            x, total, square, moment = columns[c], running[0, c], running[1, c], running[2, c]
            newest, price = x[stop - 1], prices[c]
            for s in range(stop):
                gap = newest - x[s]
                total[s] += gap
                square[s] += gap * gap
                cost[s] += square[s] - total[s] * (total[s] * inverse[s])
            if price < np.inf:
                for s in range(stop):
                    moment[s] += (newest - x[s]) * (length[s] - 1)
                    covariance = moment[s] - total[s] * (length[s] - 1) / 2
                    cost[s] -= max(covariance * (covariance * line_weight[s]) - price, 0.0)
        for count in range(min(frames, 1), frames + 1):
            before = best[max(count - 1, 0)]
            for s in range(stop):
                totals[s] = max(before[s] + cost[s], 0.0)
            # Floats that aren't negative sort like their bits, whose minimum vectorises.
            least, start = bits[0], stop
            for s in range(stop):
                least = min(least, bits[s])
            for s in range(stop):
                start = min(start, s if bits[s] == least else stop)
            starts[count, stop], best[count, stop] = start, totals[start] + penalty
