"""Which way a cause bends its action: ask the policy again with that one state changed (§6.1).

The policy is asked at every step of the frame, so a direction holds for the frame as a whole.
For an agent that remembers, the state is changed at the steps at which it was seen.
"""

import numpy as np

from ces.core.features import assign
from ces.core.records.explanation import Direction, Edge, Monotonicity
from ces.core.variables import Variable, names_of
from ces.games.history import is_costly
from ces.games.problem import Problem

NUDGES = (-1.0, -0.25, 0.0, 0.25, 1.0)
"""In standard deviations of the cause. Near and far must agree."""
DISSENT = 0.1
"""The share of the moved steps, and of all movement, that may go against a stated lean."""
_COSTLY_STEPS = 24  # of a frame, where pictures are costly
_TELLING = 0.1  # of the action's standard deviation
_UNMOVED = 1e-4  # likewise; less is rounding in the network


def add_direction(problem: Problem, frame: int, edge: Edge) -> Edge:
    if edge.kind != "cause" or not problem.settings.directions:
        return edge
    episode, background = problem.episode, problem.background
    i = names_of(episode.state_variables).index(edge.source)
    a = names_of(episode.action_variables).index(edge.target)
    cause, action = episode.state_variables[i], episode.action_variables[a]
    if not cause.is_adjustable:
        return edge
    start, stop = problem.grouping.spans[frame]
    steps, first = np.arange(start, stop), edge.seen_start
    if is_costly(problem.adapter, episode):  # Then only the present step is changed.
        steps, first = steps[:: -(-len(steps) // _COSTLY_STEPS)], None
    states = episode.states[steps] if first is None else episode.states[first : edge.seen_stop]
    taken = episode.actions[steps, a]
    pool, spread = background.pool_states[:, i], background.action_spread[a]

    def ask(trials: np.ndarray) -> np.ndarray:
        """The cause's values, (trials,) or (trials, steps) -> the action (trials, steps)."""
        changed = [assign(episode.state_variables, states, i, trial) for trial in trials]
        if first is not None:
            answers = problem.history.actions_after(np.array(changed), first, start, stop)
            return answers[..., a].T
        answers = problem.policy.at(episode, np.tile(steps, len(trials)), np.concatenate(changed))
        return answers[:, a].reshape(len(trials), -1)

    value = float(cause.mean(states[:, i]))
    trials = _alternatives(cause, pool, value)
    if first is not None and cause.kind == "continuous":  # A cue's values are rare ones.
        trials = np.append(trials, [pool.min(), pool.max()])
    if not len(trials):
        return edge
    answers = ask(trials)
    moves = np.linalg.norm((action.encode(answers) - action.encode(taken)).mean(axis=1), axis=1)
    # The usual value reads best. Where the policy is flat that far, look a little further.
    best = 0 if moves[0] >= _TELLING * spread else int(moves.argmax())

    lean = None
    if cause.kind != "categorical":
        nudged = states[:, i] + np.multiply(NUDGES, background.state_spread[i])[:, None]
        if cause.kind != "angle":  # stay among values that the agent can meet
            seen = np.concatenate([pool, states[:, i]])
            nudged = np.clip(nudged, seen.min(), seen.max())
        lean = find_lean(action, ask(nudged), spread)

    real, discrete = float(action.mean(taken)), action.kind == "categorical"
    direction = Direction(
        value=value,
        instead=trials[best],
        action=real,
        action_instead=float(action.mean(answers[best])),
        share=np.mean(taken == real) if discrete else None,
        share_instead=np.mean(answers[best] == real) if discrete else None,
        changed=np.mean(answers[best] != taken) if discrete else None,
        lean=lean,
    )
    return edge.model_copy(update={"direction": direction})


def _alternatives(cause: Variable, pool: np.ndarray, value: float) -> np.ndarray:
    """The values to try in place of `value`, the most usual first."""
    if cause.kind == "categorical":
        counts = np.bincount(pool.astype(int), minlength=cause.width)
        order = np.argsort(-counts, kind="stable")
        return order[(order != value) & (counts[order] > 0)].astype(float)
    usual = cause.mean(pool)
    return np.array([usual, *np.quantile(cause.difference(pool, usual), [0.1, 0.9]) + usual])


def find_lean(action: Variable, answers: np.ndarray, spread: float) -> Monotonicity | None:
    """The lean of `answers` (nudges, steps), whose rows go from the lowest cause to the highest."""
    if action.kind == "categorical":
        chosen = answers[..., None] == np.arange(action.width)
        moves = np.diff(chosen.astype(float), axis=0)
        gains = moves.sum(axis=0).mean(axis=0)
        up, down = int(gains.argmax()), int(gains.argmin())
        higher = up if _agree(moves[..., up]) else None
        lower = down if _agree(-moves[..., down]) else None
        if higher is None and lower is None:
            return None
        return Monotonicity(higher=higher, lower=lower, size=np.ptp(gains) / 2)
    moves = action.difference(answers[1:], answers[:-1]) / (spread or 1.0)
    gain = moves.sum(axis=0).mean()
    sign = 1 if gain > 0 else -1
    return Monotonicity(higher=sign, lower=-sign, size=abs(gain)) if _agree(sign * moves) else None


def _agree(moves: np.ndarray) -> bool:
    """Whether moves (nudges − 1, steps) are rises, but for a little dissent, near and far."""
    far, near = moves.sum(axis=0), moves[1:-1].sum(axis=0)
    if not (far > _UNMOVED).any() or -moves[moves < 0].sum() > DISSENT * np.abs(moves).sum():
        return False
    return all(
        (net < -_UNMOVED).sum() <= DISSENT * (np.abs(net) > _UNMOVED).sum() for net in (far, near)
    )
