"""Stable-baselines3's policies on pictures, against its own `predict`."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack

import ces
from ces.agents.released import export
from ces.envs.spaces import stack

Box, Dict, Discrete = gym.spaces.Box, gym.spaces.Dict, gym.spaces.Discrete
COLOUR, FIRST = Box(0, 255, (44, 52, 3), np.uint8), Box(0, 255, (4, 40, 40), np.uint8)
MIXED = Dict(
    view=COLOUR, speed=Box(-1, 1, (2,)), gear=Discrete(3), rear=Box(0, 255, (36, 36, 1), np.uint8)
)
CHOICE, PUSH = Discrete(5), Box(-1, 2, (2,))


class Still(gym.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions


@pytest.mark.parametrize(
    ("algorithm", "policy", "observations", "actions", "options"),
    [
        (PPO, "CnnPolicy", COLOUR, CHOICE, {}),
        (PPO, "CnnPolicy", FIRST, PUSH, {"share_features_extractor": False}),
        (PPO, "CnnPolicy", Box(0, 1, (1, 36, 36)), PUSH, {"normalize_images": False}),
        (PPO, "MultiInputPolicy", MIXED, PUSH, {}),
        (PPO, "MlpPolicy", Box(0, 255, (9, 9, 3), np.uint8), PUSH, {}),
        (PPO, "MlpPolicy", Box(0, 1, (10, 10, 4), bool), PUSH, {}),
        (DQN, "CnnPolicy", COLOUR, CHOICE, {"features_extractor_kwargs": {"features_dim": 32}}),
        (QRDQN, "MultiInputPolicy", MIXED, CHOICE, {"n_quantiles": 5}),
        (SAC, "CnnPolicy", COLOUR, PUSH, {}),
        (TD3, "MultiInputPolicy", MIXED, PUSH, {}),
    ],
)
def test_actions_equal_predict(tmp_path, algorithm, policy, observations, actions, options):
    env, small = Still(observations, actions), {} if algorithm is PPO else {"buffer_size": 1}
    model = algorithm(policy, env, policy_kwargs=options, seed=0, **small)
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_(
                0, 1.4 / np.sqrt(parameter[0].numel()) if parameter.ndim > 1 else 0.01
            )
    model.save(tmp_path / "model.zip")
    observations.seed(0)
    batch = stack(observations, [observations.sample() for _ in range(20)])
    expected = model.predict(batch, deterministic=True)[0]
    zipped = ces.load_agent(tmp_path / "model.zip", env=env)
    (tmp_path / "agent.npz").write_bytes(export(zipped))
    for agent in zipped, ces.load_agent(model), ces.load_agent(tmp_path / "agent.npz"):
        np.testing.assert_allclose(agent(batch), expected, atol=1e-4)
    if observations is COLOUR and actions is CHOICE:
        scores = zipped.module()(torch.tensor(batch)).numpy()
        np.testing.assert_allclose(scores, zipped.scores(batch), atol=1e-4)
        assert np.array_equal(zipped.scores(batch[3:4]), zipped.scores(batch)[3:4])


def test_a_live_model_behind_a_stack_plays_its_own_env():
    env = VecFrameStack(make_vec_env("FollowBall-v1"), 2)
    model = PPO("CnnPolicy", env, seed=0)
    env.seed(3)
    observations, actions = env.reset(), []
    for _ in range(60):
        actions += model.predict(observations, deterministic=True)[0].tolist()
        observations = env.step(np.array(actions[-1:]))[0]
    assert len(set(actions)) > 1
    assert ces.record(model, seed=3).actions[:, 0].tolist() == actions
