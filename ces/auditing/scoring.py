"""The end-to-end track: score one whole explanation, on the frames that it picked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ces.core.budget import Budget
from ces.core.edges import Answer, EdgeScores, read_graph
from ces.core.episode import Background
from ces.core.errors import NoAccess
from ces.core.grouping import Grouping
from ces.core.records.coverage import TOO_SMALL, Omission
from ces.core.records.explanation import Explanation
from ces.explainers.episodic import choose_edges
from ces.explainers.episodic.plan import Part, make_plan
from ces.games.problem import Problem, cut_frames, last_step
from ces.games.rollouts import HORIZON, REPEATS
from ces.metrics import Row, measure, require_measures
from ces.metrics.catalogue import METRICS
from ces.metrics.reference import RULE, Entry, Judge, fresh_pool
from ces.metrics.truth import Known
from ces.metrics.variants import independent, make_variants

DEFAULT_MEASURES = (
    "size",
    "sufficiency",
    "necessity",
    "replay",
    "effects",
    "shap",
    "fidelity",
    "stability",
    "recovery",
    "faults",
    "plausibility",
)
# The measures that may need more steps than there are, in the order in which they get them, each
# with how its metrics' names begin.
_COSTLY = {
    "effects": ("effect_agreement",),
    "frame_fidelity": ("frame_fidelity",),
    "fidelity": ("fidelity",),
    "stability": ("stability", "cause_stability", "parent_stability"),
    "randomisation": ("randomised",),
    "xrl": ("aim", "aum", "pgi", "pgu", "ris"),
}
_OF_PARENTS = ("parent_", "nodes", "edges")
_BLINDED_SETS = {"frame_fidelity": 2, "fidelity": 3}
_UNLIMITED = 2**62


class Measurements(NamedTuple):
    rows: list[Row]
    unmeasured: list[str]
    """The metrics that the access level or the budget ruled out."""
    omitted: list[Omission]


def score(
    explanation: Explanation,
    problem: Problem,
    *,
    fresh: Background | None = None,
    measures: Iterable[str] = DEFAULT_MEASURES,
    known: Known | None = None,
    plausible: Mapping[str, Sequence[str]] | None = None,
) -> list[Row]:
    """One row for each metric that is defined here. `problem` is what the explanation solved.

    `fresh` is the agent's `fresh_pool`, and is recorded if it is not given.
    """
    pool = fresh_pool(problem.subject) if fresh is None else fresh
    budget, judge = problem.subject.budget(_UNLIMITED), Judge(problem, pool, known, plausible)
    return Scorer(explanation, problem, judge, budget).score(require_measures(measures)).rows


class Scorer:
    """Measures what the access level and the budget allow, and lists the rest."""

    def __init__(
        self, explanation: Explanation, problem: Problem, judge: Judge, budget: Budget
    ) -> None:
        self.explanation, self.problem = explanation, problem
        self.judge, self.budget = judge, budget
        self.has_parents = explanation.parent_search not in ("actions", "none")
        # Sufficiency and necessity take a set for each state, and each batch two more.
        sets = 2 * len(explanation.states) + 6
        affordable = sets * RULE.background * len(problem.episode) <= budget.left / 2
        self.scores_parents = self.has_parents and affordable

    def score(self, measures: Sequence[str], *, sanity: bool = True) -> Measurements:
        """Without `sanity`, the method is not run again on other weights or on nudged states."""
        explanation, rows = self.explanation, {}
        answer = read_graph(explanation.frames, explanation.states, explanation.actions)
        entry = Entry(self._scored(answer), {}, explanation, self._regroup, self._anew)
        left_out: list[str] = []
        omitted = []
        if not self.scores_parents:
            left_out += _OF_PARENTS
            if self.has_parents:
                omitted.append(self._omission("the parents' metrics"))
            if explanation.frames[0].replay_error is None:
                left_out.append("replay_error")
        order = [name for name in measures if name not in _COSTLY] + [*_COSTLY]
        with threadpool_limits(1, "blas"):
            for name in (name for name in order if name in measures):
                try:
                    rows[name] = self._measure(name, entry, sanity or name == "stability")
                except NoAccess:
                    left_out += _COSTLY.get(name, ())
                    omitted.append(self._omission(f"the measure {name}"))
        unmeasured = [metric for metric in METRICS if metric.startswith(tuple(left_out))]
        found = [row for name in measures for row in rows.get(name, ())]
        return Measurements(
            [r for r in found if r["metric"] not in unmeasured], unmeasured, omitted
        )

    def _measure(self, name: str, entry: Entry, again: bool) -> list[Row]:
        if self._price(name) > self.budget.left:
            raise NoAccess(TOO_SMALL)
        variants = make_variants(self._for_variants(), self.judge.pool, [name] if again else [])
        with_parents = name == "stability" and self.scores_parents
        reruns = {key: self._rerun(variants.pop(key), with_parents) for key in list(variants)}
        return measure(name, self.judge, [replace(entry, reruns=reruns)])[0]

    def _price(self, name: str) -> int:
        """The most steps that a measure's own branches can take. The measures know no budget."""
        problem, frames = self.judge.problem, self.explanation.frames
        if name == "effects":
            ends = [
                (frame.start, max(steps))
                for frame in frames
                for action in self.explanation.actions
                if (steps := [effect.step for effect in frame.effects if effect.action == action])
            ]
            count = RULE.effect_swaps
        elif name in _BLINDED_SETS and self.judge.known.seeks_reward:
            ends = [
                (frame.start, min(last_step(problem), frame.stop + HORIZON)) for frame in frames
            ]
            count = _BLINDED_SETS[name] * REPEATS + 1
        else:
            return 0
        return sum(problem.access.price(start, count, end - start) for start, end in ends)

    def _for_variants(self) -> Problem:
        """The problem, set so that another background takes no more episodes than ours could."""
        problem, settings = self.problem, self.problem.settings
        others = settings.background_source == "other_episodes"
        if not others or problem.background.episodes == settings.background_episodes:
            return problem
        return replace(
            problem, settings=settings.replace(background_episodes=self.judge.pool.episodes)
        )

    def _rerun(self, variant: Problem, with_parents: bool) -> Answer:
        """The edges of a variant, found by the same searches as the explanation's or not at all."""
        told, settings = self.explanation, variant.settings
        if settings.causes_by != told.cause_search:  # for want of steps or of an env
            settings = settings.replace(cause_search=told.cause_search)
        # Elsewhere the choice of causes depends on that of the parents.
        apart = settings.solver == "exact" and settings.explain_every_action
        parts: tuple[Part, ...] = ("causes", "parents")
        if apart and not with_parents:
            parts = ("causes",)
        steps = max(1, min(self.budget.left, told.budget.limit if told.budget else _UNLIMITED))
        variant = replace(variant, settings=settings.replace(budget=steps))
        plan = make_plan(variant, variant.subject.budget(steps), parts)
        lacks_parents = "parents" in parts and self.has_parents and not plan.samples
        if plan.cause_search != told.cause_search or lacks_parents:
            raise NoAccess(TOO_SMALL)
        return self._scored(choose_edges(variant, parts))

    def _scored(self, answer: Answer) -> Answer:
        if self.scores_parents:
            return answer
        return answer | {
            "parent": EdgeScores.listing(np.full_like(answer["parent"].scores, np.nan))
        }

    def _regroup(self, actions: np.ndarray) -> Grouping:
        return cut_frames(self.problem.subject, actions, self.problem.settings)

    def _anew(self) -> tuple[Grouping, Answer]:
        other = independent(self._for_variants(), self.judge.pool)
        seeds = {key: getattr(other.settings, key) + 1 for key in ("frame_seed", "sampler_seed")}
        settings = other.settings.replace(**seeds)
        grouping = cut_frames(other.subject, other.episode.actions, settings)
        variant = replace(other, grouping=grouping, settings=settings)
        return grouping, self._rerun(variant, self.scores_parents)

    def _omission(self, what: str) -> Omission:
        if self.problem.access.level == "log":
            return Omission(what=what, why="there are only recorded episodes")
        return Omission(what=what, why=TOO_SMALL, remedy="raise the budget")
