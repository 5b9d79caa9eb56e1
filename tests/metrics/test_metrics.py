"""Each metric on cases whose answer is known."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ces.auditing.scoring import score
from ces.core.edges import read_edges
from ces.core.errors import InputError
from ces.core.grouping import Grouping
from ces.explainers.episodic import solve
from ces.games.problem import build_problem
from ces.metrics import MEASURES
from ces.metrics.catalogue import METRICS
from ces.metrics.reference import Entry, Judge, fresh_pool
from ces.metrics.stability import chance_overlap, matched
from ces.metrics.truth import Fault, Known
from ces.metrics.variants import nudged
from ces.sampling.subject import open_subject
from tests.cases import (
    SMALL,
    STATES,
    TRUE_CAUSES,
    WRONG_CAUSES,
    Switch,
    explained,
    first_is_low,
    posed,
    read,
    stating,
    tanks,
    values,
)

approx = pytest.approx
PADDED = {"a0": ["s0", "s2"], "a1": ["s1", "s2"]}


def summed(observations):
    return -np.column_stack([observations[:, 0] + observations[:, 1], 0 * observations[:, 0]])


@pytest.mark.parametrize("name", MEASURES)
def test_every_measure_gives_catalogued_metrics_whatever_the_method_is_called(name):
    trained = name in ("randomisation", "fidelity", "frame_fidelity", "xrl")
    subject = "mountaincar-good" if trained else "generated-1"
    (problem, fresh, known), explanation = posed(subject), explained(subject)
    plausible = dict.fromkeys(explanation.actions, explanation.states[:2])
    first, second = (
        score(told, problem, fresh=fresh, measures=[name], known=known, plausible=plausible)
        for told in (explanation, explanation.model_copy(update={"method": "other"}))
    )
    assert first == second != []
    assert all(row["metric"] in METRICS and np.isfinite(row["value"]) for row in first)
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs/metrics.md").read_text()


@pytest.mark.parametrize("name", ["sufficiency", "necessity"])
def test_true_causes_score_one_and_wrong_ones_zero(name):
    true, wrong = read(name, TRUE_CAUSES, WRONG_CAUSES)
    assert (true, wrong) == ({f"cause_{name}": approx(1)}, {f"cause_{name}": approx(0)})


def test_partial_sufficiency_has_its_closed_form_and_a_constant_action_is_left_out():
    judge = Judge(*tanks(summed))
    samples, expected = judge.problem.background.states, []
    for states in np.split(judge.episode.states[:8, None], 2):
        gaps = (samples - states)[..., :2]
        expected.append(1 - (gaps[..., 1] ** 2).mean() / (gaps.sum(axis=-1) ** 2).mean())
    (found,) = read("sufficiency", {"a0": ["s0"], "a1": ["s2"]}, judge=judge)
    assert 0 < found["cause_sufficiency"] == approx(np.clip(expected, 0, 1).mean())
    assert read("size", {"a0": ["s0"], "a1": STATES}, judge=judge)[0]["cause_size"] == 1


def test_parents_are_judged_on_the_simulator_and_a_node_without_any_scores_zero():
    bare = stating({"s0": ["s0", "a0"], "s1": ["s1"]})
    bare["parent"].chosen[:, 1] = False
    true, half = read("sufficiency", {"s0": ["s0", "a0"], "s2": ["s2"]}, Entry(bare))
    assert (true["parent_sufficiency"], half["parent_sufficiency"]) == approx((1, 0.5))


def test_size_counts_what_is_stated():
    (found,) = read("size", {"a0": ["s0", "s2"], "s0": ["s0", "a0"]})
    counts = {"frames": 2, "edges": 8, "nodes": 7}  # s0 thrice, s2 twice and a0 twice
    assert found == {"cause_size": 2, "parent_size": 2, "actions_explained": 0.5, **counts}


def test_fidelity_runs_from_no_causes_to_all_of_them():
    true, wrong = read("fidelity", TRUE_CAUSES, WRONG_CAUSES)
    assert (true["fidelity"], wrong["fidelity"]) == approx((1, 0))
    assert 0.1 < true["fidelity_random"] == wrong["fidelity_random"] < 0.7


def test_shap_agreement():
    true, wrong, padded = read("shap", TRUE_CAUSES, WRONG_CAUSES, PADDED)
    names = [f"shap_{name}" for name in ("top1", "precision", "jaccard", "mass")]
    for suffix in "", "_first", "_representative":
        assert [true[name + suffix] for name in names] == approx([1] * 4)
        assert [wrong[name + suffix] for name in names] == approx([0] * 4)
    assert (true["shap_chance"], padded["shap_chance"], padded["shap_mass"]) == approx(
        (1 / 3, 2 / 3, 1)
    )


def test_stability_and_the_randomisation_check_are_jaccard_indices():
    entry = Entry(stating(TRUE_CAUSES), dict.fromkeys(["background", "weights"], stating(PADDED)))
    assert read("stability", entry) == [{"stability": 0.5, "cause_stability": 0.5}]
    expected = {"randomised_similarity": 0.5, "randomised_chance": approx(1 / 3)}
    assert read("randomisation", entry) == [expected]


def test_frames_that_differ_are_compared_step_by_step():
    other = stating(TRUE_CAUSES)
    other["cause"].chosen[1] = False
    moved, near = Grouping.shared([0, 7, 8], 2), Grouping.shared([0, 1, 5, 8], 2)
    entry = Entry(stating(TRUE_CAUSES), anew=lambda: (moved, other), regroup=lambda _: near)
    assert read("step_stability", entry) == [{"step_stability": 7 / 8}]
    assert read("boundaries", entry) == [{"boundary_stability": 0.5}]
    assert (matched([10, 12, 30], [11, 33]), matched([10, 12], [12, 14])) == (1, 2)


@given(st.integers(1, 5), st.integers(0, 5))
def test_chance_overlap_equals_brute_force(size, other):
    ours = set(range(size))
    indices = [len(ours & {*b}) / len(ours | {*b}) for b in combinations(range(5), other)]
    assert chance_overlap(size, other, 5) == approx(np.mean(indices))


def test_recall_counts_only_true_causes_that_matter():
    # Reading s1 is possible for a0, but changes nothing.
    known = Known(causes=lambda *_: np.array([[1, 1, 0], [0, 1, 0]], bool))
    answers = TRUE_CAUSES, {"a0": ["s1", "s2", "s0"]}
    true, mixed = read("recovery", *answers, judge=Judge(*tanks(), known))
    names = ["cause_precision", "cause_recall", "cause_auprc"]
    assert [true[name] for name in names] == [1, 1, 1]
    # Nothing is listed for a1, so its one cause is as likely first as second or third.
    tied = (1 + 1 / 2 + 1 / 3) / 3
    assert [mixed[name] for name in names] == approx([2 / 3, 1 / 2, (1 / 2 + tied) / 2])


def test_boundary_f1_against_true_frames():
    problem, fresh = tanks()
    known = Known(boundaries=lambda _: [0, 1, 5, 8])
    found = values(score(solve(problem), problem, fresh=fresh, measures=["recovery"], known=known))
    assert found["boundary_f1"] == approx(2 / 3)


def test_faults_and_false_alarms():
    known = Known(planted=Fault(0, 2, leans=True), absent=(Fault(1, 1, leans=False),))
    true, wrong = read("faults", TRUE_CAUSES, WRONG_CAUSES, judge=Judge(*tanks(), known))
    assert (true, wrong) == tuple(
        dict.fromkeys(["fault_detection", "false_alarm"], n) for n in (0, 1)
    )


def test_plausibility():
    (found,) = read("plausibility", PADDED, judge=Judge(*tanks(), plausible=TRUE_CAUSES))
    assert found == {"plausibility": 0.5, "plausibility_chance": approx(1 / 3)}
    with pytest.raises(InputError, match="height"):
        read("plausibility", PADDED, judge=Judge(*tanks(), plausible={"a0": ["height"], "a1": []}))


def test_xrl_bench():
    judge = Judge(*tanks(first_is_low, Switch))
    answer, doubled = (stating({"a0": ["s0"]}, ["a0"]) for _ in range(2))
    answer["cause"].scores[:, 0, 1:], doubled["cause"].scores[:] = 0, 2 * answer["cause"].scores
    (found,) = read("xrl", Entry(answer, {"nudge 1": doubled}), judge=judge)
    # Zeroing s0 always gives action 0, and nothing else moves the policy.
    assert found["aim"] == np.mean(judge.episode.actions == 0)
    assert (found["aum"], found["pgu"]) == (1, 0) and found["pgi"] > 0.1
    before, after = (
        episode.states[:8].reshape(2, 4, 3) / judge.pool.state_spread
        for episode in (judge.episode, nudged(judge.episode, judge.pool, "nudge 1"))
    )
    moves = np.linalg.norm(after - before, axis=(1, 2)) / np.linalg.norm(before, axis=(1, 2))
    assert found["ris"] == approx(np.mean(1 / moves))


@pytest.mark.parametrize(
    ("name", "metric"), [("effects", "effect_agreement"), ("effects_stock", "effect_validity")]
)
def test_an_effect_with_the_wrong_sign_is_invalid(name, metric):
    problem, fresh, _ = posed("generated-1")
    explanation = solve(problem)
    frames = [
        frame.model_copy(
            update={"effects": [e.model_copy(update={"change": -e.change}) for e in frame.effects]}
        )
        for frame in explanation.frames
    ]
    true, flipped = (
        values(score(told, problem, fresh=fresh, measures=[name]))
        for told in (explanation, explanation.model_copy(update={"frames": frames}))
    )
    assert true[metric] > 0.9 > true[f"{metric}_unnarrated"] and flipped[metric] == 0


def test_a_held_mean_replays_worse_and_the_judge_ignores_the_methods_background():
    problem, fresh, _ = posed("generated-1")
    held = replace(problem, settings=problem.settings.replace(frame_actions="mean"))
    errors = [values(score(solve(p), p, fresh=fresh, measures=["replay"])) for p in (problem, held)]
    assert errors[0]["replay_error"] == 0 and errors[1]["replay_error"] > 0.001
    explanation = solve(problem)
    starved = replace(held, background=replace(problem.background, rows=np.arange(2)))
    scores = [
        score(explanation, p, fresh=fresh, measures=["sufficiency"]) for p in (problem, starved)
    ]
    assert scores[0] == scores[1]


def test_the_measures_take_a_group_as_one_state():
    subject = open_subject(first_is_low, Switch, groups={"rest": [1, 2]})
    problem = build_problem(subject, settings=SMALL, grouping=Grouping.shared([0, 4, 8], 1))
    answer = read_edges([(k, "s0", "a0", 1) for k in range(2)], 2, ["s0", "rest"], ["a0"])
    judge = Judge(problem, fresh_pool(subject, 8))
    found = {}
    for name in "shap", "xrl", "frame_fidelity":
        found |= read(name, Entry(answer), judge=judge)[0]
    assert [found[name] for name in ("shap_mass", "aum", "frame_fidelity")] == approx([1, 1, 1])
