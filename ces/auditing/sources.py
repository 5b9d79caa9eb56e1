"""Where an audit's episodes come from: an env that plays them, or a log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from ces.agents import MlpAgent
from ces.agents.policy import Policy
from ces.core.episode import Background, Episode
from ces.core.errors import InputError
from ces.core.records.coverage import Omission
from ces.metrics.reference import fresh_pool
from ces.sampling.logged import OpenedLog
from ces.sampling.recording import record_episode
from ces.sampling.subject import Subject

_FEWEST_LOGGED = 4


class SourcedEpisode(NamedTuple):
    episode: Episode
    background: Background | None = None
    """None where it is to be recorded."""
    omitted: Sequence[Omission] = ()


@dataclass(frozen=True)
class PlayedEpisodes:
    subject: Subject

    @property
    def namesake(self) -> gym.Env:
        return self.subject.world.env

    @property
    def env(self) -> tuple[str, dict]:
        return self.subject.world.id, self.subject.world.kwargs

    @property
    def is_cacheable(self) -> bool:
        """Whether a hash covers all that decides the results: no code of the user's runs."""
        subject = self.subject
        is_stock = subject.world.reproducible and subject.adapter.success is None
        return is_stock and isinstance(subject.policy.agent.act, MlpAgent)

    def episode(self, seed: int) -> SourcedEpisode:
        return SourcedEpisode(record_episode(self.subject, seed))

    def fresh(self, limit: int) -> Background:
        """Episodes for the metrics, which no explanation draws on, within `limit` steps."""
        return fresh_pool(self.subject, limit=limit)

    def recipe(self) -> Callable[[], "PlayedEpisodes"]:
        """A function that can be pickled, and that builds this source in another process."""
        agent, make_world = self.subject.policy.agent, self.subject.world.recipe()

        def build() -> PlayedEpisodes:
            world = make_world()
            return PlayedEpisodes(Subject(Policy(agent, world.adapter), world))

        return build


class LoggedEpisodes:
    """Every second episode serves the backgrounds, and the others serve the metrics.

    An episode's number in the log stands for its seed. `opening` is `open_logged`, given all else.
    """

    is_cacheable = False

    def __init__(self, log: Sequence[Episode], opening: Callable[..., OpenedLog]) -> None:
        self._log, self._opening = log, opening
        self._first = opening(episode=log[0], others=log[1::2])
        self.subject, self.namesake = self._first.subject, self._first.namesake
        self.env = log[0].env or "a log", log[0].env_kwargs

    def episode(self, seed: int) -> SourcedEpisode:
        opened = self._opening(episode=self._log[seed], others=self._log[::2])
        episode = opened.episode
        if episode.seed != seed:
            episode = replace(episode, seed=seed, seeded=False)
        return SourcedEpisode(episode, opened.background, opened.omitted)

    def fresh(self, limit: int) -> Background:
        assert self._first.background is not None  # with no env there always is one
        return self._first.background


Source = PlayedEpisodes | LoggedEpisodes


def require_auditable(log: object, seeds: range) -> Sequence[Episode]:
    if not isinstance(log, Sequence) or not all(isinstance(run, Episode) for run in log):
        raise InputError("log must list episodes, as ces.read_log gives them")
    if len(log) < _FEWEST_LOGGED:
        raise InputError(
            f"the log has {len(log)} episode(s), and an audit needs {_FEWEST_LOGGED} so that "
            "others can serve as each one's background; explain them one at a time instead"
        )
    if seeds.stop > len(log):
        raise InputError(
            f"the log has {len(log)} episodes, too few for {len(seeds)} from number {seeds.start}; "
            "ask for fewer episodes"
        )
    if not all(np.isfinite(log[seed].total_reward) for seed in seeds):
        raise InputError(
            "an audit needs each episode's return; give the log a column called reward"
        )
    return log
