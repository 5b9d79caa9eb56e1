"""Each frame field of `Settings`, and the post-processing."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ces.core.segment_cost import SegmentCost
from ces.core.settings import Settings
from ces.core.variables import Variable
from ces.frames import group, segment, squared_error
from ces.thesis.time_frames import merge_frames, reduce_frames

PAIR = [Variable("main"), Variable("side")]
RAW = Settings(frame_penalty=1.0, standardise=False, ramps=False)
APART = RAW.replace(shared_splits=False)
values = arrays(float, (30, 3), elements=st.integers(-16, 16).map(lambda n: n / 8))
splits = st.sets(st.integers(1, 29), max_size=6).map(lambda inner: [0, *sorted(inner), 30])


def jumps(first, second, noise=0.02):
    """Two actions of 60 steps, each with one jump from 0 to 0.8."""
    clean = 0.8 * (np.arange(60)[:, None] >= [first, second])
    return clean + noise * np.random.default_rng(0).normal(size=clean.shape)


def test_splits_are_shared_or_each_action_s_own():
    assert group(jumps(20, 40), PAIR, RAW).own == ((0, 20, 40, 60),) * 2
    assert group(jumps(20, 40), PAIR, APART).own == ((0, 20, 60), (0, 40, 60))


def test_standardising_gives_a_quiet_action_its_say():
    actions = jumps(20, 40) * [1, 0.01]
    assert group(actions, PAIR, RAW).boundaries == [0, 20, 60]
    assert group(actions, PAIR, RAW.replace(standardise=True)).boundaries == [0, 20, 40, 60]


@pytest.mark.parametrize("standardise", [True, False])
@pytest.mark.parametrize("scale", [1e-6, 1e-2, 1e5])
def test_the_automatic_penalty_needs_no_retuning_for_a_timid_agent(scale, standardise):
    found = group(jumps(20, 40) * scale + 3, PAIR, Settings(standardise=standardise))
    assert (found.boundaries, found.capped) == ([0, 20, 40, 60], False)


def test_noise_and_constants_are_one_frame():
    rng = np.random.default_rng(0)
    counts = [len(group(rng.normal(size=(200, 2)), PAIR, Settings()).spans) for _ in range(50)]
    assert counts.count(1) >= 49
    rounding = np.repeat([[0.3, 0.0], [0.1 + 0.2, 0.0]], 30, axis=0)
    found = group(rounding, PAIR, Settings())
    assert (found.boundaries, found.ramps) == ([0, 60], frozenset())


@pytest.mark.parametrize("preset", ["faithful", "thesis"])
def test_one_step_is_one_frame(preset):
    assert group(np.ones((1, 2)), PAIR, Settings.preset(preset)).boundaries == [0, 1]


def test_a_ramp_is_one_frame_where_constants_need_a_staircase():
    rising = np.concatenate([np.zeros(30), np.linspace(1, 4, 60)])
    actions = np.column_stack([np.ones(90), rising])
    found = group(actions, PAIR, Settings())
    assert (found.boundaries, found.ramps) == ([0, 30, 90], {(1, 1)})
    stairs = group(actions, PAIR, Settings(ramps=False))
    assert len(stairs.spans) > 3
    assert not stairs.ramps


def test_a_discrete_action_has_no_order_and_no_ramps():
    move = [Variable("move", "categorical", tuple("abcdefghij"))]
    for codes in ([0, 1, 9], [0, 9, 1], [3, 4, 5]):
        found = group(np.repeat(codes, 20)[:, None], move, Settings())
        assert (found.boundaries, found.ramps) == ([0, 20, 40, 60], frozenset())


def test_equal_frames_are_as_many_as_the_exact_ones():
    found = group(jumps(7, 52), PAIR, RAW.replace(frame_solver="equal"))
    assert found.boundaries == [0, 20, 40, 60]


def test_the_cap_is_reported():
    found = group(jumps(20, 40), PAIR, RAW.replace(max_frames=2))
    assert (len(found.spans), found.capped, found.penalty) == (2, True, 1.0)


@given(values, st.integers(1, 40), st.booleans())
def test_a_length_limit_holds_beyond_the_cap_and_keeps_the_splits(actions, limit, shared):
    settings = Settings(shared_splits=shared, max_frames=3)
    free, limited = (group(actions[:, :2], PAIR, settings, length) for length in (None, limit))
    assert max(stop - start for start, stop in limited.spans) <= limit
    assert set(free.boundaries) <= set(limited.boundaries)
    assert len(limited.spans) == sum(np.ceil(np.diff(free.boundaries) / limit))


def test_merging_joins_near_splits_within_its_limit():
    merging = APART.replace(merge_frames=True)
    assert len(group(jumps(30, 31), PAIR, merging).spans) == 2
    assert group(jumps(20, 40), PAIR, merging).boundaries == [0, 20, 40, 60]
    assert len(group(jumps(30, 31), PAIR, merging.replace(merge_limit=0.1)).spans) == 3


@given(values, st.tuples(splits, splits, splits), st.floats(0, 5))
def test_each_merge_saves_a_frame_for_less_than_the_limit(series, own, limit):
    merged = merge_frames([SegmentCost(column[:, None]) for column in series.T], own, limit)
    saved = len(set().union(*own)) - len(set().union(*merged))
    before, after = (sum(map(squared_error, series.T, each)) for each in (own, merged))
    assert after <= before + saved * limit + 1e-9
    assert [len(set(b)) for b in merged] == [len(b) for b in own]
    assert all(a < b for boundaries in merged for a, b in pairwise(boundaries))


@given(values, st.data())
def test_reduction_never_raises_a_stored_loss(series, data):
    inner = [data.draw(st.sets(st.integers(1, 29), min_size=k, max_size=k)) for k in range(6)]
    stored = [[0, *sorted(steps), 30] for steps in inner]
    for before, after in zip(stored, reduce_frames(SegmentCost(series), stored), strict=True):
        assert len(after) == len(before)
        assert squared_error(series, after) <= squared_error(series, before) + 1e-9


def test_reduction_hands_a_good_split_down():
    stored = [[0, 60], [0, 5, 60], [0, 20, 47, 60]]
    assert reduce_frames(SegmentCost(jumps(20, 40)[:, :1]), stored)[1] == [0, 20, 60]


def test_the_frame_seed_and_reduction_reach_the_solver():
    actions = np.random.default_rng(1).normal(size=(150, 1))
    settings = RAW.replace(frame_solver="differential_evolution", frame_penalty=0.0, max_frames=6)
    found = [group(actions, PAIR[:1], settings.replace(frame_seed=seed)) for seed in range(3)]
    assert len({grouping.own for grouping in found}) > 1
    stepped = jumps(20, 40)
    weak = RAW.replace(frame_solver="basin_hopping")
    losses = [
        squared_error(stepped, b) + len(b)
        for b in (
            segment(stepped),
            group(stepped, PAIR, weak.replace(reduce_frames=True)).boundaries,
            group(stepped, PAIR, weak).boundaries,
        )
    ]
    assert losses == sorted(losses)
