"""When did an agent with a memory see each of its causes?

The cause alone is changed from some step on, or up to some step, and the agent is run over that
past. Its window is what remains when both ends are trimmed for as long as the action stays.
"""

from dataclasses import dataclass

import numpy as np

from ces.core.features import assign, mix
from ces.core.records.explanation import Edge
from ces.core.variables import Variable, names_of
from ces.games.history import History
from ces.games.problem import Problem

_OUTSIDE = 0.02  # the share of a cause's effect that may lie beyond each end of its window
_TELLING = 0.25  # the share of the largest effect that lets a gentler kind of change be used
_CUTS = 8  # tried at each end in one round


def add_windows(problem: Problem, frame: int, edges: list[Edge]) -> list[Edge]:
    """Give each cause the steps at which it was seen. An agent with no memory needs none."""
    if not problem.agent.remembers:
        return edges
    return [_with_window(problem, frame, e) if e.kind == "cause" else e for e in edges]


def _with_window(problem: Problem, frame: int, edge: Edge) -> Edge:
    episode, history, (start, stop) = (
        problem.episode,
        problem.history,
        problem.grouping.spans[frame],
    )
    state = names_of(episode.state_variables).index(edge.source)
    action = names_of(episode.action_variables).index(edge.target)
    first = history.first_step(start, stop)
    untrimmed = edge.model_copy(update={"seen_start": first, "seen_stop": stop})
    if history.is_short:
        return untrimmed
    trial = _Trial(history, first, start, stop, action)
    kinds = _changed_pasts(problem, state, np.arange(first, stop))
    effects = trial.effects(np.concatenate(kinds), np.array([[first, stop]]))[0]
    effects = np.split(effects, np.cumsum(list(map(len, kinds)))[:-1])
    largest = max(own.mean() for own in effects)
    if largest == 0:  # It matters only together with another state.
        return untrimmed
    pasts, whole = next(
        (pasts, own.mean())
        for pasts, own in zip(kinds, effects, strict=True)
        if own.mean() >= _TELLING * largest
    )
    begin, end = trial.trim(pasts, _OUTSIDE * whole)
    # The ends cross where an early look and a late one would each have been enough.
    begin, last = sorted((begin, end - 1))
    return edge.model_copy(update={"seen_start": begin, "seen_stop": last + 1})


def _changed_pasts(problem: Problem, state: int, steps: np.ndarray) -> list[np.ndarray]:
    """Give kinds of pasts (runs, steps, columns) with one state changed, the gentlest first.

    The first kind shows its usual value, or the opposite of what it was. That leaves the steps
    alone at which it showed nothing, where another episode might put in a cue of its own.
    """
    history, variables = problem.history, problem.episode.state_variables
    real = problem.episode.states[steps]
    values = _usual_and_opposite(
        variables[state], problem.background.pool_states[:, state], real[:, state]
    )
    kinds = [np.array([assign(variables, real, state, own) for own in values])]
    keep = np.arange(len(variables)) != state
    for samples in map(np.flatnonzero, (history.aligned, ~history.aligned)):
        others = [history.others(steps, np.full(len(steps), sample)) for sample in samples]
        kinds += [mix(variables, keep, real, np.array(others))] if others else []
    return kinds


def _usual_and_opposite(variable: Variable, pool: np.ndarray, real: np.ndarray) -> list:
    if variable.kind == "categorical":
        usual = variable.mean(pool)
        following = (real + 1) % variable.width
        following = np.where(following == usual, (real + 2) % variable.width, following)
        return [usual, np.where(real == usual, usual, following)]
    usual = np.median(pool)
    return [usual, (2 * usual - real).clip(pool.min(), pool.max())]


@dataclass(frozen=True)
class _Trial:
    """Runs over the steps from `first`, which watch one action from `start` to `stop`."""

    history: History
    first: int
    start: int
    stop: int
    action: int

    def effects(self, pasts: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Give the action's change (m, runs) when each past is shown in each window (m, 2)."""
        steps = np.arange(self.first, self.stop)
        inside = (windows[:, :1] <= steps) & (steps < windows[:, 1:])
        shown = np.where(inside[:, None, :, None], pasts, self.history.episode.states[steps])
        actions = self.history.actions_after(
            np.concatenate(shown), self.first, self.start, self.stop
        )
        return self.history.change(actions, self.start)[:, self.action].reshape(len(windows), -1)

    def trim(self, pasts: np.ndarray, limit: float) -> tuple[int, int]:
        """Give the steps between the longest head and tail in which a change has no effect."""
        # For the head and for the tail: a length with no effect, and one with an effect.
        bounds = np.array([[0, self.stop - self.first]] * 2)
        while (np.diff(bounds) > 1).any():
            lengths = np.linspace(bounds[:, 0], bounds[:, 1], _CUTS + 2, axis=1).round().astype(int)
            heads = np.column_stack([np.full(_CUTS, self.first), self.first + lengths[0, 1:-1]])
            tails = np.column_stack([self.stop - lengths[1, 1:-1], np.full(_CUTS, self.stop)])
            effects = self.effects(pasts, np.vstack([heads, tails])).mean(axis=1).reshape(2, -1)
            found = np.column_stack([effects > limit, [True, True]]).argmax(axis=1)
            bounds = np.take_along_axis(lengths, found[:, None] + np.arange(2), axis=1)
        return self.first + int(bounds[0, 0]), self.stop - int(bounds[1, 0])
