"""Envs that show pictures. Their variables are the things in those; see docs/pictures.md."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from ces.core.errors import InputError
from ces.core.seeds import generator
from ces.core.settings import MAX_STEPS
from ces.core.variables import Variable
from ces.envs.adapter import Adapter
from ces.envs.custom import WrappedBuiltin
from ces.envs.pictures.camera import MEASURES, Camera, RegionFunction
from ces.envs.pictures.store import STORE_BYTES
from ces.envs.probing import PROBE_SEED
from ces.envs.spaces import Batch, from_values, is_picture, to_values, width
from ces.envs.world import World

__all__ = ["Pictured", "RegionFunction", "StackedPictures", "picture_keys"]

MAX_PICTURE_BYTES = 2**20
_BUDGET, _LARGE_BUDGET, _LARGE_BYTES = 40_000, 18_000, 2**12
_USUAL_LENGTH = 4_000
_SAMPLE_STEPS, _SAMPLE_EPISODES, _SAMPLE_LENGTH = 1_000, 64, 400
_SAMPLE_BYTES = 2**24
_HOLD = 0.7  # the chance that the random player repeats its action, so that it gets about
_MEMBERS = 4  # columns for each thing


class StackedPictures(InputError):
    """The env stacks its pictures. That is the agent's memory, so the stack must move into it."""

    def __init__(self, env: Any) -> None:
        super().__init__("CES can't run this agent behind a stack of pictures; drop that wrapper")
        self.env = env


def picture_keys(space: Any, *, surely: bool = False, given: bool = False) -> list[Any]:
    """The keys of a Dict's pictures, or [None] where the whole observation is one.

    With `surely`, small grids count as columns. With regions `given`, any grid is a picture.
    """
    parts = space.items() if isinstance(space, spaces.Dict) else [(None, space)]
    boxes = [(key, part) for key, part in parts if isinstance(part, spaces.Box)]
    keys = [key for key, part in boxes if is_picture(part, surely=surely)]
    return keys or [key for key, part in boxes if given and len(part.shape) in (2, 3)]


class Pictured(WrappedBuiltin):
    """A row holds the things' values, any other columns, the things' members and the handles."""

    pictured = True
    fixed_by_arguments = False  # no background is cached, since its pictures would not be

    def __init__(
        self, world: World, inner: Adapter, keys: list[Any], regions: RegionFunction | None
    ) -> None:
        space = world.env.observation_space
        parts: dict[Any, Any] = (
            dict(space.items()) if isinstance(space, spaces.Dict) else {None: space}
        )
        if getattr(world.physics, "padding_type", None) in ("reset", "zero"):
            raise StackedPictures(world.env)
        for key in keys:
            _require_supported(parts[key])
        self._rest = spaces.Dict([(key, part) for key, part in parts.items() if key not in keys])
        super().__init__(world.env, inner, self._rest)
        samples = _sample(replace(world, adapter=inner), keys, sum(_bytes(parts[k]) for k in keys))
        self.cameras = {key: Camera(parts[key], samples[key], regions) for key in keys}
        self._given = regions is not None
        self.states = (*self._things(len(self.states)), *self.states)
        self._count = len(self.states) - width(self._rest)
        self.extra_columns = _MEMBERS * self._count + len(keys)
        self.observation_bytes = sum(map(_bytes, parts.values()))
        # Recording and checking an episode takes five times its length.
        searching = _BUDGET if self.observation_bytes < _LARGE_BYTES else _LARGE_BUDGET
        self.budget = searching + 5 * min(world.time_limit or _USUAL_LENGTH, _USUAL_LENGTH)
        self.most_steps = STORE_BYTES // max(one.bytes_each for one in self.cameras.values())
        if min(world.time_limit or 0, MAX_STEPS) > self.most_steps:
            raise InputError(
                f"the pictures of an episode of {world.time_limit:,} steps would take over "
                f"{STORE_BYTES >> 20} MB, the limit; make them smaller, or end episodes by step "
                f"{self.most_steps:,} with the env argument max_episode_steps"
            )

    def to_states(self, observations: Batch) -> np.ndarray:
        parts = observations if None not in self.cameras else {None: observations}
        read = [map(camera.read, parts[key]) for key, camera in self.cameras.items()]
        values, members, handles = zip(*(zip(*own, strict=True) for own in read), strict=True)
        rest = [to_values(self._rest, parts)] if len(self._rest) else []
        flat = [np.reshape(own, (len(own), -1)) for own in (*members, *handles)]
        return np.hstack([*values, *rest, *flat])

    def to_observations(self, states: np.ndarray) -> Batch:
        members = states[:, len(self.states) : -len(self.cameras)]
        sources, parts = members[:, _MEMBERS - 1 :: _MEMBERS], {}
        for (key, camera, things), handles in zip(
            self._spans(), self.handles(states).T, strict=True
        ):
            parts[key] = camera.paint(states[:, things], sources[:, things], handles)
        if None in parts:
            return parts[None]
        if len(self._rest):
            parts |= from_values(self._rest, states[:, self._count : len(self.states)])
        return {key: parts[key] for key in self.observation_space}

    def emptied(self, observations: Batch) -> Batch:
        """A batch of one, with nothing but the background in its pictures."""
        blanks = {
            key: camera.as_given(camera.regions.background) for key, camera in self.cameras.items()
        }
        return blanks[None] if None in blanks else observations | blanks

    def handles(self, states: np.ndarray) -> np.ndarray:
        """(..., columns) -> (..., cameras): the pictures that these rows were read from."""
        return states[..., -len(self.cameras) :].astype(np.int64)

    def show(self, row: np.ndarray) -> list[np.ndarray]:
        """A row's pictures, each (H, W, 3), for a reader."""
        pairs = zip(self.cameras.values(), self.handles(row).tolist(), strict=True)
        return [camera.show(handle) for camera, handle in pairs]

    def keep(self, states: np.ndarray) -> None:
        for camera, handles in zip(self.cameras.values(), self.handles(states).T, strict=True):
            camera.store.keep(handles.tolist())

    def _spans(self) -> Iterator[tuple[Any, Camera, slice]]:
        """Each camera with its key, and its things' places among the variables."""
        first = 0
        for key, camera in self.cameras.items():
            yield key, camera, slice(first, first := first + len(camera.axes))

    def _things(self, others: int) -> Iterator[Variable]:
        column = others + sum(len(camera.axes) for camera in self.cameras.values())
        for key, camera in self.cameras.items():
            prefix = f"{key}_" if len(self.cameras) > 1 else ""
            for name, axis in zip(camera.regions.names, camera.axes, strict=True):
                members = tuple(range(column, column := column + _MEMBERS))
                meaning = name if self._given else _meaning(name)
                meaning += f" in {key}" if prefix else ""
                yield Variable(
                    prefix + name, meaning=meaning, members=members, thing=MEASURES[axis]
                )


