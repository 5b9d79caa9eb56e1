"""Findings are the same in any units of rewards, actions and states."""

import re
from functools import cache, partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ces

PLAIN = (1.0, 0.0)
scales = st.sampled_from([1e-9, 1e-3, 7.0, 1e9])
units = st.tuples(scales, st.sampled_from([0.0, -40.0, 1000.0]))
"""(scale, shift): a quantity x is given as scale × (x + shift)."""


class Heater(gym.Env):
    """A room is to be kept at 0. The agent sees its warmth, and a number that means nothing."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)

    def __init__(self, reward=PLAIN, action=PLAIN, state=PLAIN):
        self.reward, self.action, self.state = reward, action, state
        self.action_space = spaces.Box(given_in(action, -2), given_in(action, 2), (1,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.warmth = 0, self.np_random.normal()
        return self.observe(), {}

    def step(self, action):
        self.t += 1
        self.warmth += 0.5 * read_from(self.action, action[0]) + 0.2 * self.np_random.normal()
        return self.observe(), given_in(self.reward, -(self.warmth**2)), False, self.t == 6, {}

    def observe(self):
        return given_in(self.state, np.array([self.warmth, self.np_random.normal()]))


def given_in(unit, value):
    return unit[0] * (value + unit[1])


def read_from(unit, value):
    return value / unit[0] - unit[1]


def run(entry, reward, action, state, **options):
    def timid(observations):
        return given_in(action, np.clip(-0.4 * read_from(state, observations[:, :1]), -2, 2))

    return entry(timid, partial(Heater, reward, action, state), seed=3, pictures=False, **options)


diagnosed = cache(partial(run, ces.diagnose, budget=40_000))
explained = cache(partial(run, ces.explain, budget=20_000, background=16))


def each_unit_alone(test):
    for unit in (1e-9, 0.0), (1.0, 1000.0):
        for changed in range(3):
            test = example(*(unit if i == changed else PLAIN for i in range(3)))(test)
    return settings(max_examples=3)(given(units, units, units)(test))


@each_unit_alone
def test_a_diagnosis_finds_the_same(reward, action, state):
    plain, found = diagnosed(PLAIN, PLAIN, PLAIN), diagnosed(reward, action, state)
    assert [habit.state for habit in found.habits] == [h.state for h in plain.habits] == ["s0"]
    habit, expected = found.habits[0], plain.habits[0]
    gain = (habit.total_reward - habit.return_before) / reward[0]
    assert gain == pytest.approx(expected.total_reward - expected.return_before, rel=0.1)
    assert (found.rescue.start, found.rescue.stop) == (plain.rescue.start, plain.rescue.stop)
    assert found.turning_point == plain.turning_point
    assert np.divide(found.importance, reward[0]) == pytest.approx(plain.importance, rel=1e-4)
    told = re.findall(r"from (\S*\d) to (\S*\d)", " ".join(str(found).split()))
    assert told and all(before != after for before, after in told)


@each_unit_alone
def test_an_explanation_finds_the_same(reward, action, state):
    def findings(explanation):
        return [
            (
                (frame.start, frame.stop, frame.causes, frame.parents),
                [(effect.state, effect.step, effect.change > 0) for effect in frame.effects],
                [e.direction.lean.higher for e in frame.edges if e.direction and e.direction.lean],
                frame.conduct["a0"].return_effect.low > 0,
            )
            for frame in explanation.frames
        ]

    found = explained(reward, action, state)
    assert findings(found) == findings(explained(PLAIN, PLAIN, PLAIN))
    assert not re.search(r"\b0\.000\b", str(found))
