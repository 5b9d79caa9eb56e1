"""The one way in which an explainer is called, and its answer checked."""

import math
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ces.benchmark.cost import OverBudget
from ces.core.edges import ASKED, Answer, read_edges
from ces.core.errors import InputError
from ces.core.variables import names_of
from ces.explainers.view import Explainer, ProblemView
from ces.games.problem import Problem


class Failure(Exception):
    """An outside explainer raised, or returned nonsense."""


class Misfit(Failure):
    """It answers another track's question, as with edges where steps were asked for."""


_STATUSES: dict[type, str] = {Failure: "failed", Misfit: "misfit", OverBudget: "over budget"}


def refusal(error: Exception) -> dict[str, Any]:
    """The status and reason of an entrant that raised this in place of an answer."""
    status = _STATUSES.get(type(error), "sat out")
    return {"status": status, "reason": str(error) or "no reason given"}


def ask(
    explainer: Explainer,
    problem: Problem,
    track: str = "stored",
    *,
    outsider: bool = False,
    call_budget: float = math.inf,
) -> Answer:
    """Its edges of the kinds that the track scores."""
    states, actions = names_of(problem.adapter.states), names_of(problem.adapter.actions)
    with blamed(explainer) if outsider else nullcontext():
        edges = _call(explainer, ProblemView(problem, track, call_budget))
        if _are_numbers(edges):
            raise Misfit("it returned a score for each step, and this track needs edges")
        answer = read_edges(edges, len(problem.grouping.spans), states, actions, ASKED[track])
    if outsider and not any(side.examined.any() for side in answer.values()):
        wanted = "edges" if track == "stored" else f"{ASKED[track][0]}s"
        raise Misfit(f"it returned no {wanted}; to sit an episode out, raise NotImplementedError")
    return answer


def ask_steps(
    explainer: Explainer, problem: Problem, *, outsider: bool = False, call_budget: float = math.inf
) -> np.ndarray:
    """(T,): its score for each step."""
    length = len(problem.episode)
    with blamed(explainer) if outsider else nullcontext():
        scores = _call(explainer, ProblemView(problem, "moments", call_budget))
        if not _are_numbers(scores):
            raise Misfit(f"this track needs a list of {length} numbers, one for each step")
        if len(scores) != length:
            raise InputError(f"it returned {len(scores)} scores for {length} steps")
        if not np.isfinite(scores).all():
            raise InputError(f"its score for step {np.isfinite(scores).argmin()} is not finite")
    return np.array(scores, float)


def _call(explainer: Explainer, view: ProblemView) -> Any:
    found = explainer(view)
    listable = isinstance(found, Iterable) and not isinstance(found, str | bytes | Mapping)
    return list(found) if listable else found


def _are_numbers(found: Any) -> bool:
    numbers = isinstance(found, list) and all(isinstance(x, Real | np.bool_) for x in found)
    return numbers and len(found) > 0


@contextmanager
def blamed(explainer: Explainer) -> Iterator[None]:
    """Turn whatever goes wrong in an outside explainer into a Failure that names its line."""
    try:
        with redirect_stdout(sys.stderr):  # standard output is for the results
            yield
    except (NotImplementedError, Misfit, OverBudget):
        raise
    except (Exception, SystemExit) as error:
        ours = str(Path(__file__).parents[1])
        file = getattr(getattr(explainer, "__code__", None), "co_filename", None)
        calls = [
            c for c in traceback.extract_tb(error.__traceback__) if not c.filename.startswith(ours)
        ]
        calls = [call for call in calls if call.filename == file] or calls
        place = f" ({Path(calls[-1].filename).name}, line {calls[-1].lineno})" if calls else ""
        kind = "" if isinstance(error, InputError) else f"it raised {type(error).__name__}: "
        raise Failure(f"{kind}{error}{place}") from error
