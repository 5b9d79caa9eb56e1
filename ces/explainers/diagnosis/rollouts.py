"""Play episodes to their ends: quickly on a branch to propose, and on the stock env to confirm."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from ces.core.budget import Budget
from ces.core.episode import Episode
from ces.core.records.coverage import TOO_SMALL, Omission
from ces.core.settings import MAX_STEPS
from ces.engines.access import Access, Controller
from ces.envs.adapter import Adapter
from ces.explainers.diagnosis.returns import spared
from ces.games.endings import branch_episodes
from ces.sampling.playing import Amend
from ces.sampling.recording import play_episodes
from ces.sampling.subject import Subject

T = TypeVar("T")

_NUMBERS_A_BATCH = 8_000_000
_LONGEST_OVERTIME = 1000


class Ending(NamedTuple):
    total_reward: float
    success: bool | None
    steps: int
    spared: float
    """Unless it succeeded, the costs of the real episode that it escaped by ending first."""
    last_state: bytes

    @classmethod
    def of(cls, adapter: Adapter, episode: Episode, real: Episode) -> "Ending":
        success, last = adapter.outcome(episode)[1], episode.states[-1].tobytes()
        escaped = 0.0 if success else spared(episode, real)
        return cls(episode.total_reward, success, len(episode), escaped, last)


def horizon(subject: Subject, episodes: Sequence[Episode], budget: Budget) -> int:
    """The step at which the stock env cuts an episode short, which branches must be told.

    An env that keeps its own clock shows it only by timing out. Until then we guess, as far out as
    leaves room for some hundreds of branches. That can misrank proposals, but misstates nothing.
    """
    limits = [len(episode) for episode in episodes if not episode.terminated]
    limits += filter(None, [subject.world.time_limit])
    longest = max(map(len, episodes))
    guess = longest + max(longest, min(budget.left // 400, _LONGEST_OVERTIME))
    return max(min(*(limits or [guess]), MAX_STEPS), longest)


@dataclass(frozen=True, eq=False)
class Rollouts:
    """Branches of one episode that run until they terminate or reach step `limit`."""

    access: Access
    adapter: Adapter
    episode: Episode
    limit: int

    def price(self, start: int, count: int = 1) -> int:
        # The step past the limit tells a timeout from an ending just at the limit.
        return self.access.price(start, count, self.limit + 1 - start)

    def run(
        self,
        starts: Mapping[T, int],
        controller: Callable[[Sequence[T]], Controller],
        budget: Budget,
        noise: np.ndarray | None = None,
    ) -> dict[T, Ending]:
        """The endings of as many of the first trials as the budget surely covers.

        `starts` gives each trial's first step, and `controller` steers a batch of trials. A branch
        that ends early costs less than its price, which makes room for more.
        """
        endings: dict[T, Ending] = {}
        trials, steps = list(starts), np.array(list(starts.values()))
        while count := self._batch_size(steps[len(endings) :], budget):
            own = slice(len(endings), len(endings) + count)
            draws = None if noise is None else noise[own]
            played = self.branch(steps[own], controller(trials[own]), draws)
            found = [Ending.of(self.adapter, episode, self.episode) for episode in played]
            endings.update(zip(trials[own], found, strict=True))
        return endings

    def branch(
        self, starts: np.ndarray, controller: Controller, noise: np.ndarray | None = None
    ) -> list[Episode]:
        return branch_episodes(
            self.access, self.adapter, self.episode, starts, self.limit, controller, noise
        )

    def _batch_size(self, starts: np.ndarray, budget: Budget) -> int:
        starts = starts[: max(1, _NUMBERS_A_BATCH // (self.limit * self.episode.states.shape[1]))]
        if not self.access.mixes_starts:
            starts = starts[np.logical_and.accumulate(starts == starts[:1])]
        return int((np.cumsum([self.price(start) for start in starts]) <= budget.left).sum())


def replay(
    subject: Subject,
    seeds: Sequence[int],
    budget: Budget,
    amend: Amend | None = None,
    *,
    detailed: bool = False,
) -> list[Episode]:
    """Whole episodes on the stock env, or none if one outlasts its share of the budget."""
    if not (steps := min(budget.left // len(seeds), MAX_STEPS)):
        return []
    episodes = play_episodes(subject, seeds, amend, steps=steps, detailed=detailed)
    cut = any(len(episode) == steps and not episode.terminated for episode in episodes)
    return [] if cut and steps != subject.world.time_limit else episodes


def shortfall(what: str) -> Omission:
    """Say that the budget did not cover `what`."""
    return Omission(what=what, why=TOO_SMALL, remedy="raise --budget")
