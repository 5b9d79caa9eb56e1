"""What the baselines share: turning arrays of scores into edges, and keeping to a budget."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ces.core.edges import ASKED, Kind, ScoredEdge
from ces.explainers.view import ProblemView
from ces.games.game import ALL, Game, Outcomes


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


def affordable_evaluations(view: ProblemView) -> float:
    """How many pairs of a subset and a sample each frame's game may take, where budgets bind."""
    if math.isinf(view.call_budget):
        return math.inf
    if view.track == "parents":
        return view.budget // len(view.episode.rewards)
    actions = range(len(view.actions))
    steps = [{s for a in actions for s in view.policy_steps(k, a)} for k in range(len(view.frames))]
    return view.call_budget // sum(map(len, steps))


class FirstSamples:
    """A game on no more than the first `count` samples of its background, and at least one."""

    def __init__(self, game: Game, count: float) -> None:
        self._game = game
        self.layout = replace(game.layout, samples=int(np.clip(count, 1, game.layout.samples)))

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        fewer = self.layout.samples < self._game.layout.samples
        values, valid = self._game.evaluate(masks, slice(self.layout.samples) if fewer else ALL)
        return Outcomes(values[:, samples], valid[:, samples])


def discrete_scores(view: ProblemView, states: np.ndarray) -> np.ndarray | None:
    """(n, choices): the logits or Q values of an agent's one discrete action, if it has them."""
    if hasattr(view.agent, "scores") and [*map(view.kinds.get, view.actions)] == ["categorical"]:
        return view.agent.scores(view.observations(states))
    return None
