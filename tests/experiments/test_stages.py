"""Suite 2 and diagnosis in the workflow give what the library gives its users."""

import pandas as pd
import pytest

import ces
from ces.benchmark.suites import list_cases
from experiments.stages import diagnosis, suite


def test_the_ranking_is_that_of_ces_evaluate(tmp_path):
    scores = [tmp_path / f"{family}.csv" for family in ("gate", "key")]
    for path in scores:
        suite.compete(
            cases=list_cases(groups=[path.stem], quick=True, seed=0, suite=2), scores=path
        )
    tables = {name: tmp_path / f"{name}.csv" for name in ("ranking", "families", "pairs")}
    suite.rank(scores=scores, **tables)
    expected = ces.evaluate(tracks=["moments"], groups=["gate", "key"], quick=True, seed=0, suite=2)
    pd.testing.assert_frame_equal(pd.read_csv(tables["ranking"]), expected.to_frame(), atol=1e-4)
    assert set(pd.read_csv(tables["pairs"])["n"]) == {4}


def test_rescues_and_habits_are_those_of_ces_diagnose(tmp_path):
    files = {name: tmp_path / f"{name}.csv" for name in ("rescues", "habits")}
    tables = {name: tmp_path / f"{name}.csv" for name in ("rescued", "standing")}
    diagnosis.diagnose(agent="lander-poor", sources=[], first_seed=3, search=1, failures=1, **files)
    diagnosis.tabulate(**{name: [path] for name, path in files.items()}, **tables)
    expected = ces.diagnose("lander-poor", seed=3, habits=False, pictures=False)
    found = pd.read_csv(tables["rescued"]).set_index("metric")["median"]
    assert (found["rescued"], found["length"]) == (1, len(expected.rescue.actions))
    assert found["gain"] == pytest.approx(
        expected.rescue.total_reward - expected.total_reward, 1e-4
    )
    habits = pd.read_csv(tables["standing"])
    gains = habits["return"] - habits["return_before"]
    assert (
        len(habits) and ((habits["low"] > 0) & gains.between(habits["low"], habits["high"])).all()
    )
