"""`segment` and the solvers, against brute force and ruptures."""

import tracemalloc
from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import pytest
import ruptures
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ces
from ces.core.segment_cost import SHORTEST_RAMP, SegmentCost
from ces.frames import SOLVERS, fit, squared_error
from ces.frames.exact import exact_frames
from ces.thesis.time_frames import Objective

# Eighths stay exact under the shifts below.
eighths = st.integers(-40, 40).map(lambda n: n / 8)
short = arrays(float, st.tuples(st.integers(1, 9), st.integers(1, 2)), elements=eighths)
longer = arrays(float, st.tuples(st.integers(1, 60), st.integers(1, 3)), elements=eighths)
penalties = st.floats(0, 20)


def every_split(steps, most):
    for splits in range(min(most or steps, steps)):
        for inner in combinations(range(1, steps), splits):
            yield [0, *inner, steps]


def objective(series, boundaries, penalty):
    error = sum(series[a:b].var(axis=0).sum() * (b - a) for a, b in pairwise(boundaries))
    return error + penalty * (len(boundaries) - 1)


def steps_signal(seed=0, lengths=(13, 40, 22, 31), noise=0.1):
    rng = np.random.default_rng(seed)
    levels = np.repeat(np.resize([-1, 1, 0, 2], len(lengths)), lengths)
    return levels + noise * rng.normal(size=len(levels))


@settings(max_examples=150)
@given(short, penalties, st.none() | st.integers(1, 10))
def test_exact_equals_brute_force(series, penalty, most):
    best = min(objective(series, b, penalty) for b in every_split(len(series), most))
    found = ces.segment(series, penalty=penalty, max_frames=most)
    assert objective(series, found, penalty) == pytest.approx(best, abs=1e-9)


@given(arrays(float, (12, 2), elements=eighths), st.floats(0, 5), st.sampled_from([1, 2, 3]))
def test_exact_with_ramps_equals_brute_force(noise, penalty, most):
    series, price = noise + np.arange(12)[:, None], 0.5

    def loss(boundaries):
        total = objective(series, boundaries, penalty)
        for a, b in pairwise(boundaries):
            if b - a >= SHORTEST_RAMP:
                piece, time = series[a:b, 0], np.arange(a, b)
                line = np.polyval(np.polyfit(time, piece, 1), time)
                total += min(((piece - line) ** 2).sum() + price - piece.var() * (b - a), 0)
        return total

    prices = np.array([price, np.inf])
    found = exact_frames(series, penalty, most, prices)
    assert loss(found) == pytest.approx(min(map(loss, every_split(12, most))), abs=1e-8)
    from_sums = SegmentCost(series, prices).total(found) + penalty * (len(found) - 1)
    assert from_sums == pytest.approx(loss(found), abs=1e-8)


@pytest.mark.parametrize("frames", [2, 5, 8])
def test_exact_equals_ruptures(frames):
    series = np.random.default_rng(frames).normal(size=(200, 2)).cumsum(axis=0)
    oracle = ruptures.KernelCPD(kernel="linear", min_size=1).fit(series)
    assert fit(series, frames, solver="exact").boundaries == [0, *oracle.predict(n_bkps=frames - 1)]
    found = ces.segment(series, penalty=10 * frames, max_frames=None)
    assert found == [0, *oracle.predict(pen=10 * frames)]


@given(longer, penalties, st.integers(1, 12))
def test_frames_tile_the_episode(series, penalty, most):
    found = ces.segment(series, penalty=penalty, max_frames=most)
    assert found == sorted({0, *found, len(series)})
    assert len(found) - 1 <= most
    assert {type(step) for step in found} == {int}


@given(longer, penalties, st.sampled_from([1e3, -1e9, 1e14]), st.floats(1e-6, 1e6))
def test_error_ignores_a_shift_and_scales_with_the_square(series, penalty, shift, scale):
    found = ces.segment(series, penalty=penalty)
    error = squared_error(series, found)
    assert ces.segment(series + shift, penalty=penalty) == found
    assert squared_error(series + shift, found) == error
    assert squared_error(series * scale, found) == pytest.approx(error * scale**2, rel=1e-9)


