"""Which VecNormalize statistics an agent gets, and what the user is told of it."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from ces.agents import as_agent, load_agent
from ces.core.errors import InputError, Notice

pytestmark = pytest.mark.filterwarnings("error::ces.core.errors.Notice")
OBSERVATIONS = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
QUICK = {"PPO": {"n_steps": 64, "n_epochs": 1}, "SAC": {"policy_kwargs": {"net_arch": [4]}}}


@pytest.fixture
def train(build):
    def trained(algorithm, env="Pendulum-v1", seed=0, **normalising):
        envs = make_vec_env(env)
        model = build(
            algorithm,
            VecNormalize(envs, **normalising) if normalising else envs,
            **QUICK[algorithm],
        )
        envs.seed(seed)
        return model.learn(64)

    return trained


@pytest.mark.parametrize("algorithm", QUICK)
def test_own_statistics_are_applied_and_named(train, tmp_path, algorithm):
    model = train(algorithm, norm_obs=True)
    model.save(tmp_path / "a.zip")
    model.env.save(tmp_path / "vec_normalize.pkl")
    agent = load_agent(tmp_path / "a.zip")
    expected, _ = model.predict(model.env.normalize_obs(OBSERVATIONS), deterministic=True)
    np.testing.assert_allclose(agent(OBSERVATIONS), expected, atol=1e-5)
    assert agent.statistics == str(tmp_path / "vec_normalize.pkl")


@pytest.mark.parametrize("algorithm", QUICK)
@pytest.mark.parametrize("name", ["vec_normalize.pkl", "a_vecnormalize.pkl", "stats.pkl"])
def test_an_unnormalised_zip_leaves_another_runs_statistics(
    train, normalised, tmp_path, algorithm, name
):
    train(algorithm).save(tmp_path / "a.zip")
    normalised.env.save(tmp_path / name)
    with pytest.warns(Notice, match=f"{name} (is|are) not applied"):
        agent = load_agent(tmp_path / "a.zip")
    assert agent.normaliser is agent.statistics is None


def test_a_normalised_zip_notices_another_runs_statistics(train, normalised, tmp_path):
    train("PPO", seed=5, norm_obs=True).save(tmp_path / "a.zip")
    normalised.env.save(tmp_path / "vec_normalize.pkl")
    with pytest.warns(Notice, match="or by another run"):
        load_agent(tmp_path / "a.zip")


def test_statistics_under_another_name_are_offered_and_can_be_named(normalised, tmp_path):
    normalised.save(tmp_path / "a.zip")
    normalised.env.save(tmp_path / "norm.pkl")
    with pytest.raises(InputError, match=r"--statistics FILE\), perhaps .*norm\.pkl"):
        load_agent(tmp_path / "a.zip")
    agent = load_agent(tmp_path / "a.zip", statistics=tmp_path / "norm.pkl")
    assert agent.digest == as_agent(normalised).digest


def test_an_off_policy_zip_can_show_that_its_statistics_are_missing(train, tmp_path):
    train("SAC", "MountainCarContinuous-v0", norm_obs=True).save(tmp_path / "a.zip")
    with pytest.raises(InputError, match="statistics are missing"):
        load_agent(tmp_path / "a.zip")


def test_normalised_rewards_alone_load_or_are_offered_a_way(train, tmp_path):
    train("SAC", norm_obs=False).save(tmp_path / "sac.zip")
    assert load_agent(tmp_path / "sac.zip").normaliser is None
    (model := train("PPO", norm_obs=False)).save(tmp_path / "ppo.zip")
    with pytest.raises(InputError, match=r"statistics=False \(--statistics none\)"):
        load_agent(tmp_path / "ppo.zip")
    assert load_agent(tmp_path / "ppo.zip", statistics=False).digest == as_agent(model).digest


def test_a_model_loaded_onto_an_env_without_its_statistics_is_refused(normalised, tmp_path):
    normalised.save(tmp_path / "a.zip")
    normalised.env.save(tmp_path / "norm.pkl")
    bare = sb3.PPO.load(tmp_path / "a.zip", env=make_vec_env("Pendulum-v1"))
    with pytest.raises(InputError, match="attached to none"):
        as_agent(bare)
    assert load_agent(bare, statistics=tmp_path / "norm.pkl").digest == as_agent(normalised).digest
    bare.set_env(VecNormalize(bare.env))
    with pytest.raises(InputError, match="VecNormalize is new"):
        as_agent(bare)


@pytest.mark.parametrize("statistics", [True, 0, {}])
def test_other_values_are_refused(cartpole_zip, statistics):
    with pytest.raises(InputError, match="statistics must be"):
        load_agent(cartpole_zip, statistics=statistics)


def test_a_run_of_the_old_her_gets_its_own_statistics_and_plays_a_goal_env(build, tmp_path):
    """Its network took the observation and the desired goal in one row, and VecNormalize a Dict."""
    box, actions = partial(gym.spaces.Box, -9, 9), gym.spaces.Box(-1, 1, (1,))
    env = gym.Env()
    env.observation_space = gym.spaces.Dict(
        observation=box((3,)), achieved_goal=box((2,)), desired_goal=box((2,))
    )
    env.action_space = actions
    wrapper = VecNormalize(DummyVecEnv([lambda: env]))
    rng = np.random.default_rng(0)
    seen = {key: rng.normal(1, 2, (9, *part.shape)) for key, part in env.observation_space.items()}
    for key, moments in wrapper.obs_rms.items():
        moments.update(seen[key])
    wrapper.save(tmp_path / "vecnormalize.pkl")
    (model := build("SAC", (box((5,)), actions))).save(tmp_path / "her.zip")
    with pytest.warns(Notice, match="old HER"):
        agent = load_agent(tmp_path / "her.zip", env=env)
    shown = wrapper.normalize_obs(seen)
    row = np.hstack([shown["observation"], shown["desired_goal"]])
    np.testing.assert_allclose(agent(seen), model.predict(row, deterministic=True)[0], atol=1e-5)
