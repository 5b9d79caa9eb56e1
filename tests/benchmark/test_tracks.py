"""The suites' cases, and how entrants are run on them."""

import gc
from types import FunctionType, ModuleType

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ces.benchmark.entrants import ENTRANTS, OUR_NAMES
from ces.benchmark.ranking import LEGEND
from ces.benchmark.runner import Runner, readings_of, run_entrants
from ces.benchmark.setup import SubjectSetup
from ces.benchmark.subjects import benchmark_agent
from ces.benchmark.suites import SUITES, list_cases
from ces.benchmark.tampering import draw_fault, tampered
from ces.core.edges import ASKED
from ces.core.episode import Episode
from ces.envs.designs import Design, draw_design
from ces.explainers.baselines.listing import from_array
from ces.explainers.view import ProblemView, problem_of
from ces.games.problem import Problem
from ces.metrics.referees import PrecisionReferee
from ces.metrics.truth import Fault, Known
from ces.sampling.recording import record_episode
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
            altered = problem_of(view).episode is setup.problems[1].episode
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
    assert any(isinstance(thing, Design) for thing in reachable(problem_of(views[0])))


def test_an_entrants_result_and_cost_do_not_depend_on_who_ran_before_it(staged):
    track, setup = staged
    # Each of these has a test of its own.
    slow = "thesis", "influence", "integrated_gradients", "statemask", "blur", "gradient_saliency"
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
    states = pool.pool_states[:50]

    def slopes(policy):
        return np.array(
            [np.abs(policy(states + step) - policy(states)).sum(0) for step in np.eye(3)]
        ).T

    fault, strength = draw_fault(problem.policy, pool, seed, slopes(problem.policy) > 0)
    altered = tampered(problem.subject, pool, fault, strength).policy
    changed = ~np.isclose(slopes(altered), slopes(problem.policy))
    assert np.argwhere(changed).tolist() == [[fault.action, fault.sensor]]
    assert fault.leans == (seed == 0)


def test_in_a_generated_world_the_equations_pick_the_tampered_sensor():
    for case in list_cases(["faults"], ["twins"], seed=0)[:2]:
        setup = SubjectSetup.of_case(case)
        tampered_edge = setup.case("faults", case.seed).referee.positive
        is_cause = draw_design("twins", case.seed).causes().ravel()[tampered_edge]
        assert is_cause.tolist() == [case.seed == 1]


def test_every_family_has_eight_cases_and_a_trained_one_three_agents():
    cases = pd.DataFrame(list_cases())
    assert set(list_cases(quick=True)) < set(list_cases())
    assert cases.groupby(["track", "family"]).size().min() >= 8
    explained = cases[cases["track"] != "bugs"]
    assert explained.groupby(["track", "family"])["subject"].nunique().min() >= 3
    assert all(map(benchmark_agent, explained[explained["seed"] < 503]["subject"].unique()))
    assert set(SUITES[2].families) < set(SUITES[3].families) == set(LEGEND["families"])
    assert set(OUR_NAMES) <= set(LEGEND["methods"])


@pytest.mark.parametrize("name", ["acrobot-good-1", "taxi-good", "taxi-tabular-1"])
def test_a_critic_knows_how_much_return_is_left(name):
    case = next(case for case in list_cases(["moments"], seed=0) if case.subject == name)
    subject = SubjectSetup.of_case(case).subject
    episode = record_episode(subject, 0)
    values = subject.policy.agent.values(subject.adapter.to_observations(episode.states[:-1]))
    assert (
        episode.terminated and np.corrcoef(values, episode.rewards[::-1].cumsum()[::-1])[0, 1] > 0.8
    )


def test_the_small_budget_binds_and_an_entrant_may_adapt_to_it():
    def steps(count):
        def explain(view):
            view.branch(0, count(view), lambda step, rows, states: np.zeros((len(rows), 1)))
            return referee.positive * 1.0

        return explain

    (case,) = cases = list_cases(["moments"], ["gate"], seed=0)[:1]
    referee = SubjectSetup.of_case(case).case("moments", 0).referee
    entrants = {
        "cheap": steps(lambda view: 2),
        "greedy": steps(lambda view: 300),
        "adaptive": steps(lambda view: min(300, view.budget // 48)),
    }
    table = readings_of(Runner(entrants, ["random"]).run(cases)).set_index("method").drop("random")
    assert table["value"].tolist() == approx([1, 1, 1])
    assert table["small_value"].tolist() == approx([1, 0, 1])
    assert table["small_simulator_steps"].tolist() == [96, 0, 208 * 48]
