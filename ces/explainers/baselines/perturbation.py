"""Baselines that score an edge by changing its source, and random scores for comparison."""

from collections.abc import Iterator

import numpy as np

from ces.core.edges import ScoredEdge
from ces.core.features import assign
from ces.core.settings import MAX_TABLE_INPUTS
from ces.core.variables import differences
from ces.explainers.baselines.listing import from_games, from_steps
from ces.explainers.view import ProblemView
from ces.games.game import Game, all_masks
from ces.games.shapley import shapley_values
from ces.games.values import sufficiency

_NUDGE = 0.1  # standard deviations of the background; a category steps to its neighbours


def occlusion(view: ProblemView) -> Iterator[ScoredEdge]:
    """The mean squared change when one input alone is redrawn."""

    def scores(game: Game) -> np.ndarray:
        all_but_one = ~np.eye(len(game.layout.inputs), dtype=bool)
        return np.nan_to_num(1 - sufficiency(game, all_but_one))

    return from_games(view, scores)


def exact_shap(view: ProblemView) -> Iterator[ScoredEdge]:
    """|φ| of the game's mean outcomes, summed over an output's columns and steps."""

    def scores(game: Game) -> np.ndarray:
        inputs = len(game.layout.inputs)
        if inputs > MAX_TABLE_INPUTS:
            raise NotImplementedError(f"exact SHAP takes at most {MAX_TABLE_INPUTS} inputs")
        values, valid = game.evaluate(all_masks(inputs))
        valid = valid | ~valid.any(axis=1, keepdims=True)  # every subset needs a value
        worths = (values * valid[..., None]).sum(axis=1) / valid.sum(axis=1, keepdims=True)
        starts = np.unique(game.layout.owners, return_index=True)[1]
        return np.add.reduceat(np.abs(shapley_values(worths)), starts, axis=1)

    return from_games(view, scores)


def finite_difference(view: ProblemView) -> Iterator[ScoredEdge]:
    """How far the action moves when one state is nudged up and down.

    A discrete action seldom moves at all, so its scores are used where the agent offers them.
    """
    variables, spread = view.state_variables, view.pool.state_spread
    kinds = [variable.kind for variable in view.action_variables]

    def nudged(row: np.ndarray, sign: int) -> np.ndarray:
        values = [
            (row[i] + sign).clip(0, v.width - 1) if v.labels else row[i] + sign * _NUDGE * spread[i]
            for i, v in enumerate(variables)
        ]
        return np.array([assign(variables, row, i, value) for i, value in enumerate(values)])

    def scores(step: int) -> np.ndarray:
        up, down = (nudged(view.episode.states[step], sign) for sign in (1, -1))
        if hasattr(view.agent, "scores") and kinds == ["categorical"]:
            high, low = (view.agent.scores(view.observations(rows)) for rows in (up, down))
            return np.ptp(np.nan_to_num(high - low), axis=1, keepdims=True)
        return np.abs(differences(view.action_variables, view.policy(up), view.policy(down)))

    return from_steps(view, scores)


def random_edges(view: ProblemView) -> Iterator[ScoredEdge]:
    draw = view.generator.random
    return from_games(view, lambda game: draw((len(game.layout.inputs), len(game.layout.outputs))))
