"""The bugs track: each bug is what its label says, costs return, and can't be read off."""

import copy
import gc
import pickle
from collections import Counter
from dataclasses import replace
from functools import cache
from types import FunctionType, ModuleType

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import ces
from ces.benchmark.bugs import ENTRANTS, is_right, public_problem, run_case
from ces.benchmark.bugs.faults import Fault, Faulty, Recipe, Region
from ces.benchmark.bugs.planting import BugCase, build, draw_case, planned_bug, sampled
from ces.benchmark.bugs.problem import Accusation, Usage
from ces.benchmark.bugs.tasks import TASKS, Task

SHOP, TAXI = TASKS["bugs-shop"], TASKS["bugs-taxi"]
FRESH_SEEDS = range(100, 116)
drawn = cache(draw_case)


def seed_of(family, bug):
    return next(seed for seed in range(20) if planned_bug(family, seed) == bug)


def problem_of(case, usage=None):
    return public_problem(case, usage or Usage(), np.random.default_rng(0))


def observed(env, actions):
    return np.array([env.reset(seed=3)[0], *(env.step(action)[0] for action in actions)])


def mean_return(env, agent, seeds=FRESH_SEEDS):
    total = 0
    for seed in seeds:
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(agent(observation[None])[0])
            total, over = total + reward, terminated or truncated
    return total / len(seeds)


ORDERS = np.random.default_rng(0).uniform(20, 60, (30, 2)).astype(np.float32)
MOVES = np.random.default_rng(0).integers(4, size=60)


def late(values, steps):
    return values[np.maximum(np.arange(len(values)) - steps, 0)]


@pytest.mark.parametrize(
    ("task", "fault", "expected"),
    [
        (SHOP, Fault("sensor", "gain", (2,), 3), lambda x: 3 * x[:, 2]),
        (SHOP, Fault("sensor", "flip", (2,)), lambda x: -x[:, 2]),
        (SHOP, Fault("sensor", "offset", (2,), 5), lambda x: x[:, 2] + 5),
        (SHOP, Fault("sensor", "delay", (2,), 4), lambda x: late(x[:, 2], 4)),
        (SHOP, Fault("sensor", "stuck", (2,), 7), lambda x: 7),
        (SHOP, Fault("sensor", "swap", (0, 2)), lambda x: x[:, [2, 0]].squeeze()),
        (
            SHOP,
            Fault("sensor", "flip", (2,), region=Region(4, 1, 4.5)),
            lambda x: np.where(x[:, 4] > 4.5, -x[:, 2], x[:, 2]),
        ),
        (TAXI, Fault("sensor", "flip", (0,)), lambda x: 4 - x[:, 0]),
        (TAXI, Fault("sensor", "offset", (3,), -1), lambda x: (x[:, 3] - 1) % 4),
    ],
)
def test_a_sensor_fault_changes_its_columns_and_nothing_else(task, fault, expected):
    actions = ORDERS if task is SHOP else MOVES
    true = observed(build(task, Recipe()), actions)
    wanted = true.copy()
    wanted[:, fault.columns if fault.how == "swap" else fault.columns[0]] = expected(true)
    assert (wanted != true).any()
    np.testing.assert_allclose(observed(build(task, Recipe(faults=(fault,))), actions), wanted)


def test_a_noisy_sensor_leaves_the_dynamics_their_own_draws():
    noisy = build(SHOP, Recipe(faults=(Fault("sensor", "noise", (1,), 2),)))
    gaps = observed(noisy, ORDERS) - observed(build(SHOP, Recipe()), ORDERS)
    assert gaps.std(axis=0) == pytest.approx([0, 2, 0, 0, 0, 0], rel=0.35)


@pytest.mark.parametrize(
    ("task", "fault", "applied"),
    [
        (SHOP, Fault("actuator", "gain", (0,), 0.5), ORDERS * [0.5, 1]),
        (SHOP, Fault("actuator", "flip", (1,)), ORDERS * [1, -1] + [0, 80]),
        (SHOP, Fault("actuator", "delay", (0,), 2), np.c_[late(ORDERS[:, 0], 2), ORDERS[:, 1]]),
        (SHOP, Fault("actuator", "swap", (0, 1)), ORDERS[:, ::-1]),
        (TAXI, Fault("actuator", "swap", (0, 2)), np.array([2, 1, 0, 3])[MOVES]),
        (TAXI, Fault("actuator", "delay", (0,), 1), late(MOVES, 1)),
    ],
)
def test_an_actuator_fault_is_the_sound_env_under_other_actions(task, fault, applied):
    faulty = observed(build(task, Recipe(faults=(fault,))), ORDERS if task is SHOP else MOVES)
    np.testing.assert_allclose(faulty, observed(build(task, Recipe()), applied), rtol=1e-4)


