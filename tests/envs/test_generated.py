"""The generated worlds: their stated graphs against the env's real behaviour."""

import gymnasium as gym
import numpy as np
import pytest

from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.engines.generated import GeneratedSimulator
from ces.engines.stock import StockSimulator
from ces.envs.blueprints import VERSION, draw_blueprint
from ces.envs.generated import ENV_ID, true_boundaries
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject

WORLDS = [(index, discrete) for index in range(6) for discrete in (False, True)]


def opened(index, discrete, seed=0):
    kwargs = {"index": index, "discrete": discrete}
    plan = draw_blueprint(**kwargs)
    subject = open_subject(plan.controller, ENV_ID, kwargs)
    return plan, subject.world, subject.policy, record_episode(subject, seed)


def test_version_1_never_changes():
    states = np.array([opened(*world)[3].states for world in WORLDS])
    assert (VERSION, content_hash(states.astype(np.float32))[:16]) == (1, "2cfb42cf84cdd839")


@pytest.mark.parametrize("steps", [1, 2, 5])
@pytest.mark.parametrize(("index", "discrete"), WORLDS)
def test_the_stated_parents_are_the_inputs_that_move_a_state(index, discrete, steps):
    plan, world, _, episode = opened(index, discrete)
    rng, width = np.random.default_rng(0), 7 + episode.actions.shape[1]
    one_changed = np.eye(width + 1, width, -1, dtype=bool)
    real, other = np.hstack([episode.states[:2], episode.actions[:2]])
    other[plan.mode] = (real[plan.mode] + 1) % 3
    other[7:] = (real[7:] + 1) % 3 if discrete else rng.uniform(-1, 1, 2)
    rows = np.where(one_changed, other, real)
    plans = rows[:, None, 7:].repeat(steps, axis=1)
    ends = (
        StockSimulator(world).rollout(episode, 0, rows[:, :7], plans, np.arange(len(rows))).states
    )
    assert (plan.parents(steps) == (ends[1:] != ends[0]).T).all()


@pytest.mark.parametrize(("index", "discrete"), WORLDS)
@pytest.mark.parametrize("mode", range(3))
def test_the_stated_causes_are_the_states_that_move_an_action(index, discrete, mode):
    plan, _, policy, _ = opened(index, discrete)
    rng = np.random.default_rng(0)
    states, others = rng.normal(size=(2, 2000, 7)) * plan.units
    states[:, plan.mode], others[:, plan.mode] = mode, (mode + 1) % 3
    moved = [(policy(np.where(one, others, states)) != policy(states)).any(0) for one in np.eye(7)]
    assert (np.transpose(moved) == plan.causes(states)).all()


def test_the_hard_cases_are_there():
    plan, _, _, episode = opened(2, False)
    read = plan.causes(episode.states).any(axis=0)
    assert np.corrcoef(episode.states[:, [plan.twin, plan.twinned]].T)[0, 1] > 0.9
    assert read[plan.twinned] and not read[plan.twin] and not read[plan.distractor]
    assert any(term.family == "product" for rule in plan.rules for terms in rule for term in terms)
    switches = np.flatnonzero(np.diff(episode.states[:, plan.mode])) + 1
    assert true_boundaries(episode) == [0, *switches, 48]


@pytest.mark.parametrize("discrete", [False, True])
def test_the_batch_simulator_equals_the_env(discrete):
    _, world, policy, episode = opened(2, discrete)
    plans, states = np.stack([episode.actions[:20], episode.actions[20:40]]), episode.states[:9]
    job = episode, np.full(2, 7), np.full(2, 20), lambda _, rows, now: policy(now)
    fast, stock = GeneratedSimulator(world), StockSimulator(world)
    for run in (
        lambda engine: engine.rollout(episode, 7, states, plans, np.arange(9) % 2),
        lambda engine: engine.branch(*job, None),
        lambda engine: engine.branch(*job, np.array([4, 5])),
    ):
        for ours, theirs in zip(run(fast)[:3], run(stock)[:3], strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_a_bad_index_is_refused():
    with pytest.raises(InputError, match="whole number"):
        gym.make(ENV_ID, index=-1)
