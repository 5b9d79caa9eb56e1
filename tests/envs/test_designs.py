"""The hard worlds: each stated truth against brute force on their equations."""

from functools import cache

import gymnasium as gym
import numpy as np
import pytest

from ces.benchmark.setup import SubjectSetup
from ces.benchmark.subjects import benchmark_agent
from ces.benchmark.suites import SUITES, list_cases
from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.envs.designs import DESIGNS, draw_design
from ces.envs.generated import ENV_ID, GeneratedWorld, event_steps
from ces.sampling.recording import record_episode

FRAME = range(16, 32)


def first_case(track, family):
    return SubjectSetup.of_case(list_cases(groups=[family], seed=0, suite=2)[0]).case(track, 0)


def families(track):
    return [name for name in DESIGNS if track in SUITES[2].families[name].cases]


def play(family, seed, act=None, steps=48):
    """States, actions and the return of a plain loop. `act(step, env)` may overrule the agent."""
    env = GeneratedWorld(0, family=family)
    states, actions, total = [env.reset(seed=seed)[0]], [], 0.0
    for step in range(steps):
        chosen = act(step, env) if act else None
        actions.append(env.blueprint.controller(env.state[None])[0] if chosen is None else chosen)
        state, reward, *_ = env.step(actions[-1])
        states.append(state)
        total += reward
    return np.array(states), np.array(actions, float).reshape(steps, -1), total


@cache
def episodes(family):
    return [play(family, seed)[:2] for seed in range(7)]


def blocks(design):
    """Sensors that track each other are redrawn together, so that every state is a possible one."""
    return np.unique(design.together(), axis=0)


@pytest.mark.parametrize("family", families("causes"))
def test_every_cause_moves_the_frame_far_more_than_any_other_state_does(family):
    """One action is shown a block's values from another episode. How far do the plant's last value
    and the action's mean move? The frame is played from each of seven starts, with each donor.
    """
    design, rng = draw_design(family, 0), np.random.default_rng(0)
    paths, actions = map(np.array, zip(*episodes(family), strict=True))
    swaps = np.vstack([np.zeros(len(design.states), bool), blocks(design)])
    swap, start, donor = np.indices((len(swaps), len(paths), len(paths))).reshape(3, -1)
    for action, (causes, places) in enumerate(zip(design.causes(), design.places, strict=True)):
        states, mean = paths[start, FRAME.start], 0
        for step in FRAME:
            seen = np.where(swaps[swap], paths[donor, step - FRAME.start], states)
            taken = design.controller(states).reshape(len(states), -1)
            taken[:, action] = design.controller(seen).reshape(taken.shape)[:, action]
            states = design.advance(states, taken, rng.standard_normal(states.shape[1]), False)
            mean += taken[:, action] / len(FRAME) / actions[..., action].std()
        plant = states[:, places["plant"]] / paths[..., places["plant"]].std()
        real, *moved = np.column_stack([plant, mean]).reshape(len(swaps), -1, 2)
        effects, planted = (
            np.sqrt(np.mean((moved - real) ** 2, axis=1)).max(axis=1),
            swaps[1:] @ causes,
        )
        assert effects[planted].min() > 1.5 * effects[~planted].max()


@pytest.mark.parametrize("family", families("parents"))
def test_every_parent_to_be_found_moves_the_plant_more_than_any_false_one(family):
    setup = first_case("parents", family)
    (problem,), truth, design = setup.problems, setup.referee, draw_design(family, 0)
    paths, actions = map(np.array, zip(*episodes(family), strict=True))
    count, inputs = len(design.states), truth.positive.shape[2]
    swaps = np.eye(1 + inputs, inputs, -1, dtype=bool)
    swaps[1 : 1 + count, :count] = design.together()
    swap, donor, shift = np.indices((len(swaps), len(paths) - 1, 32)).reshape(3, -1)
    plants = sorted(places["plant"] for places in design.places)
    for frame, (start, stop) in enumerate(problem.grouping.spans):
        states = np.where(swaps[swap, :count], paths[1 + donor, shift], paths[0, start])
        for t in range(stop - start):
            taken = np.where(
                swaps[swap, count:], actions[1 + donor, shift + t], actions[0, start + t]
            )
            states = design.advance(states, taken, np.zeros(count), False)
        real, *moved = states.reshape(len(swaps), -1, count)
        effects = np.mean((moved - real) ** 2, axis=1).T
        assert np.flatnonzero(truth.positive[frame].any(axis=1)).tolist() == plants
        for plant in plants:
            true, false = truth.positive[frame, plant], truth.negative[frame, plant]
            assert effects[plant, true].min() > 1.5 * effects[plant, false].max()


@pytest.mark.parametrize(("family", "others_missed"), [("gate", False), ("key", True)])
def test_a_wrong_action_costs_much_at_the_planted_steps_and_little_elsewhere(family, others_missed):
    episode = record_episode(benchmark_agent(f"{family}-0").open(), 0)
    planted = set(np.flatnonzero(event_steps(episode)))

    def total(wrong):
        return play(family, 0, lambda t, _: (episode.actions[t, 0] + (t in wrong)) % 4)[2]

    context = planted if others_missed else set()
    costs = np.array([total(context - {t}) - total(context | {t}) for t in range(48)])
    assert len(planted) == 3 and set(np.flatnonzero(costs > 3)) == planted
    assert np.sort(costs)[-4] < 0.5


def test_twins_never_disagree_enough_in_play_for_anything_to_react():
    design = draw_design("twins", 0)
    states = np.vstack([states for states, _ in episodes("twins")]) / design.units
    for places in design.places:
        assert np.abs(states[:, places["one"]] - states[:, places["other"]]).max() < 0.25 / 2


@pytest.mark.parametrize("family", DESIGNS)
def test_the_batch_engine_and_the_torch_module_repeat_the_plain_loop(family):
    import torch

    (problem,) = first_case("causes", family).problems
    states, _, total = play(family, 0)
    branch = problem.access.branch(
        problem.episode, np.zeros(1, int), 48, lambda t, _, x: problem.policy(x)
    )
    assert problem.access.name == "compiled" and (branch.states[0] == states).all()
    assert branch.rewards.sum() == pytest.approx(total)
    outputs = problem.agent.module()(torch.tensor(states))
    np.testing.assert_allclose(outputs, draw_design(family, 0).outputs(states), atol=1e-9)


def test_the_worlds_of_suite_2_never_change():
    states = [episodes(family)[0][0].astype(np.float32) for family in DESIGNS]
    assert content_hash(*states)[:16] == "be4a9aae29c7e7b9"


def test_an_unknown_family_is_refused():
    with pytest.raises(InputError, match="choose from saturated"):
        gym.make(ENV_ID, family="easy")
