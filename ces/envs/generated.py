"""Generated control worlds as a Gymnasium env. `blueprints` and `designs` hold their equations."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.envs.adapter import Adapter
from ces.envs.blueprints import STEPS, VERSION, Blueprint, draw_blueprint
from ces.envs.designs import Design, draw_design

ENV_ID = f"GeneratedWorld-v{VERSION}"


class GeneratedWorld(gym.Env):
    """World `index`, of a hard `family` if one is named. Its agent is ``blueprint.controller``."""

    def __init__(
        self,
        index: int = 0,
        discrete: bool = False,
        render_mode: str | None = None,
        family: str | None = None,
    ) -> None:
        if type(index) is not int or index < 0:
            raise InputError(f"a generated world's index is a whole number from 0, not {index!r}")
        self.blueprint: Blueprint | Design = (
            draw_design(family, index) if family else draw_blueprint(index, bool(discrete))
        )
        states, actions, limit = self.blueprint.states, self.blueprint.actions, self.blueprint.limit
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(states),), np.float64)
        self.action_space = (
            spaces.Discrete(actions[0].width)
            if actions[0].labels
            else spaces.Box(-limit, limit, (len(actions),), np.float64)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self.switches = self.blueprint.start(self.np_random)
        self.clock = 0
        return self.state.copy(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.clock += 1
        states = self.blueprint.advance(
            self.state[None],
            np.asarray(action, float).reshape(1, -1),
            self.np_random.standard_normal(len(self.state)),
            self.clock in self.switches,
        )
        self.state = states[0]
        reward = float(self.blueprint.reward(states)[0])
        return self.state.copy(), reward, False, self.clock >= STEPS, {}


class GeneratedAdapter(Adapter):
    """The hidden state is the clock, then the steps of the switches or events."""

    env_classes = [f"{__name__}.GeneratedWorld"]
    kernel = "generated"
    constants = ("blueprint",)

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.blueprint = env.unwrapped.blueprint
        self.states, self.actions = self.blueprint.states, self.blueprint.actions

    def read_hidden(self, env: Any) -> np.ndarray:
        return np.array([env.clock, *env.switches], float)

    def write(self, env: Any, state: np.ndarray, hidden: np.ndarray) -> None:
        env.state = np.array(state, float)
        env.clock, env.switches = int(hidden[0]), hidden[1:].astype(int)


def true_boundaries(episode: Episode) -> list[int]:
    """The frames in which the controller keeps one rule."""
    return [0, *map(int, episode.hidden[0, 1:]), len(episode)]


def event_steps(episode: Episode) -> np.ndarray:
    """(T,): the steps whose actions meet an event."""
    return np.isin(np.arange(1, len(episode) + 1), episode.hidden[0, 1:])


if ENV_ID not in gym.registry:
    gym.register(ENV_ID, entry_point=f"{__name__}:GeneratedWorld")
