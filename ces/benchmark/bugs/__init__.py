"""The bugs track: a good agent fails in an env with one planted bug, and entrants name it."""

import math
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from ces.benchmark.asking import Failure, blamed
from ces.benchmark.bugs.entrants import ENTRANTS
from ces.benchmark.bugs.faults import Recipe
from ces.benchmark.bugs.planting import BugCase, build, draw_case
from ces.benchmark.bugs.problem import (
    Accusation,
    BugProblem,
    Usage,
    first_suspect,
    hidden_agent,
    hidden_factory,
)
from ces.benchmark.bugs.tasks import TASKS
from ces.core.errors import NoAccess
from ces.core.parallel import one_core
from ces.core.seeds import generator
from ces.metrics.referees import Scale

__all__ = ["BUG_FAMILIES", "ENTRANTS", "QUICK_FAMILIES", "run_case"]

BUG_FAMILIES = {family: task.cases for family, task in TASKS.items()}
"""Each family's number of cases."""
QUICK_FAMILIES = ("bugs-cartpole", "bugs-taxi", "bugs-shop", "bugs-router")


def run_case(
    family: str,
    seed: int,
    entrants: Mapping[str, Callable[..., Any]],
    outsiders: Collection[str] = (),
    budget: int | None = None,
    call_budget: float = math.inf,
) -> tuple[Scale, dict[str, dict[str, Any]]]:
    """Each entrant's result, whose value is 1 or 0. Budgets that are given here are binding."""
    if family == "bugs-hopper" and not find_spec("mujoco"):
        raise NoAccess("it needs MuJoCo, which the extra ces[mujoco] installs")
    results = {}
    # Steps can be counted only in this process, so the envs don't go to workers.
    with one_core(), threadpool_limits(1, "blas"):
        case = draw_case(family, seed)
        for name, entrant in entrants.items():
            usage = Usage(budget or math.inf, call_budget)
            problem = public_problem(case, usage, generator("bugs entrant", family, seed))
            result = _run(entrant, problem, case, usage, outsider=name in outsiders)
            cost = {"simulator_steps": usage.simulator_steps, "policy_calls": usage.policy_calls}
            results[name] = result | cost | {"label": case.label}
    return Scale(), results


def public_problem(case: BugCase, usage: Usage, rng: np.random.Generator) -> BugProblem:
    task = case.task
    defaults = {name: float(p.default) for name, p in task.parameters.items() if not p.hidden}

    def env_of(recipe: Recipe) -> tuple[Callable[..., gym.Env], dict[str, float]]:
        factory = hidden_factory(
            lambda arguments: build(task, recipe + Recipe(arguments)),
            defaults,
            recipe.time_limit or task.time_limit,
            usage,
        )
        return factory, {name: recipe.parameters.get(name, defaults[name]) for name in defaults}

    works_in, works_in_kwargs = env_of(case.working) if case.has_working_env else (None, None)
    return BugProblem(
        hidden_agent(case.agent, usage),
        *env_of(case.failing),
        works_in=works_in,
        works_in_kwargs=works_in_kwargs,
        states=list(task.states),
        actions=list(task.actions),
        budget=int(min(task.budget, usage.step_limit)),
        call_budget=usage.call_limit,
        generator=rng,
    )


def is_right(suspect: Accusation | None, case: BugCase) -> bool:
    """Whether an entrant's first suspect has the bug's kind, and only names that the bug has."""
    if suspect is None or case.kind == "none":
        return case.kind == "none" and (suspect is None or suspect.kind == "luck")
    # With one env, a faulty sensor or actuator can't be told from a policy that misuses it.
    as_policy = suspect.kind == "policy" and bool(case.names) and not case.has_working_env
    named = not case.names or (bool(suspect.names) and suspect.names <= set(case.names))
    return (suspect.kind == case.kind or as_policy) and named


def _run(
    entrant: Callable[..., Any], problem: BugProblem, case: BugCase, usage: Usage, *, outsider: bool
) -> dict[str, Any]:
    names = [*problem.states, *problem.actions, *problem.env_kwargs]
    try:
        with blamed(entrant) if outsider else nullcontext():
            suspect = first_suspect(entrant(problem), names)
        result = {"status": "scored", "value": float(is_right(suspect, case))}
    except NotImplementedError as error:
        result = {"status": "sat out", "reason": str(error) or "no reason given"}
    except Failure as error:
        # An explainer written for the other tracks fails here before it has made an env.
        result = {"status": "failed" if usage.envs else "misfit", "reason": str(error)}
    except Exception:
        if not usage.is_over:
            raise
    return {"status": "over budget"} if usage.is_over else result
