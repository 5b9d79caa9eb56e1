"""Atari games through ale-py, with branches that start from the emulator's saved states.

A saved state lacks the action that a sticky frame repeats, and its generator can't be seeded anew.
So CES follows the emulator's draws with an equal generator, and copies apply them from outside.
Recorded episodes are still played by the game's own emulator, and copies must reproduce them.
"""

from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from ces.core.variables import Variable
from ces.envs.custom import Observed
from ces.envs.pictures import picture_keys

_NO_ACTION = (0, 1.0)  # NOOP, and the strength of a paddle's move


class Atari(Observed):
    env_classes = ("ale_py.env.AtariEnv",)
    fixed_by_arguments = False  # they are, but making one takes too long to play many side by side
    budget = 40_000
    reset_steps = 800  # a seeded reset loads the game again
    step_seconds = 1e-3

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env, gym.spaces.Dict() if picture_keys(env.observation_space) else None)
        core: Any = env.unwrapped
        if env.action_space == core.action_space and not core.continuous:
            labels = tuple(meaning.lower() for meaning in core.get_action_meanings())
            self.actions = (Variable("joystick", "categorical", labels),)

    def renew(self, env: Any) -> None:
        if not isinstance(env.ale, Emulator):
            env.ale = Emulator(env.ale, (env._game, env._game_mode, env._game_difficulty))


class Emulator:
    """Stands in for an env's `ale`. Pickling it gives an `EmulatorCopy` in the same state."""

    def __init__(self, ale: Any, game: tuple) -> None:
        self._ale, self._game, self._held = ale, game, _NO_ACTION
        self._stickiness = ale.getFloat("repeat_action_probability")
        self.draws = np.random.RandomState(0)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._console(), name)

    def __reduce__(self) -> tuple:
        ale = self._console()
        game = (*self._game[:3], ale.getInt("max_num_frames_per_episode"))
        return EmulatorCopy, (game, ale.cloneState(), self._stickiness, self.draws, self._held)

    def loadROM(self, path: Any) -> None:
        self._console().loadROM(path)
        self.draws.seed(self._console().getInt("random_seed") % 2**32)
        self._held = _NO_ACTION

    def act(self, action: Any, strength: float = 1.0) -> int:
        self._stick(action, strength)
        return self._console().act(action, strength)

    def _stick(self, action: Any, strength: float) -> tuple[Any, float]:
        """The action that takes effect. As in ALE, each of two players gets one draw a frame."""
        first, _ = self.draws.randint(2**32, size=2, dtype=np.uint32)
        if first / 2**32 >= self._stickiness:
            self._held = action, strength
        return self._held

    def _console(self) -> Any:
        return self._ale


class EmulatorCopy(Emulator):
    """A saved state. All copies of a game take turns on one console, since loading one is slow."""

    def __init__(
        self, game: tuple, state: Any, stickiness: float, draws: np.random.RandomState, held: tuple
    ) -> None:
        self._game, self._state, self._stickiness = game, state, stickiness
        self.draws, self._held = draws, held

    def act(self, action: Any, strength: float = 1.0) -> int:
        return self._console().act(*self._stick(action, strength))

    def _console(self) -> Any:
        ale, users = _shared_console(*self._game)
        if self not in users:
            for other in users:
                other._state = ale.cloneState()
            ale.restoreState(self._state)
            users[:] = [self]
        return ale


@cache
def _shared_console(game: str, mode: Any, difficulty: Any, frames: int) -> tuple[Any, list[Any]]:
    """An emulator without sticky actions, and a list that holds the copy whose state it has."""
    from ale_py.env import AtariEnv

    env = AtariEnv(
        game, mode, difficulty, repeat_action_probability=0.0, max_num_frames_per_episode=frames
    )
    return env.ale, []
