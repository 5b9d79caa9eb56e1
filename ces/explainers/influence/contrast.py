"""Test a "why not" on the simulator, by taking the other action (the foil) at that very step."""

import math
from typing import Any, NamedTuple

import numpy as np

from ces.core.episode import Episode
from ces.core.features import encode_all, mix
from ces.core.seeds import generator
from ces.core.settings import MAX_STEPS
from ces.core.variables import differences, names_of
from ces.engines.access import Access
from ces.engines.detours import require_repeatable
from ces.envs.adapter import Adapter
from ces.explainers.influence.choices import Choices
from ces.explainers.influence.discovery import TOLERANCE
from ces.explainers.influence.model import InfluenceModel
from ces.sampling.recording import play_episodes, record_pool
from ces.sampling.subject import Subject

_SIDES = ("action", "foil")
_OTHER_EPISODES, _OTHER_STEPS, _DRAWS = 8, 1000, 128


class ActionAndFoil(NamedTuple):
    """Row 0 follows the action that was taken, and row 1 the foil."""

    states: np.ndarray
    """(2, steps + 1, states), cut where the first of the two ends."""
    ended: tuple[bool, bool]
    """Whether each one's episode is over before the plan is."""


def contrast_plans(episode: Episode, step: int, foil: np.ndarray, horizon: int) -> np.ndarray:
    """(2, steps, actions): the recorded actions from `step` on, and the same with the foil first.

    Only the first action differs, so all that follows from it comes down the causal chain.
    """
    plans = np.stack([episode.actions[step : step + horizon]] * 2)
    plans[1, 0] = foil
    return plans


def simulate(
    adapter: Adapter, access: Access, episode: Episode, step: int, plans: np.ndarray
) -> ActionAndFoil:
    """The comparison also stops before a recorded action that the foil has made illegal."""
    steps, illegal = plans.shape[1], []

    def follow(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        actions, masks = plans[rows, at - step], adapter.to_masks(states)
        if masks is None:
            return actions
        choices = Choices(adapter.actions, {})
        legal = choices.legal(masks)
        allowed = legal[np.arange(len(rows)), choices.of(actions)]
        illegal.extend([] if allowed.all() else [int(at[0]) - step])
        return np.where(allowed[:, None], actions, choices.actions(legal.argmax(axis=1)))

    branches = access.branch(episode, np.full(2, step), steps, follow)
    stop = min([*branches.lengths, *illegal])
    first, second = ((branches.lengths == stop) & (stop < steps)).tolist()
    return ActionAndFoil(branches.states[:, : stop + 1], (first, second))


def directions(model: InfluenceModel, pair: np.ndarray) -> np.ndarray:
    """(2, states) -> (states,): the sign of foil − action, and 0 where they don't differ."""
    gaps = differences(model.graph.states, pair[1], pair[0])
    return np.sign(gaps) * (np.abs(gaps) > TOLERANCE * model.spread)


def verdicts(model: InfluenceModel, predicted: np.ndarray, real: np.ndarray) -> list[bool | None]:
    """Two (2, states) -> whether each direction is right; None where nothing really differs.

    Categories have no direction, so there both labels must be right.
    """
    truth = directions(model, real)
    categorical = [variable.kind == "categorical" for variable in model.graph.states]
    same = (predicted == real).all(axis=0)[: len(truth)]
    right = np.where(categorical, same, directions(model, predicted) == truth)
    return [bool(hit) if differs else None for hit, differs in zip(right, truth, strict=True)]


def reliance(subject: Subject, episode: Episode, step: int, limit: int) -> dict[str, float]:
    """How far this one decision rests on each state, asked of the agent itself.

    That is E‖f(x with the state redrawn) − f(x)‖² / E‖f(x with all redrawn) − f(x)‖², at most 1.
    The draws come from at most `limit` steps of other episodes, and from this one.
    """
    variables, policy, limit = episode.state_variables, subject.policy, min(limit, _OTHER_STEPS)
    pool = record_pool(subject, _OTHER_EPISODES, 0, avoid=episode.seed, limit=limit).pool_states
    others = generator("why", step).choice(np.vstack([pool, episode.states[:-1]]), _DRAWS)
    steps, real = np.full(_DRAWS, step), episode.states[[step] * _DRAWS]
    keeps = [np.ones(len(variables), bool), np.zeros(len(variables), bool)]
    own, *answers = (
        encode_all(
            episode.action_variables, policy.at(episode, steps, mix(variables, keep, real, others))
        )
        for keep in [*keeps, *~np.eye(len(variables), dtype=bool)]
    )
    whole, *errors = ((np.array(answers) - own) ** 2).mean(axis=(1, 2))
    shares = np.minimum(np.array(errors) / (whole or max(errors) or 1), 1)
    return dict(zip(names_of(variables), shares.tolist(), strict=True))


def payoff(subject: Subject, episode: Episode, step: int, foil: np.ndarray) -> dict[str, Any]:
    """Compare the episode as it was with one that takes the foil at `step`, on the stock env."""

    def amend(t: int, rows: np.ndarray, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return np.where((t == step) & (rows[:, None] == 1), foil, actions)

    pair = play_episodes(subject, [episode.seed] * 2, amend, steps=MAX_STEPS)
    if min(map(len, pair)) <= step:  # a random agent may not get this far again
        return {}
    require_repeatable(subject.world, pair[1], 2 * MAX_STEPS)
    returns = [played.total_reward for played in pair]
    rewards = [float(played.rewards[step]) for played in pair]
    following = (played.states[step + 1] for played in pair)
    moved = differences(episode.state_variables, *following).any()
    outcomes = [subject.adapter.outcome(played)[0] for played in pair]
    return {
        "returns": dict(zip(_SIDES, returns, strict=True)),
        "better": _SIDES[int(np.argmax(returns))] if _differ(returns) else None,
        "outcomes": dict(zip(_SIDES, outcomes, strict=True)),
        "rewards": dict(zip(_SIDES, rewards, strict=True)),
        "reward_only": _differ(rewards) and not moved,
    }


def _differ(pair: list[float]) -> bool:
    return not math.isclose(pair[0], pair[1], abs_tol=1e-12)
