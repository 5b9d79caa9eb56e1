"""A wrapper that corrupts an env's observations or actions, and the recipe of a whole env."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.benchmark.bugs.envs import Step

LONGEST_DELAY = 24


class Region(NamedTuple):
    """The states whose true observation has `sign` × (column − threshold) > 0."""

    column: int
    sign: int
    threshold: float


@dataclass(frozen=True)
class Fault:
    kind: Literal["sensor", "actuator"]
    how: str
    """"gain", "flip", "offset", "delay", "stuck", "noise" or "swap"."""
    columns: tuple[int, ...]
    """One column, or the two that are swapped. For a discrete action, the two swapped choices."""
    size: float = 0.0
    """The gain, the offset, the steps of delay, the value that it is stuck at, or the noise: its
    standard deviation or, for a category, the chance of a random one."""
    region: Region | None = None
    """Where the fault shows, if not everywhere."""


@dataclass(frozen=True)
class Recipe:
    """How an env differs from its task's usual one."""

    parameters: Mapping[str, Any] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()
    time_limit: int | None = None
    step_cost: float = 0.0
    skipped_draws: int = 0
    """Random numbers thrown away before a reset, so that a seed gives another start."""

    def __add__(self, other: "Recipe") -> "Recipe":
        return Recipe(
            {**self.parameters, **other.parameters},
            self.faults + other.faults,
            other.time_limit or self.time_limit,
            self.step_cost + other.step_cost,
            self.skipped_draws + other.skipped_draws,
        )


class Faulty(gym.Wrapper):
    """An env with a recipe's faults. It draws the same random numbers with and without them."""

    def __init__(self, env: gym.Env, recipe: Recipe) -> None:
        super().__init__(env)
        self.recipe = recipe

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        gym.Env.reset(self.unwrapped, seed=seed)
        # A sensor's noise has its own generator, so that the dynamics meet the same draws.
        self.noise = np.random.default_rng(self.np_random.integers(2**63))
        self.np_random.random(self.recipe.skipped_draws)
        self.observations: deque[np.ndarray] = deque(maxlen=LONGEST_DELAY + 1)
        self.actions: deque[np.ndarray] = deque(maxlen=LONGEST_DELAY + 1)
        return self._shown(np.array(self.env.reset()[0])), {}

    def step(self, action: Any) -> Step:
        discrete = isinstance(self.action_space, spaces.Discrete)
        self.actions.append(np.array(action, float).ravel())
        values = self.actions[-1].copy()
        for fault in self._active("actuator"):
            if discrete and fault.how == "swap":
                if values[0] in fault.columns:
                    values[0] = sum(fault.columns) - values[0]
            else:
                self._corrupt(values, fault, self.actions, self.action_space)
        if isinstance(space := self.action_space, spaces.Box):
            action = values.clip(space.low, space.high).astype(space.dtype)
        else:
            action = int(values[0])
        observation, reward, terminated, truncated, info = self.env.step(action)
        reward = float(reward) - self.recipe.step_cost
        return self._shown(np.array(observation)), reward, terminated, truncated, info

    def _shown(self, observation: np.ndarray) -> np.ndarray:
        self.observations.append(observation)
        values = observation.copy()
        for fault in self._active("sensor"):
            self._corrupt(values, fault, self.observations, self.observation_space)
        return values

    def _active(self, kind: str) -> list[Fault]:
        def inside(region: Region) -> bool:
            return region.sign * (self.observations[-1][region.column] - region.threshold) > 0

        faults = (fault for fault in self.recipe.faults if fault.kind == kind)
        return [fault for fault in faults if fault.region is None or inside(fault.region)]

    def _corrupt(self, values: np.ndarray, fault: Fault, history: deque, space: Any) -> None:
        """Change `values` in place. `history` ends with them, as they were before any fault."""
        i, size = fault.columns[0], fault.size
        categories = space.nvec[i] if isinstance(space, spaces.MultiDiscrete) else 0
        match fault.how:
            case "gain":
                values[i] *= size
            case "flip" if fault.kind == "actuator":
                values[i] = space.low[i] + space.high[i] - values[i]
            case "flip":
                values[i] = max(categories - 1, 0) - values[i]
            case "offset":
                values[i] = (values[i] + size) % categories if categories else values[i] + size
            case "delay":
                values[i] = history[max(len(history) - 1 - int(size), 0)][i]
            case "stuck":
                values[i] = size
            case "noise" if not categories:
                values[i] += self.noise.normal(0, size)
            case "noise" if self.noise.random() < size:
                values[i] = self.noise.integers(categories)
            case "swap":
                values[list(fault.columns)] = values[list(fault.columns[::-1])]
