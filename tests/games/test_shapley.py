import numpy as np
import pytest

from ces.auditing.scoring import score
from ces.explainers.episodic import solve
from ces.games.shapley import attribute, attribute_with_shap
from experiments.stages.thesis.agreement import shap_rows
from tests.cases import posed, values


def test_a_linear_function_has_its_closed_form():
    rng = np.random.default_rng(0)
    weights, point, samples = rng.normal(size=(4, 2)), rng.normal(size=4), rng.normal(size=(9, 4))
    found = attribute(lambda x: x @ weights, point, samples)
    np.testing.assert_allclose(found.values, (point - samples.mean(axis=0))[:, None] * weights)


def test_our_values_equal_the_packages_despite_its_traps():
    """Over 100 samples, a flag that often equals the point's, and a tiny unit."""
    rng = np.random.default_rng(0)
    samples, point = rng.normal(size=(130, 4)) * [1, 1, 1e-10, 1], np.array([0.5, 1, 2e-10, -1])
    samples[:, 1] = samples[:, 1] > 0

    def function(x):
        return np.column_stack([x[:, 0] * x[:, 1] + 1e10 * x[:, 2], np.tanh(x[:, 0] * x[:, 3])])

    ours, theirs = (
        attribute(function, point, samples),
        attribute_with_shap(function, point, samples),
    )
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-9)
    np.testing.assert_allclose(ours.base, theirs.base)
    assert theirs.values[2, 0] > 1


@pytest.mark.parametrize("name", ["generated-1", "generated-1-discrete"])
def test_the_packages_rows_add_up_and_agree_with_the_metric(name):
    problem, fresh, _ = posed(name)
    explanation = solve(problem)
    rows = shap_rows(explanation, problem, fresh=fresh)
    for row in (row for row in rows if row["at"] == "first"):
        taken = problem.episode.actions[row["start"], explanation.actions.index(row["action"])]
        assert row["base"] + sum(row["values"]) == pytest.approx(1 if "discrete" in name else taken)
    metric = values(score(explanation, problem, fresh=fresh, measures=["shap"]))
    for at, suffix in ("average", ""), ("first", "_first"):
        masses = [row["mass"] for row in rows if row["at"] == at]
        assert np.mean(masses) == pytest.approx(metric[f"shap_mass{suffix}"])
