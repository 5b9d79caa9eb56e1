"""FrozenLake and CliffWalking: one observed integer, which is a row and a column."""

from typing import Any

import gymnasium as gym
import numpy as np

from ces.core.episode import Episode
from ces.core.records.words import Words
from ces.core.variables import Variable
from ces.envs.adapter import Adapter


class _Grid(Adapter):
    words = {name: Words(name=name, watch=True) for name in ("row", "column")}
    constants = ("P",)
    budget = 2_000_000

    def __init__(self, env: gym.Env, shape: tuple[int, int], moves: tuple[str, ...]) -> None:
        super().__init__(env)
        self._shape = shape
        rows, columns = (tuple(map(str, range(size))) for size in shape)
        self.states = (
            Variable("row", "categorical", rows, meaning="row from the top"),
            Variable("column", "categorical", columns, meaning="column from the left"),
        )
        self.actions = (Variable("move", "categorical", tuple(f"go {way}" for way in moves)),)

    def to_states(self, observations: np.ndarray) -> np.ndarray:
        return np.column_stack(np.divmod(np.ravel(observations), self._shape[1])).astype(float)

    def to_observations(self, states: np.ndarray) -> np.ndarray:
        return np.rint(states).astype(int) @ [self._shape[1], 1]

    def read(self, env: Any, observation: Any) -> np.ndarray:
        return np.array(divmod(env.s, self._shape[1]), float)

    def write(self, env: Any, state: np.ndarray, hidden: np.ndarray) -> None:
        env.s = int(self.to_observations(state))


class FrozenLake(_Grid):
    env_classes = ["gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv"]
    judges_states = True

    def __init__(self, env: Any) -> None:
        lake = env.unwrapped.desc
        super().__init__(env, lake.shape, ("left", "down", "right", "up"))
        self._goals = lake == b"G"
        given = {"map_name": "4x4"} | (env.spec.kwargs if env.spec else {})
        # With neither a map nor its name, each instance draws a map of its own.
        self.fixed_by_arguments = any(given.get(key) is not None for key in ("desc", "map_name"))

    def own_outcome(self, episode: Episode) -> tuple[str, bool]:
        if not episode.terminated:
            return "timed out", False
        reached = bool(self._goals[tuple(episode.states[-1].astype(int))])
        return ("reached the goal" if reached else "fell into a hole"), reached


class CliffWalking(_Grid):
    env_classes = ["gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv"]
    defined_past_end = False  # it would walk on from the goal

    def __init__(self, env: Any) -> None:
        super().__init__(env, env.unwrapped.shape, ("up", "right", "down", "left"))

    def own_outcome(self, episode: Episode) -> tuple[str, bool]:
        if episode.rewards.min() <= -100:  # which only puts it back at the start
            return "fell off the cliff", False
        return ("reached the goal", True) if episode.terminated else ("timed out", False)
