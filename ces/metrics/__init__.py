"""The measures. Each gives a few related metrics of `ces.metrics.catalogue`."""

from collections.abc import Iterable, Sequence
from typing import Any

from ces.core.errors import InputError
from ces.metrics import effects, fidelity, parsimony, recovery, shap_agreement, stability, xrl_bench
from ces.metrics.reference import Entry, Judge, Measure

MEASURES: dict[str, Measure] = {
    "size": parsimony.size,
    "sufficiency": parsimony.sufficiency,
    "necessity": parsimony.necessity,
    "replay": effects.replay_error,
    "effects": effects.effects,
    "effects_stock": effects.effects_on_stock,
    "shap": shap_agreement.agreement,
    "fidelity": fidelity.fidelity,
    "frame_fidelity": fidelity.frame_fidelity,
    "stability": stability.stability,
    "step_stability": stability.step_stability,
    "boundaries": stability.boundary_stability,
    "randomisation": stability.randomisation,
    "recovery": recovery.recovery,
    "faults": recovery.faults,
    "plausibility": recovery.plausibility,
    "xrl": xrl_bench.xrl_bench,
}

Row = dict[str, Any]


def require_measures(names: Iterable[str]) -> list[str]:
    """The names, once each and in the dictionary's order."""
    names = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in names if name not in MEASURES]:
        raise InputError(f"unknown measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    return [name for name in MEASURES if name in names]


def measure(name: str, judge: Judge, entries: Sequence[Entry]) -> list[list[Row]]:
    """For each entry, a row of metric, value, total and count for each metric that is defined."""
    return [
        [
            {"metric": metric, "value": total / count, "total": total, "count": count}
            for metric, (total, count) in readings.items()
            if count
        ]
        for readings in MEASURES[name](judge, entries)
    ]
