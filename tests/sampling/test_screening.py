"""Observations with more columns than an explanation can hold."""

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.sampling.subject import open_subject


class Wide(gym.Env):
    def __init__(self, columns=300):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (columns,), float)
        self.action_space = gym.spaces.Box(-9, 9, (1,), float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = -1
        return self.step([0])[0], {}

    def step(self, action):
        self.clock += 1
        state = self.np_random.normal(size=self.observation_space.shape)
        state[8] = state[7]  # a copy, which the agent doesn't read
        return state, -abs(action[0]), False, self.clock == 20, {}


def agent(x):
    return 2 * x[:, 7] - x[:, 211] + 0.1 * x[:, 40]


def test_the_ranking_follows_the_squared_weights_and_the_rest_are_one_variable():
    settings = ces.Settings(max_frames=1, background=32, diagnose=False)
    explanation = ces.explain(
        agent, Wide, settings=settings, budget=5000, words={"s7": "heat", "s9": "unread"}
    )
    ranking = explanation.opened.ranking
    assert len(ranking) == 300
    assert [name for name, score in ranking.items() if score] == ["s7", "s211", "s40"]
    shares = np.array([4, 1, 0.01]) / 5.01
    np.testing.assert_allclose(list(ranking.values())[:3], shares, rtol=0.25)
    assert set(explanation.states) == {"s7", "s211", "other_columns"}
    assert set(explanation.frames[0].causes["a0"]) == {"s7", "s211"}


def test_groups_and_names_outlast_the_screening():
    names = [f"n{i}" for i in range(300)]
    subject = open_subject(agent, Wide, names=names, groups={"pair": [211, 212], "idle": [3, 4]})
    assert {v.name for v in subject.adapter.states} == {"n7", "pair", "idle", "other_columns"}
    rows = np.random.default_rng(0).normal(size=(5, 300))
    np.testing.assert_allclose(subject.policy(subject.adapter.to_states(rows))[:, 0], agent(rows))


def test_a_column_that_is_only_remembered_is_kept():
    def late(x, memory):
        return (0 * x[:, 0] if memory is None else memory), x[:, 99]

    assert [v.name for v in open_subject(late, Wide).adapter.states] == ["other_columns", "s99"]


def test_more_than_a_thousand_columns_are_refused():
    with pytest.raises(ces.InputError, match="1,001 states and the limit is 1,000"):
        ces.explain(pytest.fail, lambda: Wide(1001))
