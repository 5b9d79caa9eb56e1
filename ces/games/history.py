"""Interventions on what an agent with a memory saw at earlier steps. They need no simulator.

The agent is shown the recorded steps again with some states replaced, which gives the memory that
it would then have had.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from ces.agents.policy import Policy
from ces.core.episode import Background, Episode
from ces.core.features import column_owners, encode_all, mix
from ces.core.hashing import content_hash
from ces.envs.adapter import Adapter

SAMPLES = 16
"""The most background samples that are followed through the past."""
_NEGLIGIBLE = 0.01  # of the change in action when every state is replaced at every step
REACH = 4
"""The earlier steps that are changed where pictures are costly. That covers the usual stack."""
_COSTLY_BYTES = 2**20
_BATCH_BYTES = 32_000_000  # of the memories in one batch

Show = Callable[[int], np.ndarray]
"""Gives the rows (n, columns) that n runs see at a step."""


def is_costly(adapter: Adapter, episode: Episode) -> bool:
    """Whether the episode's pictures are too large and many to show the agent again and again."""
    return adapter.observation_bytes * len(episode) > _COSTLY_BYTES


class History:
    """One episode's past, and what each background sample shows in its place.

    A sample shows consecutive steps of its own episode. Even samples show the step with the same
    number, which keeps a cue that always comes at one time on time. Odd ones start from the
    sample's own step, so that a state which follows the clock is changed too.
    """

    def __init__(self, policy: Policy, episode: Episode, background: Background) -> None:
        self.policy, self.episode, self._pool = policy, episode, background.pool_states
        self.is_short = is_costly(policy.adapter, episode)
        rows = background.rows[: SAMPLES // 2 if self.is_short else SAMPLES]
        self.samples = len(rows)
        lasts = np.unique(background.last)
        firsts = np.append(0, lasts[:-1] + 1)
        self.aligned = (np.arange(len(rows)) % 2 == 0) & (len(lasts) > 1)
        owners = np.searchsorted(lasts, rows)
        owners[self.aligned] = np.arange(self.aligned.sum()) % len(lasts)
        self._first, self._length = firsts[owners], (lasts - firsts + 1)[owners]
        self._offset = np.where(self.aligned, 0, rows - self._first)
        self._starts: dict[tuple[int, int], int] = {}
        self._forgotten: dict[int, np.ndarray] = {}

    @property
    def content(self) -> str:
        """A hash of what the samples show."""
        return content_hash(self._pool, self._first, self._offset)

    def others(self, steps: np.ndarray | int, samples: np.ndarray) -> np.ndarray:
        """Give the rows (n, columns) that the samples (n,) show at those steps."""
        place = (self._offset[samples] + steps) % self._length[samples]
        return self._pool[self._first[samples] + place]

    def masked(self, keep: np.ndarray, samples: np.ndarray) -> Show:
        """Show the states in `keep` (n, states) as they were, and the rest from the samples."""
        variables, states = self.episode.state_variables, self.episode.states
        return lambda step: mix(variables, keep, states[step], self.others(step, samples))

    def replay(
        self, show: Show, first: int, start: int, stop: int, memory: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the agent from step `first`, by default with the memory that it really had there.

        Give its actions (stop − start, n, actions) from step `start` on, and its last memory.
        """
        if memory is None:
            memory = self.policy.memories(self.episode)[[first] * len(show(first))]
        actions = np.empty((stop - start, len(memory), self.episode.actions.shape[1]))
        for step in range(first, stop):
            answer, memory = self.policy.step(show(step), memory, step)
            if step >= start:
                actions[step - start] = answer
        return actions, memory

    def actions_after(self, pasts: np.ndarray, first: int, start: int, stop: int) -> np.ndarray:
        """Show the rows (n, steps, columns) from step `first` on, and then the recorded ones."""

        def show(step: int) -> np.ndarray:
            inside = first <= step < first + pasts.shape[1]
            return pasts[:, step - first] if inside else self.episode.states[[step] * len(pasts)]

        return self.replay(show, min(first, start), start, stop)[0]

    def answers(self, masks: np.ndarray, samples: np.ndarray, steps: list[int]) -> list[np.ndarray]:
        """Give the actions (masks, samples, actions) at each of the rising steps."""
        if self.is_short and len(steps) > 1:
            return [self.answers(masks, samples, [step])[0] for step in steps]
        keep, own = masks.repeat(len(samples), axis=0), np.tile(samples, len(masks))
        start, stop = steps[0], steps[-1] + 1
        first, wanted = self.first_step(start, stop), np.subtract(steps, start)
        parts = [
            self.replay(self.masked(keep[rows], own[rows]), first, start, stop)[0][wanted]
            for rows in self.batches(len(keep))
        ]
        return list(np.concatenate(parts, axis=1).reshape(len(steps), len(masks), len(samples), -1))

    def memory(self, start: int, stop: int, keep: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Give the memory (n, bytes) at a frame's start, had only `keep` (n, states) been seen."""
        asked, back = np.unique(np.column_stack([keep, samples]), axis=0, return_inverse=True)
        show = self.masked(asked[:, :-1] > 0, asked[:, -1])
        return self.replay(show, self.first_step(start, stop), start, start)[1][back]

    def first_step(self, start: int, stop: int) -> int:
        """Find how far back the actions of steps `start` to `stop` reach.

        The distance doubles until replacing everything before it hardly changes them.
        """
        if self.is_short:
            return max(start - REACH, 0)
        if (start, stop) not in self._starts:
            show = self._nothing_kept()
            whole = self.replay(show, start, start, stop, self._forgetting(start))[0]
            limit, distance = _NEGLIGIBLE * self.change(whole, start).mean(axis=0), 0
            while (first := max(start - distance, 0)) > 0:
                actions, _ = self.replay(
                    self._all_kept, first, start, stop, self._forgetting(first)
                )
                if (self.change(actions, start).mean(axis=0) <= limit).all():
                    break
                distance = max(2 * distance, 1)
            self._starts[start, stop] = first
        return self._starts[start, stop]

    def change(self, actions: np.ndarray, start: int) -> np.ndarray:
        """(steps, n, actions) -> (n, actions): the squared distance from the agent's own."""
        variables, own = self.episode.action_variables, self._actions[start : start + len(actions)]
        gaps = encode_all(variables, actions) - encode_all(variables, own[:, None])
        return (gaps**2).sum(axis=0) @ np.eye(len(variables))[column_owners(variables)]

    def batches(self, count: int, memories: int = 1) -> Iterator[slice]:
        """Split `count` runs, each with so many memories, into batches of bounded size."""
        size = _BATCH_BYTES // max(memories * self.policy.memories(self.episode).shape[1], 1)
        return (slice(first, first + size) for first in range(0, count, size))

    @cached_property
    def _actions(self) -> np.ndarray:
        """(T, actions): the agent's answers to the episode, which a log's actions may not be."""
        return self.policy.answers(self.episode)

    def _forgetting(self, step: int) -> np.ndarray:
        """Give each sample's memory (samples, bytes) at a step, with all before it replaced."""
        if step not in self._forgotten:
            known = max((other for other in self._forgotten if other < step), default=0)
            memory = self.replay(
                self._nothing_kept(), known, step, step, self._forgotten.get(known)
            )
            self._forgotten[step] = memory[1]
        return self._forgotten[step]

    def _all_kept(self, step: int) -> np.ndarray:
        return self.episode.states[[step] * self.samples]

    def _nothing_kept(self) -> Show:
        nothing = np.zeros((self.samples, len(self.episode.state_variables)), bool)
        return self.masked(nothing, np.arange(self.samples))
