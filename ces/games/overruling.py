"""Overrule an agent at some steps, and measure how far that moves its return."""

import numpy as np

from ces.core.episode import Episode
from ces.envs.adapter import Adapter
from ces.games.problem import Problem, last_step


def overrule(
    adapter: Adapter, states: np.ndarray, own: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Put `others` (m, actions) in place of the agent's `own`, unless they are NaN or illegal."""
    actions = np.where(np.isnan(others), own, others)
    return np.where(legal(adapter, states, actions), actions, own)


def overruled_returns(problem: Problem, steps: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Masks (sets, T) and actions (draws, T, actions) -> the change in return (sets, draws).

    A branch takes its draw's action at the steps in its set, and the agent's own at all others.
    """
    draws, length = actions.shape[:2]
    start = int(steps.any(axis=0).argmax())
    # Row 0 is the agent left alone, so that the engine's own small errors cancel.
    overruled = np.vstack([np.zeros(length, bool), steps.repeat(draws, axis=0)])

    starts = np.full(len(overruled), start)
    agent = problem.policy.resume(problem.episode, starts)

    def controller(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        step = int(at[0])
        own = agent(at, rows, states)
        if step >= length:
            return own
        drawn = np.where(overruled[rows, step, None], actions[rows % draws, step], np.nan)
        return overrule(problem.adapter, states, own, drawn)

    branches = problem.access.branch(
        problem.episode, starts, last_step(problem) - start, controller
    )
    returns = branches.rewards.sum(axis=1)
    return (returns[1:] - returns[0]).reshape(len(steps), draws)


def random_actions(
    adapter: Adapter, episode: Episode, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """(draws, T, actions), uniform. At each step the draws cover each action's range evenly."""
    shape = draws, *episode.actions.shape
    strata = rng.permuted(np.broadcast_to(np.arange(draws)[:, None, None], shape), axis=0)
    quantiles = (strata + rng.random(shape[1:])) / draws
    low, high = adapter.action_bounds(episode)
    whole = adapter.action_space.dtype.kind != "f"
    values = low + quantiles * (high - low + whole)
    return np.floor(values) if whole else values


def legal(adapter: Adapter, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """(m, actions): whether the env's mask allows each action. Without a mask, all are legal."""
    if (masks := adapter.to_masks(states)) is None:
        return np.ones(actions.shape, bool)
    widths = [variable.width for variable in adapter.actions]
    return np.take_along_axis(masks, actions.astype(int) + np.cumsum(widths) - widths, 1) > 0
