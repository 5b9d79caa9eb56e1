import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ces.core.errors import InputError
from ces.metrics.statistics import bootstrap, paired, resample, summarise, widened


def readings(metric, totals, counts=1.0, method="faithful", runs=0):
    labels = {"method": method, "run": runs, "seed": range(len(totals)), "metric": metric}
    return pd.DataFrame({**labels, "total": totals, "count": counts})


@given(st.lists(st.floats(-100, 100), min_size=1, max_size=9))
def test_the_interquartile_mean_is_scipys_trimmed_mean(values):
    # Four copies of each make a quarter a whole number, which is all that SciPy can trim.
    expected = stats.trim_mean(np.repeat(values, 4), 0.25)
    assert bootstrap(values, how="iqm").value == pytest.approx(expected, abs=1e-9)


def test_with_one_run_the_interval_is_scipys():
    values = np.random.default_rng(0).normal(size=40)
    theirs = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert bootstrap(values)[1:] == pytest.approx(theirs, abs=0.03)
    assert bootstrap(values) == bootstrap(values)


def test_runs_are_resampled_before_their_episodes():
    runs = np.repeat([0, 1, 2], 50)
    values = runs + np.random.default_rng(0).normal(0, 0.01, 150)
    # All three draws are the same extreme run once in 27 times, which is more than 2.5%.
    assert bootstrap(values, runs)[1:] == pytest.approx((0, 2), abs=0.02)
    assert bootstrap(values)[1:] == pytest.approx((0.87, 1.13), abs=0.03)
    assert set(resample(runs)[:, :50].sum(axis=1)) == {0, 50, 100, 150}


def test_each_metric_has_its_own_average():
    table = pd.concat(
        readings(name, [1, 1, 1, 17], [1, 1, 1, 2]) for name in ("stability", "edges", "fidelity")
    )
    found = summarise(table).set_index("metric")
    assert found["value"].to_dict() == {"stability": 2.875, "edges": 1, "fidelity": 4}
    assert set(found["n"]) == {4}


def test_pairing_finds_a_small_steady_gap_among_large_scatter():
    scatter = np.random.default_rng(0).normal(size=20)
    table = pd.concat(
        [readings("stability", scatter), readings("stability", scatter[:15] - 0.01, method="other")]
    )
    (row,) = paired(table).to_dict("records")
    assert (row["method"], row["n"]) == ("other", 15)
    assert [row["difference"], row["low"], row["high"]] == pytest.approx([-0.01] * 3)


def test_mixing_methods_in_one_group_is_refused():
    table = pd.concat([readings("edges", [1]), readings("edges", [2], method="other")])
    with pytest.raises(InputError, match="twice"):
        summarise(table)


@pytest.mark.parametrize("episodes", [2, 3, 5])
def test_widened_intervals_cover_nine_times_in_ten_on_few_episodes(episodes):
    trials = np.random.default_rng(episodes).normal(size=(200, episodes))
    table = pd.DataFrame(map(bootstrap, trials)).assign(n=episodes, runs=1)
    covered = [((t["low"] <= 0) & (t["high"] >= 0)).mean() for t in (table, widened(table))]
    assert covered[0] < 0.9 <= covered[1]
