"""Every compiled simulator passes the same tests, with the stock one as its oracle."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from ces.core.variables import differences
from ces.engines import open_access
from ces.engines.compiled import compile_for
from ces.engines.stock import StockSimulator
from ces.envs import ADAPTERS, open_env
from ces.envs.world import class_path
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from experiments.bench.commands import kernels_saved_and_loaded, read_only_copy
from tests.toys import restless

# An id, and edits to the live instance that its kernel has to pick up.
CLASSIC = [
    ("CartPole-v1", {}),
    ("CartPole-v1", {"length": 0.8, "kinematics_integrator": "semi", "_sutton_barto_reward": True}),
    ("Pendulum-v1", {}),
    ("Pendulum-v1", {"g": 3.0, "l": 0.7, "m": 2.0, "max_torque": 1.0}),
    ("MountainCar-v0", {}),
    ("MountainCar-v0", {"force": 0.002, "goal_velocity": 0.02}),
    ("MountainCarContinuous-v0", {}),
    ("MountainCarContinuous-v0", {"power": 0.003, "goal_position": 0.0}),
    ("Acrobot-v1", {}),
    ("Acrobot-v1", {"book_or_nips": "nips", "LINK_MASS_2": 1.5, "AVAIL_TORQUE": [-2.0, 0.5, 1.0]}),
]
CASES = [*CLASSIC[::2], ("LunarLanderContinuous-v3", {}), ("LunarLander-v3", {})]
CASES += [("GeneratedWorld-v1", {})]


def record(env_id, edits):
    world = open_env(env_id, env_kwargs={"max_episode_steps": 120})
    vars(world.env.unwrapped).update(edits)
    return world, record_episode(open_subject(restless(world.env), world.env), 1)


def mixed_rollouts(episode, count, steps):
    """Starts and plans made of recorded values, in combinations that never occurred."""
    rng = np.random.default_rng(0)
    states = np.column_stack([rng.choice(column, count) for column in episode.states.T])
    return states, rng.choice(episode.actions, (50, steps)), rng.integers(50, size=count)


def test_every_kernel_has_a_case():
    assert {class_path(type(open_env(case[0]).env.unwrapped)) for case in CASES} == {
        path for path, adapter in ADAPTERS.items() if adapter.kernel
    }


@pytest.mark.parametrize(("env_id", "edits"), CASES)
def test_it_is_chosen_and_branches_as_the_stock_env_does(env_id, edits):
    world, episode = record(env_id, edits)
    simulator = open_access(world, episode)
    assert simulator.name == "compiled"
    plans = mixed_rollouts(episode, 1, 30)[1]
    job = episode, np.full(6, 3), np.full(6, 30), lambda at, rows, _: plans[rows, at - 3], None
    ours, stock = simulator.branch(*job), StockSimulator(world).branch(*job)
    assert ours.lengths.tolist() == stock.lengths.tolist()
    assert np.abs(differences(episode.state_variables, ours.states, stock.states)).max() < 1e-3
    assert ours.rewards == pytest.approx(stock.rewards, abs=0.02)


@pytest.mark.parametrize(("env_id", "edits"), CASES)
def test_a_row_depends_on_neither_its_batch_nor_the_threads(env_id, edits, monkeypatch):
    world, episode = record(env_id, edits)
    simulator = compile_for(world)
    states, plans, plan_of = mixed_rollouts(episode, 12_000, 40)
    given, results = states.copy(), []
    for threads in (1, 2):
        monkeypatch.setattr("ces.engines.kernels.core_count", lambda threads=threads: threads)
        results.append(simulator.rollout(episode, 2, states, plans, plan_of))
    assert all(np.array_equal(*pair) for pair in zip(*results, strict=True))
    assert np.array_equal(states, given)
    for row in range(0, len(states), 397):
        alone = simulator.rollout(episode, 2, states[[row]], plans, plan_of[[row]])
        assert alone.states[0].tolist() == results[0].states[row].tolist()


@pytest.mark.parametrize(("env_id", "edits"), CLASSIC)
@pytest.mark.parametrize(("steps", "past_end"), [(1, False), (5, False), (5, True)])
def test_classic_control_equals_gymnasium_all_over_its_space(env_id, edits, steps, past_end):
    world, episode = record(env_id, edits)
    space, rng = world.env.observation_space, np.random.default_rng(0)
    observations = rng.uniform(space.low.clip(-6), space.high.clip(max=6), (200, *space.shape))
    _, plans, plan_of = mixed_rollouts(episode, 200, steps)
    job = episode, 0, world.adapter.to_states(observations), plans, plan_of
    ours = compile_for(world).rollout(*job, past_end=past_end)
    stock = StockSimulator(world).rollout(*job, past_end=past_end)
    assert np.abs(differences(episode.state_variables, ours.states, stock.states)).max() < 1e-5
    assert ours.valid.tolist() == stock.valid.tolist()


@pytest.mark.parametrize("env_id", ["MountainCar-v0", "MountainCarContinuous-v0", "Acrobot-v1"])
def test_reaching_the_goal_is_rewarded_as_in_gymnasium(env_id):
    world = open_env(env_id)

    def pump(observations):
        forward = observations[:, -1] > 0
        return 2.0 * forward - 1 if "Continuous" in env_id else 2 * forward

    episode = record_episode(open_subject(pump, world.env), 0)
    assert episode.terminated
    branches = compile_for(world).branch(
        episode,
        np.array([len(episode) - 3]),
        np.array([4]),
        lambda at, *_: episode.actions[at],
        None,
    )
    assert branches.rewards[0] == pytest.approx([*episode.rewards[-3:], 0])


def test_physics_that_no_kernel_covers_get_none():
    class Heavier(CartPoleEnv):
        pass

    noisy, patched = gym.make("Acrobot-v1"), gym.make("Acrobot-v1")
    noisy.unwrapped.torque_noise_max = 0.1
    patched.unwrapped._terminal = lambda: False
    for env in (Heavier(), noisy, patched, "Taxi-v4"):
        assert compile_for(open_env(env)) is None


def test_a_read_only_install_caches_in_the_home_folder_or_does_without(tmp_path):
    script = """if True:
        import numpy as np
        from ces.envs import ADAPTERS, open_env
        from ces.engines.compiled import compile_for
        car = compile_for(open_env("MountainCar-v0"))
        ends = car.rollout(None, 0, np.zeros((1, 2)), np.ones((1, 1, 1)), np.zeros(1, int))
        assert np.allclose(ends.states, -0.0025)
    """
    read_only_copy(tmp_path)
    assert kernels_saved_and_loaded(script, tmp_path, tmp_path / "home") == (1, 0)
    assert any((tmp_path / "home").rglob("*.nbc"))
    assert kernels_saved_and_loaded(script, tmp_path, tmp_path / "home") == (0, 1)
    (tmp_path / "no home").touch()
    assert kernels_saved_and_loaded(script, tmp_path, tmp_path / "no home") == (0, 0)
