"""Scores, their intervals and verdicts, on simulated readings whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from ces.benchmark import scores
from ces.benchmark.runner import COLUMNS
from ces.benchmark.scores import standings

COSTS = {"a": 100, "b": 10, "c": 50}


def readings(*families, track="causes"):
    """Each family maps methods to their values, on a scale from 1 to 3, and may give `noise`."""
    rows = [
        {"track": track, "family": f"f{k}", "seed": seed, "method": method, "value": value}
        | {"chance": 1, "top": 3, "stake": 3, "noise": family.get("noise", 0)}
        | {"simulator_steps": COSTS[method], "policy_calls": 0}
        for k, family in enumerate(families)
        for method in sorted(family.keys() - {"noise"})
        for seed, value in enumerate(family[method])
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def column(found, name):
    return found.entrants.set_index("method")[name].to_dict()


def test_families_count_equally_and_like_ones_share_a_weight():
    table = readings({"a": [3] * 8}, {"a": [1, 1]}, {"a": [1, 1]})
    assert column(standings(table), "score") == {"a": approx(1 / 3)}
    assert column(standings(table, {"f1": "like", "f2": "like"}), "score") == {"a": 0.5}


@pytest.mark.parametrize("skipped", [0, 1], ids=["easy", "hard"])
def test_sitting_out_neither_pays_nor_costs(skipped):
    families = [{"a": [3] * 8, "b": [3] * 8, "c": [1] * 8}, {name: [0] * 8 for name in "abc"}]
    families[skipped]["b"] = [np.nan] * 8
    found = standings(readings(*families))
    assert column(found, "score")["b"] == column(found, "score")["a"] == 0.25
    assert column(found, "entered") == {"a": 16, "b": 8, "c": 16}
    assert column(found, "place") == {"a": 1, "c": 2, "b": None}
    pair = found.pairs.set_index(["method", "against"]).loc["b", "a"]
    assert pair[["difference", "n", "verdict"]].tolist() == [0, 8, "unclear"]


def test_in_suite_2_and_on_bugs_sitting_out_counts_as_chance():
    families = {"a": [3] * 8, "b": [3] * 8}, {"a": [2, 2], "b": [np.nan, 2]}
    for found in (
        standings(readings(*families), absent_is_chance=True),
        standings(readings(*families, track="bugs")),
    ):
        assert column(found, "score") == {"a": 0.75, "b": 0.625}


@pytest.mark.parametrize(("cases", "verdict"), [(2, "too few cases"), (8, "behind")])
def test_too_few_cases_give_no_verdict(cases, verdict):
    pairs = standings(readings({"a": [3] * cases, "b": [1] * cases})).pairs
    assert pairs.set_index("method").loc["b", "verdict"] == verdict


def test_the_frontier_holds_those_that_no_cheaper_one_beats():
    found = standings(readings({"a": [3, 3], "b": [2, 2], "c": [1.5, 2]}))
    assert column(found, "frontier") == {"a": True, "b": True, "c": False}


def test_a_family_within_noise_is_left_out_whatever_the_entrants_did():
    found = standings(readings({"a": [2, 2]}, {"a": [3, 3], "noise": 2}))
    assert found.left_out == [("causes", "f1")] and found.ranking["score"].tolist() == [0.5]


def draw_family(rng, kind, level, cases):
    """Returns each case's room, and gains whose true score is `level`."""
    if kind == "right or wrong":
        return np.ones(cases), 1.0 * (rng.random(cases) < level)
    room = rng.lognormal(0, 1.2, cases) if kind == "a few episodes dominate" else np.ones(cases)
    return room, room * rng.beta(2 * level, 2 * (1 - level), cases)


@pytest.mark.parametrize("kind", ["bounded", "right or wrong", "a few episodes dominate"])
@pytest.mark.parametrize(
    ("families", "cases"), [(1, 2), (1, 4), (1, 8), (3, 2), (4, 2), (6, 8), (13, 8)]
)
def test_intervals_of_scores_and_of_differences_cover_nine_times_in_ten(kind, families, cases):
    """From four on, the families are drawn too, with a long tail of hard ones."""
    rng, covered = np.random.default_rng(families * cases), []
    for _ in range(300):
        levels = np.column_stack([rng.beta(3, 1, families), rng.beta(2, 2, families)])
        truth = (0.75, 0.5) if families >= scores.FEWEST_GROUPS else levels.mean(axis=0)
        drawn = []
        for k, (ours, theirs) in enumerate(levels):
            room, gains = draw_family(rng, kind, ours, cases)
            other_room, other = draw_family(rng, kind, theirs, cases)
            drawn.append(scores._Family(str(k), room, {"a": gains, "b": other / other_room * room}))
        (score, _), (lead, _) = scores._estimate(drawn, "a"), scores._estimate(drawn, "a", "b")
        covered.append(
            [score.low <= truth[0] <= score.high, lead.low <= truth[0] - truth[1] <= lead.high]
        )
    print("coverage", kind, families, cases, np.mean(covered, axis=0))
    assert np.mean(covered, axis=0).min() >= 0.9
