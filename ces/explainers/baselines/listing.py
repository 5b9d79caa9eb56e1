"""From arrays of scores to the edges that an explainer returns."""

from collections.abc import Callable, Iterator

import numpy as np

from ces.core.edges import ASKED, Kind, ScoredEdge
from ces.explainers.view import ProblemView
from ces.games.game import Game


def from_array(view: ProblemView, kind: Kind, scores: np.ndarray) -> Iterator[ScoredEdge]:
    """Edges of one kind from their scores (frames, targets, sources)."""
    sources, targets = view.states + view.actions, view.actions if kind == "cause" else view.states
    for (frame, target, source), score in np.ndenumerate(scores):
        yield frame, sources[source], targets[target], float(score)


def from_games(view: ProblemView, scores: Callable[[Game], np.ndarray]) -> Iterator[ScoredEdge]:
    """Causes and parents from a function that gives a game's scores (inputs, outputs)."""
    for frame in range(len(view.frames)):
        for kind in ASKED[view.track]:
            game = view.game(kind, frame)
            for (i, o), score in np.ndenumerate(scores(game)):
                yield frame, game.layout.inputs[i].name, game.layout.outputs[o].name, float(score)


def from_steps(view: ProblemView, scores: Callable[[int], np.ndarray]) -> Iterator[ScoredEdge]:
    """Causes from a function that gives a step's scores (states, actions), averaged by frame."""
    seen: dict[int, np.ndarray] = {}
    for frame in range(len(view.frames)):
        for a, action in enumerate(view.actions):
            steps = view.policy_steps(frame, a)
            seen |= {step: scores(step) for step in steps if step not in seen}
            mean = np.mean([seen[step][:, a] for step in steps], axis=0)
            for state, score in zip(view.states, mean.tolist(), strict=True):
                yield frame, state, action, score
