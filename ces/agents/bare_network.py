"""Networks that don't say which env they are for: ONNX, TorchScript and live torch modules.

The env's spaces tell how such a network is fed and how its output is read. `BareNetwork.fitted`
finds that out by trial, on made-up observations.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from ces.agents.probes import probe_observations
from ces.agents.runtimes import OnnxRuntime, Outputs, TorchRuntime
from ces.agents.sb3.vec_normalize import StatisticsFile, TrainingClues, with_given
from ces.agents.spaces import categories, describe, plain
from ces.agents.trained import TrainedAgent
from ces.core.errors import InputError, notify
from ces.core.hashing import content_hash
from ces.core.seeds import generator
from ces.envs.spaces import Batch, to_batch, to_columns, width

Runtime = OnnxRuntime | TorchRuntime
Encoding = Callable[[Batch], Batch]

_BATCH = 32  # always the same, since these libraries round differently at each batch size
_PROBES = 96


@dataclass(frozen=True, eq=False)
class BareNetwork:
    name: str
    runtime: Runtime
    statistics: StatisticsFile = None
    original: Any = None
    """The user's own module, if it is a live one."""

    def __call__(self, observations: Batch) -> np.ndarray:
        """With no env to go by, give the output as it is."""
        if self._takes_arrays(observations):
            return self.original(observations)
        batch = _each(observations, lambda part: np.asarray(part, float))
        outputs = _run(self.runtime, batch, self.runtime.batch_size or 1)
        return outputs[_by_preference(outputs)[0]]

    def fitted(self, env: gym.Env) -> Any:
        """Give the agent that this network is in that env, or refuse it if it doesn't fit."""
        probes = probe_observations(env.observation_space, _PROBES, generator("probes"))
        actions = plain(env.action_space, "actions")
        if self._takes_arrays(probes, width(actions)):
            return self.original
        observations = plain(env.observation_space, "observations")
        if self.runtime.takes_memory:
            raise InputError(
                f"{self.name} is recurrent; call it from a function (observations, memory) that "
                "gives (actions, memory)"
            )
        encode, size, outputs = self._feeding(observations, probes)
        fitting = [name for name in _by_preference(outputs) if _fits(outputs[name], actions)]
        if not fitting:
            given = " and ".join(f"{output.shape[1]} number(s)" for output in outputs.values())
            raise InputError(
                f"{self.name} gives {given or 'no tensor'} for each observation, and the env's "
                f"actions are {describe(actions, 'actions')}. It must give the actions or, for "
                "discrete ones, a score for each choice; or pass a function that makes them"
            )
        agent = FittedNetwork(
            name=self.name,
            observation_space=observations,
            action_space=actions,
            runtime=self.runtime,
            encode=encode,
            batch_size=size,
            output=fitting[0],
            gives_scores=outputs[fitting[0]].shape[1] != width(actions),
        )
        if isinstance(actions, spaces.Box):
            # Huge inputs drive a final tanh to its ends, which shows the output's whole range.
            huge = _each(probes, lambda part: part * 1e3 if part.dtype.kind == "f" else part)
            output = np.vstack([outputs[agent.output], agent.raw_output(huge)])
            agent = replace(agent, rescales=self._needs_rescaling(output, actions))
        return with_given(agent, self.statistics, TrainingClues()) if self.statistics else agent

    def _takes_arrays(self, batch: Batch, actions: int | None = None) -> bool:
        """Whether it is a live module that maps numpy arrays to actions, as any function may."""
        if self.original is not None and isinstance(self.runtime, TorchRuntime):
            with suppress(Exception):  # most modules take only tensors
                answer = np.asarray(self.runtime.module(batch), float)
                return actions is None or answer.size == _count(batch) * actions
        return False

    def _feeding(self, space: Any, probes: Batch) -> tuple[Encoding, int, Outputs]:
        """Find an encoding and a batch size under which each row gets an answer of its own."""
        faults, sizes = [], [self.runtime.batch_size] if self.runtime.batch_size else [_BATCH, 1]
        backward = _each(probes, lambda part: part[::-1])
        for encode in _encodings(space):
            for size in sizes:
                try:
                    outputs = _run(self.runtime, encode(probes), size)
                    again = _run(self.runtime, encode(backward), size)
                except Exception as error:  # the network's own code, or its runtime's
                    faults.append(f"{type(error).__name__}: {str(error).strip()}")
                    continue
                if all(_close(outputs[name], again[name][::-1]) for name in outputs):
                    return encode, size, outputs
                if size == sizes[-1]:
                    raise InputError(
                        f"{self.name} answers the same observation in different ways, so it "
                        "samples its actions or keeps a state; pass its deterministic form"
                    )
        raise InputError(
            f"{self.name} doesn't take the env's observations, which are "
            f"{describe(space, 'observations')}. It raised {faults[0]}"
        )

    def _needs_rescaling(self, output: np.ndarray, space: Any) -> bool:
        """SAC's and TD3's actors give −1 to 1, which their `predict` maps onto the bounds."""
        low, high, bounds = space.low.ravel(), space.high.ravel(), describe(space, "actions")
        if not 0.99 < np.abs(output).max() <= 1:
            return False
        if (low >= -1).all() and (high <= 1).all() and ((low <= output) & (output <= high)).all():
            return False  # it keeps to the env's bounds already
        remedy = "That is played as it is; if training rescaled it, wrap the env in RescaleAction"
        if self.runtime.is_sb3_actor:
            remedy = "That is mapped onto those bounds, as stable-baselines3's predict would do"
        notify(f"{self.name} gives −1 to 1, and the env takes {bounds}. {remedy}")
        return self.runtime.is_sb3_actor


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedNetwork(TrainedAgent):
    runtime: Runtime
    encode: Encoding
    batch_size: int
    output: str
    gives_scores: bool
    rescales: bool = False

    def __call__(self, observations: Batch, action_masks: ArrayLike | None = None) -> np.ndarray:
        space, output = self.action_space, self.raw_output(observations)
        if self.gives_scores and (sizes := categories(space)) is not None:
            parts = np.split(output, np.cumsum(sizes)[:-1], axis=1)
            output = np.stack([part.argmax(axis=1) for part in parts], axis=1) + np.ravel(
                space.start
            )
        actions = output.reshape(len(output), *space.shape)
        if not isinstance(space, spaces.Box):
            return actions.astype(space.dtype)
        if self.rescales:
            actions = space.low + 0.5 * (actions + 1) * (space.high - space.low)
        return actions.clip(space.low, space.high)

    @property
    def scores(self) -> Callable[[Batch], np.ndarray]:
        if not self.gives_scores:
            raise AttributeError(f"{self.name} gives actions, and no scores")
        return self.raw_output

    @cached_property
    def digest(self) -> str:
        reading = [self.output, self.rescales]
        return content_hash(self.runtime.digest, reading, *self._statistics().values())

    def raw_output(self, observations: Batch) -> np.ndarray:
        batch = to_batch(self.observation_space, self._inputs(observations))
        return _run(self.runtime, self.encode(batch), self.batch_size)[self.output]


