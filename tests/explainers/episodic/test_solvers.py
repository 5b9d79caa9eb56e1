"""The solvers against brute force, with the objectives written out afresh."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ces import Settings
from ces.explainers.episodic.subset_selection import (
    JointFrame,
    SubsetScores,
    best_within,
    choose_causes,
    choose_parents,
    costs_before,
    select_exactly,
    union_of,
)
from ces.thesis.backward import CauseObjective, ParentObjective, select_by_sampling

seeds = st.integers(0, 2**32)
FAITHFUL = Settings(
    parent_price=0.1, cause_price=0.07, price_step=0.03, max_sources=3, node_price=0.15
)
STEP_COSTS = np.array([0, 0, 0.03, 0.09, np.inf])  # by the size of a set
THESIS = Settings.preset("thesis", draws=300)
SUBSETS = np.arange(16)  # three states and one action


def random_values(rng, inputs, outputs):
    values = rng.uniform(-0.3, 1, (2**inputs, outputs))
    values[0] = 0
    return values


def worth(values, picks, step):
    picks = [int(pick) for pick in picks]
    total = sum(values[pick, o] for o, pick in enumerate(picks))
    union, edges = int(np.bitwise_or.reduce(picks)), sum(pick.bit_count() for pick in picks)
    if step.settings is FAITHFUL:
        total -= sum(STEP_COSTS[pick.bit_count()] for pick in picks)
    if isinstance(step, CauseObjective):
        new = (union & ~step.known).bit_count()
        if step.settings is FAITHFUL:
            return total - 0.07 * edges - 0.15 * new
        return total / (1.2 * (1 + new)) ** 0.8
    if step.settings is FAITHFUL:
        return total - 0.1 * edges - 0.15 * union.bit_count()
    return union and total / (0.9 * (union >> 3) + 1.2 * (union & 7).bit_count()) ** 1.4


def choose(values, step, complete):
    settings = step.settings.replace(solver="exact", explain_every_action=True)
    if isinstance(step, CauseObjective):
        scores = SubsetScores(values, SUBSETS, complete)
        return choose_causes(scores, step.known, 4, settings, None).values()
    scores = SubsetScores(np.pad(values, ((0, 0), (0, 1))), SUBSETS, complete)
    return choose_parents(scores, [0, 1], 1, settings, None).values()


STEPS = [ParentObjective(s, 3, 1) for s in (FAITHFUL, THESIS)]
STEPS += [CauseObjective(s, 4, 0b0101) for s in (FAITHFUL, THESIS)]


@given(seeds)
def test_the_transform_is_the_maximum_over_subsets(seed):
    values = random_values(np.random.default_rng(seed), 4, 2)
    assert best_within(values).tolist() == [
        values[SUBSETS & ~union == 0].max(axis=0).tolist() for union in SUBSETS
    ]


@pytest.mark.parametrize("step", STEPS)
@given(seed=seeds)
def test_the_exact_solver_equals_brute_force_and_no_other_beats_it(step, seed):
    rng = np.random.default_rng(seed)
    values = random_values(rng, 4, 2)
    best = max(worth(values, picks, step) for picks in product(range(16), repeat=2))
    assert worth(values, choose(values, step, complete=True), step) == pytest.approx(best)
    assert worth(values, choose(values, step, complete=False), step) <= best + 1e-12
    if step.settings is THESIS:
        assert worth(values, select_by_sampling(values, SUBSETS, step, rng), step) <= best + 1e-12


@pytest.mark.parametrize(("most", "size"), [(2, 2), (None, 4)])
def test_a_set_stops_at_the_cap_however_much_more_would_add(most, size):
    step = CauseObjective(Settings(max_sources=most), 4, 0)
    (pick,) = choose(np.bitwise_count(SUBSETS)[:, None] / 4, step, complete=True)
    assert pick.bit_count() == size


def test_ties_go_to_the_fewest_members_and_then_the_lowest_bitmask():
    gains = np.array([0, 0, 1, 1, 1, 1 + 1e-12, 1, 1.0])[:, None]
    assert select_exactly(gains, lambda sums, unions: sums).tolist() == [0b010]


def test_the_sampler_reaches_the_optimum_of_a_small_case():
    rng, step = np.random.default_rng(0), ParentObjective(THESIS.replace(draws=20_000), 3, 1)
    values = np.abs(random_values(rng, 4, 2))
    exact = select_exactly(values, step.total).tolist()
    assert select_by_sampling(values, SUBSETS, step, rng).tolist() == exact


def test_line_17_as_printed_draws_in_proportion_to_the_estimate():
    values = np.zeros((16, 2))
    values[[1, 2], 0], values[:, 1] = (1, 3), -1
    rng, step = (
        np.random.default_rng(0),
        ParentObjective(THESIS.replace(sampler_keeps="last"), 3, 1),
    )
    picks = np.array([select_by_sampling(values, SUBSETS, step, rng) for _ in range(400)])
    assert np.mean(picks[:, 0] == 2) == pytest.approx(0.75, abs=0.06)
    assert not picks[:, 1].any()


@given(seeds, st.floats(0.1, 10), st.floats(0.1, 10), st.sampled_from(["exact", "sampler"]))
def test_c_cause_and_the_common_scale_of_c_act_and_c_effect_cancel(seed, scale, c_cause, solver):
    rng = np.random.default_rng(seed)
    parents = SubsetScores(random_values(rng, 4, 3), SUBSETS, True)
    causes = SubsetScores(random_values(rng, 3, 1), SUBSETS[:8], True)
    plain = THESIS.replace(solver=solver)
    scaled = plain.replace(c_act=0.9 * scale, c_effect=1.2 * scale, c_cause=c_cause)

    def solved(settings):
        draws = np.random.default_rng(1)
        chosen = choose_parents(parents, [0, 1, 2], 1, settings, draws)
        return chosen, choose_causes(causes, union_of(chosen), 3, settings, draws)

    assert solved(plain) == solved(scaled)


def small_frames(seed, count):
    """Two states and one action."""
    rng = np.random.default_rng(seed)
    return [(random_values(rng, 3, 2), random_values(rng, 2, 1)) for _ in range(count)]


def frame_cost(frame, parents, cause):
    """Regrets plus node prices, and the states that the frame before must explain."""
    sizes = np.array([s.bit_count() for s in range(8)])[:, None]
    parent_gains = frame[0] - 0.1 * sizes - STEP_COSTS[sizes]
    cause_gains = (frame[1] - 0.07 * sizes[:4] - STEP_COSTS[sizes[:4]])[:, 0]
    regret = sum(parent_gains[:, o].max() - parent_gains[s, o] for o, s in parents.items())
    union = int(np.bitwise_or.reduce([cause, *parents.values()]))
    cost = regret + cause_gains.max() - cause_gains[cause] + 0.15 * union.bit_count()
    return cost, [i for i in range(2) if union >> i & 1]


def brute_force(frames, wanted):
    if not frames:
        return 0
    least = {}
    for cause, *picks in product(range(4), *[range(8)] * len(wanted)):
        cost, needed = frame_cost(frames[-1], dict(zip(wanted, picks, strict=True)), cause)
        least[tuple(needed)] = min(cost, least.get(tuple(needed), np.inf))
    return min(cost + brute_force(frames[:-1], needed) for needed, cost in least.items())


@pytest.mark.parametrize("count", [1, 2], ids=["joint", "whole graph"])
@given(seed=seeds)
def test_the_joint_and_whole_graph_solvers_equal_brute_force(count, seed):
    frames = small_frames(seed, count)
    joints = [
        JointFrame(SubsetScores(p, SUBSETS[:8], True), SubsetScores(c, SUBSETS[:4], True), FAITHFUL)
        for p, c in frames
    ]
    wanted, total = [0, 1], 0
    for frame, joint, earlier in list(zip(frames, joints, costs_before(joints), strict=True))[::-1]:
        choice = joint.solve(wanted, earlier)
        cost, wanted = frame_cost(frame, choice.parents, choice.causes[0])
        total += cost
    assert total == pytest.approx(brute_force(frames, [0, 1]))
