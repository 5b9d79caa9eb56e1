"""The simplest scores of an edge: by changing its source, by correlation, and at random."""

from collections.abc import Iterator

import numpy as np
from sklearn.preprocessing import scale

from ces.core.edges import ScoredEdge
from ces.core.features import assign, column_owners, encode_all
from ces.core.variables import differences
from ces.explainers.baselines.listing import (
    FirstSamples,
    affordable_evaluations,
    discrete_scores,
    from_games,
    from_steps,
)
from ces.explainers.view import ProblemView
from ces.games.game import Game
from ces.games.values import CoalitionValues, sufficiency

_NUDGE = 0.1  # standard deviations of the background; a category steps to its neighbours


def occlusion(view: ProblemView) -> Iterator[ScoredEdge]:
    """The mean squared change when one input alone is redrawn."""

    def scores(game: Game) -> np.ndarray:
        inputs = len(game.layout.inputs)
        fewer = FirstSamples(game, affordable_evaluations(view) / (inputs + 2))
        return np.nan_to_num(1 - sufficiency(fewer, ~np.eye(inputs, dtype=bool)))

    return from_games(view, scores)


def occlusion_in_context(view: ProblemView) -> Iterator[ScoredEdge]:
    """The mean squared change when one input is switched between kept and redrawn.

    It is averaged over four contexts: the others all kept, all redrawn, and twice 70% of them kept.
    """

    def scores(game: Game) -> np.ndarray:
        inputs = len(game.layout.inputs)
        contexts = view.generator.random((4, inputs)) < [[1], [0], [0.7], [0.7]]
        # Each context comes first as it is, and then with each input switched.
        masks = np.vstack([*contexts[:, None] ^ np.eye(1 + inputs, inputs, -1, dtype=bool)])
        values = CoalitionValues(
            FirstSamples(game, affordable_evaluations(view) / len(masks)), masks
        )
        rows = np.arange(len(masks)).reshape(4, -1)
        return np.nan_to_num(np.mean([values.movement(r[1:], r[:1]) for r in rows], axis=0))

    return from_games(view, scores)


def finite_difference(view: ProblemView) -> Iterator[ScoredEdge]:
    """How far the action moves when one state is nudged up and down.

    A discrete action seldom moves at all, so its scores are used where the agent offers them.
    """
    variables, spread = view.state_variables, view.pool.state_spread

    def nudged(row: np.ndarray, sign: int) -> np.ndarray:
        values = [
            (row[i] + sign).clip(0, v.width - 1) if v.labels else row[i] + sign * _NUDGE * spread[i]
            for i, v in enumerate(variables)
        ]
        return np.array([assign(variables, row, i, value) for i, value in enumerate(values)])

    def scores(step: int) -> np.ndarray:
        up, down = (nudged(view.episode.states[step], sign) for sign in (1, -1))
        if (logits := discrete_scores(view, up)) is not None:
            return np.ptp(
                np.nan_to_num(logits - discrete_scores(view, down)), axis=1, keepdims=True
            )
        high, low = (view.policy(rows, step=step) for rows in (up, down))
        return np.abs(differences(view.action_variables, high, low))

    return from_steps(view, scores)


def correlation(view: ProblemView) -> Iterator[ScoredEdge]:
    """The largest |r| between a state's and an action's columns, in the background's episodes.

    It never calls the agent, and gives every frame the same scores.
    """
    pool, states, actions = view.pool, view.state_variables, view.action_variables
    x = scale(encode_all(states, pool.pool_states))
    y = scale(encode_all(actions, pool.pool_actions))
    strengths = np.abs(x.T @ y) / len(x)
    scores = np.zeros((len(states), len(actions)))
    np.maximum.at(scores, np.ix_(column_owners(states), column_owners(actions)), strengths)
    return from_steps(view, lambda step: scores)


def random_edges(view: ProblemView) -> Iterator[ScoredEdge]:
    draw = view.generator.random
    return from_games(view, lambda game: draw((len(game.layout.inputs), len(game.layout.outputs))))
