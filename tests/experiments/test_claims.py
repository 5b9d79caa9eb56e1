import numpy as np
import pandas as pd
import pytest

from experiments.findings.data import TableRow
from experiments.schema import Rule
from experiments.stages.thesis.claims import balance_regret
from experiments.stages.thesis.verdicts import judge, solver_measures, verdict
from experiments.tables import read_table, reading, write_table


def rule(measure="frames_saved", **bound):
    return Rule(says="=It is so", section="1", measure=measure, **bound)


def fits(seeds=(0,)):
    solvers = ["differential_evolution", "dual_annealing", "shgo", "basin_hopping", "exact"]
    one = {"solver": solvers, "excess": [0.0, 0.1, 0.5, 0.3, 0.0], "seconds": [4, 8, 1, 2, 0.001]}
    return pd.concat(pd.DataFrame({**one, "effort": "default", "seed": seed}) for seed in seeds)


@pytest.mark.parametrize(
    ("low", "high", "n", "at_least", "at_most"),
    [
        (2, 3, 9, "holds", "fails"),
        (-1, 0, 9, "fails", "holds"),
        (0, 2, 9, "unclear", "unclear"),
        (1, 2, 9, "holds", "unclear"),
        (3, 3, 1, "unclear", "unclear"),
    ],
)
def test_a_verdict_needs_the_whole_interval(low, high, n, at_least, at_most):
    assert verdict(rule(at_least=1), low, high, n) == at_least
    assert verdict(rule(at_most=1), low, high, n) == at_most


def test_the_worse_of_the_claimed_solvers_meets_the_best_of_the_rest():
    found = solver_measures(fits()).set_index("metric")["value"]
    assert found.to_dict() == pytest.approx({"loss_gap": 0.1 - 0.3, "time_ratio": 4 / 2})


def test_the_knee_has_no_regret():
    frames, losses = np.array([10, 4, 2]), np.array([0.0, 1.0, 4.0])
    assert [balance_regret(frames, losses, i) for i in range(3)] == [0.5, 0, 0.5]
    assert balance_regret(np.ones(3), np.ones(3), 0) == 0


def test_the_table_judges_each_group_and_keeps_a_claim_with_no_data(tmp_path):
    rows = [
        {"group": group, "run": 0, "seed": seed, **reading("frames_saved", saved + seed / 10)}
        for group, saved in (("good", 2), ("defaults", 0))
        for seed in range(4)
    ]
    solvers, measures, table = (tmp_path / name for name in "smt")
    write_table(measures, pd.DataFrame(rows))
    write_table(solvers, fits(range(3)))
    rules = {
        "fewer": rule(at_least=1),
        "fast": rule("time_ratio", at_most=1),
        "absent": rule("shap_agreement", at_least=0),
    }
    judge(rules=rules, solvers=solvers, measures=[measures], table=table)
    found = read_table(table)
    assert list(found["verdict"]) == ["holds", "fails", "fails", "unclear"]
    assert found["value"][0] == pytest.approx(2.15)
    assert ",'=It is so," in table.read_text()
    assert found["says"][0] == "=It is so"


@pytest.mark.parametrize(
    ("low", "high", "n", "word"),
    [(1, 2, 5, "up"), (-2, -1, 5, "down"), (0, 2, 5, "same"), (1, 1, 1, "same")],
)
def test_the_papers_words_follow_the_paired_interval(low, high, n, word):
    row = TableRow({"difference_low": low, "difference_high": high, "n": n})
    assert row.moves("up", "down", "same") == word


def test_estimates_are_worded_with_their_interval_or_as_missing():
    assert f"{TableRow({'value': 0.5, 'low': -0.25, 'high': 1, 'n': 3}):.0%i}" == "50% [−25%, 100%]"
    assert f"{TableRow({}):.2fi}" == "n/a"
