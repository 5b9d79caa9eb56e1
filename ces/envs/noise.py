"""An env's noise: its generator recorded as six integers, and fresh draws in place of its own."""

import random
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from ces.core.episode import Episode
from ces.core.seeds import generator
from ces.envs.world import layers_of

_WORD = 2**64
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_DEPTH, _LONGEST_LIST = 4, 64  # how far an env's attributes are searched for generators


def read_noise(env: Any) -> list[int]:
    """Six words, all zero for a generator other than Gymnasium's own PCG64."""
    state = getattr(getattr(env.np_random, "bit_generator", None), "state", {})
    if state.get("bit_generator") != "PCG64":
        return [0] * 6
    words = divmod(state["state"]["state"], _WORD) + divmod(state["state"]["inc"], _WORD)
    return [*words, state["has_uint32"], state["uinteger"]]


def noise_state(words: np.ndarray) -> dict[str, Any] | None:
    """(6,) -> a value for ``bit_generator.state``, or None if none was recorded."""
    a, b, c, d, has_uint32, uinteger = map(int, words)
    if not d:  # PCG64's increment is odd
        return None
    return {
        "bit_generator": "PCG64",
        "state": {"state": a * _WORD + b, "inc": c * _WORD + d},
        "has_uint32": has_uint32,
        "uinteger": uinteger,
    }


def write_noise(env: Any, words: np.ndarray) -> None:
    """Put the unwrapped env's generator back, if one was recorded."""
    if state := noise_state(words):
        env.np_random.bit_generator.state = state


def noise_generator(episode: Episode, step: int, draw: int | None = None) -> np.random.Generator:
    """Give a kernel the env's generator at a recorded step, or as `redraw_noise` would leave it."""
    if draw is not None:
        return generator("fresh noise", draw, 0)
    rng = np.random.default_rng(episode.seed)
    rng.bit_generator.state = noise_state(episode.noise[step]) or rng.bit_generator.state
    return rng


def redraw_noise(env: gym.Env, draw: int) -> None:
    """Seed anew, in place, `np_random` and every other generator that the env and wrappers hold."""
    found = _generators([env.unwrapped.np_random, *layers_of(env)], _DEPTH, set())
    for index, own in enumerate(found):
        _reseed(own, generator("fresh noise", draw, index))


def redraw_global_noise(draw: int) -> None:
    """Seed anew the global generators of numpy and Python, for an env that draws from those."""
    for own in (np.random, random):
        _reseed(own, generator("fresh noise", draw, own.__name__))


def global_noise() -> tuple:
    """Give a value that changes whenever either global generator is drawn from."""
    _, words, *place = np.random.get_state()  # noqa: NPY002
    return np.asarray(words).tobytes(), place, random.getstate()


def _reseed(own: Any, fresh: np.random.Generator) -> None:
    if not isinstance(own, np.random.Generator):
        own.seed(int(fresh.integers(2**32)))
    else:
        kind: Any = type(own.bit_generator)
        own.bit_generator.state = kind(fresh.bit_generator.seed_seq).state


def _generators(parts: list[Any], depth: int, seen: set[int]) -> Iterator[Any]:
    """Search breadth first, so that the order doesn't depend on what lies deeper."""
    inner: list[Any] = []
    for part in parts:
        if id(part) in seen or isinstance(part, type | ModuleType):
            continue
        seen.add(id(part))
        if isinstance(part, _GENERATORS):
            yield part
        elif isinstance(part, dict | list | tuple):
            if len(part) <= _LONGEST_LIST:
                inner += part.values() if isinstance(part, dict) else part
        else:
            inner += getattr(part, "__dict__", {}).values()
    if depth and inner:
        yield from _generators(inner, depth - 1, seen)
