"""The fresh data behind every metric, and the one rule by which all methods are intervened on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps

import numpy as np

from ces.core.edges import Answer, Kind
from ces.core.episode import Background
from ces.core.grouping import Grouping
from ces.core.records.explanation import Explanation
from ces.core.settings import Settings
from ces.engines import open_access
from ces.games.problem import Problem
from ces.games.rollouts import MaskedRollouts
from ces.games.values import sufficiency
from ces.metrics.truth import Known
from ces.sampling.recording import draw_background, record_pool
from ces.sampling.subject import Subject

FRESH_SEED = 2**40
"""Far from any background seed that a person would type."""

# These are spelled out, so that retuning a preset can't change how methods are measured.
RULE = Settings(
    background=128,
    background_sampling="stratified",
    background_seed=FRESH_SEED,
    frame_actions="recorded",
    policy_at="spread",
    policy_steps=6,
    roll_past_end=True,
    drop_invalid=True,
    effect_swaps=16,
)


def fresh_pool(subject: Subject, episodes: int = 32, *, limit: int | None = None) -> Background:
    """Background episodes for the judge. One pool serves all of an agent's explanations."""
    return record_pool(subject, episodes, FRESH_SEED, limit=limit)


class Judge:
    """A method's episode, frames and agent, on a background that the method never saw."""

    def __init__(
        self,
        problem: Problem,
        pool: Background,
        known: Known | None = None,
        plausible: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        access = problem.access
        if problem.settings.engine == "gymnasium":
            access = open_access(problem.world, problem.episode, "auto")
        background = draw_background(pool, RULE)
        self.problem = replace(
            problem, access=access, background=background, settings=RULE, cache=None
        )
        self.episode, self.spans, self.pool = problem.episode, problem.grouping.spans, pool
        self.known, self.plausible = known or Known(), plausible
        self.blinder = MaskedRollouts(self.problem, pool)
        self._q: dict[tuple[Kind, int], dict[bytes, np.ndarray]] = {}

    @cached_property
    def large(self) -> Problem:
        """The same on 1,024 samples, to tell which true parents matter."""
        background = draw_background(self.pool, RULE.replace(background=1024))
        return replace(self.problem, background=background)

    def q(self, kind: Kind, frame: int, masks: np.ndarray) -> np.ndarray:
        """(m, sources) -> sufficiency (m, targets), NaN for a constant target. Remembered."""
        seen = self._q.setdefault((kind, frame), {})
        if new := {mask.tobytes(): mask for mask in masks if mask.tobytes() not in seen}:
            game = self.problem.policy_game if kind == "cause" else self.problem.dynamics_game
            seen.update(zip(new, sufficiency(game(frame), np.array([*new.values()])), strict=True))
        return np.array([seen[mask.tobytes()] for mask in masks])

    def varies(self, kind: Kind) -> np.ndarray:
        """(frames, targets): False where no intervention moves the target."""
        sources = (
            len(self.episode.state_variables) + (kind == "parent") * self.episode.actions.shape[1]
        )
        full = np.ones((1, sources), bool)
        return np.isfinite([self.q(kind, frame, full)[0] for frame in range(len(self.spans))])


@dataclass(frozen=True, eq=False)
class Entry:
    """All that a metric may see of a method. Its name is not here."""

    answer: Answer
    reruns: Mapping[str, Answer] = field(default_factory=dict)
    """Its answers to variants of the problem; see `ces.metrics.variants`."""
    explanation: Explanation | None = None
    """This and the next two are there only on the end-to-end track."""
    regroup: Callable[[np.ndarray], Grouping] | None = None
    """Its frames for other actions (T, actions)."""
    anew: Callable[[], tuple[Grouping, Answer]] | None = None
    """Its frames and edges with every seed changed."""

    def answers(self, kind: Kind) -> bool:
        """Whether it is scored on this kind of edge. A whole explanation always is."""
        return bool(self.answer[kind].examined.any() or self.explanation)


Tally = tuple[float, float]
"""A total and a count. With a count of zero, the metric is undefined for the episode."""
Readings = dict[str, Tally]
Measure = Callable[[Judge, Sequence[Entry]], list[Readings]]


def tally(values: Iterable[float]) -> Tally:
    array = np.array(list(values), float)
    return float(array.sum()), float(array.size)


def each(measure: Callable[[Judge, Entry], Readings]) -> Measure:
    """Turn a measure of one entry into a measure of a list of them."""

    @wraps(measure)
    def of_all(judge: Judge, entries: Sequence[Entry]) -> list[Readings]:
        return [measure(judge, entry) for entry in entries]

    return of_all