@pytest.mark.parametrize("family", TASKS)
def test_every_parameter_changes_what_the_agent_sees(family):
    task = TASKS[family]
    agent = task.agents[0]()

    def run(parameters):
        env = build(task, Recipe(parameters))
        seen = [env.reset(seed=0)[0]]
        for _ in range(6 if family == "bugs-cartpole" else 40):
            seen.append(env.step(agent(seen[-1][None])[0])[0])
        return np.array(seen)

    usual = run({})
    for name, parameter in task.parameters.items():
        assert (run({name: parameter.high}) != usual).any(), name


def test_the_usual_cartpole_is_gymnasiums():
    env, stock = build(TASKS["bugs-cartpole"], Recipe()), gym.make("CartPole-v1")
    env.reset(seed=0), stock.reset(seed=0)
    stock.unwrapped.state = env.unwrapped.state
    for action in 0, 1, 1, 0:
        assert (env.step(action)[0] == stock.step(action)[0]).all()


def test_only_the_working_env_leaks_the_days_demand():
    case = drawn("bugs-shop", seed_of("bugs-shop", "sensor leak"))
    for recipe, leaks in (case.working, True), (case.failing, False):
        env = build(SHOP, recipe)
        assert np.isclose(env.reset(seed=0)[0][2], env.unwrapped.demand[0]) == leaks


def check_cost(case):
    """On other episodes than those that chose the case, and through the entrant's own envs."""
    task, problem = case.task, problem_of(replace(case, has_working_env=True))
    failing, working = (
        problem.env(**problem.env_kwargs),
        problem.works_in(**problem.works_in_kwargs),
    )
    returned, least = mean_return(failing, problem.agent), task.clear_loss / 2
    if case.kind == "sampling":
        better = sampled(problem.agent, np.random.default_rng(0))
        assert mean_return(failing, better) - returned > least
    elif case.kind == "reward":
        good = task.agents[0]()
        assert mean_return(working, good) - mean_return(working, problem.agent) > least
        assert returned > mean_return(failing, good)
    else:
        sound = problem_of(replace(case, bug=case.working))
        usual = mean_return(working, problem.agent)
        without_bug = mean_return(sound.env(**sound.env_kwargs), problem.agent)
        assert usual - without_bug < least, case.label
        assert case.kind == "none" or without_bug - returned > least, case.label


@pytest.mark.parametrize(
    ("family", "bug"),
    [
        *(("bugs-shop", bug) for bug in ("sensor leak", "actuator gain", "reward", "none")),
        *(("bugs-router", bug) for bug in ("parameter", "dynamics", "sampling")),
        ("bugs-taxi", "time_limit"),
    ],
)
def test_a_bug_costs_return_and_the_other_changes_do_not(family, bug):
    case = drawn(family, seed_of(family, bug))
    assert case.label.startswith(bug)
    check_cost(case)


@pytest.mark.slow
@pytest.mark.parametrize("family", TASKS)
def test_every_bug_of_a_family_costs_return(family):
    for seed in range(TASKS[family].cases):
        check_cost(draw_case(family, seed))


@pytest.mark.parametrize("family", TASKS)
def test_twenty_seeds_hold_every_bug_in_an_order_that_does_not_repeat(family):
    blocks = [[planned_bug(family, first + turn) for turn in range(20)] for first in (0, 20)]
    assert Counter(blocks[0]) == Counter(blocks[1]) == TASKS[family].bugs
    assert sum(a == b for a, b in zip(*blocks, strict=True)) < 7


def reachable(root):
    found, waiting = {}, [root]
    while waiting:
        if id(thing := waiting.pop()) not in found and not isinstance(thing, type | ModuleType):
            found[id(thing)] = thing
            if isinstance(thing, FunctionType):
                waiting += [*(thing.__closure__ or ()), thing.__dict__, thing.__defaults__]
            else:
                waiting += gc.get_referents(thing)
    return found.values()


def appearance(agent, env):
    """All that shows without a step, but for the values of the arguments and the time limit."""
    env.reset(seed=0)
    layers = [(type(layer), sorted(vars(layer))) for layer in (env, env.env)]
    spaces = env.observation_space, env.action_space
    return repr((layers, spaces, env, env.spec, env.metadata, agent.__qualname__, [*vars(agent)]))