def _encodings(space: Any) -> Iterator[Encoding]:
    """The usual ways to feed such observations to a network, the plainest first."""
    as_floats = partial(_each, function=lambda part: np.asarray(part, float))
    yield as_floats
    if isinstance(space, spaces.Dict):
        return
    if (sizes := categories(space)) is not None:
        yield lambda batch: np.asarray(batch, np.int64)
        yield lambda batch: np.hstack(
            [np.eye(size)[codes] for size, codes in zip(sizes, _codes(space, batch).T, strict=True)]
        )
    if len(space.shape) == 3:
        yield lambda batch: np.moveaxis(as_floats(batch), -1, 1)  # torch wants channels first
    if len(space.shape) != 1:
        yield lambda batch: as_floats(to_columns(space, batch))


def _codes(space: Any, batch: Batch) -> np.ndarray:
    return to_columns(space, batch).astype(int) - np.ravel(space.start)


def _run(runtime: Runtime, batch: Batch, size: int) -> Outputs:
    """Run n rows in batches of exactly `size`. Each output comes as (n, columns)."""
    count, parts = _count(batch), []
    for start in range(0, count, size):
        rows = np.minimum(start + np.arange(size), count - 1)
        outputs = runtime(_each(batch, itemgetter(rows)))
        own = {name: x for name, x in outputs.items() if size == 1 or x.shape[:1] == (size,)}
        if outputs and _by_preference(outputs)[0] not in own:
            raise ValueError(f"its output has no row for each of {size} observations")
        parts.append({name: output.reshape(size, -1) for name, output in own.items()})
    return {name: np.concatenate([part[name] for part in parts])[:count] for name in parts[0]}


def _by_preference(outputs: Outputs) -> list[str]:
    """Outputs that are named as actions come first. Otherwise they keep their order."""
    return sorted(outputs, key=lambda name: not name.lower().endswith(("action", "actions")))


def _fits(output: np.ndarray, space: Any) -> bool:
    """Whether (n, columns) holds actions of this space, or a score for each of its choices."""
    if output.shape[1] != width(space):
        return (sizes := categories(space)) is not None and output.shape[1] == sizes.sum()
    if isinstance(space, spaces.Box):
        return True
    actions = output.reshape(len(output), *space.shape).astype(space.dtype)
    return np.array_equal(actions.ravel(), output.ravel()) and all(a in space for a in actions)


def _close(one: np.ndarray, other: np.ndarray) -> bool:
    size = np.abs(np.nan_to_num(one.astype(float), posinf=0, neginf=0)).max(initial=0)
    return np.allclose(one, other, rtol=0, atol=1e-4 * size, equal_nan=True)


def _each(batch: Batch, function: Callable[[Any], np.ndarray]) -> Batch:
    if isinstance(batch, Mapping):
        return {key: function(part) for key, part in batch.items()}
    return function(batch)


def _count(batch: Batch) -> int:
    return len(next(iter(batch.values())) if isinstance(batch, Mapping) else batch)
