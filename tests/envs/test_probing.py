"""The gate: the seed fixes the episode, whatever the entry point."""

import itertools
import random
import threading
import time

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from tests.toys import Tanks, balance, valves


class Unseeded(Tanks):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.random.normal(size=3)  # noqa: NPY002
        return self.state, {}


class Gusty(Tanks):
    def step(self, action):
        return super().step(action + random.random())


class Ageing(Tanks):
    """Gets weaker with every episode."""

    def reset(self, **arguments):
        self.gain *= 0.9
        return super().reset(**arguments)


@pytest.mark.parametrize("env", [Unseeded, Unseeded(), Gusty, Ageing()])
def test_an_env_that_its_seed_does_not_fix_is_refused(env):
    with pytest.raises(ces.InputError, match=r"seed doesn't fix the episode.*env\.np_random"):
        ces.record(valves, env)


def test_a_wrapper_that_keeps_learning_is_named_and_one_that_is_frozen_passes():
    inner = gym.wrappers.NormalizeObservation(gym.make("CartPole-v1", max_episode_steps=20))
    env = gym.wrappers.ClipReward(inner, 0, 1)
    with pytest.raises(ces.InputError, match="The wrapper NormalizeObservation"):
        ces.record(balance, env)
    inner.update_running_mean = False
    assert ces.record(balance, env).states[0].tolist() == env.reset(seed=0)[0].tolist()


def test_a_factorys_env_that_remembers_gets_a_new_instance_for_each_episode():
    subject = open_subject(valves, Ageing)
    first, again = (record_episode(subject, 0) for _ in range(2))
    assert first.digest == again.digest
    assert first.states[1, 0] == pytest.approx((0.98 - 0.09) * first.states[0, 0])


@pytest.mark.parametrize("copyable", [True, False])
def test_a_factory_whose_instances_differ_keeps_to_its_first(copyable):
    gains = itertools.count(1)

    def make():
        env = Tanks()
        env.gain, env.lock = next(gains) / 10, copyable or threading.Lock()
        return env

    subject = open_subject(valves, make)
    assert record_episode(subject, 0).digest == ces.record(valves, Tanks).digest


class Slow(Tanks):
    def step(self, action):
        time.sleep(0.004)
        return super().step(action)


def test_a_slow_env_gets_an_estimate_and_a_default_of_hours_is_refused(capsys, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    subject = open_subject(valves, Slow)
    assert subject.adapter.step_seconds >= 0.004
    subject.adapter.step_seconds = 0.006
    subject.announce()
    assert "100,000 steps may take 10 minutes; budget=20000" in capsys.readouterr().err
    subject.adapter.step_seconds = 0.072
    with pytest.raises(ces.InputError, match=r"would take 2\.0 hours"):
        subject.announce()
    subject.announce(100_000)
    subject.announce(times=0)


def test_one_line_says_what_was_opened(capsys):
    env = gym.wrappers.ClipReward(gym.make("CartPole-v1", max_episode_steps=1200), 0, 1)
    open_subject(balance, env).announce()
    line = (
        "Opened balance in CartPole-v1 (behind ClipReward; time limit 1,200), with statistics: none"
        "; rewards are those behind ClipReward"
    )
    assert capsys.readouterr() == ("", line + "\n")
