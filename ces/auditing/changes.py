"""Paired changes from a baseline to a candidate, and whether each is large enough to fail."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ces.auditing.intervals import mean_interval
from ces.auditing.meanings import scores_of, unreadable
from ces.core.errors import InputError
from ces.formats.audit import Audit
from ces.metrics.catalogue import METRICS
from ces.metrics.statistics import bootstrap, paired

# Name -> the margin, and the margin between two runs of the thesis's sampler. Its choices scatter
# several times as widely from one background to the next as those of the exact solvers.
MARGINS = {
    "dependence": (0.25, 0.25),
    "reliance": (0.03, 0.03),
    # An env's returns have no scale that we know, so only a user or peers can set these.
    "return": (math.inf, math.inf),
    "success": (math.inf, math.inf),
    "replay_error": (0.03, 0.1),
    "cause_precision": (0.1, 0.2),
    "cause_recall": (0.1, 0.2),
    "parent_precision": (0.1, 0.2),
    "parent_recall": (0.1, 0.2),
    "cause_sufficiency": (0.07, 0.2),
    "parent_sufficiency": (0.07, 0.2),
    "cause_necessity": (0.1, 0.2),
    "parent_necessity": (0.1, 0.2),
    "boundary_f1": (0.1, 0.1),
    "fault_detection": (0.1, 0.5),
    "false_alarm": (0.1, 0.5),
    "stability": (0.15, 0.3),
    "shap_top1": (0.15, 0.3),
    "effect_validity": (0.15, 0.3),
    "effect_agreement": (0.15, 0.3),
    "actions_explained": (0.2, 0.2),
    "boundary_stability": (0.2, 0.2),
    "fidelity": (0.25, 1.0),
    "frame_fidelity": (0.25, 1.0),
    # Naming every input would max out sufficiency, so the gate minds growth too.
    "cause_size": (0.75, 0.75),
    "parent_size": (0.75, 0.75),
}


def resolve_margins(given: Mapping[str, float], *, sampled: bool) -> dict[str, float]:
    """A user may also give a margin to a metric that has none."""
    for name, margin in given.items():
        if name not in MARGINS and not (name in METRICS and METRICS[name].better):
            raise InputError(f"{name!r} has no margin; choose from {', '.join(MARGINS)}")
        if not isinstance(margin, int | float) or math.isnan(margin) or margin < 0:
            raise InputError(f"the margin of {name} must be a number, 0 or more, not {margin!r}")
    return {**{name: pair[sampled] for name, pair in MARGINS.items()}, **given}


ENOUGH_PEERS = 3
Standing = Literal["usual", "unclear", "unusual"]


def standing(
    candidate: float, trusted: Sequence[float], direction: float, margin: float, gap: float = 0.0
) -> Standing:
    """Where a value that moved in `direction` (+1 or −1) lies beside the trusted agents' values.

    Those are the baseline and its peers, and show what retraining does anyway. A value
    is usual within `margin` of their range. It is unusual if it lies further outside than they lie
    apart, or than `gap`. Between the two, it is unclear unless there are enough peers.
    """
    outside = min(direction * (candidate - value) for value in trusted)
    if outside <= margin:
        return "usual"
    if outside > max(gap, max(trusted) - min(trusted)):
        return "unusual"
    return "usual" if len(trusted) > ENOUGH_PEERS else "unclear"


_RETRAINING = 0.25
"""Beside peers, how far success may fall below the worst of them."""


class Change(NamedTuple):
    name: str
    baseline: float
    candidate: float
    difference: float
    low: float
    high: float
    margin: float
    failed: bool
    reliance: tuple[float, float] | None = None
    """For a dependence, the agent's own reliance on the state, before and after."""
    standing: Standing | None = None
    """Beside the peers, for a change that would fail without them."""


def pairs_of(old: Audit, new: Audit) -> list[object]:
    """For each seed, a value that it shares with those at which both audits repeat an episode."""
    return list(zip(old.digests, new.digests, strict=True))


