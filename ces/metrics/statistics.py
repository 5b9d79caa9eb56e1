"""Averages with seeded 95% intervals from a two-level bootstrap: runs, then their episodes.

Tables of readings have the columns run, seed, metric, total and count; a value is total / count.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ces.core.errors import InputError
from ces.core.seeds import generator
from ces.metrics.catalogue import METRICS, Average

RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def resample(runs: np.ndarray, resamples: int = RESAMPLES, name: str = "") -> np.ndarray:
    """Each episode's run (n,) -> (1 + resamples, n): how often each is drawn. Row 0 is the data."""
    rng = generator("bootstrap", name)
    _, member, sizes = np.unique(runs, return_inverse=True, return_counts=True)
    drawn = rng.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), resamples)
    weights = np.ones((1 + resamples, len(runs)))
    for run, size in enumerate(sizes):
        # A run drawn m times has its episodes resampled m times over.
        weights[1:, member == run] = rng.multinomial(drawn[:, run] * size, np.full(size, 1 / size))
    return weights


def average(
    totals: np.ndarray, counts: np.ndarray | float, weights: np.ndarray, how: Average
) -> np.ndarray:
    """(n,), (n,), (r, n) -> (r,). The interquartile mean trims fractions of a value too."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if how == "pooled":
            return (weights * totals).sum(axis=1) / (weights * counts).sum(axis=1)
    values, shares = totals / counts, weights / weights.sum(axis=1, keepdims=True)
    if how == "iqm":
        order = values.argsort(kind="stable")
        inside = shares[:, order].cumsum(axis=1).clip(0.25, 0.75)
        values, shares = values[order], 2 * np.diff(inside, axis=1, prepend=0.25)
    return (shares * values).sum(axis=1)


def interval(replicates: np.ndarray) -> Estimate:
    """The data's own statistic, then its bootstrap replicates -> the percentile interval."""
    finite = replicates[1:][np.isfinite(replicates[1:])]
    ends = np.quantile(finite, [0.025, 0.975]) if len(finite) else (np.nan, np.nan)
    value = replicates[0] if np.isfinite(replicates[0]) else np.nan
    # Rounding turns the 1e-17 between equal scores into the zero that it is.
    return Estimate(*(round(float(number), 12) + 0.0 for number in (value, *ends)))


def bootstrap(values: Any, runs: Any = None, how: Average = "mean") -> Estimate:
    """The average of one value an episode, (n,). Without `runs`, all come from one agent."""
    values = np.asarray(values, float)
    weights = resample(np.zeros(len(values)) if runs is None else np.asarray(runs))
    return interval(average(values, 1.0, weights, how))


def summarise(
    readings: pd.DataFrame, by: Sequence[str] = (), *, how: Average | None = None
) -> pd.DataFrame:
    """One row for each group and metric: value, low, high, n and runs.

    `how` replaces the catalogue's mean or interquartile mean. A pooled ratio stays one.
    """
    rows = []
    for labels, group in _groups(readings, by):
        weights = resample(group["run"].to_numpy())
        found = interval(_average(group, "", weights, labels["metric"], how))
        rows.append({**labels, **found._asdict(), **_sizes(group)})
    return pd.DataFrame(rows, columns=[*by, "metric", *Estimate._fields, "n", "runs"])


def paired(
    readings: pd.DataFrame,
    by: Sequence[str] = (),
    *,
    column: str = "method",
    against: Any = "faithful",
    how: Average | None = None,
) -> pd.DataFrame:
    """Each value of `column` minus `against`, on the episodes of both, resampled as pairs."""
    keys = [*by, "metric", "run", "seed"]
    is_reference = readings[column] == against
    reference = readings.loc[is_reference, [*keys, "total", "count"]]
    pairs = readings[~is_reference].merge(reference, on=keys, suffixes=("", "_against"))
    rows = []
    for labels, group in _groups(pairs, [*by, column]):
        weights = resample(group["run"].to_numpy())
        ours, theirs = (
            _average(group, suffix, weights, labels["metric"], how) for suffix in ("", "_against")
        )
        difference, low, high = interval(ours - theirs)
        levels = {"value": interval(ours).value, "against": interval(theirs).value}
        found = {"difference": difference, "low": low, "high": high}
        rows.append({**labels, **levels, **found, **_sizes(group)})
    numbers = ["value", "against", "difference", "low", "high", "n", "runs"]
    return pd.DataFrame(rows, columns=[*by, column, "metric", *numbers])


def widened(table: pd.DataFrame, centre: str = "value") -> pd.DataFrame:
    """Stretch a summary's intervals as Student's t does, as few episodes make them too narrow."""
    count = table["runs"].where(table["runs"] > 1, table["n"]).astype(float)
    factor = stdtrit(count - 1, 0.975) / 1.96 * np.sqrt(count / (count - 1))
    ends = {end: table[centre] + factor * (table[end] - table[centre]) for end in ("low", "high")}
    return table.assign(**ends)


def _groups(
    readings: pd.DataFrame, by: Sequence[str]
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    keys = [*by, "metric"]
    if readings.duplicated([*keys, "run", "seed"]).any():
        raise InputError(f"an episode appears twice in one group of {', '.join(keys)}")
    for labels, group in readings.groupby(keys, sort=False, dropna=False):
        yield dict(zip(keys, labels, strict=True)), group.sort_values(["run", "seed"])


def _average(
    group: pd.DataFrame, suffix: str, weights: np.ndarray, metric: str, how: Average | None
) -> np.ndarray:
    listed = METRICS[metric].average if metric in METRICS else "mean"
    totals, counts = (group[name + suffix].to_numpy(float) for name in ("total", "count"))
    return average(totals, counts, weights, listed if listed == "pooled" else how or listed)


def _sizes(group: pd.DataFrame) -> dict[str, int]:
    return {"n": len(group), "runs": group["run"].nunique()}
