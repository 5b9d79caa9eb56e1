"""Play a few trial steps, to learn whether the seed fixes the episode."""

import copy
import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from ces.core.budget import StepCounter
from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.envs.snapshot import Snapshot
from ces.envs.spaces import stack, to_values
from ces.envs.world import World, active_layers

PROBE_SEED = 1_000
"""It is one of the background's seeds, which every env must accept anyway."""
_STEPS, _STEPS_WHEN_CHEAP = 8, 50


class Probe(NamedTuple):
    observations: list
    """One more than the steps that were taken."""
    rewards: list[float]
    states: list[np.ndarray]
    step_seconds: float


def probe(world: World, env: gym.Env, steps: int = _STEPS, *, read: bool = False) -> Probe:
    """Play fixed, arbitrary actions. The agent is not called, since it may keep state."""
    space = copy.deepcopy(env.action_space)
    space.seed(PROBE_SEED)
    observation, over = world.reset(env, PROBE_SEED), False
    observations, rewards, states, seconds = [], list[float](), [], []
    # The env may refuse an action that the agent never takes. Its own faults show later.
    with suppress(Exception):
        while True:
            observations.append(copy.deepcopy(observation))
            if read:
                states.append(world.adapter.read_rows([env], [observation])[0])
            if over or len(rewards) == steps:
                break
            action, began = space.sample(), time.perf_counter()
            observation, reward, terminated, truncated, _ = env.step(action)
            seconds.append(time.perf_counter() - began)
            rewards.append(np.asarray(reward, float).item())
            over = terminated or truncated
    world.counter.add(len(rewards))
    return Probe(observations, rewards, states, float(np.median(seconds or 0)))


def observes_as_known(world: World) -> bool:
    """Whether a built-in env, wrapped or subclassed, still observes what its adapter says."""
    adapter, env = world.adapter, world.physics
    bare = _values(env.unwrapped, probe(world, env.unwrapped, 0))
    run = probe(world, env, _steps(world), read=True)
    seen = _values(env, run)
    try:
        states = np.array(run.states)
        rebuilt = to_values(adapter.observation_space, adapter.to_observations(states))
        return (
            states.shape[1] == len(adapter.states)
            and np.allclose(seen[0, : bare.shape[1]], bare[0], 1e-4, 1e-5)
            and np.allclose(rebuilt, seen, 1e-4, 1e-5)
        )
    except (IndexError, TypeError, ValueError):  # they have another shape
        return False


def fingerprint(world: World) -> str:
    """A hash of a few steps, which shows an edit to Gymnasium's own constants."""
    run = probe(replace(world, counter=StepCounter()), world.physics, _steps(world))
    return content_hash(_values(world.physics, run), run.rewards)


def checked(world: World) -> World:
    """Find out if each episode needs a new instance, and refuse an env that still varies."""
    if world.reproducible:
        return world
    env, adapter = world.physics, world.adapter
    first, again = probe(world, env), probe(world, env)
    adapter.step_seconds = min(first.step_seconds, again.step_seconds)
    _keep_precision(world, first)
    repeats = _agree(env, first, again)
    # State that can't be copied, as Box2D's, may outlive a reset and show only late in an episode.
    if repeats and (adapter.settable or _can_copy(world)):
        return world
    if world.remade and _agree(env, first, probe(world, active_layers(world.make())[0])):
        return replace(world, remembers=True)
    if repeats:
        return world
    raise InputError(
        f"the seed doesn't fix the episode of {world.id}: reset(seed={PROBE_SEED}) and the same "
        f"actions gave two different ones. {_remedy(world)}"
    )


def _steps(world: World) -> int:
    return _STEPS_WHEN_CHEAP if world.adapter.step_seconds < 1e-3 else _STEPS


def _remedy(world: World) -> str:
    """Name the innermost layer that doesn't repeat itself, and say how to mend it."""
    for wrapper in (None, *reversed(active_layers(world.env)[:-1])):
        env = wrapper or world.env.unwrapped
        if not _agree(env, probe(world, env), probe(world, env)):
            break
    if wrapper is None:
        return (
            "Draw all randomness from env.np_random, after super().reset(seed=seed), and not from "
            "the global np.random or random. Let reset clear all that an episode leaves behind"
        )
    return (
        f"The wrapper {type(wrapper).__name__} is random or keeps state from one episode to the "
        "next; freeze it (update_running_mean = False for running statistics), or take it off"
    )


def _keep_precision(world: World, run: Probe) -> None:
    """Widen a float32 Box where rounding would lose small changes on top of a large offset."""
    space = world.adapter.observation_space
    if not (isinstance(space, gym.spaces.Box) and space.dtype == np.float32):
        return
    values = _values(world.env, run)
    moves, lost = np.ptp(values, axis=0), np.abs(values.astype(np.float32) - values).max(axis=0)
    if ((moves > 0) & (lost > 1e-3 * moves)).any():
        wide = gym.spaces.Box(space.low.astype(float), space.high.astype(float), dtype=np.float64)
        world.adapter.observation_space = world.adapter.base.observation_space = wide


def _values(env: gym.Env, run: Probe) -> np.ndarray:
    """(steps + 1, columns), with no columns where the observations don't fit their space."""
    try:
        return to_values(env.observation_space, stack(env.observation_space, run.observations))
    except (KeyError, IndexError, TypeError, ValueError):  # refused when an episode is played
        return np.empty((1, 0))


def _agree(env: gym.Env, one: Probe, other: Probe) -> bool:
    a, b = (np.append(_values(env, run), run.rewards) for run in (one, other))
    return np.array_equal(a, b, equal_nan=True)  # a NaN is refused later, with its step


def _can_copy(world: World) -> bool:
    try:
        Snapshot(world.physics, world.adapter.constants)
    except Exception:  # pickling can raise anything
        return False
    return True
