"""Metrics that need outside knowledge: a true graph, a planted fault, or sensible causes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ces.core.edges import KINDS, EdgeScores, Kind
from ces.core.errors import InputError
from ces.core.variables import names_of
from ces.games.values import sufficiency
from ces.metrics.catalogue import DEGREES, LENGTHS
from ces.metrics.referees import average_precision
from ces.metrics.reference import Entry, Judge, Readings, each, tally
from ces.metrics.stability import matched
from ces.metrics.truth import Fault

MATTERS = 0.2
"""A true parent matters if redrawing it alone costs this much of q."""


def recovery(judge: Judge, entries: Sequence[Entry]) -> list[Readings]:
    readings: list[Readings] = [{} for _ in entries]
    known = judge.known
    for kind, truth in zip(KINDS, (known.causes, known.parents), strict=True):
        if truth is None:
            continue
        possible = np.array([truth(judge.episode, *span) for span in judge.spans])
        game = judge.large.policy_game if kind == "cause" else judge.large.dynamics_game
        all_but_one = ~np.eye(possible.shape[2], dtype=bool)
        costs = [1 - sufficiency(game(k), all_but_one).T for k in range(len(judge.spans))]
        needed = possible & (np.array(costs) >= MATTERS)
        for found, entry in zip(readings, entries, strict=True):
            if entry.answer[kind].examined.any() or entry.explanation:
                found |= _recovered(kind, entry.answer[kind], possible, needed, judge.spans)
    if known.boundaries:
        true, ours = known.boundaries(judge.episode), judge.problem.grouping.boundaries
        equal = np.linspace(0, ours[-1], len(ours)).round().astype(int).tolist()
        for found, entry in zip(readings, entries, strict=True):
            for name, cuts in (("boundary_f1", ours), ("boundary_f1_equal", equal)):
                if entry.explanation:
                    hits = matched(cuts[1:-1], true[1:-1])
                    found[name] = 2.0 * hits, len(cuts) + len(true) - 4.0
    return readings


def _recovered(
    kind: Kind,
    side: EdgeScores,
    possible: np.ndarray,
    needed: np.ndarray,
    spans: Sequence[tuple[int, int]],
) -> Readings:
    # Every action is owed its causes. A state is owed parents only where the graph needs it.
    owed = side.examined | (kind == "cause")
    needed = needed & owed[..., None]
    areas = defaultdict(list)
    for frame, target in np.argwhere(needed.any(axis=2)):
        # A true parent that hardly matters is neither right nor wrong to rank high.
        judged = needed[frame, target] | ~possible[frame, target]
        area = average_precision(side.scores[frame, target, judged], needed[frame, target, judged])
        degree = _stratum(DEGREES, possible[frame, target].sum())
        length = _stratum(LENGTHS, spans[frame][1] - spans[frame][0])
        for suffix in ("", f"_{degree}", f"_{length}"):
            areas[f"{kind}_auprc{suffix}"].append(area)
    return {
        f"{kind}_precision": tally(possible[side.chosen]),
        f"{kind}_recall": tally(side.chosen[needed]),
        **{name: tally(values) for name, values in areas.items()},
    }


def _stratum(strata: Mapping[str, int | None], value: int) -> str:
    return next(name for name, most in strata.items() if most is None or value <= most)


@each
def faults(judge: Judge, entry: Entry) -> Readings:
    """Leaning shows if the sensor is a cause in some frame, and ignoring if it is in none."""
    causes, planted = entry.answer["cause"], judge.known.planted
    if not (causes.examined.any() or entry.explanation):
        return {}

    def shows(fault: Fault) -> bool:
        return causes.chosen[:, fault.action, fault.sensor].any() == fault.leans

    return {
        "fault_detection": tally([shows(planted)] if planted else []),
        "false_alarm": tally(map(shows, judge.known.absent)),
    }


@each
def plausibility(judge: Judge, entry: Entry) -> Readings:
    if judge.plausible is None:
        return {}
    states, actions = map(names_of, (judge.episode.state_variables, judge.episode.action_variables))
    named = {name for listed in judge.plausible.values() for name in listed}
    if unknown := (named - set(states)) | (set(judge.plausible) ^ set(actions)):
        raise InputError(
            f"the plausible causes must list states for each of {', '.join(actions)}; "
            f"they go wrong at {', '.join(sorted(unknown))}"
        )
    sensible = np.array([np.isin(states, judge.plausible[action]) for action in actions])
    _, action, state = np.nonzero(entry.answer["cause"].chosen)
    return {
        "plausibility": tally(sensible[action, state]),
        "plausibility_chance": tally(sensible.mean(axis=1)[action]),
    }
