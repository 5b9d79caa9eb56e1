"""The end-to-end track: score one whole explanation, on the frames that it picked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ces.episode import Background
from ces.evaluation.answers import Answer, read_graph
from ces.evaluation.judge import Entry, Judge, fresh_pool
from ces.evaluation.metrics import Row, measure, require_measures
from ces.evaluation.subjects import Known
from ces.evaluation.variants import borrow, game_of, independent, make_variants
from ces.explanation import Explanation
from ces.frames import group
from ces.graph import backward
from ces.grouping import Grouping
from ces.problem import Problem
from ces.settings import Settings
from ces.variables import names_of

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
    measures = require_measures(measures)
    pool = fresh_pool(problem.world, problem.policy) if fresh is None else fresh

    def anew() -> tuple[Grouping, Answer]:
        other = independent(problem, pool)
        seeds = {key: getattr(other.settings, key) + 1 for key in ("frame_seed", "sampler_seed")}
        settings = other.settings.replace(**seeds)
        grouping = _regroup(problem, problem.episode.actions, settings)
        return grouping, choose_edges(replace(other, grouping=grouping, settings=settings))

    with threadpool_limits(1, "blas"):
        variants = make_variants(problem, pool, measures)
        entry = Entry(
            answer=read_graph(explanation.frames, explanation.states, explanation.actions),
            reruns={name: choose_edges(variants.pop(name)) for name in list(variants)},
            explanation=explanation,
            regroup=lambda actions: _regroup(problem, actions, problem.settings),
            anew=anew,
        )
        judge = Judge(problem, pool, known, plausible)
        return [row for name in measures for row in measure(name, judge, [entry])[0]]


def choose_edges(problem: Problem, **changes: object) -> Answer:
    """Backward Evaluation on the problem's own games, without confidences: no metric reads them."""
    settings = problem.settings.replace(**{**changes, "bootstrap": 0})
    graph = backward(borrow(problem, lambda *key: game_of(problem, *key), settings=settings))
    episode = problem.episode
    return read_graph(
        graph.frames, names_of(episode.state_variables), names_of(episode.action_variables)
    )


def _regroup(problem: Problem, actions: np.ndarray, settings: Settings) -> Grouping:
    limit = settings.max_frame_length
    longest = problem.world.adapter.max_frame_length if limit == "env" else limit
    return group(actions, problem.episode.action_variables, settings, longest)
