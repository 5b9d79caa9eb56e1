"""Suite 2's cases and scores."""

import gc
from types import FunctionType, ModuleType

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from ces.benchmark.entrants import ENTRANTS
from ces.benchmark.runner import COLUMNS, run_entrants
from ces.benchmark.scores import standings
from ces.benchmark.setup import SubjectSetup
from ces.benchmark.subjects import benchmark_agent
from ces.benchmark.suites import FAMILIES, list_cases
from ces.benchmark.tampering import draw_fault, tampered
from ces.core.edges import ASKED
from ces.core.episode import Episode
from ces.envs.designs import Design
from ces.explainers.baselines.listing import from_array
from ces.explainers.view import ProblemView, behind
from ces.games.problem import Problem
from ces.metrics.referees import PrecisionReferee
from ces.metrics.truth import Fault, Known
from tests.cases import tanks

CASES = [
    list_cases([track], [family], seed=0)[0]
    for track, family in {
        "causes": "faint",
        "parents": "chatter",
        "moments": "gate",
        "faults": "faint",
    }.items()
]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case.track)
def staged(request):
    case = request.param
    return case.track, SubjectSetup.of_case(case).case(case.track, case.seed)


def test_an_oracle_scores_one(staged):
    track, setup = staged
    truth = setup.referee.positive * 1.0

    def oracle(view):
        if track == "moments":
            return truth
        scores = truth
        if track == "faults":
            altered = behind(view).episode is setup.problems[1].episode
            scores = np.tile(truth.reshape(1, -1) * (2 * altered - 1), (len(view.frames), 1, 1))
        return from_array(view, ASKED[track][0], scores)

    assert run_entrants(setup, track, {"oracle": oracle})["oracle"]["value"] == approx(1)


def reachable(root):
    """All that attributes, containers and closures lead to. Imports are another matter."""
    found, waiting = {}, [root]
    while waiting:
        if id(thing := waiting.pop()) not in found and not isinstance(thing, type | ModuleType):
            found[id(thing)] = thing
            is_function = isinstance(thing, FunctionType)
            waiting += (thing.__closure__ or ()) if is_function else gc.get_referents(thing)
    return found.values()


def test_the_truth_cannot_be_reached_from_the_problem(staged):
    track, setup = staged
    secrets = Design, Known, Fault, PrecisionReferee, Problem, Episode, gym.Env
    views = [ProblemView(problem, track) for problem in setup.problems]
    assert not [thing for thing in reachable(views) if isinstance(thing, secrets)]
    assert {view.env for view in views} == {"GeneratedWorld-v1"}
    assert any(isinstance(thing, Design) for thing in reachable(behind(views[0])))


def test_an_entrants_result_and_cost_do_not_depend_on_who_ran_before_it(staged):
    track, setup = staged
    slow = ("thesis", "influence", "integrated_gradients")  # each has a test of its own
    together = run_entrants(
        setup, track, {k: f for k, f in ENTRANTS[track].items() if k not in slow}
    )
    case = next(case for case in CASES if case.track == track)
    name = "overruling" if track == "moments" else "occlusion"
    alone = run_entrants(
        SubjectSetup.of_case(case).case(track, 0), track, {name: ENTRANTS[track][name]}
    )
    assert alone[name] == together[name]
    assert alone[name]["policy_calls"] + alone[name]["simulator_steps"] > 0
    assert {result["status"] for result in together.values()} == {"scored"}


@pytest.mark.parametrize("seed", [0, 1])
def test_tampering_changes_how_one_action_depends_on_one_sensor(seed):
    problem, pool = tanks()
    fault, strength = draw_fault(problem.policy, pool, seed)
    altered = tampered(problem.subject, pool, fault, strength).policy
    states = pool.pool_states[:50]

    def slopes(policy):
        return np.array(
            [np.abs(policy(states + step) - policy(states)).sum(0) for step in np.eye(3)]
        ).T

    changed = ~np.isclose(slopes(altered), slopes(problem.policy))
    assert np.argwhere(changed).tolist() == [[fault.action, fault.sensor]]
    assert fault.leans == (seed == 0)


def test_every_case_has_a_subject_and_the_quick_ones_are_among_them():
    cases = list_cases()
    assert set(list_cases(quick=True)) < set(cases)
    assert {case.family for case in cases} == set(FAMILIES)
    assert all(benchmark_agent(case.subject) for case in cases if case.seed == 500)


def readings(*families):
    """Each family maps methods to their values, on a scale from 1 to 3, and may give `noise`."""
    rows = [
        ["causes", f"f{k}", seed, method, value, 1, 3, 3, family.get("noise", 0), 10 * k, 0, None]
        for k, family in enumerate(families)
        for method in sorted(family.keys() - {"noise"})
        for seed, value in enumerate(family[method])
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def test_families_count_equally_and_sitting_out_counts_as_chance():
    found = standings(readings({"a": [3] * 8, "b": [3] * 8}, {"a": [2, 2], "b": [np.nan, 2]}))
    assert found.ranking[["method", "score"]].to_numpy().tolist() == [["a", 0.75], ["b", 0.625]]
    assert found.ranking["simulator_steps"].tolist() == [5, 5]
    assert found.pairs.iloc[0].tolist() == ["causes", "a", "b", 0.125, 0, 0.25]


def test_a_family_within_noise_is_left_out_whatever_the_entrants_did():
    found = standings(readings({"a": [2, 2]}, {"a": [3, 3], "noise": 2}))
    assert found.left_out == [("causes", "f1")] and found.ranking["score"].tolist() == [0.5]


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_a_lotterys_interval_holds_zero_about_as_often_as_it_should(seed):
    rng, truth = np.random.default_rng(seed), np.arange(8) < 3
    referee = PrecisionReferee(truth, ~truth)
    families = [
        {f"m{m}": 1 + 2 * np.array(referee.values(rng.random((4, 8)))) for m in range(20)}
        for _ in range(5)
    ]
    table = standings(readings(*families)).ranking
    assert ((table["low"] <= 0) & (table["high"] >= 0)).sum() >= 16
