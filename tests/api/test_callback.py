"""The training callback: what it measures, and that training doesn't notice it."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

import ces
from ces.core.errors import Notice
from tests.toys import Tanks

TINY = {"seed": 0, "batch_size": 16}
ON_POLICY, OFF_POLICY = {"n_steps": 16, "n_epochs": 1, **TINY}, {"learning_starts": 56, **TINY}


class Gated(gym.Wrapper):
    """Pushing right is legal only while the pole leans right."""

    def action_masks(self):
        return np.array([True, self.unwrapped.state[2] > 0])


MODELS = {
    "ppo": lambda: PPO("MlpPolicy", VecNormalize(make_vec_env("CartPole-v1", 2)), **ON_POLICY),
    "sac": lambda: SAC("MlpPolicy", "Pendulum-v1", **OFF_POLICY),
    "dqn": lambda: DQN("MlpPolicy", "CartPole-v1", **OFF_POLICY),
    "masked": lambda: MaskablePPO("MlpPolicy", Gated(gym.make("CartPole-v1")), **ON_POLICY),
}


@pytest.mark.parametrize(
    ("name", "state"), [("ppo", "spin"), ("sac", "angle"), ("dqn", "x"), ("masked", "s0")]
)
def test_a_model_ends_as_it_would_have_without_the_callback(name, state):
    callback = ces.DependenceCallback(every=32, samples=16)
    plain, watched = (MODELS[name]().learn(64, callback=given) for given in (None, callback))
    for key, weights in plain.policy.state_dict().items():
        assert torch.equal(weights, watched.policy.state_dict()[key])
    table = callback.to_frame()
    assert set(table["timesteps"]) == {32, 64} and state in set(table["state"])
    assert not table.duplicated(["timesteps", "action", "state"]).any()


def test_it_logs_the_closed_form_of_a_linear_policy(tmp_path, capsys):
    env = Tanks(steps=1, units=(1, 1, 0))
    options = {"policy_kwargs": {"net_arch": []}, "n_steps": 1024, "n_epochs": 1, "seed": 0}
    model = PPO("MlpPolicy", env, learning_rate=0, batch_size=1024, **options)
    model.policy.action_net.weight.data = torch.tensor([[0.3, 0.4, 1.0], [0, 0.5, 0]])
    model.set_logger(configure(str(tmp_path), ["stdout", "csv"]))
    names = ["left", "right", "stuck"]
    model.learn(1024, callback=ces.DependenceCallback(every=1024, samples=1024, names=names))
    logged = pd.read_csv(tmp_path / "progress.csv").iloc[0]
    found = [[logged[f"reliance/{action}/{state}"] for state in names] for action in ("a0", "a1")]
    # On independent states of equal spread, each weight's square over the sum of the squares.
    np.testing.assert_allclose(found, [[0.36, 0.64, np.nan], [0, 1, np.nan]], atol=0.05)
    assert "right 1.00" in capsys.readouterr().out


class Reversed(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()[:, ::-1].copy()

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return observations[:, ::-1].copy(), *rest


def carts(wrapper=None):
    return make_vec_env("CartPole-v1", 2, wrapper_class=wrapper)


def stacked(env):
    return gym.wrappers.FrameStackObservation(env, 3)


def backward(env):
    return gym.wrappers.TransformObservation(env, lambda seen: seen[::-1], None)


@pytest.mark.parametrize(
    ("envs", "column", "names", "state"),
    [
        (lambda: VecFrameStack(carts(), 3), 5, None, "vx"),
        (lambda: VecFrameStack(VecNormalize(carts()), 3), 11, None, "spin"),
        (lambda: VecNormalize(VecFrameStack(carts(), 3)), 1, list("abcd"), "b"),
        (lambda: VecFrameStack(carts(), 2), 5, list("abcdefgh"), "f"),
        (lambda: carts(stacked), 7, None, "spin"),
        (lambda: VecFrameStack(Reversed(carts()), 2), 4, None, "s0"),
        (lambda: Reversed(carts()), 0, None, "s0"),
        (lambda: Reversed(VecNormalize(carts())), 0, None, "s0"),
        (lambda: carts(backward), 0, None, "s0"),
    ],
)
def test_it_names_the_state_that_is_read_behind_wrappers(envs, column, names, state):
    options = {"policy_kwargs": {"net_arch": []}, "learning_rate": 0, **ON_POLICY}
    model = PPO("MlpPolicy", envs(), **options)
    model.policy.action_net.weight.data.zero_()[0, column] = 1
    callback = ces.DependenceCallback(every=64, samples=64, names=names)
    model.learn(64, callback=callback)
    table = callback.to_frame()
    assert table[table["reliance"] > 0]["state"].tolist() == [state]


def test_it_never_ends_a_training_run(monkeypatch):
    model = RecurrentPPO("MlpLstmPolicy", "CartPole-v1", **ON_POLICY)
    with pytest.warns(Notice, match="training goes on: a recurrent policy"):
        assert model.learn(16, callback=ces.DependenceCallback()).num_timesteps == 16
    model = MODELS["ppo"]()
    monkeypatch.setattr(model.policy, "predict", lambda *_, **__: 1 / 0)
    with pytest.warns(Notice, match="training goes on.*ZeroDivisionError"):
        assert model.learn(64, callback=ces.DependenceCallback(every=16)).num_timesteps == 64


def test_a_picture_is_not_measured_pixel_by_pixel():
    space = gym.spaces.Box(0, 255, (3, 36, 36), np.uint8)
    env = gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda _: space.low, space)
    with pytest.warns(Notice, match="over 1,000 columns"):
        PPO("MlpPolicy", env, **ON_POLICY).learn(16, callback=ces.DependenceCallback())