def _meaning(name: str) -> str:
    """Plain words for a name that CES made up, such as "the green thing (top left)"."""
    words = name.split("_")
    if words[0] == "row":
        return "the cell in {} {}, {} {}".format(*words)
    if words[0] == "channel":
        head, rest = f"the thing in channel {words[1]}", words[2:]
    else:
        fixed = {"other": "the rest of the picture", "thing": "the thing"}
        head, rest = fixed.get(words[0], f"the {words[0]} thing"), words[1:]
    return f"{head} ({' '.join(rest)})" if rest else head


def _bytes(space: Any) -> int:
    return width(space) * np.dtype(space.dtype or float).itemsize


def _require_supported(space: spaces.Box) -> None:
    if len(space.shape) > 3:
        raise InputError(
            f"the env's pictures have shape {space.shape}, and CES takes (H, W), (H, W, C) or "
            "(C, H, W); stack frames in the agent, or with FrameStackObservation"
        )
    if _bytes(space) > MAX_PICTURE_BYTES:
        raise InputError(
            f"a picture of shape {space.shape} takes {_bytes(space):,} bytes, and the limit is "
            f"{MAX_PICTURE_BYTES:,}; make it smaller with ResizeObservation, or keep it as uint8"
        )


def _sample(world: World, keys: list[Any], size: int) -> dict[Any, np.ndarray]:
    """Pictures of random play. With no agent involved, every agent gets the same variables."""
    env, space, rng = world.physics, copy.deepcopy(world.env.action_space), generator("things")
    space.seed(PROBE_SEED)
    share = max(_SAMPLE_BYTES // size, 48) / _SAMPLE_STEPS
    # Where a reset is slow, a few long episodes are better than many that a time limit cuts short.
    length = min(max(world.time_limit or _SAMPLE_LENGTH, world.adapter.reset_steps), _SAMPLE_LENGTH)
    steps, seen = 0, []
    for seed in range(PROBE_SEED, PROBE_SEED + _SAMPLE_EPISODES):
        observation, action = world.reset(env, seed), space.sample()
        seen.append(copy.deepcopy(observation))
        # The env may refuse an action that the agent never takes. Its own faults show later.
        with suppress(Exception):
            for _ in range(min(length, _SAMPLE_STEPS - steps)):
                action = action if rng.random() < _HOLD else space.sample()
                observation, _, terminated, truncated, _ = env.step(copy.copy(action))
                steps += 1
                if rng.random() < share:
                    seen.append(copy.deepcopy(observation))
                if terminated or truncated:
                    break
        if steps >= _SAMPLE_STEPS:
            break
    world.counter.add(steps)
    return {key: _stacked(world, key, seen) for key in keys}


def _stacked(world: World, key: Any, observations: list[Any]) -> np.ndarray:
    space: Any = world.env.observation_space
    with suppress(KeyError, IndexError, TypeError, ValueError):
        pictures = np.array([one if key is None else one[key] for one in observations])
        own = space if key is None else space[key]
        if pictures.shape[1:] == own.shape and np.isfinite(pictures).all():
            return pictures
    raise InputError(f"the pictures of {world.id} are not finite, or don't fit {space}")
