"""Wrappers that only transform observations, run as a part of the agent.

A frame stack is then a memory, and a cause is a state of the env at the steps that were stacked.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.agents.protocol import Agent
from ces.agents.spaces import plain, with_channels_first
from ces.agents.trained import TrainedAgent
from ces.core.errors import InputError, notify
from ces.core.hashing import content_hash
from ces.envs.spaces import Batch, to_batch, width
from ces.envs.world import active_layers, layers_of, time_limit_of

STACK, FLATTEN, TIME = "FrameStackObservation", "FlattenObservation", "TimeFeatureWrapper"
GOAL_PARTS = ("observation", "desired_goal")


class Stage(Protocol):
    """One wrapper's work on a batch. Its `repr` must say all that it does."""

    def __call__(self, observations: Batch, memory: tuple | None) -> tuple[Batch, tuple]:
        """The memory is None at an episode's start. A stage that keeps nothing gives ()."""
        ...


@dataclass(frozen=True)
class FrameStack:
    """Joins the last `count` observations, oldest first. A Dict's parts are stacked one by one."""

    count: int
    axes: tuple[tuple[str | None, int | None], ...] = ((None, None),)
    """For each key, or None for a plain space: the axis to join along, or None for a new first."""
    repeat_first: bool = False
    """Whether an episode's first observation fills the stack. Otherwise zeros do."""
    flatten: bool = False

    def __call__(self, observations: Batch, memory: tuple | None) -> tuple[Batch, tuple]:
        stacks, kept = {}, []
        for i, (key, axis) in enumerate(self.axes):
            now = np.asarray(observations if key is None else observations[key])[:, None]
            padding = now if self.repeat_first else np.zeros_like(now)
            past = padding.repeat(self.count - 1, axis=1) if memory is None else memory[i]
            frames = np.concatenate([past, now], axis=1)
            kept.append(frames[:, 1:])
            if axis is not None:
                frames = np.concatenate(frames.swapaxes(0, 1), axis=axis + (axis >= 0))
            stacks[key] = frames
        if self.flatten:
            return np.hstack([part.reshape(len(part), -1) for part in stacks.values()]), tuple(kept)
        return stacks.get(None, stacks), tuple(kept)


@dataclass(frozen=True)
class TimeFeature:
    """Appends the share of `max_steps` that is left, as sb3-contrib's wrapper does."""

    max_steps: float

    def __call__(self, observations: Batch, memory: tuple | None) -> tuple[Batch, tuple]:
        own = observations["observation"] if isinstance(observations, Mapping) else observations
        steps = np.zeros(len(own)) if memory is None else memory[0]
        timed = np.column_stack([own, (1 - steps / self.max_steps).astype(np.float32)])
        if isinstance(observations, Mapping):
            return {**observations, "observation": timed}, (steps + 1,)
        return timed, (steps + 1,)


@dataclass(frozen=True)
class JoinParts:
    """Lays these parts of a Dict end to end. With none, it changes nothing."""

    keys: tuple[str, ...] = ()

    def __call__(self, observations: Batch, memory: tuple | None) -> tuple[Batch, tuple]:
        return np.hstack([observations[k] for k in self.keys]) if self.keys else observations, ()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WrappedAgent(TrainedAgent):
    """Observations pass its own `normaliser`, if it has one, then the stage, and then `inner`."""

    inner: TrainedAgent
    stage: Stage
    stage_parts: int
    """How many of the memory's arrays are the stage's. The rest are those of `inner`."""

    def __call__(  # type: ignore[override]
        self, observations: Batch, memory: Any = None, **options: Any
    ) -> Any:
        observations = with_channels_first(self.observation_space, observations)
        if self.normaliser:
            observations = to_batch(self.observation_space, self._inputs(observations))
        own, rest = (None, None) if memory is None else self._split(memory)
        observations, own = self.stage(observations, own)
        if self.inner.remembers:
            actions, rest = self.inner(observations, memory=rest, **options)  # type: ignore[call-arg]
            return actions, (*own, *rest)
        actions = self.inner(observations, **options)
        return (actions, own) if self.remembers else actions

    def twin(self) -> "WrappedAgent | None":
        inner = self.inner.twin()
        return replace(self, inner=inner, sampled=inner.sampled, evaluation=()) if inner else None

    @cached_property
    def digest(self) -> str:
        return content_hash(self.inner.digest, repr(self.stage), *self._statistics().values())

    def _split(self, memory: tuple) -> tuple[tuple, tuple]:
        return tuple(memory[: self.stage_parts]), tuple(memory[self.stage_parts :])


