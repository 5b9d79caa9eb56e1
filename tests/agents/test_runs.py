"""Run folders: the Zoo's records, and VecNormalize statistics."""

import contextlib
import pickle
import shutil
import warnings
from collections import OrderedDict

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ces.agents import as_agent, load_agent
from ces.agents.sb3.vec_normalize import read_statistics
from ces.core.errors import InputError, Notice
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject

OBSERVATIONS = np.random.default_rng(0).normal(0, 2, (100, 3)).astype(np.float32)


def read(path):
    return read_statistics(path, gym.spaces.Box(-1, 1, (3,))).normaliser


def zoo_run(folder, model, config, statistics=True, **args):
    (records := folder / "Pendulum-v1").mkdir(parents=True)
    model.save(folder / "Pendulum-v1.zip")
    (records / "config.yml").write_text(yaml.dump(OrderedDict(policy="MlpPolicy", **config)))
    (records / "args.yml").write_text(yaml.dump(OrderedDict(env="Pendulum-v1", **args)))
    if statistics:
        model.get_vec_normalize_env().save(records / "vecnormalize.pkl")
    return folder


def test_statistics_are_applied_with_their_clipping(normalised, tmp_path):
    statistics = normalised.get_vec_normalize_env()
    inputs = statistics.normalize_obs(OBSERVATIONS)
    assert (np.abs(inputs) == 1.5).any()
    expected, _ = normalised.predict(inputs, deterministic=True)
    run = zoo_run(tmp_path / "run", normalised, {"normalize": True}, env_kwargs={"g": 9.0})
    shutil.copy(run / "Pendulum-v1.zip", run / "best_model.zip")
    normalised.save(tmp_path / "rl_model_64_steps.zip")
    statistics.save(tmp_path / "rl_model_vecnormalize_64_steps.pkl")

    in_run = [str(run), run / "Pendulum-v1.zip", run / "best_model.zip"]
    for source in (*in_run, tmp_path / "rl_model_64_steps.zip", normalised):
        np.testing.assert_allclose(as_agent(source)(OBSERVATIONS), expected, rtol=0, atol=1e-6)
    for agent in map(load_agent, in_run):
        assert (agent.env_id, agent.env_kwargs) == ("Pendulum-v1", {"g": 9.0})


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_every_pickle_protocol_gives_the_same_statistics(normalised, tmp_path, protocol):
    statistics = normalised.get_vec_normalize_env()
    (tmp_path / "s.pkl").write_bytes(pickle.dumps(statistics, protocol))
    assert np.array_equal(read(tmp_path / "s.pkl").mean, statistics.obs_rms.mean)


@given(st.floats(0, 1), st.binary(max_size=3))
def test_damaged_statistics_raise_nothing_but_refusals(normalised, cartpole_zip, where, junk):
    content = pickle.dumps(normalised.get_vec_normalize_env())
    (path := cartpole_zip.with_name("s.pkl")).write_bytes(
        content[: int(where * len(content))] + junk
    )
    with contextlib.suppress(InputError):
        assert read(path).limit == 1.5


@pytest.mark.parametrize("setting", [True, "{'norm_obs': True, 'norm_reward': False}"])
def test_a_normalised_run_without_statistics_is_an_error(build, tmp_path, setting):
    run = zoo_run(tmp_path, build("SAC", "Pendulum-v1"), {"normalize": setting}, statistics=False)
    with pytest.raises(InputError, match="statistics are missing"):
        load_agent(run)


def test_a_bare_zip_or_model_can_show_that_its_statistics_are_missing(normalised, tmp_path):
    normalised.save(tmp_path / "a.zip")
    with pytest.raises(InputError, match="statistics are missing"):
        load_agent(tmp_path / "a.zip")
    with pytest.raises(InputError, match="attached to none"):
        as_agent(sb3.PPO.load(tmp_path / "a.zip"))


@pytest.mark.parametrize("setting", ["dict(norm_obs=False)", {"norm_obs": False}])
def test_normalised_rewards_need_no_statistics(normalised, tmp_path, setting):
    run = zoo_run(tmp_path, normalised, {"normalize": setting}, statistics=False)
    assert load_agent(run).normaliser is None


def test_statistics_of_another_shape_are_refused(normalised, cartpole_zip, tmp_path):
    shutil.copy(cartpole_zip, tmp_path)
    normalised.get_vec_normalize_env().save(tmp_path / "vecnormalize.pkl")
    with pytest.raises(InputError, match="from another run"):
        load_agent(tmp_path)


def test_a_neighbours_statistics_are_not_taken_in_silence(normalised, build, tmp_path):
    normalised.save(tmp_path / "a.zip")
    normalised.get_vec_normalize_env().save(tmp_path / "vecnormalize.pkl")
    build("A2C", "Pendulum-v1").learn(5).save(tmp_path / "b.zip")
    with pytest.warns(Notice, match="not applied"):
        assert load_agent(tmp_path / "b.zip").normaliser is None
    with pytest.warns(Notice, match="other zips"):
        assert load_agent(tmp_path / "a.zip").normaliser is not None
    with pytest.raises(InputError, match=r"not one run.*a\.zip.*b\.zip"):
        load_agent(tmp_path)


