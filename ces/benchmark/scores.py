"""From readings to scores with intervals, by family and by track. Nothing else computes them."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ces.core.edges import TRACKS, Track
from ces.core.seeds import generator
from ces.metrics.fidelity import CLEAR
from ces.metrics.statistics import RESAMPLES, interval

COSTS = ["simulator_steps", "policy_calls"]
_ESTIMATE = ["score", "low", "high"]


class Standings(NamedTuple):
    ranking: pd.DataFrame
    """track, method, score, low, high, simulator_steps, policy_calls; each track's best first."""
    families: pd.DataFrame
    """track, family, method, score, low, high, n, entered, and raw = Σ value / Σ stake over the
    cases entered. For causes on a trained agent, that is the frame fidelity."""
    pairs: pd.DataFrame
    """track, method, against, difference, low, high: paired by case."""
    left_out: list[tuple[Track, str]]
    """The (track, family) whose scale is within noise, which no entrant's result affects."""


def standings(readings: pd.DataFrame) -> Standings:
    """Families count equally. A case that an entrant sat out counts as chance, so it can't pay."""
    ranking, families, pairs, left_out = [], [], [], []
    for track in TRACKS:
        own = readings[readings["track"] == track]
        unclear = [str(name) for name, rows in _by_family(own) if not _is_clear(rows)]
        left_out += [(track, name) for name in unclear]
        own = own[~own["family"].isin(unclear)]
        entered = own.dropna(subset="value")
        if not (methods := list(entered["method"].unique())):
            continue
        by_family = {name: _replicates(rows, methods) for name, rows in _by_family(own)}
        overall = dict(zip(methods, np.mean([*by_family.values()], axis=0), strict=True))
        costs = entered.groupby(["method", "family"])[COSTS].mean().groupby("method").mean()
        order = sorted(methods, key=lambda method: -overall[method][0])
        for method in order:
            spent = costs.loc[method].round().astype(int)
            ranking.append([track, method, *interval(overall[method]), *spent])
        for name, rows in _by_family(own):
            for method in order:
                done = rows[rows["method"] == method].dropna(subset="value")
                found = interval(by_family[name][methods.index(method)])
                raw = done["value"].sum() / done["stake"].sum() if len(done) else np.nan
                counts = rows["seed"].nunique(), len(done)
                families.append([track, name, method, *found, *counts, raw])
        pairs += [
            [track, a, b, *interval(overall[a] - overall[b])] for a, b in permutations(order, 2)
        ]
    return Standings(
        pd.DataFrame(ranking, columns=["track", "method", *_ESTIMATE, *COSTS]),
        pd.DataFrame(
            families, columns=["track", "family", "method", *_ESTIMATE, "n", "entered", "raw"]
        ),
        pd.DataFrame(pairs, columns=["track", "method", "against", "difference", "low", "high"]),
        left_out,
    )


def _by_family(rows: pd.DataFrame) -> Iterator[tuple[object, pd.DataFrame]]:
    return iter(rows.groupby("family", sort=False))


def _is_clear(rows: pd.DataFrame) -> bool:
    chance, top, stake, noise = rows.drop_duplicates("seed")[
        ["chance", "top", "stake", "noise"]
    ].sum()
    return bool(stake >= CLEAR * noise and top - chance > 1e-6 * max(stake, 1))


def _replicates(rows: pd.DataFrame, methods: list[str]) -> np.ndarray:
    """One family's readings -> (methods, 1 + resamples): its score, then the resampled ones.

    The families are fixed, so only their cases are resampled: n − 1 of them, since n draws from so
    few would understate the variance (Rao and Wu, 1988).
    """
    cases = rows.drop_duplicates("seed").set_index("seed").sort_index()
    values = rows.pivot(index="method", columns="seed", values="value").reindex(methods)
    gains = np.nan_to_num(values.to_numpy(float) - cases["chance"].to_numpy(float))
    count, rng = len(cases), generator("cases", *rows.iloc[0][["track", "family"]])
    drawn = rng.multinomial(max(count - 1, 1), np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), drawn])
    room = (weights * (cases["top"] - cases["chance"]).to_numpy(float)).sum(axis=1)
    # An entrant that beats the referee's search has reached the top.
    return ((weights * gains[:, None]).sum(axis=2) / np.where(room > 0, room, np.nan)).clip(-1, 1)
