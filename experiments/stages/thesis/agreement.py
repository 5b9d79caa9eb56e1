"""SHAP agreement frame by frame, from the shap package, with what a force plot needs."""

from typing import Any

from ces.core.edges import read_graph
from ces.core.episode import Background
from ces.core.errors import InputError
from ces.core.records.explanation import Explanation
from ces.core.settings import MAX_TABLE_INPUTS
from ces.core.variables import means
from ces.games.problem import Problem
from ces.games.shapley import attribute_with_shap
from ces.metrics.reference import Judge, fresh_pool
from ces.metrics.shap_agreement import moments, overlap


def shap_rows(
    explanation: Explanation, problem: Problem, *, fresh: Background | None = None
) -> list[dict[str, Any]]:
    """A row for each examined action of each frame, at its first and representative steps and on
    average (where `step` is None).

    base + Σ values = output: the action itself or, if it is discrete, whether it is the one
    mostly taken. `signed` holds the values that the agreement is computed on.
    """
    states, episode = explanation.states, problem.episode
    if len(states) > MAX_TABLE_INPUTS:
        raise InputError(f"exact SHAP takes at most {MAX_TABLE_INPUTS} states, not {len(states)}")
    pool = fresh_pool(problem.subject) if fresh is None else fresh
    side = read_graph(explanation.frames, states, explanation.actions)["cause"]
    rows = []
    for moment in moments(Judge(problem, pool), side.examined, attribute_with_shap):
        frame, variable = explanation.frames[moment.frame], episode.action_variables[moment.action]
        causes = side.chosen[moment.frame, moment.action]
        values, base = moment.values[:, 0], moment.base[0]
        if variable.kind == "categorical":
            one_hot = variable.encode(variable.mean(episode.actions[moment.steps, moment.action]))
            values, base = 2 * moment.values @ one_hot, 2 * moment.base @ one_hot
        rows.append(
            {
                "frame": moment.frame,
                "start": frame.start,
                "stop": frame.stop,
                "action": variable.name,
                "at": moment.at,
                "step": None if moment.at == "average" else moment.steps[0],
                "causes": frame.causes[variable.name],
                **overlap(moment.signed, causes),
                "chance": float(causes.mean()),
                "names": states,
                "features": means(episode.state_variables, episode.states[moment.steps]).tolist(),
                "values": values.tolist(),
                "signed": moment.signed.tolist(),
                "base": float(base),
                "output": float(base + values.sum()),
            }
        )
    return rows