def outcome_changes(
    old: Audit, new: Audit, peers: Sequence[Audit], margins: Mapping[str, float], given: set[str]
) -> list[Change]:
    """The return and, where the env names it, success. `given` are the user's own margins."""
    changes, audits = [], (old, new, *peers)
    for name, series in (
        ("return", [audit.returns for audit in audits]),
        ("success", [s for audit in audits if (s := audit.successes) is not None]),
    ):
        if len(series) < len(audits):
            continue
        before, after, *others = (float(values.mean()) for values in series)
        margin = margins[name]
        if peers and name not in given:
            # A return has no zero or unit that we know, so the trusted agents' scatter gives one.
            scatter = float(np.std([series[0], *series[2:]]))
            margin = 2 * scatter if name == "return" else _RETRAINING
        moved = mean_interval(series[1] - series[0], len(set(pairs_of(old, new))))
        change = Change(
            name, before, after, *moved, margin, -moved.value > margin and moved.high < 0
        )
        changes.append(_beside(change, others, -1))
    return changes


def metric_changes(
    old: Audit, new: Audit, peers: Sequence[Audit], margins: Mapping[str, float]
) -> list[Change]:
    readings = pd.concat([old.readings().assign(audit="old"), new.readings().assign(audit="new")])
    gated = readings[readings["metric"].isin(margins.keys() - incomparable(old, new))]
    others, changes = [scores_of(peer)["value"] for peer in peers], []
    for row in paired(gated, column="audit", against="old").to_dict("records"):
        name, better = row["metric"], METRICS[row["metric"]].better
        worse = -better * row["difference"] > margins[name]
        sure = max(better * row["low"], better * row["high"]) < 0
        numbers = [row[key] for key in ("against", "value", "difference", "low", "high")]
        change = Change(name, *numbers, margins[name], bool(worse and sure))  # type: ignore[call-arg]
        values = [scores[name] for scores in others if pd.notna(scores.get(name))]
        changes.append(_beside(change, values, -better))
    return changes


def incomparable(old: Audit, new: Audit) -> set[str]:
    """The metrics that either audit could not examine or measure."""
    ours, theirs = (set.intersection(*({*run.unmeasured} for run in a.runs)) for a in (old, new))
    # Stability is over all edges, so it means something else where there are no parents.
    mixed = {"stability"} if "parent_stability" in ours ^ theirs else set()
    return ours | theirs | mixed | unreadable(old) | unreadable(new)


def lost_metrics(old: Audit, new: Audit, margins: Mapping[str, float]) -> list[str]:
    """Those that the candidate was examined for, and no longer gives anything to measure."""
    if not set(old.measures) <= set(new.measures):
        return []
    counts = old.readings()["metric"].value_counts()
    excused = {*new.readings()["metric"], *incomparable(old, new)}
    # A metric of which the baseline itself had only a stray reading may vanish by chance.
    return [
        name
        for name, margin in margins.items()
        if counts.get(name, 0) > len(old.runs) / 2 and name not in excused and math.isfinite(margin)
    ]


def shifts(
    old: Audit, new: Audit, peers: Sequence[Audit], margins: Mapping[str, float]
) -> list[Change]:
    """Every dependence that moved past the margin, largest first.

    A cause that is barely strong enough to be named comes and goes with the background, in all
    episodes at once, so no interval over episodes rules that out. So a shift fails only if the
    agent's own reliance has moved too.
    """
    relied, *trusted = (audit.reliance.mean(axis=0) for audit in (new, old, *peers))
    # Two or three agents say little about one dependence, but much about how far any may move.
    gap = float(np.ptp(trusted, axis=0).max())
    margin, moves, found = margins["dependence"], new.dependence - old.dependence, []
    for a, s in np.argwhere(np.abs(moves.mean(axis=0)) > margin):
        moved, after = bootstrap(moves[:, a, s]), float(relied[a, s])
        usual, direction = [float(values[a, s]) for values in trusted], np.sign(moved.value)
        confirmed = direction * (after - usual[0]) > margins["reliance"]
        failed, place = bool(confirmed and (moved.low > 0 or moved.high < 0)), None
        if failed and peers:
            place = standing(after, usual, direction, margins["reliance"], gap)
            failed = place == "unusual"
        name = f"{new.actions[a]} on {new.states[s]}"
        old_share, new_share = (float(audit.dependence[:, a, s].mean()) for audit in (old, new))
        found.append(
            Change(name, old_share, new_share, *moved, margin, failed, (usual[0], after), place)
        )
    return sorted(found, key=lambda shift: -abs(shift.difference))


def _beside(change: Change, others: Sequence[float], direction: int) -> Change:
    """The change, excused if the peers' values show it to be no stranger than retraining."""
    if not (change.failed and others):
        return change
    place = standing(change.candidate, [change.baseline, *others], direction, change.margin)
    return change._replace(failed=place == "unusual", standing=place)