def behind(agent: TrainedAgent, stage: Stage, space: Any, *names: str) -> WrappedAgent:
    """Give the agent that takes observations of `space`, and no longer needs the named wrappers."""
    parts = len(stage(to_batch(space, np.zeros((1, width(space)))), None)[1])
    known = {field.name: getattr(agent, field.name) for field in fields(TrainedAgent)}
    known |= {
        "observation_space": plain(space, "observations"),
        "observation_bounds": None,
        "normaliser": None,
        "remembers": agent.remembers or parts > 0,
        "wrappers": tuple(name for name in agent.wrappers if name not in names),
    }
    return WrappedAgent(inner=agent, stage=stage, stage_parts=parts, **known)


def behind_vec_frame_stack(agent: TrainedAgent, count: Any, first: Sequence = ()) -> WrappedAgent:
    """Undo stable-baselines3's VecFrameStack. `first` lists keys stacked on their first axis."""
    stacked, axes, parts = agent.observation_space, [], {}
    boxes: Any = stacked if isinstance(stacked, spaces.Dict) else {None: stacked}
    for key, part in boxes.items():
        shape = list(part.shape)
        # A model holds a picture with its channels first, whichever way the env gave it.
        axis = 0 if key in first or (len(shape) == 3 and part.dtype == np.uint8) else -1
        if type(count) is not int or count < 1 or not shape or shape[axis] % count:
            raise InputError(f"{agent.name} takes {stacked}, which is no stack of {count} frames")
        shape[axis] //= count
        axes.append((key, axis))
        parts[key] = spaces.Box(part.low.min(), part.high.max(), shape, part.dtype)
    space = parts[None] if None in parts else spaces.Dict(list(parts.items()))
    return behind(agent, FrameStack(count, tuple(axes)), space)


def without_stack(agent: TrainedAgent, source: Any, kwargs: Any) -> tuple[TrainedAgent, Any]:
    """Move Gymnasium's frame stack from the outside of an env or a factory into the agent."""
    try:
        env = source if isinstance(source, gym.Env) else source(**kwargs or {})
        *wrappers, stack = _stack_layers(env)
    except Exception:  # There is no stack, or else opening the env will report the fault.
        return agent, source
    space = stack.env.observation_space
    stage = FrameStack(
        stack.stack_size, _keys(space), stack.padding_type == "reset", bool(wrappers)
    )
    if spaces.flatdim(env.observation_space) != spaces.flatdim(agent.observation_space):
        return agent, source
    peeled = _peeled(env) if env is source else partial(_make_peeled, source)
    return behind(agent, stage, space, STACK, *[FLATTEN] * len(wrappers)), peeled


def function_without_stack(agent: Agent, env: gym.Env, source: Any) -> tuple[Agent, Any]:
    """`without_stack`, for a function that takes a stack of pictures. `env` came from `source`."""
    stack = _stack_layers(env)[-1]
    stage = FrameStack(
        stack.stack_size, _keys(stack.observation_space), stack.padding_type == "reset"
    )

    def act(observations: Batch, memory: tuple | None, **options: Any) -> tuple[Any, tuple]:
        stacked, memory = stage(observations, memory)
        return agent.act(stacked, **options), memory

    peeled = _peeled(env) if env is source else partial(_make_peeled, source)
    return Agent(agent.name, act, masked=agent.masked, remembers=True), peeled


