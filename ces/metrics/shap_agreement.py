"""Agreement of the stated causes with exact SHAP values, at three moments of each frame."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ces.core.features import column_owners, encode_all, flagged, mix
from ces.core.settings import MAX_TABLE_INPUTS
from ces.games.shapley import Attribution, Function, attribute
from ces.metrics.catalogue import MOMENTS
from ces.metrics.reference import Entry, Judge, Readings, tally
from ces.metrics.stability import chance_overlap

SAMPLES = 48
_ROUNDING = 1e-9


class Moment(NamedTuple):
    frame: int
    action: int
    at: str
    steps: list[int]
    signed: np.ndarray
    """(states,): φ along the action's deviation from its mean, averaged over the steps."""
    values: np.ndarray
    """(states, the action's columns): φ as it is, averaged over the steps."""
    base: np.ndarray


def moments(
    judge: Judge,
    nodes: np.ndarray,
    method: Callable[[Function, np.ndarray, np.ndarray], Attribution] = attribute,
) -> Iterator[Moment]:
    """SHAP at the (frames, actions) marked in `nodes`, leaving out actions at their very mean."""
    problem, episode = judge.problem, judge.episode
    variables, inputs = episode.action_variables, episode.state_variables
    owners, samples = column_owners(variables), problem.background.states[:SAMPLES]

    @cache
    def at_step(step: int) -> Attribution:
        # A group is one player, so a value is coded as the row that it comes from: 0 is real.
        rows = np.vstack([episode.states[step], samples])
        unlike = flagged(inputs, samples != rows[0])

        def act(codes: np.ndarray) -> np.ndarray:
            states = np.tile(rows[0], (len(codes), 1))
            for index, code in enumerate(codes.astype(int).T):
                states = mix(inputs, np.arange(len(inputs)) != index, states, rows[code])
            return encode_all(variables, problem.policy.at(problem.episode, step, states))

        return method(act, np.zeros(len(inputs)), unlike * np.arange(1.0, len(rows))[:, None])

    for frame, action in np.argwhere(nodes).tolist():
        start, stop = judge.spans[frame]
        series = episode.actions[start:stop, action]
        gaps = variables[action].difference(series, problem.action_value(frame, action))
        choices = {
            "average": problem.policy_steps(frame, action),
            "first": [start],
            "representative": [start + int(np.abs(gaps).argmin())],
        }
        for at, steps in choices.items():
            values = np.array([at_step(step).values[:, owners == action] for step in steps])
            deviation = values.sum(axis=1, keepdims=True)
            length = np.linalg.norm(deviation, axis=2, keepdims=True)
            base = at_step(steps[0]).base[owners == action]
            length[length <= _ROUNDING * np.linalg.norm(base)] = np.inf
            signed = (values * deviation / length).sum(axis=2).mean(axis=0)
            if signed.any():
                yield Moment(frame, action, at, steps, signed, values.mean(axis=0), base)


def overlap(signed: np.ndarray, causes: np.ndarray) -> dict[str, float]:
    """Signed values (states,) against a mask of causes. No causes agree with nothing."""
    order, size = np.argsort(-signed, kind="stable"), int(causes.sum())
    shared = int(causes[order[:size]].sum())
    return {
        "top1": float(causes[order[0]]),
        "precision": shared / max(size, 1),
        "jaccard": shared / max(2 * size - shared, 1),
        "mass": float(np.abs(signed[causes]).sum() / np.abs(signed).sum()),
    }


def agreement(judge: Judge, entries: Sequence[Entry]) -> list[Readings]:
    sides, width = [entry.answer["cause"] for entry in entries], len(judge.episode.state_variables)
    if width > MAX_TABLE_INPUTS:
        return [{} for _ in entries]
    found: list[dict[str, list[float]]] = [defaultdict(list) for _ in entries]
    for moment in moments(judge, np.any([side.examined for side in sides], axis=0)):
        for lists, side in zip(found, sides, strict=True):
            if not side.examined[moment.frame, moment.action]:
                continue
            causes = side.chosen[moment.frame, moment.action]
            for name, value in overlap(moment.signed, causes).items():
                lists[f"shap_{name}{MOMENTS[moment.at]}"].append(value)
            if moment.at == "average":
                size = int(causes.sum())
                lists["shap_chance"].append(size / width)
                lists["shap_jaccard_chance"].append(chance_overlap(size, size, width))
    return [{name: tally(values) for name, values in lists.items()} for lists in found]
