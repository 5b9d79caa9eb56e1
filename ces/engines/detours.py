"""Runs that leave the agent's path, against which copies of an env are checked.

A copy can follow the recorded episode exactly and still be wrong elsewhere, if it shares something
with the original that only other actions touch. So a few detours are played from the seed, twice
each, on the env itself. Copies must then repeat them side by side.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.seeds import generator
from ces.core.variables import names_of
from ces.engines.stepping import step_all, step_env
from ces.envs.adapter import Adapter
from ces.envs.noise import global_noise
from ces.envs.world import World, active_layers

_MOST, _SHORTEST, _LONGEST = 8, 16, 64
_FEWEST_STEPS, _MOST_STEPS = 48, 1000

Choose = Callable[[int, np.ndarray], np.ndarray]
"""(steps since the start, the state (1, states)) -> the action (1, actions)."""


class Stretch(NamedTuple):
    """Some steps that an env took, from a step of the recorded episode on."""

    start: int
    actions: np.ndarray
    """(k, actions)."""
    states: np.ndarray
    """(k, states): what each action led to."""
    rewards: np.ndarray
    """(k,)."""
    draws_globally: bool = False
    """Whether these steps drew from the global generator of numpy or Python."""


def take_detours(world: World, episode: Episode, stride: int) -> list[Stretch]:
    """Play detours that start at multiples of `stride`. Refuse an env that doesn't repeat one."""
    left = int(np.clip(2 * len(episode), _FEWEST_STEPS, _MOST_STEPS))
    rng, detours = generator("detours", episode.seed), list[Stretch]()
    names = names_of(episode.state_variables)
    for number in range(_MOST):
        latest = min(len(episode) - 1, left // 2) // stride
        start = stride * int(rng.integers(latest + 1)) if number else 0
        steps = min(int(np.clip(len(episode) - start, _SHORTEST, _LONGEST)), left - start)
        if (steps := min(steps, (world.time_limit or start + steps) - start)) <= 0:
            break
        choose = _strayer(world.adapter, episode, start, number, rng)
        detours.append(first := _play(world, episode, start, steps, choose))
        left -= start + max(len(first.rewards), 1)
        again = _play(world, episode, start, len(first.rewards), _repeating(first.actions))
        runs = (
            np.column_stack([own.states[:, : len(names)], own.rewards]) for own in (first, again)
        )
        _require_same(world, episode.seed, start, [*names, "the reward"], *runs)
    return detours


def follow(adapter: Adapter, envs: Sequence[gym.Env], stretches: Sequence[Stretch]) -> bool:
    """Whether envs at their stretches' starts, run side by side, repeat them to the bit."""
    for t in count():
        going = [i for i, stretch in enumerate(stretches) if t < len(stretch.rewards)]
        if not going:
            break
        running = [stretches[i] for i in going]
        now = [(own.actions[t], own.states[t], own.rewards[t]) for own in running]
        actions, states, rewards = map(np.array, zip(*now, strict=True))
        step = step_all(adapter, [envs[i] for i in going], actions, t)
        if not (np.array_equal(step.states, states) and np.array_equal(step.rewards, rewards)):
            return False
    return True


def _strayer(
    adapter: Adapter, episode: Episode, start: int, number: int, rng: np.random.Generator
) -> Choose:
    """Detours take turns: new actions at every step, one that is held, or one and then the old."""
    low, high = adapter.action_bounds(episode)
    widths = np.array([variable.width for variable in adapter.actions])
    is_box = isinstance(adapter.action_space, gym.spaces.Box)
    held = None

    def choose(t: int, state: np.ndarray) -> np.ndarray:
        nonlocal held
        recorded = episode.actions[min(start + t, len(episode) - 1)]
        if t == 0 or number % 3 == 0:
            if is_box:  # often at a bound, where an env's special cases tend to lie
                held = low + (high - low) * rng.uniform(-0.25, 1.25, len(low)).clip(0, 1)
            else:
                shift = rng.integers(int(t == 0), np.maximum(widths, 2))
                held = (recorded + shift) % widths
        action = np.array(recorded if t and number % 3 == 2 else held)
        if (masks := adapter.to_masks(state)) is not None:
            for i, legal in enumerate(np.split(masks[0], np.cumsum(widths)[:-1])):
                action[i] = action[i] if legal[int(action[i])] else legal.argmax()
        return action[None]

    return choose


def _repeating(actions: np.ndarray) -> Choose:
    return lambda t, state: actions[[t]]


def _play(world: World, episode: Episode, start: int, steps: int, choose: Choose) -> Stretch:
    env, adapter = active_layers(world.instance())[0], world.adapter
    world.reset(env, episode.seed)
    for t, action in enumerate(adapter.to_env_actions(episode.actions)[:start]):
        step_env(env, action, t)
    actions, states, rewards = [], [episode.states[start]], []
    before = global_noise()
    for t in range(steps):
        action = choose(t, states[-1][None])
        try:
            step = step_all(adapter, [env], action, start + t)
        except InputError:  # The env refuses this action, which the real work may never take.
            break
        actions.append(action[0])
        states.append(step.states[0])
        rewards.append(step.rewards[0])
        if step.terminated[0] or step.truncated[0]:
            break
    world.counter.add(start + len(rewards))
    played = np.array(actions), np.array(states)[1:], np.array(rewards)
    return Stretch(start, *played, global_noise() != before)


def require_repeatable(world: World, played: Episode, limit: int) -> None:
    """Replay an overruled episode before its return is stated: twice, if `limit` steps allow."""
    for _ in range(0 if world.reproducible else min(2, limit // len(played))):
        again = _play(world, played, 0, len(played), _repeating(played.actions))
        _require_same(
            world, played.seed, 0, ["the reward"], played.rewards[:, None], again.rewards[:, None]
        )


def _require_same(
    world: World, seed: int, start: int, names: list[str], one: np.ndarray, other: np.ndarray
) -> None:
    """Compare two runs (steps, names) of the same actions. The `other` may have ended sooner."""
    differs = np.argwhere(~np.isclose(one[: len(other)], other, rtol=1e-6, atol=0))
    if len(differs) or len(one) != len(other):
        t, column = differs[0] if len(differs) else (len(other) - 1, -1)
        raise InputError(
            f"the seed doesn't fix the episode of {world.id} once it leaves the agent's path: with "
            f"seed {seed} and the same actions, {[*names, 'the ending'][column]} came out in two "
            f"ways at step {start + t}. Draw all randomness from env.np_random, and let reset "
            "clear all that an episode leaves behind"
        )
