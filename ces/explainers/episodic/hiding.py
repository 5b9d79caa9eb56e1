"""Which things in a picture does the agent need? Hide each in turn, and let it play.

A network's choice among near ties moves with almost anything in the picture, so occlusion alone
names too much. This is the check in closed loop for pictures that are too costly for the search.
"""

import numpy as np

from ces.core.features import mix
from ces.core.records.regions import Hiding
from ces.envs.pictures import Pictured
from ces.games.problem import Problem

LONGEST, FEWEST_RUNS, _MOST_RUNS = 300, 3, 8
MOST_THINGS = 4
_SPARE = 1 / 3  # of the largest change in return
_CLEAR = 3.0  # standard errors, which the largest change must reach


def hide_things(problem: Problem, things: list[int], allowed: int) -> Hiding:
    """Play stretches of the episode with each of these things painted out, in `allowed` steps.

    Every thing meets the same starts and the same fresh noise as the agent that sees everything.
    """
    episode, adapter, variables = problem.episode, problem.adapter, problem.episode.state_variables
    assert isinstance(adapter.base, Pictured)
    length = min(LONGEST, len(episode))
    price = problem.access.price(len(episode) - length, len(things) + 1, length)
    runs = min(allowed // price, _MOST_RUNS)
    hidden, noise = np.repeat([-1, *things], runs), np.tile(np.arange(runs), len(things) + 1)
    starts = noise * (len(episode) - length) // (runs - 1)
    keep = hidden[:, None] != np.arange(len(variables))
    blank = adapter.to_states(adapter.base.emptied(adapter.to_observations(episode.states[:1])))
    agent = problem.policy.resume(episode, starts, noise)

    def controller(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        return agent(at, rows, mix(variables, keep[rows], states, blank))

    branches = problem.access.branch(episode, starts, length, controller, noise)
    returns = branches.rewards.sum(axis=1).reshape(-1, runs)
    changes = returns[1:] - returns[0]
    sizes, error = np.abs(changes.mean(axis=1)), np.sqrt(changes.var(axis=1, ddof=1).mean() / runs)
    is_spare = (sizes < _SPARE * sizes.max()) & (sizes.max() > _CLEAR * error)
    names = [variables[thing].name for thing in things]
    return Hiding(
        steps=length,
        runs=runs,
        shown=returns[0].mean(),
        hidden=dict(zip(names, returns[1:].mean(axis=1).tolist(), strict=True)),
        spare=[name for name, spare in zip(names, is_spare, strict=True) if spare],
    )
