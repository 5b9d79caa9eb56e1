"""An agent seen in the env's variables: (observations, memory) -> (actions, memory)."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from ces.agents.memory import Packing, clock_of, first_memory
from ces.agents.protocol import Agent
from ces.core.episode import Episode
from ces.core.errors import InputError, NoAccess
from ces.envs.adapter import Adapter
from ces.envs.spaces import Batch

_NO_MEMORY = np.empty((0, 0), np.uint8)
_TICK = np.array([0, 1], np.uint64)
_BATCH_BYTES = 2**23  # of the pictures in one call, which an agent may well turn into floats
_PROBE_ROWS = 5  # unlike a count of layers, so that a memory with its rows on another axis shows


class Policy:
    """Checks the agent's answers. A memory is an (n, bytes) array; see `ces.agents.memory`."""

    def __init__(self, agent: Agent, adapter: Adapter) -> None:
        self.agent, self.adapter = agent, adapter
        self.name, self.digest = agent.name, agent.digest
        self.has_memory = agent.remembers or agent.samples
        """A sampling agent remembers its place in its stream of random numbers."""
        self._continuous = isinstance(self.adapter.action_space, spaces.Box)
        self._whole = np.dtype(self.adapter.action_space.dtype).kind != "f"
        self._widths = np.array([variable.width for variable in self.adapter.actions])
        self._packing: Packing | None = None

    def __call__(self, states: np.ndarray, step: int | None = None) -> np.ndarray:
        """(n, states) -> (n, actions), for an agent with no memory. `step` goes into messages."""
        if self.has_memory:
            raise NoAccess("this needs an agent that neither has a memory nor samples its actions")
        return self.step(states, _NO_MEMORY, step)[0]

    def step(
        self, states: np.ndarray, memory: np.ndarray, step: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the actions (n, actions) in the states (n, states), and the next memory."""
        most = max(1, _BATCH_BYTES // max(self.adapter.observation_bytes, 1))
        if len(states) > most:
            own = (slice(first, first + most) for first in range(0, len(states), most))
            parts = [self.step(states[rows], memory[rows], step) for rows in own]
            actions, memories = zip(*parts, strict=True)
            return np.concatenate(actions), np.concatenate(memories)
        place = "" if step is None else f" at step {step} of an intervention"
        observations, masks = self.adapter.to_observations(states), self.adapter.to_masks(states)
        return self.act(observations, memory, place, masks)

    def first_memory(self, seeds: Sequence[int]) -> np.ndarray:
        """Give the memory with which the episodes of these seeds start."""
        return first_memory(seeds) if self.has_memory else np.empty((len(seeds), 0), np.uint8)

    def memories(self, episode: Episode) -> np.ndarray:
        """Give the memory (T + 1, bytes) that the agent brings to each state of the episode."""
        if not self.has_memory:
            return np.empty((len(episode) + 1, 0), np.uint8)
        return _memories(self, episode)

    def at(self, episode: Episode, steps: np.ndarray | int, states: np.ndarray) -> np.ndarray:
        """Give the actions, had the agent met the states (n, states) at those recorded steps."""
        steps = np.broadcast_to(steps, len(states))
        memory = self.memories(episode)[steps] if self.has_memory else _NO_MEMORY
        return self.step(states, memory, int(steps[0]))[0]

    def answers(self, episode: Episode) -> np.ndarray:
        """Give the actions (T, actions) that the agent takes when it is shown the episode."""
        return self.at(episode, np.arange(len(episode)), episode.states[:-1])

    def resume(
        self, episode: Episode, starts: np.ndarray, noise: np.ndarray | None = None
    ) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        """Give a controller that plays branch i on from the memory of step `starts[i]`.

        Call it at every step of a branch, also where its answer is overruled, so that the agent
        sees that step. `noise` is that of `Access.branch`, and also renews the agent's own draws.
        """
        if not self.has_memory:
            return lambda at, rows, states: self(states, int(at[0]))
        memory = self.memories(episode)[starts]
        if noise is not None:
            clock_of(memory)[:, 0] = ~np.asarray(noise).astype(np.uint64)  # no episode's seed

        def controller(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
            actions, memory[rows] = self.step(states, memory[rows], int(at[0]))
            return actions

        return controller

    def act(
        self, observations: Batch, memory: np.ndarray, place: str, masks: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`step`, for a batch of raw observations and perhaps (n, choices) legal actions."""
        options: dict[str, Any] = {"action_masks": masks} if self.agent.masked else {}
        if not self.has_memory:
            return self._ask(observations, options, place)[0], memory
        clock = clock_of(memory)
        if self.agent.samples:
            options["draws"] = clock
        if self.agent.remembers:
            actions, after = self._recall(observations, memory, options, place)
        else:
            actions, after = self._ask(observations, options, place)[0], memory.copy()
        clock_of(after)[:] = clock + _TICK
        return actions, after

    def _recall(
        self, observations: Batch, memory: np.ndarray, options: dict, place: str
    ) -> tuple[np.ndarray, ...]:
        started = clock_of(memory)[:, 1] > 0
        if started.all() or not started.any():
            packing = self._packing or self._learn_packing(observations, options, place)
            own = packing.unpack(memory) if started[0] else None
            actions, own = self._ask(observations, options | {"memory": own}, place)
            return actions, packing.pack(own, len(actions))
        # An agent is told of an episode's start by None, so those rows are asked apart.
        parts = [
            self._recall(
                take_rows(observations, rows), memory[rows], take_rows(options, rows), place
            )
            for rows in (~started, started)
        ]
        order = started.argsort(kind="stable").argsort()
        return tuple(np.concatenate(part)[order] for part in zip(*parts, strict=True))

    def _learn_packing(self, observations: Batch, options: dict, place: str) -> Packing:
        """Take two steps, since a first memory may have a narrower type than later ones."""
        rows = np.zeros(_PROBE_ROWS, int)
        batch, options = take_rows(observations, rows), take_rows(options, rows)
        _, first = self._ask(batch, options | {"memory": None}, place)
        packing = Packing([first], len(rows))
        copy = packing.unpack(packing.pack(first, len(rows)))
        _, second = self._ask(batch, options | {"memory": copy}, place)
        self._packing = Packing([first, second], len(rows))
        return self._packing

    def _ask(self, observations: Batch, options: dict, place: str) -> tuple[np.ndarray, Any]:
        """Give the agent's actions, checked, and its memory in its own form."""
        count, wanted = _count(observations), len(self._widths)
        try:
            answer = self.agent.act(observations, **options)
            answer, memory = answer if self.agent.remembers else (answer, ())
        except Exception as error:
            raise InputError(
                f"the agent raised {type(error).__name__}{place}, given a batch of observations "
                f"of shape {_shape(observations)}: {error}"
            ) from error
        try:
            answer = np.asarray(answer, float)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"the agent gave a {type(answer).__name__}{place}, which is no array of actions "
                f"({error})"
            ) from error
        if answer.size != count * wanted or (count > 1 and len(answer) != count):
            raise InputError(
                f"the agent gave shape {answer.shape}{place} for {count} observation(s); it must "
                f"map a batch to a batch of shape {(count, *self.adapter.action_space.shape)}"
            )
        if not np.isfinite(answer).all():
            raise InputError(f"the agent gave a NaN or infinite action{place}")
        actions = self.adapter.to_actions(answer.reshape(count, wanted))
        if not self._continuous:
            wrong = (actions != np.rint(actions)) | (actions < 0) | (actions >= self._widths)
            if wrong.any():
                raise InputError(
                    f"the agent gave the action {answer.ravel()[wrong.argmax()]:g}{place}, "
                    f"which is not in {self.adapter.action_space}"
                )
        return np.rint(actions) if self._whole else actions, memory


@lru_cache(maxsize=4)
def _memories(policy: Policy, episode: Episode) -> np.ndarray:
    """Show the agent the episode again. That also serves stored episodes, logs and other agents."""
    rows = [policy.first_memory([episode.seed])]
    for step in range(len(episode)):
        rows.append(policy.step(episode.states[[step]], rows[-1], step)[1])
    rows[0] = np.pad(rows[0], ((0, 0), (0, rows[1].size - rows[0].size)))
    return np.concatenate(rows)


def take_rows(batch: Batch, rows: Any) -> Batch:
    if isinstance(batch, dict):
        return {key: take_rows(part, rows) for key, part in batch.items()}
    return batch[rows]


def _count(batch: Batch) -> int:
    return _count(next(iter(batch.values()))) if isinstance(batch, dict) else len(batch)


def _shape(batch: Batch) -> object:
    return (
        {k: _shape(part) for k, part in batch.items()} if isinstance(batch, dict) else batch.shape
    )
