"""What a metric sees of a method: scored edges as arrays, and which of them are stated."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from ces.core.errors import InputError
from ces.core.records.explanation import Frame, FrameGraph
from ces.core.seeds import generator

Kind = Literal["cause", "parent"]
KINDS: tuple[Kind, ...] = ("cause", "parent")
Track = Literal["causes", "parents", "moments", "faults", "bugs"]
ASKED: dict[str, tuple[Kind, ...]] = {
    "causes": ("cause",),
    "parents": ("parent",),
    "moments": (),
    "faults": ("cause",),
    "stored": KINDS,
}
"""The kinds of edge that are scored on each track, and on suite 1's stored episodes."""
TRACKS: tuple[Track, ...] = ("causes", "parents", "moments", "faults", "bugs")
ScoredEdge = tuple[int, str, str, float]
_FIELDS = ("frame", "source", "target", "score")


@dataclass(frozen=True, eq=False)
class EdgeScores:
    """The edges of one kind.

    Causes run from states to actions. Parents run from states, then actions, to states.
    """

    scores: np.ndarray
    """(frames, targets, sources), NaN for an edge that the method did not list."""
    chosen: np.ndarray
    """(frames, targets, sources)."""
    examined: np.ndarray
    """(frames, targets)."""

    @classmethod
    def listing(cls, scores: np.ndarray) -> "EdgeScores":
        listed = ~np.isnan(scores)
        return cls(scores, listed, listed.any(axis=2))

    def nodes(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """(frame, target, mask of its stated sources) of each examined node."""
        for frame, target in np.argwhere(self.examined).tolist():
            yield frame, target, self.chosen[frame, target]

    def ranks(self) -> np.ndarray:
        """(frames, targets, sources): 0 for each node's best source. Fixed draws break ties."""
        tie_breakers = generator("ties").random(self.scores.shape)
        order = np.lexsort((tie_breakers, -np.nan_to_num(self.scores, nan=-np.inf)), axis=2)
        return order.argsort(axis=2)

    def cut(self, like: "EdgeScores", size: int | None = None) -> "EdgeScores":
        """The best edges of the nodes that `like` examined: as many as it has there, or `size`.

        A node that the method skipped stays examined and empty, so skipping hard ones can't pay.
        """
        if not self.examined.any():
            return self
        sizes = like.chosen.sum(axis=2) if size is None else size * like.examined
        kept = (self.ranks() < sizes[..., None]) & ~np.isnan(self.scores)
        return EdgeScores(self.scores, kept, like.examined)


Answer = dict[Kind, EdgeScores]


def cut(answer: Answer, like: Answer, size: int | None = None) -> Answer:
    return {kind: answer[kind].cut(like[kind], size) for kind in KINDS}


def smaller(a: Answer, b: Answer) -> Answer:
    """Sizes to `cut` both to: at each node, that of the answer with fewer sources there."""

    def of_kind(a: EdgeScores, b: EdgeScores) -> EdgeScores:
        fewer = a.chosen.sum(axis=2, keepdims=True) <= b.chosen.sum(axis=2, keepdims=True)
        return EdgeScores(a.scores, np.where(fewer, a.chosen, b.chosen), a.examined & b.examined)

    return {kind: of_kind(a[kind], b[kind]) for kind in KINDS}


def read_edges(
    edges: Any,
    frames: int,
    states: Sequence[str],
    actions: Sequence[str],
    kinds: Sequence[Kind] = KINDS,
) -> Answer:
    """Check what an explainer returned: (frame, source, target, score) tuples, or such dicts.

    A preset, which also says what it chose, returns a finished `Answer`. Edges of other
    `kinds` are passed over.
    """
    if isinstance(edges, dict) and isinstance(edges.get("cause"), EdgeScores):
        return edges
    if not isinstance(edges, Iterable) or isinstance(edges, str | bytes | Mapping):
        raise InputError(
            f"it returned {_short(edges)}; return a list of (frame, source, target, score)"
        )
    names = [*states, *actions]
    scores = np.full((frames, len(names), len(names)), np.nan)
    for edge in edges:
        frame, source, target, score = _fields(edge)
        fault = None
        if not isinstance(frame, Integral) or not 0 <= int(frame) < frames:
            fault = f"its frame must be an index from 0 to {frames - 1}"
        elif not all(isinstance(name, str) and name in names for name in (source, target)):
            fault = f"its source and target must be among {', '.join(names)}"
        elif ("cause" if target in actions else "parent") not in kinds:
            continue
        elif source in actions and target in actions:
            fault = "an action's causes are states, never actions"
        elif not isinstance(score, Real) or not math.isfinite(score):
            fault = "its score must be a finite number"
        elif not np.isnan(scores[place := (int(frame), names.index(target), names.index(source))]):
            fault = "it is listed twice"
        if fault:
            raise InputError(f"the edge {_short(edge)} is wrong: {fault}")
        scores[place] = score
    count = len(states)
    return {
        "cause": EdgeScores.listing(scores[:, count:, :count]),
        "parent": EdgeScores.listing(scores[:, :count]),
    }


def read_graph(
    frames: Sequence[Frame | FrameGraph], states: Sequence[str], actions: Sequence[str]
) -> Answer:
    """The edges that CES chose, scored by their strengths."""
    edges = [
        (index, edge.source, edge.target, edge.strength or 0.0)
        for index, frame in enumerate(frames)
        for edge in frame.edges
    ]
    answer = read_edges(edges, len(frames), states, actions)
    answer["cause"].examined[:] = [[name in f.causes for name in actions] for f in frames]
    answer["parent"].examined[:] = [[name in f.parents for name in states] for f in frames]
    return answer


def _fields(edge: Any) -> Sequence[Any]:
    if isinstance(edge, Mapping) and all(key in edge for key in _FIELDS):
        return [edge[key] for key in _FIELDS]
    if isinstance(edge, tuple | list) and len(edge) == len(_FIELDS):
        return edge
    raise InputError(f"{_short(edge)} is no edge; an edge is (frame, source, target, score)")


def _short(thing: Any) -> str:
    text = " ".join(repr(thing).split())
    return text if len(text) <= 80 else f"{text[:77]}..."
