"""The post-processing of the thesis's section 3.3.3, and the limit on a frame's length."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ces.frames.cost import Cost


def reduce_frames(cost: Cost, solutions: Sequence[list[int]]) -> list[list[int]]:
    """Dimensionality reduction. `solutions[k − 1]` holds a solver's boundaries for k frames.

    From the most frames down, each solution sheds its least useful split again and again, and
    replaces any stored solution that it beats on the way.
    """
    stored = list(solutions)
    for index in range(len(stored) - 1, 0, -1):
        boundaries = stored[index]
        while len(boundaries) > 2:
            b = np.array(boundaries)
            added = cost(b[:-2], b[2:]) - cost(b[:-2], b[1:-1]) - cost(b[1:-1], b[2:])
            boundaries = np.delete(b, 1 + added.argmin()).tolist()
            slot = len(boundaries) - 2
            if cost.total(boundaries) < cost.total(stored[slot]):
                stored[slot] = boundaries
    return stored


def merge_frames(costs: Sequence[Cost], own: Sequence[list[int]], limit: float) -> list[list[int]]:
    """Frame merging: snap neighbouring splits of different actions to one step.

    Each merge saves the explanation one frame. The cheapest goes first, for as long as it adds
    less loss than `limit`. Splits that have merged move together from then on.
    """
    merged = list(own)
    while True:
        added, pair, step = min(_merges(costs, merged), default=(np.inf, (0, 0), 0))
        if added >= limit:
            return merged
        merged = [[step if split in pair else split for split in splits] for splits in merged]


def _merges(
    costs: Sequence[Cost], own: Sequence[list[int]]
) -> Iterator[tuple[float, tuple[int, int], int]]:
    """(added loss, the two splits, the best step for both) for each pair that can merge."""
    union = sorted({split for splits in own for split in splits})
    for before, left, right, after in zip(union, union[1:], union[2:], union[3:], strict=False):
        if any(left in splits and right in splits for splits in own):
            continue
        steps = np.arange(before + 1, after)
        added = np.zeros(len(steps))
        for cost, splits in zip(costs, own, strict=True):
            for split in {left, right}.intersection(splits):
                place = splits.index(split)
                moved = cost(splits[place - 1], steps) + cost(steps, splits[place + 1])
                added += moved - moved[split - steps[0]]
        yield float(added.min()), (left, right), int(steps[added.argmin()])


def limit_length(own: Sequence[list[int]], max_length: int) -> list[list[int]]:
    """Cut each frame that is longer than `max_length` into the fewest equal parts that fit."""
    cuts = set()
    for start, stop in pairwise(sorted({split for splits in own for split in splits})):
        parts = -((start - stop) // max_length)
        cuts |= {start + (stop - start) * i // parts for i in range(1, parts)}
    return [sorted(cuts.union(splits)) for splits in own]