def test_nothing_that_an_entrant_is_given_shows_the_bug():
    looks = set()
    for bug in "sensor flip", "actuator swap", "parameter", "dynamics", "sampling", "reward":
        problem = problem_of(drawn("bugs-router", seed_of("bugs-router", bug)))
        envs = [problem.env(**problem.env_kwargs)]
        envs += [problem.works_in(**problem.works_in_kwargs)] if problem.works_in else []
        looks |= {(appearance(problem.agent, env), *problem.env_kwargs) for env in envs}
        secrets = BugCase, Task, Recipe, Fault, Faulty, Usage
        given = problem, envs, copy.deepcopy(envs)
        assert not [thing for thing in reachable(given) if isinstance(thing, secrets)]
        assert b"fault" not in pickle.dumps(envs).lower()
        assert envs[0].step(0)[4].keys() == {"is_success"}
    assert len(looks) == 1


def test_arguments_that_differ_do_not_name_the_culprit():
    counts = {True: set(), False: set()}
    for seed in range(10):
        case = drawn("bugs-shop", seed)
        if (problem := problem_of(case)).works_in:
            changed = problem.env_kwargs.items() - problem.works_in_kwargs.items()
            counts[case.kind == "parameter"].add(len(changed))
    assert counts == {True: {2}, False: {0, 2}}


def test_the_envs_are_ordinary_ones_and_every_copy_is_charged():
    usage = Usage()
    problem = problem_of(drawn("bugs-shop", seed_of("bugs-shop", "actuator gain")), usage)
    env = problem.env(**problem.env_kwargs)
    with pytest.warns(UserWarning):  # of unbounded observations and a missing spec
        check_env(env.unwrapped)
    env.reset(seed=0)
    twin, before = copy.deepcopy(env), usage.simulator_steps
    first, second = ([one.step(order)[0] for order in ORDERS[:5]] for one in (env, twin))
    assert np.array_equal(first, second) and usage.simulator_steps == before + 10

    names = problem.states + problem.actions
    options = {"env_kwargs": problem.env_kwargs, "names": names, "habits": False, "budget": 2000}
    found = ces.diagnose(problem.agent, problem.env, **options)
    assert found.total_reward == pytest.approx(mean_return(env, problem.agent, [0]))


@pytest.mark.parametrize(
    ("truth", "two_envs", "answer", "right"),
    [
        ("sensor a b", True, "sensor b", True),
        ("sensor a b", True, "sensor b a", True),
        ("sensor a", True, "sensor a b", False),
        ("sensor a", True, "sensor", False),
        ("sensor a", True, "policy a", False),
        ("sensor a", False, "policy a", True),
        ("sensor a", True, "", False),
        ("parameter a", True, "dynamics", False),
        ("dynamics", True, "dynamics a", True),
        ("reward", False, "policy", False),
        ("none", True, "", True),
        ("none", True, "luck", True),
        ("none", False, "policy a", False),
    ],
)
def test_the_scoring_rule(truth, two_envs, answer, right):
    (kind, *names), words = truth.split(), answer.split()
    case = BugCase(SHOP, None, kind, "", tuple(names), Recipe(), Recipe(), Recipe(), two_envs)
    assert is_right(Accusation(words[0], frozenset(words[1:])) if words else None, case) == right


@pytest.mark.parametrize("name", ["shifted_sensor", "first_divergence", "habits"])
def test_a_baseline_finds_a_plain_offset_and_accuses_no_sound_env(name):
    bug = Recipe(faults=(Fault("sensor", "offset", (2,), -12),))
    case = BugCase(SHOP, SHOP.agents[0](), "sensor", "", (), bug, Recipe(), Recipe(), True)
    problem = replace(problem_of(case), budget=12_000)
    # To add to the forecast or to take from the stock is the same to this agent.
    names = [["milk_forecast"], ["milk"]] if name == "habits" else [["milk_forecast"]]
    assert ENTRANTS[name](problem)[0]["names"] in names
    if name != "habits":
        assert ENTRANTS[name](problem_of(replace(case, bug=Recipe()))) == []


def test_each_way_to_answer_gets_its_status():
    def endless(problem):
        env = problem.env()
        while True:
            mean_return(env, problem.agent)

    def declining(problem):
        raise NotImplementedError("not mine")

    entrants = {
        "right": lambda problem: [{"kind": "sampling"}],
        "wrong": lambda problem: [{"kind": "reward"}, {"kind": "sampling"}],
        "edges": lambda problem: [(0, "job", "server", 1)],
        "frames": lambda problem: problem.frames,
        "misnamed": lambda problem: problem.env() and [{"kind": "sensor", "names": ["jb"]}],
        "declining": declining,
        "endless": endless,
    }
    seed = seed_of("bugs-router", "sampling")
    results = run_case("bugs-router", seed, entrants, entrants, budget=500)[1]
    assert [result.get("value", result["status"]) for result in results.values()] == [
        *(1, 0, "misfit", "misfit", "failed", "sat out", "over budget")
    ]
    assert "['jb']" in results["misnamed"]["reason"]
    assert results["endless"]["simulator_steps"] == 501
