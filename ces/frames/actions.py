"""Frames for an episode's actions, by the frame fields of `Settings`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Integral

import numpy as np

from ces.core.errors import InputError
from ces.core.grouping import Grouping
from ces.core.segment_cost import SegmentCost, squared_error
from ces.core.settings import Settings
from ces.core.variables import Variable
from ces.frames.series import as_series, split
from ces.thesis.time_frames import merge_frames

RAMP_PRICE = 0.5
"""A slope is one more number to read, so it costs this share of a frame."""
SHARE = 0.007
"""A frame must remove this share of the episode's squared error."""
NOISE_MARGIN = 3.0


def group(
    actions: np.ndarray,
    variables: Sequence[Variable],
    settings: Settings,
    max_length: int | None = None,
    boundaries: Sequence[int] | None = None,
) -> Grouping:
    """(T, actions) -> each action's frames. `max_length` holds even beyond the cap on frames.

    Given `boundaries` stand as they are, and only the ramps between them are looked for.
    """
    actions = as_series(actions)
    blocks = [_encode(v, actions[:, i], settings.standardise) for i, v in enumerate(variables)]
    penalty = settings.frame_penalty
    if penalty == "auto":
        # Alone, an action has its share of the error that shared splits would weigh.
        shares = 1 if settings.shared_splits else len(blocks)
        penalty = automatic_penalty(np.hstack(blocks)) / shares
    may_ramp = [settings.ramps and v.kind == "continuous" for v in variables]
    prices = [
        np.full(v.width, RAMP_PRICE * penalty if ramps else np.inf)
        for v, ramps in zip(variables, may_ramp, strict=True)
    ]

    def solve(series: np.ndarray, ramp_prices: np.ndarray) -> list[int]:
        return split(
            series,
            penalty,
            settings.max_frames,
            settings.frame_solver,
            ramp_prices=ramp_prices,
            reduce=settings.reduce_frames,
            seed=settings.frame_seed,
        )

    costs = list(map(SegmentCost, blocks, prices))
    if boundaries is not None:
        return _with_ramps(Grouping.shared(boundaries, len(blocks)), costs)
    if settings.shared_splits:
        own = [solve(np.hstack(blocks), np.concatenate(prices))] * len(blocks)
    else:
        own = list(map(solve, blocks, prices))
    capped = any(len(splits) > settings.max_frames for splits in own)
    if settings.merge_frames:
        limit = penalty if settings.merge_limit is None else settings.merge_limit
        own = merge_frames(costs, own, limit)
    if max_length is not None:
        own = limit_length(own, max_length)
    return _with_ramps(Grouping(tuple(map(tuple, own)), penalty=penalty, capped=capped), costs)


def automatic_penalty(series: np.ndarray) -> float:
    """(T, columns) -> c_D = max(SHARE × the error of one frame, what a split gains from noise).

    Both terms grow with the square of the actions, so the frames don't depend on their scale.
    The second is Σσ² + 3 ln T × max σ², with each column's noise σ² taken from its step-to-step
    changes: about the most that the best split of pure noise removes.
    """
    if len(series) < 2:
        return 0.0
    noise = np.minimum((np.diff(series, axis=0) ** 2).mean(axis=0) / 2, series.var(axis=0))
    chance = noise.sum() + NOISE_MARGIN * np.log(len(series)) * noise.max()
    return float(max(SHARE * squared_error(series, [0, len(series)]), chance))


def join(episodes: Sequence[Grouping]) -> Grouping:
    """Lay several episodes' frames end to end. The penalty is None if theirs differ."""
    own: list[list[int]] = [[0] for _ in episodes[0].own]
    ramps, frames = set[tuple[int, int]](), 0
    for episode in episodes:
        start = own[0][-1]
        for splits, added in zip(own, episode.own, strict=True):
            splits += [start + step for step in added[1:]]
        ramps |= {(frames + frame, action) for frame, action in episode.ramps}
        frames += len(episode.spans)
    penalties = {episode.penalty for episode in episodes}
    penalty = penalties.pop() if len(penalties) == 1 else None
    capped = any(episode.capped for episode in episodes)
    return Grouping(tuple(map(tuple, own)), frozenset(ramps), penalty, capped)


def check_boundaries(boundaries: object) -> list[int]:
    """A user's own boundaries, as rising steps."""
    steps = np.asarray(boundaries, object)
    whole = all(isinstance(step, Integral) and not isinstance(step, bool) for step in steps.flat)
    if not whole or steps.ndim != 1 or len(steps) < 2 or steps[0] < 0 or min(np.diff(steps)) <= 0:
        raise InputError(
            "frames must be two or more whole steps in rising order, from the first frame's start "
            f"to the last one's stop, as in 60, 90, 120; {boundaries!r} is not"
        )
    return list(map(int, steps))


def _with_ramps(plain: Grouping, costs: Sequence[SegmentCost]) -> Grouping:
    ramps = frozenset(
        (frame, action)
        for frame in range(len(plain.spans))
        for action, cost in enumerate(costs)
        if cost.ramp_savings(*plain.own_span(frame, action)).any()
    )
    return replace(plain, ramps=ramps)


def _encode(variable: Variable, values: np.ndarray, standardise: bool) -> np.ndarray:
    """(T,) -> (T, width), with a total variance of 1 if standardised."""
    block = variable.encode(values)
    if not standardise:
        return block
    moved = block - block[0]
    spread = np.sqrt(moved.var(axis=0).sum())
    # Standardising would blow a constant action's rounding errors up into a signal.
    if spread <= 4 * np.finfo(float).eps * np.abs(block).max():
        return np.zeros_like(block)
    return moved / spread


def limit_length(own: Sequence[list[int]], max_length: int) -> list[list[int]]:
    """Cut each frame that is longer than `max_length` into the fewest equal parts that fit."""
    cuts = set()
    for start, stop in pairwise(sorted(set().union(*own))):
        parts = -((start - stop) // max_length)
        cuts |= {start + (stop - start) * i // parts for i in range(1, parts)}
    return [sorted(cuts.union(splits)) for splits in own]
