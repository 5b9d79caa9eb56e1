"""Suite 1: every explainer on one episode, with the same frames and interventions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ces.benchmark.asking import Failure, ask, refusal
from ces.benchmark.cost import Meter
from ces.benchmark.stored import STORED, episodes_of, read_suite
from ces.benchmark.subjects import benchmark_agent
from ces.benchmark.suites import BenchmarkCase
from ces.core.edges import cut, smaller
from ces.core.episode import Background
from ces.core.grouping import Grouping
from ces.core.settings import PRESETS
from ces.explainers.baselines import BASELINES
from ces.explainers.episodic import choose_edges
from ces.explainers.view import Explainer, problem_of
from ces.games.problem import Problem, build_problem
from ces.metrics import Row, measure, require_measures
from ces.metrics.reference import Entry, Judge, fresh_pool
from ces.metrics.truth import Known
from ces.metrics.variants import make_variants
from ces.sampling.subject import Subject

CONTEST_MEASURES = (
    "size",
    "sufficiency",
    "necessity",
    "shap",
    "fidelity",
    "stability",
    "randomisation",
    "recovery",
    "faults",
    "plausibility",
    "xrl",
)
CURVE_SIZES = (1, 2, 3, 4)
_CURVE_MEASURES = ("size", "sufficiency", "shap", "fidelity", "recovery", "plausibility")
# The cuts at which only some measures are taken.
_MEASURES_AT = {str(size): _CURVE_MEASURES for size in CURVE_SIZES} | {
    "equal": ("size", "sufficiency", "frame_fidelity", "recovery")
}
# How the thesis chooses edges. Its frames and its held means belong to the end-to-end track.
THESIS_SELECTION = PRESETS["thesis"].model_dump(
    include={"objective", "solver", "explain_every_action", "explain_derived", "draws"}
)
OURS: dict[str, Explainer] = {
    "faithful": lambda view: choose_edges(problem_of(view)),
    "thesis": lambda view: choose_edges(problem_of(view), **THESIS_SELECTION),
}
CONTEST_BASELINES = ("shap", "lime", "integrated_gradients", "occlusion", "influence", "random")


class Contest(NamedTuple):
    rows: list[Row]
    """method, cut, metric, value, total, count."""
    costs: list[Row]
    """method, simulator_steps, policy_calls, seconds."""
    skipped: list[Row]
    """method, status, reason."""


def contest(
    problem: Problem,
    *,
    fresh: Background | None = None,
    known: Known | None = None,
    plausible: Mapping[str, Sequence[str]] | None = None,
    measures: Iterable[str] = CONTEST_MEASURES,
    curves: bool = True,
    equal: bool = False,
    baselines: Iterable[str] = CONTEST_BASELINES,
    outsiders: Mapping[str, Explainer] | None = None,
) -> Contest:
    """Both presets at their own sizes, and every other method cut to each preset's sizes.

    With `curves`, the others are also cut to 1, 2, 3 and 4 sources a node. With `equal`, the
    presets are also cut to one size: at each node, the smaller of their two.
    """
    measures = require_measures(measures)
    pool = fresh_pool(problem.subject) if fresh is None else fresh
    methods = {**OURS, **{name: BASELINES[name] for name in baselines}, **(outsiders or {})}
    result, found = Contest([], [], []), {}
    with threadpool_limits(1, "blas"):
        meter = Meter(problem)
        variants = {k: Meter(v) for k, v in make_variants(problem, pool, measures).items()}
        for name, explainer in methods.items():
            method = partial(ask, explainer, outsider=name in (outsiders or {}))
            try:
                # The reruns go first, so that a method's imports stay out of its timed run.
                reruns = {key: variant.run(method)[0] for key, variant in variants.items()}
                answer, cost = meter.run(method)
            except (NotImplementedError, Failure) as error:
                result.skipped.append({"method": name, **refusal(error)})
                continue
            found[name] = Entry(answer, reruns)
            result.costs.append({"method": name, **asdict(cost)})

        judge, entries = Judge(problem, pool, known, plausible), _cut_to_size(found, curves)
        if equal:
            like = smaller(*(found[preset].answer for preset in PRESETS))
            entries |= {(name, "equal"): Entry(cut(found[name].answer, like)) for name in PRESETS}
        for name in measures:
            keys = [key for key in entries if name in _MEASURES_AT.get(key[1], measures)]
            measured = measure(name, judge, [entries[key] for key in keys])
            for (method_name, size), rows in zip(keys, measured, strict=True):
                result.rows.extend({"method": method_name, "cut": size, **row} for row in rows)
    return result


def stored_results(case: BenchmarkCase, outsiders: Mapping[str, Explainer]) -> dict[str, Row]:
    """Run the contest on a stored episode, and return each method's result for the runner."""
    (item,) = (
        i for i in read_suite(STORED).items if (i.subject, i.seed) == (case.subject, case.seed)
    )
    (episode,) = episodes_of(STORED, [item])
    grouping = Grouping.shared(item.boundaries, len(episode.action_variables))
    known = benchmark_agent(case.subject).known
    altered = bool(known and known.planted)
    found = contest(
        build_problem(
            _opened(case.subject), settings=PRESETS["faithful"], episode=episode, grouping=grouping
        ),
        known=known,
        measures=["faults"] if altered else CONTEST_MEASURES,
        curves=not altered,
        outsiders=outsiders,
    )
    return {skip["method"]: skip for skip in found.skipped} | {
        cost["method"]: {
            "status": "scored",
            "readings": [row for row in found.rows if row["method"] == cost["method"]],
            "timings": [] if altered else [cost],
        }
        for cost in found.costs
    }


@lru_cache(1)
def _opened(name: str) -> Subject:
    """A subject keeps its background episodes, which its next case needs too."""
    return benchmark_agent(name).open()


def _cut_to_size(found: Mapping[str, Entry], curves: bool) -> dict[tuple[str, str], Entry]:
    entries = {}
    for name, entry in found.items():
        if name in PRESETS:
            entries[name, "own"] = entry
            continue
        for preset in PRESETS:
            like = found[preset]
            reruns = {
                key: cut(answer, like.reruns.get(key, like.answer))
                for key, answer in entry.reruns.items()
            }
            entries[name, preset] = Entry(cut(entry.answer, like.answer), reruns)
        for size in CURVE_SIZES if curves else ():
            entries[name, str(size)] = Entry(cut(entry.answer, found["faithful"].answer, size))
    return entries
