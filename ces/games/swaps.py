"""Counterfactual replays, in which one action is swapped for what the agent does elsewhere.

The action takes a background sequence during its frame, while the others replay theirs. Then the
policy resumes.
"""

from dataclasses import dataclass, replace

import numpy as np

from ces.engines.access import Branches, Controller
from ces.games.endings import with_verdict
from ces.games.overruling import legal
from ces.games.problem import Problem
from ces.games.rollouts import run_branches

_ROUNDING = 1e-7  # of the rewards that are added up
FRAMES_AHEAD = 3
"""By then the policy has undone or outgrown most of what one action did."""


@dataclass(frozen=True, eq=False)
class Replays:
    """All that is kept of one frame's replays."""

    stops: list[int]
    """Those of this frame and the next few, as far as the replays went."""
    states: np.ndarray
    """(actions, swaps, stops, states)."""
    losses: np.ndarray
    """(actions, swaps): the recorded rewards from the frame's start, less each replay's."""
    until: int | None
    """The step up to which rewards were added, or None where that is the whole return."""
    other_outcomes: np.ndarray
    """(actions, swaps): the outcome where success turned to failure or back, and otherwise ""."""


def swap_actions(problem: Problem, frame: int, actions: list[int], until: int) -> np.ndarray:
    """States (actions, swaps, until − start + 1, states) of one frame's replays."""
    count = min(problem.settings.effect_swaps, len(problem.background))
    rows = np.array([(frame, action, swap) for action in actions for swap in range(count)])
    starts = np.full(len(rows), problem.grouping.spans[frame][0])
    controller = _swapping(problem, *rows.T)
    states = problem.access.branch(problem.episode, starts, until - starts, controller).states
    return states.reshape(len(actions), count, *states.shape[1:])


def replay_ends(problem: Problem, horizon: int) -> np.ndarray:
    """(frames,): where replays stop that go on for `horizon` steps past their frame."""
    return np.minimum(np.array(problem.grouping.boundaries[1:]) + horizon, problem.time_limit)


def replay_swaps(problem: Problem, count: int, horizon: int) -> list[Replays]:
    """Each frame's replays, with `count` swaps for each action."""
    episode, boundaries = problem.episode, np.array(problem.grouping.boundaries)
    starts, ends = boundaries[:-1], replay_ends(problem, horizon)
    shape = len(starts), len(episode.action_variables), count
    frames, actions, swaps = np.indices(shape).reshape(3, -1)
    stops = [
        [stop for stop in boundaries[k + 1 :][:FRAMES_AHEAD].tolist() if stop <= end]
        for k, end in enumerate(ends)
    ]
    offsets = np.array([np.resize(own, FRAMES_AHEAD) for own in stops]) - starts[:, None]

    def summarise(rows: np.ndarray, branches: Branches) -> tuple[np.ndarray, ...]:
        states = branches.states[np.arange(len(rows))[:, None], offsets[frames[rows]]]
        # One by one, so that the padding of a batch can't change the rounding.
        outcomes = _other_outcomes(problem, starts[frames[rows]], ends[frames[rows]], branches)
        return states, branches.rewards.cumsum(axis=1)[:, -1], branches.lengths, outcomes

    controller = _swapping(problem, frames, actions, swaps)
    batches = run_branches(problem, starts[frames], (ends - starts)[frames], controller, summarise)
    states, rewards, lengths, outcomes = (
        np.concatenate(part).reshape(*shape, *part[0].shape[1:])
        for part in zip(*batches, strict=True)
    )
    found = []
    for k, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        whole = end == problem.time_limit or (
            end >= len(episode) and lengths[k].max() < end - start
        )
        losses = episode.rewards[start:end].sum() - rewards[k]
        losses[np.abs(losses) < _ROUNDING * np.abs(episode.rewards[start:end]).sum()] = 0
        until = None if whole else end
        found.append(
            Replays(stops[k], states[k, :, :, : len(stops[k])], losses, until, outcomes[k])
        )
    return found


def _other_outcomes(
    problem: Problem, starts: np.ndarray, ends: np.ndarray, branches: Branches
) -> np.ndarray:
    """(n,): see `Replays`. A branch that was stopped short of the time limit has no outcome."""
    episode, found = problem.episode, np.full(len(starts), "", object)
    if (success := problem.adapter.outcome(episode)[1]) is None:
        return found
    for row, (start, length) in enumerate(zip(starts, branches.lengths, strict=True)):
        over = start + length < ends[row]
        if over or ends[row] == problem.time_limit:
            spliced = replace(
                episode,
                states=np.concatenate([episode.states[:start], branches.states[row, : length + 1]]),
                actions=np.resize(episode.actions, (start + length, episode.actions.shape[1])),
                rewards=np.concatenate([episode.rewards[:start], branches.rewards[row, :length]]),
                terminated=over
                and not (branches.truncated is not None and branches.truncated[row]),
            )
            outcome, own = problem.adapter.outcome(
                with_verdict(problem.adapter, spliced, branches, row)
            )
            found[row] = "" if own == success else outcome
    return found


def _swapping(
    problem: Problem, frames: np.ndarray, actions: np.ndarray, swaps: np.ndarray
) -> Controller:
    """Branch i swaps `actions[i]` in `frames[i]` for what followed the sample `swaps[i]`."""
    recorded, background = problem.episode.actions, problem.background
    starts, stops = np.array(problem.grouping.spans)[frames].T
    first, agent = background.rows[swaps], problem.policy.resume(problem.episode, starts)

    def controller(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        inside = at < stops[rows]
        if not inside.any():
            return agent(at, rows, states)
        answers, own = recorded[np.where(inside, at, 0)], rows[inside]
        following = np.minimum(first[own] + at[inside] - starts[own], background.last[first[own]])
        answers[inside, actions[own]] = background.pool_actions[following, actions[own]]
        # An action that the state doesn't allow is left to the policy.
        inside &= legal(problem.adapter, states, answers).all(axis=1)
        # An agent with a memory must also see the steps at which it isn't followed.
        if (asked := ~inside | problem.policy.has_memory).any():
            answers[~inside] = agent(at[asked], rows[asked], states[asked])[~inside[asked]]
        return answers

    return controller
