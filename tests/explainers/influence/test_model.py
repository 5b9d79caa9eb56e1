"""Equations, answers and task prediction, where the truth is known."""

import numpy as np
import pytest

from ces.core.variables import Variable
from ces.explainers.influence.answer import answer
from ces.explainers.influence.contrast import verdicts
from ces.explainers.influence.equations import REGRESSORS, Equation
from ces.explainers.influence.graph_file import GRAPHS, read_graph
from ces.explainers.influence.model import InfluenceModel
from ces.influence import starcraft
from experiments import task_prediction as prediction

GRAPH = read_graph(GRAPHS / "starcraft.yaml", starcraft.STATES, (starcraft.ACTION,), {})
DATA = starcraft.synthetic_transitions()
MODEL = InfluenceModel.fit(GRAPH, DATA, "linear")
VARIABLES = Variable("x"), Variable("turn", "angle"), Variable("gear", "categorical", ("a", "b"))
_RNG = np.random.default_rng(0)
ROWS = np.column_stack(
    [_RNG.normal(size=600), _RNG.uniform(-3, 3, 600), _RNG.integers(2, size=600)]
)


def take(data, rows):
    return type(data)(*(array[rows] for array in data))


@pytest.mark.parametrize("regressor", ["auto", *REGRESSORS])
@pytest.mark.parametrize(
    ("child", "parents", "truth"),
    [
        (0, (0, 1), ROWS[:, 0] + np.sin(ROWS[:, 1])),
        (1, (1, 2), (ROWS[:, 1] + ROWS[:, 2] + np.pi) % (2 * np.pi) - np.pi),
        (1, (2,), 3 - 6 * ROWS[:, 2]),
        (2, (2,), 1 - ROWS[:, 2]),
    ],
    ids=["number", "angle past pi", "angle as a level", "category"],
)
def test_every_regressor_learns_every_kind(regressor, child, parents, truth):
    equation = Equation.fit(VARIABLES, child, parents, ROWS[:500], truth[:500, None], regressor)
    assert (
        np.abs(VARIABLES[child].difference(equation(ROWS[500:])[:, 0], truth[500:])).mean() < 0.05
    )


def test_a_linear_equation_shows_its_numbers():
    truth = 0.5 * ROWS[:, 0] + 3 - 2 * np.sin(ROWS[:, 1])
    equation = Equation.fit(VARIABLES, 0, (0, 1), ROWS, truth[:, None], "auto")
    assert str(equation) == "x′ = x + 3 − 0.5·x − 2·sin(turn)"


def test_auto_leaves_the_line_for_a_curve():
    equation = Equation.fit(VARIABLES, 0, (0,), ROWS, np.cos(3 * ROWS[:, :1]), "auto")
    assert equation.regression.kind != "linear"


def test_the_starcraft_example():
    result = starcraft.example()
    facts = result.to_dict()
    sinks = ["destroyed units", "destroyed buildings"]
    assert (facts["why"]["heads"], facts["why_not"]["heads"]) == (["depots"], ["barracks"])
    assert (facts["why"]["predecessors"], facts["why"]["rewards"]) == (["marines"], sinks)
    assert facts["contrast"]["at_stake"] == sinks
    # 3 depots and 1 barracks make 13 marines, 1 and 2 make 6; each marine destroys half a unit.
    later = facts["later"]["predicted"]
    assert later["action"][7] - later["foil"][7] == pytest.approx(3.5, abs=0.05)
    assert "synthetic" in str(result) and facts["simulated"] is None


def test_the_minimal_explanation_skips_the_middle_of_a_long_chain(tmp_path):
    (tmp_path / "g.yaml").write_text(
        "rewards: destroyed units\nedges:\n- {from: [], to: workers, actions: attack}\n"
        "- {from: workers, to: depots}\n- {from: depots, to: marines}\n"
        "- {from: marines, to: destroyed units}"
    )
    graph = read_graph(tmp_path / "g.yaml", starcraft.STATES, (starcraft.ACTION,), {})
    chain = graph.chain(3, horizon=4)
    assert (chain.complete, chain.minimal) == ([0, 1, 3, 7], [0, 3, 7])
    assert graph.chain(3, horizon=3).rewards == []


@pytest.mark.parametrize("kept", [0, 1, 5])
def test_an_action_with_too_few_samples_is_reported(kept):
    attacks = DATA.actions[:, 0] == 3
    model = InfluenceModel.fit(GRAPH, take(DATA, ~attacks | (attacks.cumsum() <= kept)), "auto")
    plans = np.array([[[0.0]], [[3.0]]])
    text = str(answer(model, DATA.states[0], plans, 1, None, {"title": ""}))
    assert "Too few samples" in text and f"attack ({kept})" in text
    assert not MODEL.scarce


def test_a_wrong_direction_is_called_wrong():
    real, predicted = np.zeros((2, 2, 9))
    real[1, :3], predicted[1, :4] = [1, 1, 1], [5, -1, 0, 1]
    assert verdicts(MODEL, predicted, real)[:4] == [True, False, False, None]


def test_the_three_rules():
    taken = DATA.actions[:, 0]
    assert np.mean(prediction.least_error(MODEL, DATA.states, DATA.following) == taken) > 0.95
    assert np.mean(prediction.published(MODEL, DATA.states, DATA.following) == taken) < 0.05
    # An agent that attacks exactly when its army is healthy, and otherwise trains marines.
    own = take(DATA, taken == np.where(DATA.states[:, 4] > 5, 3, 2))
    habits = prediction.fit_closed_loop(MODEL, take(own, slice(350)), "mlp")
    guesses = prediction.state_only(MODEL, own.states[350:], habits)
    assert np.mean(guesses == own.actions[350:, 0]) > 0.75
