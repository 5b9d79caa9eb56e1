"""How much each action relies on each state, measured on the agent with no explainer involved."""

from collections.abc import Sequence

import numpy as np

from ces.agents.policy import Policy
from ces.core.episode import Background, Episode
from ces.core.features import column_owners, encode_all, mix
from ces.core.seeds import generator
from ces.core.variables import Variable, differences, spreads
from ces.formats.audit import Sensitivity
from ces.games.policy import PolicyGame
from ces.games.values import sufficiency

_STEPS = 24
_DRAWS = 12
_MOVED, _SWAYED = 0.01, 0.25  # of a numeric action's standard deviation, or of the draws


def reliance(policy: Policy, episode: Episode, background: Background) -> np.ndarray:
    """(actions, states): 1 − q(all but the state), in [0, 1], over the whole episode."""
    steps = np.unique((np.arange(_STEPS) + 0.5) * len(episode) // _STEPS).astype(int).tolist()
    width, actions = len(episode.state_variables), episode.actions.shape[1]
    game = PolicyGame(policy, episode, background, [steps] * actions)
    return np.nan_to_num(1 - sufficiency(game, ~np.eye(width, dtype=bool))).clip(0, 1).T


def sensitivity(policy: Policy, episode: Episode, background: Background) -> Sensitivity:
    """Redraw each state alone at every step, so that a dependence on one step is not missed.

    A state takes some values at random from the episode and the background, and also its lowest
    and its highest there. An agent with a memory remembers what it was shown in its place.
    """
    inputs, outputs, real = episode.state_variables, episode.action_variables, episode.states[:-1]
    pool, rng = np.vstack([real, background.pool_states]), generator("sensitivity", episode.seed)
    spread = spreads(outputs, np.vstack([episode.actions, background.pool_actions]))
    # A network's answer depends on the rest of its batch in the last digits of float32.
    noise = 1e-6 * np.abs(episode.actions).max(axis=0)
    unit = np.where([bool(v.labels) for v in outputs], 1, np.maximum(spread + noise, 1e-100))
    count, alone = len(inputs), ~np.eye(len(inputs), dtype=bool)[:, None]
    ends = np.column_stack([pool[:, :count].argmin(axis=0), pool[:, :count].argmax(axis=0)])
    memory = policy.first_memory([episode.seed] * (1 + count * (_DRAWS + 2)))
    largest, usual = np.zeros((2, len(real), count, len(outputs)))
    for step, state in enumerate(real):
        draws = np.hstack([rng.integers(len(pool), size=(count, _DRAWS)), ends])
        rows = mix(inputs, alone, state, pool[draws]).reshape(draws.size, -1)
        answers, memory = policy.step(np.vstack([state, rows]), memory, step)
        gaps = np.abs(differences(outputs, answers[1:], answers[0])).reshape(*draws.shape, -1)
        gaps = np.where(gaps > noise, gaps, 0) / unit
        largest[step], usual[step] = gaps.max(axis=1), gaps[:, :_DRAWS].mean(axis=1)
    return Sensitivity(
        moved=(largest > _MOVED).mean(axis=0).T.tolist(),
        swayed=(usual >= _SWAYED).mean(axis=0).T.tolist(),
        step=(largest + usual).argmax(axis=0).T.tolist(),
    )


def reliance_among(policy: Policy, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same for loose rows (n, states), each redrawn from one other. NaN where none varied.

    That is E‖f(x with state i redrawn) − f(x)‖² / E‖f(x with all redrawn) − f(x)‖².
    """
    inputs, outputs = policy.adapter.states, policy.adapter.actions
    alone = ~np.eye(len(inputs), dtype=bool)
    others, masks = rng.permutation(states), [np.zeros_like(alone[0]), *alone]
    actual = encode_all(outputs, policy(states))
    answers = [encode_all(outputs, policy(mix(inputs, mask, states, others))) for mask in masks]
    owners = column_owners(outputs)[:, None] == np.arange(len(outputs))
    whole, *errors = ((np.array(answers) - actual) ** 2).mean(axis=1) @ owners
    shares = (errors / np.where(whole > 0, whole, np.inf)).clip(0, 1).T
    return np.where(_varies(inputs, states), shares, np.nan)


def unvaried(episode: Episode, background: Background) -> list[str]:
    """The states that no redrawing changes, so that nothing shows whether the agent reads them."""
    variables, rows = episode.state_variables, np.vstack([episode.states[:-1], background.states])
    return [
        v.name for v, varies in zip(variables, _varies(variables, rows), strict=True) if not varies
    ]


def _varies(variables: Sequence[Variable], rows: np.ndarray) -> np.ndarray:
    moved = column_owners(variables)[np.ptp(encode_all(variables, rows), axis=0) > 0]
    return np.isin(np.arange(len(variables)), moved)