def fitted(agent: TrainedAgent, env: gym.Env) -> TrainedAgent:
    """Give the agent the wrappers of its training that this env lacks, where it can run them."""
    present = {type(layer).__name__ for layer in layers_of(env)}
    missing, space = set(agent.wrappers) - present, env.observation_space
    count, rest = divmod(width(agent.observation_space), max(width(space), 1))
    if isinstance(space, spaces.Dict) and set(space) == {*GOAL_PARTS, "achieved_goal"}:
        joined = sum(width(space[key]) for key in GOAL_PARTS)
        if agent.observation_space.shape == (joined,):
            notify(f"{agent.name} is given the observation and the desired goal, as by the old HER")
            return behind(agent, JoinParts(GOAL_PARTS), space)
    if TIME in missing:
        arguments = agent.wrapper_arguments.get(TIME, {})
        limit = time_limit_of(env) or arguments.get("max_steps", 1000)
        if width(agent.observation_space) == width(space) + 1:
            stage = TimeFeature(math.inf if arguments.get("test_mode") else limit)
            return behind(agent, stage, space, TIME)
    if rest or count < 2:
        return agent
    flatten = len(agent.observation_space.shape or ()) == len(space.shape or ()) == 1
    if STACK in missing:
        padding = agent.wrapper_arguments.get(STACK, {}).get("padding_type", "reset")
        if isinstance(padding, str) and padding in ("reset", "zero"):
            stack = FrameStack(count, _keys(space), padding == "reset", FLATTEN in missing)
            return behind(agent, stack, space, STACK, FLATTEN)
    if agent.wrappers or agent.observation_bounds is None or not isinstance(space, spaces.Box):
        return agent
    # A bare zip doesn't name its wrappers, but each kind of stack leaves its mark on the bounds.
    bounds = np.array(agent.observation_bounds, np.float32)

    def bounded_by(join: Callable[[np.ndarray], np.ndarray]) -> bool:
        joined = np.array([join(space.low).ravel(), join(space.high).ravel()], np.float32)
        return np.array_equal(bounds, joined)

    same_rank = len(agent.observation_space.shape) == len(space.shape)
    if same_rank and bounded_by(lambda side: side.repeat(count, axis=-1)):
        name, agent = f"VecFrameStack({count})", behind_vec_frame_stack(agent, count)
    elif (flatten or not same_rank) and bounded_by(lambda side: np.stack([side] * count)):
        stack = FrameStack(count, repeat_first=True, flatten=flatten)
        name, agent = f"{STACK}({count})", behind(agent, stack, space)
    else:
        return agent
    notify(
        f"{agent.name} takes {count} of this env's observations at once, so it is run behind "
        f"{name}. If it was trained behind another stack, pass an env that has it"
    )
    return agent


def _stack_layers(env: gym.Env) -> list[Any]:
    """Give the stack at the outside of the env, after any flattening around it, or else none."""
    layers = active_layers(env)
    names = [type(layer).__name__ for layer in layers]
    flattened = names[0] == FLATTEN
    stack: Any = layers[flattened]
    if names[flattened] != STACK or stack.padding_type not in ("reset", "zero"):
        return []
    parts = stack.env.observation_space
    parts = parts.values() if isinstance(parts, spaces.Dict) else [parts]
    # Flattening makes categories one-hot, which the stage doesn't.
    kinds = spaces.Box if flattened else spaces.Box | spaces.Discrete
    return layers[: flattened + 1] if all(isinstance(part, kinds) for part in parts) else []


def _peeled(env: gym.Env) -> gym.Env:
    inner, limit = _stack_layers(env)[-1].env, time_limit_of(env)
    return inner if limit == time_limit_of(inner) else gym.wrappers.TimeLimit(inner, limit or 0)


def _make_peeled(make: Callable[..., gym.Env], /, **kwargs: Any) -> gym.Env:
    return _peeled(make(**kwargs))


def _keys(space: Any) -> tuple[tuple[str | None, None], ...]:
    return tuple((key, None) for key in (space if isinstance(space, spaces.Dict) else [None]))
