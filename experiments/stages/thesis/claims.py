"""Measure what the thesis's claims are about: one value a signal, or an episode of its method."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ces.core.records.explanation import Explanation
from ces.core.settings import Settings
from ces.explainers.episodic import solve
from ces.frames import group, squared_error
from experiments.subjects import prepare_agent
from experiments.tables import read_table, reading, write_table

Plausible = dict[str, list[str]]
Values = dict[str, float | None]


def measure_agent(
    *,
    agent: str,
    poor: str,
    sources: list[Path],
    pools: Settings,
    penalties: list[float],
    plausible: Plausible,
    scores: Path,
    explanations: Path,
    poor_explanations: Path,
    measures: Path,
) -> None:
    """`poor` is the agent that this one is compared with, episode seed by episode seed."""
    player, weak = prepare_agent(agent, sources, pools), prepare_agent(poor, sources, pools)
    scored = read_table(scores).query("track == 'end-to-end' and method == 'thesis'")
    theirs, rows = _read(poor_explanations), []
    for seed, ours in _read(explanations).items():
        own = scored[scored["seed"] == seed]
        values = _frames(ours, penalties) | _counts(ours)
        values |= _shap(dict(zip(own["metric"], own["value"], strict=True)))
        if other := theirs.get(seed):
            problem = weak.pose(weak.episode(seed), Settings(**other.settings), pool=player.pool)
            sense = leading_plausibility(ours, plausible)
            for suffix, rival in (("", other), ("_shared", solve(problem))):
                values["plausibility_gap" + suffix] = _gap(
                    sense, leading_plausibility(rival, plausible)
                )
        labels = own.iloc[0][["group", "run", "seed"]].to_dict()
        rows += [labels | reading(name, v) for name, v in values.items() if v is not None]
    write_table(measures, pd.DataFrame(rows))


def leading_plausibility(explanation: Explanation, plausible: Plausible) -> float | None:
    """The share of explained actions whose strongest cause is on the list.

    One cause an action compares any two agents at equal size.
    """
    verdicts = []
    for frame in explanation.frames:
        for action in (action for action, causes in frame.causes.items() if causes):
            edges = [e for e in frame.edges if e.kind == "cause" and e.target == action]
            verdicts.append(max(edges, key=lambda e: e.strength or 0).source in plausible[action])
    return float(np.mean(verdicts)) if verdicts else None


def balance_regret(frames: np.ndarray, losses: np.ndarray, chosen: int) -> float:
    """How far one c_D is from the best trade: frames + loss, each scaled to [0, 1] over all c_D."""
    costs = np.add(*((part - part.min()) / (np.ptp(part) or 1) for part in (frames, losses)))
    return float(costs[chosen] - costs.min())


def _frames(explanation: Explanation, penalties: list[float]) -> Values:
    actions, settings = np.array(explanation.trajectory.actions), Settings(**explanation.settings)
    variables = [explanation.variable(name) for name in explanation.actions]

    def split(**changes: Any) -> tuple[int, float]:
        """The number of frames, and the squared error as a share of the actions' whole variance."""
        grouping = group(actions, variables, settings.replace(**changes))
        loss = sum(map(squared_error, actions.T, grouping.own))
        return len(grouping.spans), loss / (squared_error(actions, [0, len(actions)]) or 1)

    (after, loss), (before, raw) = split(), split(reduce_frames=False, merge_frames=False)
    frames, losses = np.array([split(frame_penalty=c) for c in penalties]).T
    return {
        "frames_saved": before - after,
        "loss_added": loss - raw,
        "balance_regret": balance_regret(frames, losses, penalties.index(1)),
    }


def _counts(explanation: Explanation) -> Values:
    """Over the actions that the explanation speaks of, which are those with a cause."""
    told = [
        (len(causes), Counter(effect.action for effect in frame.effects)[action])
        for frame in explanation.frames
        for action, causes in frame.causes.items()
        if causes
    ]
    if not told:
        return {}
    causes, effects = np.array(told).T
    return {"one_or_two_causes": np.mean(causes <= 2), "up_to_ten_effects": np.mean(effects <= 10)}


def _shap(scores: dict[str, float]) -> Values:
    """Top-1 agreement over the frame; and at the step that is explained, less that at its first."""
    inside, first = scores.get("shap_top1_representative"), scores.get("shap_top1_first")
    return {"shap_agreement": scores.get("shap_top1"), "shap_gain_inside": _gap(inside, first)}


def _gap(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a - b


def _read(path: Path) -> dict[int, Explanation]:
    found: Iterator[Explanation] = map(
        Explanation.model_validate_json, path.read_bytes().splitlines()
    )
    return {explanation.seed: explanation for explanation in found if explanation.seed is not None}
