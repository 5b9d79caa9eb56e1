"""Any other env. Its variables are its spaces' columns, and a user's `set_state` may set them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.envs.adapter import Adapter
from ces.envs.spaces import one_observation, space_variables, stack

SetState = Callable[[Any, Any], object]


class Observed(Adapter):
    """An env that is known by its observations alone, and so can only be replayed."""

    settable = False
    budget = 100_000  # its speed is unknown, and this is an hour at 25 steps a second

    def __init__(self, env: gym.Env, columns: gym.Space | None = None) -> None:
        """`columns` is the part of the observation that is no picture, if it holds any."""
        super().__init__(env)
        space = env.observation_space if columns is None else columns
        self.states = space_variables(space, "s", "observation")
        self.actions = space_variables(env.action_space, "a", "action")

    def read_rows(self, envs: Sequence[gym.Env], observations: Sequence[Any]) -> np.ndarray:
        return self.to_states(stack(self.observation_space, observations))


class WrappedBuiltin(Observed):
    """A built-in env whose observations a wrapper or a subclass has changed."""

    def __init__(self, env: gym.Env, inner: Adapter, columns: gym.Space | None = None) -> None:
        super().__init__(env, columns)
        self._inner = inner
        self.budget, self.reset_steps = inner.budget, inner.reset_steps
        self.max_frame_length = inner.max_frame_length
        self.constants = inner.constants
        if env.action_space == env.unwrapped.action_space:
            self.actions = inner.actions

    def renew(self, env: Any) -> None:
        self._inner.renew(env)

    def draw(self, env: Any) -> np.ndarray:
        return self._inner.draw(env)

    def skip_drawing(self, env: Any) -> None:
        self._inner.skip_drawing(env)

    def own_outcome(self, episode: Episode) -> tuple[str, bool | None]:
        words, _ = super().own_outcome(episode)
        if self._inner.judges_states:
            return words, None
        blank = np.zeros((len(episode.states), len(self._inner.states)))
        return words, self._inner.own_outcome(replace(episode, states=blank))[1]


class Custom(Observed):
    settable = True
    budget = Adapter.budget

    def __init__(self, env: gym.Env, set_state: SetState) -> None:
        super().__init__(env)
        self.set_state = set_state

    def write(self, env: Any, state: np.ndarray, hidden: np.ndarray) -> None:
        try:
            self.set_state(env, one_observation(self.observation_space, state))
        except Exception as error:
            raise InputError(
                f"set_state(env.unwrapped, observation) raised {type(error).__name__}: {error}"
            ) from error
