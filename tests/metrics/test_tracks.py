"""The referees of suite 2: oracles score 1, lots score 0, and only the order of scores counts."""

from functools import cache
from itertools import permutations
from math import prod

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import average_precision_score

from ces.core.grouping import Grouping
from ces.games.problem import build_problem
from ces.metrics.referees import (
    Effort,
    FidelityReferee,
    MomentsReferee,
    PrecisionReferee,
    average_precision,
    mean_ranks,
)
from ces.metrics.reference import fresh_pool
from ces.sampling.subject import open_subject
from tests.cases import SMALL, STATES, tanks
from tests.toys import Tanks, set_tanks, valves

EFFORT = Effort(repeats=4, random_answers=6, horizon=8, search=24)
WARPS = st.sampled_from([np.exp, np.cbrt, lambda x: 1e6 * x - 7])


def scores_of(*shape):
    """Few values, so that there are ties."""
    cells = st.lists(st.integers(-2, 2), min_size=prod(shape), max_size=prod(shape))
    return cells.map(lambda values: np.reshape(values, shape).astype(float))


truths = scores_of(5).map(lambda x: x > 0).filter(lambda truth: 0 < truth.sum() < 5)


def score(referee, answer):
    chance, top, *_ = referee.scale()
    return (referee.values([answer])[0] - chance) / (top - chance)


@settings(max_examples=10)
@given(scores_of(5), truths)
def test_average_precision_is_scikit_learns_over_all_ways_to_break_ties(scores, truth):
    orders = {
        tuple(np.argsort(scores + np.divide(lots, 10)).argsort()) for lots in permutations(range(5))
    }
    expected = np.mean([average_precision_score(truth, order) for order in orders])
    assert average_precision(scores, truth) == approx(expected)


@given(truths)
def test_the_truth_scores_one_and_all_lotteries_together_zero(truth):
    referee = PrecisionReferee(truth, ~truth)
    assert score(referee, truth * 1.0) == approx(1)
    assert score(referee, np.full(5, np.nan)) == approx(0)
    assert np.mean(referee.values(np.array([*permutations(range(5))], float))) == approx(0)


@given(scores_of(5), truths, WARPS, st.permutations(range(5)))
def test_precision_reads_only_the_order_of_scores_and_not_that_of_states(
    scores, truth, warp, order
):
    shuffled = PrecisionReferee(truth[order], ~truth[order])
    assert score(shuffled, warp(scores)[order]) == approx(
        score(PrecisionReferee(truth, ~truth), scores)
    )


@given(scores_of(2, 2, 3), WARPS, st.permutations(range(3)))
def test_a_faults_evidence_reads_only_the_order_of_scores(scores, warp, order):
    problem, _ = tanks()
    expected = mean_ranks(problem, scores).reshape(2, 3)[:, order]
    assert mean_ranks(problem, warp(scores)[..., order]) == approx(expected.ravel())


class Reversed(Tanks):
    """The same tanks, observed last to first."""

    def reset(self, **seeding):
        return super().reset(**seeding)[0][::-1], {}

    def step(self, action):
        observation, *rest = super().step(action)
        return observation[::-1], *rest


@cache
def blinding(reverse=False):
    if not reverse:
        return FidelityReferee(*tanks(), EFFORT)
    subject = open_subject(
        lambda observations: valves(observations[:, ::-1]),
        Reversed,
        {"steps": 8},
        lambda env, observation: set_tanks(env, observation[::-1]),
        STATES[::-1],
    )
    problem = build_problem(subject, settings=SMALL, grouping=Grouping.shared([0, 4, 8], 2))
    return FidelityReferee(problem, fresh_pool(subject), EFFORT)


def test_true_causes_reach_the_top_of_fidelity_and_lots_average_zero():
    assert score(blinding(), np.tile(np.eye(2, 3), (2, 1, 1))) == approx(1)
    assert np.mean([score(blinding(), lots) for lots in blinding().random_answers]) == approx(0)
    assert score(blinding(), -np.tile(np.eye(2, 3), (2, 1, 1))) < 0


@given(scores_of(2, 2, 3), WARPS)
def test_fidelity_reads_only_the_order_of_scores_and_not_that_of_states(scores, warp):
    assert score(blinding(True), warp(scores)[..., ::-1]) == approx(score(blinding(), scores))


def test_without_a_search_the_top_of_fidelity_is_no_error_at_all():
    scale = FidelityReferee(*tanks(), EFFORT._replace(search=0)).scale()
    assert scale.top == scale.return_gap > scale.chance


class Ledge(Tanks):
    """Only the first valve at steps 9 to 12 is paid for."""

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, abs(action[0]) * (9 < self.t <= 13), *rest


@cache
def overruling():
    subject = open_subject(lambda x: np.zeros((len(x), 2)), Ledge, {"steps": 20}, set_tanks)
    return MomentsReferee(build_problem(subject, settings=SMALL), EFFORT._replace(search=72))


def test_the_steps_that_pay_move_the_return_as_a_plain_sum_says():
    referee, paying = overruling(), np.zeros(20)
    paying[9:13] = [4, 3, 2, 1]
    paid = np.abs(referee.actions[:, 9:13, 0]).mean(axis=0).cumsum()
    assert referee.values([paying]) == approx([paid[[0, 1, 3]].mean()])
    assert score(referee, paying) == approx(1, abs=0.15) and score(referee, -paying) < 0


@settings(max_examples=10)
@given(scores_of(20), WARPS)
def test_moments_read_only_the_order_of_scores(scores, warp):
    assert overruling().values([warp(scores)]) == overruling().values([scores])
