"""An agent in its env, with the background pools that were recorded for it once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ces.benchmark.subjects import benchmark_agent
from ces.core.episode import Background, Episode
from ces.core.settings import Settings
from ces.formats.episode import load_background
from ces.games.problem import Problem, build_problem
from ces.metrics.reference import fresh_pool
from ces.metrics.truth import Known
from ces.sampling.recording import draw_background, record_episode, record_pool
from ces.sampling.subject import Subject

_POOL_FIELDS = ("background_source", "background_episodes", "background_seed")


@dataclass(frozen=True)
class PreparedAgent:
    name: str
    subject: Subject
    known: Known | None
    pool_settings: Settings
    sources: list[Path]
    """The job's inputs. A pool that is not among them is recorded here."""

    @cached_property
    def pool(self) -> Background:
        """Explanations draw their background from these episodes."""
        if (path := Path("pools", f"{self.name}.npz")) in self.sources:
            return load_background(path)
        recipe = self.pool_settings
        return record_pool(self.subject, recipe.background_episodes, recipe.background_seed)

    @cached_property
    def fresh(self) -> Background:
        """Only the metrics see these episodes."""
        path = Path("pools", f"{self.name}.fresh.npz")
        return load_background(path) if path in self.sources else fresh_pool(self.subject)

    def judging(self, plausible: dict[str, list[str]]) -> dict[str, Any]:
        """The metrics take these arguments. Plausible causes count only in their own env."""
        fits = set(plausible) == {variable.name for variable in self.subject.adapter.actions}
        return {"fresh": self.fresh, "known": self.known, "plausible": plausible if fits else None}

    def episode(self, seed: int) -> Episode:
        return record_episode(self.subject, seed)

    def succeeds(self, episode: Episode) -> bool:
        return bool(self.subject.adapter.outcome(episode)[1])

    def pose(
        self,
        episode: Episode,
        settings: Settings,
        *,
        draw: int = 0,
        pool: Background | None = None,
        cache: Path | None = None,
    ) -> Problem:
        """Settings that ask for another pool than the recorded one get theirs recorded here.

        Each `draw` takes other samples from the pool. With one for each episode, an interval over
        episodes covers the luck of the draw too.
        """
        same = all(getattr(settings, f) == getattr(self.pool_settings, f) for f in _POOL_FIELDS)
        if pool is None and same and settings.background_source == "other_episodes":
            pool = self.pool
        settings = settings.replace(background_seed=settings.background_seed + draw)
        background = None if pool is None else draw_background(pool, settings)
        return build_problem(
            self.subject,
            settings=settings,
            episode=episode,
            background=background,
            cache=cache,
        )


def source_of(name: str, sources: list[Path]) -> str:
    """An agent that this run trained takes the place of the released one of the same name."""
    trained = Path("agents", f"{name}.npz")
    return str(trained) if trained in sources else name


def prepare_agent(name: str, sources: list[Path], pool_settings: Settings) -> PreparedAgent:
    found = benchmark_agent(source_of(name, sources))
    return PreparedAgent(name, found.open(), found.known, pool_settings, sources)
