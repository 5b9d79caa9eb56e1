"""Stable-baselines3's AtariWrapper, split in two.

The env keeps the skipping of frames, the lives and the rewards. The agent takes over the grey and
the resizing, so that things are found and hidden in the game's own colours.
"""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from ces.agents.trained import TrainedAgent
from ces.agents.wrappers import behind, behind_vec_frame_stack
from ces.core.errors import notify
from ces.envs import instantiate
from ces.envs.ids import make_env
from ces.envs.world import layers_of

_ATARI, _WARP = "AtariWrapper", "WarpFrame"


@dataclass(frozen=True)
class Warp:
    """Colour pictures (n, H, W, 3) -> grey ones (n, 1, height, width), as WarpFrame makes them."""

    height: int
    width: int

    def __call__(self, observations: np.ndarray, memory: tuple | None) -> tuple[np.ndarray, tuple]:
        import cv2

        greys = (
            cv2.cvtColor(np.asarray(one, np.uint8), cv2.COLOR_RGB2GRAY) for one in observations
        )
        size = self.width, self.height
        return np.array([cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in greys])[
            :, None
        ], ()


class NewGameOnReset(gym.Wrapper):
    """Without this, EpisodicLifeEnv would ignore the seed and go on with the next life."""

    def reset(self, **options: Any) -> Any:
        self.env.set_wrapper_attr("was_real_done", True)
        return self.env.reset(**options)


def without_warp(agent: TrainedAgent, source: Any, kwargs: Any) -> tuple[TrainedAgent, Any]:
    """Give the agent and the env, once any WarpFrame has moved from the one into the other."""
    shape, named = list(agent.observation_space.shape or ()), _ATARI in agent.wrappers
    if len(shape) != 3 or agent.observation_space.dtype != np.uint8:
        return agent, source
    if isinstance(source, str):
        if not (named or ("NoFrameskip" in source and shape[1:] == [84, 84])):
            return agent, source
        if not named:
            notify(f"{agent.name} takes pictures of 84 × 84, so {source} is put behind {_ATARI}")
        source = partial(_make_wrapped, source, agent.wrapper_arguments.get(_ATARI, {}))
    env = instantiate(source, dict(kwargs or {}))[1]
    changing = (layer for layer in layers_of(env) if isinstance(layer, gym.ObservationWrapper))
    warp: Any = next(changing, None)
    if type(warp).__name__ != _WARP or env.observation_space.shape != (*shape[1:], 1):
        return agent, source
    if shape[0] > 1:
        notify(f"{agent.name} takes {shape[0]} pictures at once, so it is run behind VecFrameStack")
        agent = behind_vec_frame_stack(agent, shape[0])
    agent = behind(agent, Warp(*shape[1:]), warp.env.observation_space, _WARP)
    return agent, _in_colour(env) if env is source else partial(_make_in_colour, source)


def _make_wrapped(env_id: str, arguments: dict[str, Any], /, **kwargs: Any) -> gym.Env:
    from stable_baselines3.common.atari_wrappers import AtariWrapper

    return AtariWrapper(make_env(env_id, **kwargs), **arguments)


def _make_in_colour(make: Any, /, **kwargs: Any) -> gym.Env:
    return _in_colour(make(**kwargs))


def _in_colour(env: gym.Env) -> gym.Env:
    """The env without its WarpFrame. The layers around that are copies, so the env is unchanged."""
    layers = layers_of(env)
    place = [type(layer).__name__ for layer in layers].index(_WARP)
    inner = (
        NewGameOnReset(layers[place + 1])
        if env.has_wrapper_attr("was_real_done")
        else layers[place + 1]
    )
    for layer in reversed(layers[:place]):
        outer: Any = copy.copy(layer)
        outer.env, inner = inner, outer
    return inner
