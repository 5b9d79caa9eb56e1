"""A system too large for full tables, explained as a user's own env is."""

import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

import ces
from ces.core.seeds import generator
from experiments.bench.measure import SEEDS, Measure, resident_megabytes, seconds

STATES, ACTIONS, STEPS, SAMPLES, STEP_SECONDS = 30, 4, 200, 32, 20e-6

_rng = generator("bench", "large")
_PAIRS = _rng.normal(0, 0.08, (STATES, STATES)) * (_rng.random((STATES, STATES)) < 0.05)
_COUPLING = 0.99 * np.linalg.solve(np.eye(STATES) - _PAIRS + _PAIRS.T, np.eye(STATES))
_DRIVE = _rng.normal(0, 0.1, (STATES, ACTIONS)) * (_rng.random((STATES, ACTIONS)) < 0.2)
_GAINS = _rng.normal(0, 2, (STATES, ACTIONS)) * (_rng.random((STATES, ACTIONS)) < 0.15)


class Plant(gym.Env):
    """Coupled, damped oscillators. A step keeps its core busy for 20 microseconds."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (STATES,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (ACTIONS,), np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.state = self.np_random.normal(size=STATES)
        return self.state, {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        until = time.perf_counter() + STEP_SECONDS
        self.state = _COUPLING @ self.state + _DRIVE @ action
        reward = -float(self.state @ self.state)
        while time.perf_counter() < until:
            pass
        return self.state, reward, False, False, {}


def _set_state(env: Plant, observation: np.ndarray) -> None:
    env.state = observation


def large() -> Iterator[Measure]:
    def explain() -> None:
        ces.explain(
            lambda observations: np.tanh(observations @ _GAINS),
            lambda: gym.wrappers.TimeLimit(Plant(), STEPS),
            seed=SEEDS[0],
            set_state=_set_state,
            background=SAMPLES,
        )

    with resident_megabytes() as memory:
        taken = seconds(explain)
    yield Measure(f"{STATES} states and {ACTIONS} actions, time", taken, "s", "at most", 300)
    yield Measure("Its peak memory, workers included", max(memory), "MB", "at most", 2000)
