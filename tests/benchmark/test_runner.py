"""The fixed track: baselines, cutting to size, costs, and outside explainers."""

from dataclasses import replace

import numpy as np
import pytest

from ces.benchmark.contest import contest
from ces.core.edges import cut, read_edges, smaller
from ces.explainers.baselines import BASELINES
from ces.explainers.view import ProblemView
from tests.cases import (
    ACTIONS,
    STATES,
    TRUE_CAUSES,
    posed,
    stating,
    tanks,
    values,
)


def compete(**outsiders):
    problem, fresh = tanks()
    measures = ["sufficiency", "stability"]
    return contest(problem, fresh=fresh, measures=measures, baselines=["lime"], outsiders=outsiders)


@pytest.fixture(scope="module")
def generated():
    problem, fresh, known = posed("generated-2")
    return contest(problem, fresh=fresh, known=known)


@pytest.mark.parametrize("name", BASELINES)
def test_every_baseline_gives_sound_edges_twice_over(name):
    problem = posed("mountaincar-good")[0]
    answers = [list(BASELINES[name](ProblemView(replace(problem)))) for _ in range(2)]
    answer = read_edges(answers[0], len(problem.grouping.spans), ["x", "vx"], ["push"])
    assert answers[0] == answers[1] and any(side.examined.all() for side in answer.values())


@pytest.mark.parametrize("name", ["shap", "lime", "occlusion", "finite_difference"])
def test_baselines_rank_the_true_cause_first(name):
    answer = read_edges(BASELINES[name](ProblemView(tanks()[0])), 2, STATES, ACTIONS)
    true = stating(TRUE_CAUSES)
    assert (cut(answer, true)["cause"].chosen == true["cause"].chosen).all()


def test_integrated_gradients_of_a_linear_network_have_their_closed_form():
    import torch

    def agent(observations):
        return -observations[:, :2] * [1, 2]

    layer = torch.nn.Linear(3, 2, bias=False)
    layer.weight.data = -torch.tensor([[1.0, 0, 0], [0, 2, 0]])
    agent.module = lambda: layer
    problem, _ = tanks(agent)
    edges = BASELINES["integrated_gradients"](ProblemView(problem))
    scores = read_edges(edges, 2, STATES, ACTIONS)["cause"].scores
    gaps = np.abs(problem.episode.states[:4] - problem.background.states.mean(axis=0)).mean(axis=0)
    np.testing.assert_allclose(scores[0], gaps * [[1, 0, 0], [0, 2, 0]], rtol=1e-4)


def test_a_random_explanation_scores_badly(generated):
    ours = values(generated.rows, method="faithful")
    guess = values(generated.rows, method="random", cut="faithful")
    assert (guess["cause_size"], guess["edges"]) == (ours["cause_size"], ours["edges"])
    for kind in "cause", "parent":
        for name in "precision", "recall", "auprc", "sufficiency", "necessity", "stability":
            assert guess[f"{kind}_{name}"] < ours[f"{kind}_{name}"] - 0.25
    assert "fidelity" not in ours and guess["shap_top1"] < 0.7


def test_curves_have_their_sizes_and_skips_their_reasons(generated):
    sizes = [values(generated.rows, method="shap", cut=k)["parent_size"] for k in "1234"]
    assert sizes == [1, 2, 3, 4]
    reasons = {skip["method"]: skip["reason"] for skip in generated.skipped}
    assert "torch" in reasons["integrated_gradients"] and "discrete" in reasons["influence"]


def test_shared_tables_are_charged_to_everyone_who_reads_them(generated):
    steps = {cost["method"]: cost["simulator_steps"] for cost in generated.costs}
    each_subset = 32 * 48
    assert steps["thesis"] == steps["shap"] == 2**9 * each_subset
    assert (steps["occlusion"], steps["lime"], steps["random"]) == (11 * each_subset, 0, 0)


def test_skipping_a_hard_target_does_not_pay():
    result = compete(lazy=lambda problem: [(k, "s0", "a0", 1) for k in range(2)])
    found = values(result.rows, method="lazy", cut="faithful")
    assert found["cause_sufficiency"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("explainer", "message"),
    [
        (lambda p: 1 / 0, "ZeroDivisionError: division by zero (test_runner.py, line"),
        (lambda p: exit(), "SystemExit"),
        (lambda p: None, "returned None"),
        (lambda p: [], "no edges"),
        (lambda p: {"a0": ["s0"]}, "return a list"),
        (lambda p: np.zeros((2, 3)), "is no edge"),
        (lambda p: [(2, "s0", "a0", 1)], "from 0 to 1"),
        (lambda p: [(0, "speed", "a0", 1)], "among s0, s1"),
        (lambda p: [(0, "a1", "a0", 1)], "never actions"),
        (lambda p: [(0, "s0", "a0", np.nan)], "finite"),
        (lambda p: [(0, "s0", "a0", 1)] * 2, "twice"),
        (lambda p: p.intervene(0, "a0", [[True]]), "shape (n, 3)"),
        (lambda p: p.intervene(-1, "a0", [[True] * 3]), "from 0 to 1"),
    ],
)
def test_nonsense_gets_a_clear_error_and_the_other_rows_survive(explainer, message):
    problem, fresh = tanks()
    result = contest(
        problem, fresh=fresh, measures=["size"], baselines=[], outsiders={"x": explainer}
    )
    (skip,) = result.skipped
    assert skip["status"] in ("failed", "misfit") and message in skip["reason"]
    assert {row["method"] for row in result.rows} == {"faithful", "thesis"}


def test_an_explainer_that_scribbles_on_its_problem_spoils_no_other_row():
    def scribble(problem):
        outcomes = problem.intervene(0, "s0", np.ones((1, 5), bool))
        for array in (*problem.episode, problem.background, *outcomes):
            array[:] = 0
        problem.frames.clear()
        problem.states.reverse()
        return [{"frame": 0, "source": "s0", "target": "a0", "score": 1}]

    rows = compete(scribble=scribble).rows
    assert [row for row in rows if row["method"] != "scribble"] == compete().rows != rows


def test_at_equal_size_both_presets_have_the_smaller_one_at_each_node():
    ours = read_edges(
        [(0, "s0", "a0", 1), (0, "s1", "a0", 2), (0, "s0", "a1", 1)], 1, STATES, ACTIONS
    )
    theirs = read_edges([(0, "s2", "a0", 1)], 1, STATES, ACTIONS)
    like = smaller(ours, theirs)
    assert np.argwhere(cut(ours, like)["cause"].chosen).tolist() == [[0, 0, 1]]
    assert np.argwhere(cut(theirs, like)["cause"].chosen).tolist() == [[0, 0, 2]]

    problem, fresh = tanks()
    rows = contest(problem, fresh=fresh, measures=["size"], baselines=[], equal=True).rows
    edges = {(r["method"], r["cut"]): r["value"] for r in rows if r["metric"] == "edges"}
    assert 0 < edges["faithful", "equal"] == edges["thesis", "equal"] <= edges["thesis", "own"]