def test_tags_and_expressions_are_never_evaluated(normalised, tmp_path):
    marker = tmp_path / "ran"
    run = zoo_run(tmp_path, normalised, {"normalize": f"open({str(marker)!r}, 'w')"})
    with (run / "Pendulum-v1/config.yml").open("a") as file:
        file.write(f"  - - extra\n    - !!python/object/apply:builtins.open ['{marker}', w]\n")
        file.write("  - - activation_fn\n    - !!python/name:torch.nn.ReLU ''\n")
    assert load_agent(run).env_id == "Pendulum-v1"
    assert not marker.exists()


@pytest.mark.parametrize(
    ("config", "message"),
    [({"frame_stack": 7}, "no stack of 7"), ({"vec_env_wrapper": "a.VecDelay"}, "vec_env_wrapper")],
)
def test_a_stack_that_cannot_be_run_is_refused(normalised, tmp_path, config, message):
    with pytest.raises(InputError, match=message):
        load_agent(zoo_run(tmp_path, normalised, config))


def test_an_env_without_the_training_wrapper_is_refused(normalised, tmp_path):
    wrapper = [{"gymnasium.wrappers.ClipReward": {"min_reward": -1}}]
    run = zoo_run(tmp_path, normalised, {"env_wrapper": wrapper})
    with pytest.raises(InputError, match="behind the wrapper ClipReward"):
        load_agent(run, env="Pendulum-v1")
    agent = load_agent(run, env=lambda: gym.wrappers.ClipReward(gym.make("Pendulum-v1"), -1))
    assert agent.wrappers == ("ClipReward",)


@pytest.mark.parametrize(
    ("run", "returns", "tolerance"),
    [
        ("ppo/LunarLanderContinuous-v2_1", [298, 261, 239], 10),
        ("ppo/MountainCar-v0_1", [-110, -112, -112], 0),
        ("ppo/Pendulum-v1_1", [-138.9, -4.0, -129.1], 0.06),
        ("dqn/CartPole-v1_1", [500, 500, 500], 0),
        ("sac/MountainCarContinuous-v0_1", [95.4, 95.2, 92.3], 0.06),
        ("qrdqn/CartPole-v1_1", [500, 500, 500], 0),
        ("tqc/Pendulum-v1_1", [-124.7, -0.4, -116.8], 0.06),
    ],
)
def test_public_zoo_agents_give_their_known_returns(zoo, run, returns, tolerance):
    agent = load_agent(zoo / run)
    with warnings.catch_warnings(action="ignore", category=Notice):
        subject = open_subject(agent)
    episodes = [record_episode(subject, seed) for seed in range(3)]
    assert [e.total_reward for e in episodes] == pytest.approx(returns, abs=tolerance)


@pytest.mark.parametrize(
    ("run", "usual"),
    [
        ("ppo/BipedalWalker-v3_1", 303),
        ("trpo/HalfCheetah-v3_1", 1795),
        ("trpo/Ant-v3_1", 4948),
        ("ars/Hopper-v3_1", 3286),
    ],
)
@pytest.mark.filterwarnings("ignore::ces.core.errors.Notice")
def test_public_zoo_walkers_give_their_usual_returns(zoo, run, usual):
    """Whether a walker falls on one seed depends on rounding, so this takes the middle of three."""
    subject = open_subject(zoo / run)
    returns = [record_episode(subject, seed).total_reward for seed in range(3)]
    assert np.median(returns) == pytest.approx(usual, rel=0.2)


def test_an_old_ant_is_padded_on_the_version_that_replaced_it(zoo):
    with pytest.warns(Notice, match="Ant-v4, with its contact forces as zeros"):
        subject = open_subject(zoo / "trpo/Ant-v3_1", "Ant-v4")
    assert subject.world.env.observation_space.shape == (111,)


def test_a_time_limit_among_the_wrappers_is_applied(build, tmp_path):
    wrapper = [{"gymnasium.wrappers.TimeLimit": {"max_episode_steps": 50}}]
    run = zoo_run(tmp_path, build("PPO", "Pendulum-v1"), {"env_wrapper": wrapper}, statistics=False)
    assert len(record_episode(open_subject(run), 0)) == 50


def test_a_wrapper_with_other_arguments_is_refused(normalised, tmp_path):
    wrapper = [{"gymnasium.wrappers.ClipReward": {"min_reward": -1}}]
    run = zoo_run(tmp_path, normalised, {"env_wrapper": wrapper})
    with pytest.raises(InputError, match=r"ClipReward\(min_reward=-1\).*other arguments"):
        load_agent(run, env=lambda: gym.wrappers.ClipReward(gym.make("Pendulum-v1"), -5))


@pytest.mark.parametrize("far", [True, False])
def test_a_return_far_from_the_runs_evaluation_gets_a_notice(normalised, tmp_path, recwarn, far):
    run = zoo_run(tmp_path, normalised, {"normalize": True})
    total = record_episode(open_subject(run), 0).total_reward
    results = np.outer([0.1, 0.1 if far else 1], [0.95 * total, total, 1.05 * total])
    np.savez(run / "evaluations.npz", timesteps=[32, 64], results=results)
    record_episode(open_subject(run), 0)
    assert any("evaluations.npz" in str(warning.message) for warning in recwarn) == far
