"""Find where an agent fails: one or two rules, each of one or two bounds on an episode's start.

The even episodes choose a rule. The odd ones must confirm each of its bounds, and give its rates.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import xlogy

from ces.formats.audit import Condition

_GAIN = 5.0  # in log-likelihood, which a bound must earn on the episodes that choose it
_CHANCE = 0.005  # at most, that the other episodes would confirm a bound that means nothing
_FEWEST = 4  # episodes on each side of a bound

Features = Mapping[str, np.ndarray]
"""Name -> (episodes,): floats, or objects where the values are choices."""


class Bound(NamedTuple):
    name: str
    side: str
    """Where the episodes that it takes in lie: "above", "below" or "among"."""
    value: Any
    gain: float

    def holds(self, features: Features) -> np.ndarray:
        values = features[self.name]
        if self.side == "among":
            return np.array([value in self.value for value in values])
        return values > self.value if self.side == "above" else values < self.value


def find_conditions(features: Features, failed: np.ndarray) -> list[Condition]:
    """The clearest first. Of two features that do about as well, the earlier one is taken."""
    choosing = np.arange(len(failed)) % 2 == 0
    left, rules = np.ones(len(failed), bool), list[list[Bound]]()
    for _ in range(2):
        rule = _choose(features, failed, left & choosing)
        if not (rule := _confirmed(rule, features, failed, left & ~choosing)):
            break
        # Where failure sets in gradually, what is left just outside a rule is no second finding.
        if not rules or {bound[:2] for bound in rule} - {bound[:2] for bound in rules[0]}:
            rules.append(rule)
        left = left & ~_inside(rule, features, left)
    conditions = []
    for rule in rules:
        inside = _inside(rule, features, ~choosing)
        conditions.append(
            Condition(
                bounds=_bounds(rule),
                failure_rate=float(failed[inside].mean()),
                elsewhere=float(failed[~inside & ~choosing].mean()),
                coverage=float(failed[inside].sum() / failed[~choosing].sum()),
                episodes=int(inside.sum()),
            )
        )
    return sorted(conditions, key=lambda found: found["elsewhere"] - found["failure_rate"])


def _inside(rule: list[Bound], features: Features, among: np.ndarray) -> np.ndarray:
    return np.all([among, *(bound.holds(features) for bound in rule)], axis=0)


def _choose(features: Features, failed: np.ndarray, rows: np.ndarray) -> list[Bound]:
    """The best bound, then the best within it, and then the first again within the second."""
    if (first := _best_bound(features, failed, rows)) is None:
        return []
    second = _best_bound(features, failed, rows & first.holds(features))
    if second is None or second[:2] == first[:2]:  # Such a one would only tighten the first.
        return [first]
    again = _best_bound({first.name: features[first.name]}, failed, rows & second.holds(features))
    return [again if again and again.side == first.side else first, second]


def _best_bound(features: Features, failed: np.ndarray, rows: np.ndarray) -> Bound | None:
    best = None
    for name, values in features.items():
        bound = _split(name, values[rows], failed[rows])
        if bound and bound.gain > (1.05 * best.gain if best else _GAIN):
            best = bound
    return best


def _split(name: str, values: np.ndarray, failed: np.ndarray) -> Bound | None:
    """The cut that makes the failures likeliest, with one rate on each side."""
    keys, choices = values, []
    if values.dtype == object:  # The best subset lies at one end of the choices' rates.
        choices = sorted(dict.fromkeys(values), key=lambda choice: failed[values == choice].mean())
        keys = np.array([choices.index(value) for value in values])
    order = np.argsort(keys, kind="stable")
    keys, count, total = keys[order], len(keys), failed.sum()
    cuts = np.flatnonzero(np.diff(keys) > 0) + 1
    if not len(cuts := cuts[(cuts >= _FEWEST) & (cuts <= count - _FEWEST)]):
        return None
    below = np.cumsum(failed[order])[cuts - 1]
    fits = _likelihood(below, cuts) + _likelihood(total - below, count - cuts)
    cut, gain = cuts[fits.argmax()], float(fits.max() - _likelihood(total, count))
    if choices:
        return Bound(name, "among", choices[keys[cut] :], gain)
    side = "below" if below[fits.argmax()] / cut > total / count else "above"
    return Bound(name, side, plainest_between(keys[cut - 1], keys[cut]), gain)


def _likelihood(failures: Any, count: Any) -> Any:
    return xlogy(failures, failures / count) + xlogy(count - failures, 1 - failures / count)


def plainest_between(low: float, high: float) -> float:
    """The number with the fewest digits near the middle of these two."""
    middle = (float(low) + float(high)) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    near = (value for value in (0.0, *rounded) if abs(value - middle) < 0.4 * (high - low))
    return next(near, middle)


def _confirmed(
    rule: list[Bound], features: Features, failed: np.ndarray, rows: np.ndarray
) -> list[Bound]:
    """The bounds that matter in these rows, given the other, by Fisher's exact test."""
    from scipy.stats import hypergeom

    for bound in reversed(rule):
        others = [other for other in rule if other is not bound]
        given, inside = _inside(others, features, rows), _inside(rule, features, rows)
        sizes = given.sum(), failed[given].sum(), inside.sum()
        if not hypergeom.sf(failed[inside].sum() - 1, *sizes) <= _CHANCE:
            return _confirmed(others, features, failed, rows)
    return rule


def _bounds(rule: list[Bound]) -> dict[str, list[Any]]:
    bounds: dict[str, list[Any]] = {}
    for name, side, value, _ in rule:
        if side == "among":
            bounds[name] = sorted(value, key=lambda choice: (str(type(choice)), choice))
        else:
            bounds.setdefault(name, [None, None])[side == "below"] = value
    return bounds
