"""Recurrent, stacking and sampling agents, against the library's own predict."""

import gymnasium as gym
import numpy as np
import pytest
import torch
import yaml
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.wrappers import TimeFeatureWrapper
from scipy.stats import ks_2samp
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import ces
from ces.agents.released import export
from ces.core.errors import Notice
from ces.engines import open_access
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject

ENV = "Pendulum-v1"


def pendulum():
    return gym.make(ENV)


def stacked(flatten=False, padding="reset"):
    env = gym.wrappers.FrameStackObservation(pendulum(), 3, padding_type=padding)
    return gym.wrappers.FlattenObservation(env) if flatten else env


def lively(model):
    """An untrained policy's actions are all but zero, which would hide any mistake."""
    torch.nn.init.normal_(model.policy.action_net.weight, std=0.3)
    return model


def normalised(env):
    env = VecNormalize(env)
    env.obs_rms.mean += 0.3
    env.obs_rms.var *= 2
    env.obs_rms.count, env.training = 10, False
    return env


def predicted(model, steps=12):
    env = model.env
    env.seed(3)
    observation, state, actions = env.reset(), None, []
    for _ in range(steps):
        action, state = model.predict(observation, state, deterministic=True)
        observation = env.step(action)[0]
        actions.append(action.ravel())
    assert np.ptp(actions) > 0.01
    return pytest.approx(np.array(actions), abs=1e-4)


def played(*given):
    episode = record_episode(open_subject(*given), 3)
    assert len(episode.state_variables) == 2  # the pendulum's own states, and not a stack of them
    return episode.actions[:12]


class Squashing(torch.nn.Tanh):
    """An activation that only the policy's own code can run."""


@pytest.mark.parametrize("options", [{}, {"n_lstm_layers": 2}, {"activation_fn": Squashing}])
def test_recurrent_ppo_acts_as_its_predict_does(options, tmp_path):
    options = options | {"lstm_hidden_size": 8}
    model = lively(RecurrentPPO("MlpLstmPolicy", pendulum(), policy_kwargs=options, seed=0))
    model.save(tmp_path / "model")
    loaded = ces.load_agent(tmp_path / "model.zip", trust_pickle="activation_fn" in options)
    assert played(model) == predicted(model)
    assert played(loaded, ENV) == predicted(model)
    if "activation_fn" not in options:
        (tmp_path / "model.npz").write_bytes(export(loaded))
        assert ces.load_agent(tmp_path / "model.npz").digest == loaded.digest


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: VecFrameStack(env, 3),
        lambda env: VecFrameStack(normalised(env), 3),
        lambda env: normalised(VecFrameStack(env, 3)),
    ],
)
def test_vec_frame_stack_is_run_live_and_is_recognised_in_a_bare_zip(wrap, tmp_path):
    model = lively(PPO("MlpPolicy", wrap(DummyVecEnv([pendulum])), seed=0))
    assert played(model) == predicted(model)
    model.save(tmp_path / "model")
    if statistics := model.get_vec_normalize_env():
        statistics.save(tmp_path / "vecnormalize.pkl")
    with pytest.warns(Notice, match=r"behind VecFrameStack\(3\)"):
        assert played(tmp_path / "model.zip", ENV) == predicted(model)


@pytest.mark.parametrize("options", [{}, {"flatten": True}, {"padding": "zero"}])
def test_gymnasiums_stack_becomes_the_agents_memory(options, tmp_path):
    model = lively(PPO("MlpPolicy", stacked(**options), seed=0))
    model.save(tmp_path / "model")
    path, expected = tmp_path / "model.zip", predicted(model)
    assert played(model) == expected
    assert played(model, ENV) == expected
    assert played(path, stacked(**options)) == expected
    assert played(path, lambda: stacked(**options)) == expected
    if "padding" not in options:
        with pytest.warns(Notice, match=r"behind FrameStackObservation\(3\)"):
            assert played(path, ENV) == expected


@pytest.mark.parametrize("frames", [1, 2])
def test_a_zoo_run_gets_its_stack_and_its_time_feature(frames, tmp_path):
    env = normalised(DummyVecEnv([lambda: TimeFeatureWrapper(pendulum())]))
    model = lively(PPO("MlpPolicy", VecFrameStack(env, frames), seed=0))
    model.save(tmp_path / ENV)
    (records := tmp_path / ENV).mkdir()
    env.save(records / "vecnormalize.pkl")
    wrapper = "sb3_contrib.common.wrappers.TimeFeatureWrapper"
    config = {"frame_stack": frames, "normalize": True, "env_wrapper": wrapper}
    (records / "config.yml").write_text(yaml.dump(config))
    (records / "args.yml").write_text(yaml.dump({"env": ENV}))
    assert played(tmp_path) == predicted(model)


@pytest.mark.parametrize(
    ("algorithm", "env", "options"),
    [
        (PPO, "Acrobot-v1", {}),
        (PPO, ENV, {}),
        (PPO, ENV, {"use_sde": True}),
        (SAC, ENV, {"buffer_size": 1}),
        (SAC, ENV, {"buffer_size": 1, "use_sde": True}),
        (DQN, "Acrobot-v1", {"buffer_size": 1}),
    ],
)
def test_samples_follow_the_distribution_of_predict(algorithm, env, options, tmp_path):
    model = algorithm("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [8]}, **options)
    if algorithm is DQN:
        model.exploration_rate = 0.4
    if algorithm is PPO:
        lively(model)
    model.save(tmp_path / "model")
    observation, theirs = model.env.reset(), []
    for _ in range(600):
        if options.get("use_sde"):
            getattr(model, "actor", model.policy).reset_noise()
        theirs.append(model.predict(observation, deterministic=False)[0].item())
    draws = np.column_stack([np.arange(4000), np.full(4000, 7)])
    for source in (model, tmp_path / "model.zip"):
        ours = ces.load_agent(source, deterministic=False)(observation.repeat(4000, 0), draws=draws)
        assert ks_2samp(ours.ravel(), theirs).statistic < 0.07


def test_the_seed_fixes_the_draws_and_fresh_noise_renews_them():
    subject = open_subject(ces.load_agent("acrobot-good", deterministic=False))
    episode, policy = record_episode(subject, 3), subject.policy
    assert episode.digest == record_episode(subject, 3).digest
    assert policy.agent.twin().digest == ces.load_agent("acrobot-good").digest != policy.digest
    assert episode.digest != record_episode(subject.played_by(policy.agent.twin()), 3).digest
    access, starts = open_access(subject.world, episode, "replay"), np.full(3, 2)
    own, fresh = (
        access.branch(episode, starts, 40, policy.resume(episode, starts, noise), noise).states
        for noise in (None, np.array([1, 2, 1]))
    )
    assert own[0].tolist() == episode.states[2:43].tolist()
    assert fresh[0].tolist() == fresh[2].tolist() != fresh[1].tolist()


def test_an_agent_with_no_distribution_cannot_sample():
    for source in ("lander-good", TD3("MlpPolicy", ENV, buffer_size=1)):
        with pytest.raises(ces.InputError, match="can't sample"):
            ces.load_agent(source, deterministic=False)
