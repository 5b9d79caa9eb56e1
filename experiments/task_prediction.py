"""Task prediction: which action did the agent take? Three rules, each (n, ...) -> choices (n,)."""

import numpy as np

from ces.core.variables import differences
from ces.explainers.influence.equations import Equation
from ces.explainers.influence.model import InfluenceModel
from ces.explainers.influence.transitions import Transitions


def published(model: InfluenceModel, states: np.ndarray, following: np.ndarray) -> np.ndarray:
    """The choice with the equation that misses the true next state by the most."""
    return (_misses(model, states, following) * model.graph.acts).max(axis=2).argmax(axis=1)


def least_error(model: InfluenceModel, states: np.ndarray, following: np.ndarray) -> np.ndarray:
    """The choice whose equations come nearest to the true next state."""
    return (_misses(model, states, following) ** 2).sum(axis=2).argmin(axis=1)


def state_only(
    model: InfluenceModel, states: np.ndarray, closed_loop: list[Equation]
) -> np.ndarray:
    """`least_error`, against the next state that the agent usually brings about from here."""
    return least_error(
        model, states, np.column_stack([equation(states) for equation in closed_loop])
    )


def fit_closed_loop(model: InfluenceModel, own: Transitions, regressor: str) -> list[Equation]:
    """Each state's next value from all the states, under the agent's own actions. No groups."""
    variables = model.graph.states
    everyone = tuple(range(len(variables)))
    return [
        Equation.fit(variables, child, everyone, own.states, own.following[:, [child]], regressor)
        for child in everyone
    ]


def _misses(model: InfluenceModel, states: np.ndarray, following: np.ndarray) -> np.ndarray:
    """(n, choices, states): each prediction's distance from `following`, in standard deviations."""
    choices = model.graph.choices
    predicted = [
        model.predict(states, choices.actions(np.full(len(states), choice)))
        for choice in range(len(choices))
    ]
    gaps = differences(model.graph.states, np.stack(predicted, axis=1), following[:, None])
    return np.abs(gaps) / np.where(model.spread > 0, model.spread, np.inf)
