"""Baselines that score each step of an episode. Each returns an array (T,)."""

import numpy as np

from ces.explainers.view import ProblemView

_DRAWS = 8


def overruling(view: ProblemView) -> np.ndarray:
    """How far the return moves when one step's action is random, by plain Monte Carlo.

    Where the budget can't pay for every step, neighbouring steps are overruled together.
    """
    length = len(view.episode.rewards)
    blocks = int(np.clip(view.budget // (_DRAWS * view.last_step), 2, length))
    block_of = np.arange(length) * blocks // length
    moved = view.overrule(block_of == np.arange(blocks)[:, None], view.random_actions(_DRAWS))
    return np.abs(moved).mean(axis=1)[block_of]


def highlights(view: ProblemView) -> np.ndarray:
    """The gap between the best and the worst action's score, as in HIGHLIGHTS.

    Amir and Amir (2018) take Q values, and then pick a varied set of clips. We take only the
    ranking, and use logits for an agent that has no Q values.
    """
    if not hasattr(view.agent, "scores") or "continuous" in map(view.kinds.get, view.actions):
        raise NotImplementedError("the agent gives no scores to discrete actions")
    scores = view.agent.scores(view.observations(view.episode.states[:-1]))
    return np.ptp(np.ma.masked_invalid(scores), axis=1).data  # an illegal action scores −∞


def value_drop(view: ProblemView) -> np.ndarray:
    """The fall in the return that the agent's critic expects: V(s_t) − r_t − V(s_t+1)."""
    if not hasattr(view.agent, "values"):
        raise NotImplementedError("the agent has no critic")
    values = np.ravel(view.agent.values(view.observations(view.episode.states)))
    return values[:-1] - view.episode.rewards - values[1:]


def last_steps(view: ProblemView) -> np.ndarray:
    return np.arange(len(view.episode.rewards), dtype=float)


def random_steps(view: ProblemView) -> np.ndarray:
    return view.generator.random(len(view.episode.rewards))
