"""How many sources an answer states, and how sufficient and necessary they are."""

from collections.abc import Sequence

import numpy as np

from ces.core.edges import KINDS, Kind
from ces.metrics.reference import Entry, Judge, Readings, each, tally


@each
def size(judge: Judge, entry: Entry) -> Readings:
    causes, parents = (entry.answer[kind] for kind in KINDS)
    readings = {
        f"{kind}_size": tally(side.chosen.sum(axis=2)[side.examined & judge.varies(kind)])
        for kind, side in entry.answer.items()
        if side.examined.any()
    }
    explained, feeding = causes.chosen.sum(axis=2) > 0, parents.chosen.sum(axis=1) > 0
    if entry.answers("cause"):
        readings["actions_explained"] = tally(explained[judge.varies("cause")])

    # A node is a state at a boundary, or an action in a frame, that some edge touches.
    frames, count, _ = parents.chosen.shape
    states = np.zeros((frames + 1, count), bool)
    states[1:] = parents.chosen.any(axis=2)
    states[:-1] |= feeding[:, :count] | causes.chosen.any(axis=1)
    actions = explained | feeding[:, count:]
    readings["frames"] = tally([frames])
    readings["nodes"] = tally([states.sum() + actions.sum()])
    readings["edges"] = tally([causes.chosen.sum() + parents.chosen.sum()])
    if entry.explanation:
        effects = sum(len(frame.effects) for frame in entry.explanation.frames)
        readings["facts"] = tally([causes.examined.sum() + causes.chosen.sum() + effects])
        readings["effects_per_action"] = float(effects), float(causes.examined.sum())
    return readings


def sufficiency(judge: Judge, entries: Sequence[Entry]) -> list[Readings]:
    """q(S), clipped to [0, 1]."""
    found = {kind: _clipped_q(judge, entries, kind, complement=False) for kind in KINDS}
    return [
        {f"{kind}_sufficiency": tally(found[kind][i]) for kind in KINDS}
        for i in range(len(entries))
    ]


def necessity(judge: Judge, entries: Sequence[Entry]) -> list[Readings]:
    """1 − q(all but S), clipped to [0, 1]."""
    found = {kind: _clipped_q(judge, entries, kind, complement=True) for kind in KINDS}
    return [
        {f"{kind}_necessity": tally(1 - q for q in found[kind][i]) for kind in KINDS}
        for i in range(len(entries))
    ]


def _clipped_q(
    judge: Judge, entries: Sequence[Entry], kind: Kind, *, complement: bool
) -> list[list[float]]:
    """For each entry, q at each examined node that varies. A frame's rollouts run as one batch."""
    found: list[list[float]] = [[] for _ in entries]
    sides = [entry.answer[kind] for entry in entries]
    if not any(side.examined.any() for side in sides):
        return found
    for frame, varies in enumerate(judge.varies(kind)):
        nodes = np.argwhere([side.examined[frame] & varies for side in sides])
        masks = np.array([sides[i].chosen[frame, target] ^ complement for i, target in nodes])
        for (i, target), q in zip(nodes, judge.q(kind, frame, masks), strict=True):
            # A set whose every rollout is invalid accounts for nothing.
            found[i].append(float(np.nan_to_num(q[target]).clip(0, 1)))
    return found