def test_a_huge_jump_does_not_hide_a_small_one():
    series = np.repeat([0, 0.5, 1e13, 1e13 + 0.5], 20)
    assert ces.segment(series) == [0, 20, 40, 60, 80]
    exact = sum((Fraction(v) - Fraction(1e13) - Fraction(1, 4)) ** 2 for v in series[40:])
    assert squared_error(series, [0, 20, 40, 80]) == exact


@given(longer)
def test_error_never_rises_with_more_frames(series):
    found = [ces.segment(series, penalty=0, max_frames=most) for most in range(1, 9)]
    errors = [squared_error(series, boundaries) for boundaries in found]
    assert all(after <= before + 1e-9 for before, after in pairwise(errors))


@given(longer, st.sets(st.integers(0, 200), min_size=2, max_size=5))
def test_frames_never_rise_with_the_penalty(series, tenths):
    counts = [len(ces.segment(series, penalty=tenth / 10)) for tenth in sorted(tenths)]
    assert counts == sorted(counts, reverse=True)


@pytest.mark.parametrize("solver", SOLVERS)
@settings(max_examples=6)
@given(longer, penalties)
def test_no_solver_beats_the_exact_one(solver, series, penalty):
    found = ces.segment(series, penalty=penalty, max_frames=3, solver=solver)
    best = ces.segment(series, penalty=penalty, max_frames=3)
    assert found == sorted({0, *found, len(series)})
    assert objective(series, found, penalty) >= objective(series, best, penalty) - 1e-9


@pytest.mark.parametrize("solver", ["differential_evolution", "dual_annealing"])
def test_the_thesis_s_best_solvers_find_clear_steps(solver):
    assert ces.segment(steps_signal(), max_frames=4, solver=solver) == [0, 13, 53, 75, 106]


@pytest.mark.parametrize("solver", SOLVERS[1:-1])
def test_a_budget_is_kept_and_a_seed_repeats(solver):
    series = steps_signal()
    found = fit(series, 6, solver=solver, budget=25)
    assert found.evaluations == 25
    assert found == fit(series, 6, solver=solver, budget=25)
    assert found.loss == pytest.approx(objective(series, found.boundaries, 0))
    assert found.valid == (len(found.boundaries) == 7)


def test_equation_3_2_is_the_error_inside_the_series_and_more_outside():
    series = steps_signal()[:, None]
    penalised = Objective(series, 3)
    assert penalised(np.array([13.2, 39.8])) == pytest.approx(
        objective(series, [0, 13, 53, 106], 0)
    )
    beyond = penalised(np.array([[60.0, 60.0], [46.0, 70.0]]))
    assert objective(series, [0, 106], 0) < beyond[0] < beyond[1]
    assert penalised.boundaries() == [0, 13, 53, 106]


def test_a_constant_series_is_one_frame_even_when_frames_are_free():
    assert ces.segment([0.1] * 50, penalty=0) == [0, 50]


def test_ten_thousand_steps_take_little_memory():
    series = steps_signal(lengths=[1250] * 8)
    ces.segment(series[:9])
    tracemalloc.start()
    found = ces.segment(series, penalty=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == list(range(0, 10_001, 1250))
    assert 1e5 < peak < 5e6


@pytest.mark.parametrize(
    ("actions", "options", "message"),
    [
        ([], {}, "shape"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        ([[1, 2], [3]], {}, "rows of one length"),
        (["1", "2"], {}, "real numbers"),
        ([1j], {}, "real numbers"),
        ([[0, 0], [0, np.nan]], {}, "step 1, column 1, is nan"),
        ([0, 1e200], {}, "rescale"),
        (np.zeros(100_001), {}, "limit is 100,000"),
        ([1], {"penalty": -1}, "penalty"),
        ([1], {"penalty": np.nan}, "penalty"),
        ([1], {"max_frames": 0}, "max_frames"),
        ([1], {"max_frames": 2.5}, "max_frames"),
        ([1], {"solver": "magic"}, "choose one of exact"),
        (range(50), {"solver": "shgo", "max_frames": None}, "cap of 10"),
        (range(10_000), {"penalty": 0, "max_frames": 5000}, "lower the cap to 1,000"),
    ],
)
def test_refusals_name_the_cause(actions, options, message):
    with pytest.raises(ces.InputError, match=message):
        ces.segment(actions, **options)
