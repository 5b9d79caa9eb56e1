"""Whether the agent takes a log's actions, and whether the env gives its states."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
from gymnasium import spaces

from ces.agents.policy import Policy
from ces.core.episode import Episode
from ces.core.errors import InputError, notify
from ces.core.records.coverage import Omission
from ces.core.variables import differences, names_of, spreads
from ces.envs.adapter import Adapter
from ces.formats.logs.continuity import rounding
from ces.sampling.logged.translation import to_rows
from ces.sampling.recording import play_episodes
from ces.sampling.subject import Subject

_TOLERANCE = 0.01  # of the range of an action's logged values
_DRIFT = 0.01  # of a state's standard deviation, beyond the log's own rounding
_FEW = 0.02  # of the steps, as when rounding tips a close choice
_SAMPLE, _ENOUGH = 128, 40  # rows to try other orders on, and the fewest that rule out chance
_ALL_ORDERS, _ANY_ORDERS = 6, 32  # columns


def missed(
    adapter: Adapter, answers: np.ndarray, logged: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """Two (n, actions) -> (n,) bool: where they differ by more than is allowed, within bounds."""
    if isinstance(space := adapter.action_space, spaces.Box):
        answers, logged = (a.clip(space.low.ravel(), space.high.ravel()) for a in (answers, logged))
    return (np.abs(differences(adapter.actions, answers, logged)) > allowed).any(axis=1)


def tolerance(adapter: Adapter, episodes: Sequence[Episode]) -> np.ndarray:
    """(actions,): how far an answer may be from a logged action. No shift or scale changes that."""
    logged = np.concatenate([episode.actions for episode in episodes])
    allowed = _TOLERANCE * np.ptp(logged, axis=0) + rounding(logged)
    return np.where([bool(action.labels) for action in adapter.actions], 0.5, allowed)


def check_reproduction(
    policy: Policy, log: Sequence[Episode], translated: Sequence[Episode]
) -> list[Omission]:
    """For the first episode. Columns that fit the agent only in another order are refused."""
    episode = translated[0]
    answers = policy.answers(episode)
    allowed = tolerance(policy.adapter, translated)
    if log[0].logged and isinstance(policy.adapter.action_space, spaces.Box):
        allowed = allowed + _effect_of_rounding(policy, log, answers)
    wrong = missed(policy.adapter, answers, episode.actions, allowed)
    if (count := int(wrong.sum())) <= _FEW * len(episode):
        return []
    if log[0].logged and not policy.has_memory:
        _refuse_other_order(policy, log, translated)
    why = f"the agent does not reproduce the logged action at {count} of {len(episode)} steps"
    if isinstance(policy.adapter.action_space, spaces.Box):
        gap = np.abs(answers - episode.actions)[wrong].mean()
        why += f", where it is off by {gap:.2g} on average"
    notify(
        f"{why}. The log may hold exploration noise, or come from another agent or from other "
        "columns. The causes found are those of what this agent would do in the logged states"
    )
    remedy = "log the agent's deterministic actions, and name its states in its own order"
    return [Omission(what="what caused the logged actions themselves", why=why, remedy=remedy)]


def _effect_of_rounding(policy: Policy, log: Sequence[Episode], answers: np.ndarray) -> np.ndarray:
    """(T, actions): how far the log's rounding of the states can move the agent's answers."""
    columns, states = log[0].state_variables, log[0].states
    logged = np.concatenate([run.states for run in log])
    nudges = np.diag(rounding(logged) * (logged % 1 != 0).any(axis=0))
    nudged = [to_rows(policy.adapter, columns, states + nudge) for nudge in nudges if nudge.any()]
    moves = [policy.answers(replace(log[0], states=rows)) for rows in nudged]
    return np.abs(np.array([answers, *moves]) - answers).sum(axis=0)


def _refuse_other_order(
    policy: Policy, log: Sequence[Episode], translated: Sequence[Episode]
) -> None:
    from scipy.optimize import linear_sum_assignment

    columns, adapter = log[0].state_variables, policy.adapter
    states = np.concatenate([run.states[:-1] for run in log])
    rows = np.unique(np.linspace(0, len(states) - 1, _SAMPLE).astype(int))
    if len(rows) < _ENOUGH or len(columns) > _ANY_ORDERS:
        return
    states, logged = states[rows], np.concatenate([run.actions for run in translated])[rows]
    allowed = 2 * tolerance(adapter, translated)

    def fit(order: tuple[int, ...]) -> tuple[float, float, np.ndarray]:
        """With the states in this order: the mean gap, the share missed, the actions' order."""
        try:
            answers = policy(to_rows(adapter, columns, states[:, order]))
        except InputError:  # a number in the place of a category
            return np.inf, 1.0, np.arange(logged.shape[1])
        gaps = np.abs(answers[:, :, None] - logged[:, None, :]).mean(axis=0)
        pairs = linear_sum_assignment(gaps)
        wrong = missed(adapter, answers, logged[:, pairs[1]], allowed)
        return gaps[pairs].sum(), wrong.mean(), pairs[1]

    given = tuple(range(len(columns)))
    as_given = policy(to_rows(adapter, columns, states))
    if missed(adapter, as_given, logged, allowed).mean() <= 2 * _FEW:
        return
    order = _best_order(given, lambda order: fit(order)[0])
    _, share, action_order = fit(order)
    if share <= _FEW / 2:
        state_names, action_names = names_of(columns), names_of(log[0].action_variables)
        raise InputError(
            "the agent does not reproduce the logged actions from these columns, but does from the "
            f"same in another order; pass --states {','.join(state_names[i] for i in order)} "
            f"--actions {','.join(action_names[i] for i in action_order)} (states= and actions= of "
            "ces.read_log)"
        )


def _best_order(order: tuple[int, ...], gap: Callable[[tuple[int, ...]], float]) -> tuple[int, ...]:
    """Of all orders if they are few, and otherwise by swaps while those clearly help."""
    if len(order) <= _ALL_ORDERS:
        return min(permutations(order), key=gap)
    while gap(best := min(_swaps(order), key=gap)) < 0.95 * gap(order):
        order = best
    return order


def _swaps(order: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    for i, j in combinations(range(len(order)), 2):
        swapped = list(order)
        swapped[i], swapped[j] = order[j], order[i]
        yield tuple(swapped)


class Unreplayable(Exception):
    """Its text is a clause that says why."""


def replay(subject: Subject, episode: Episode, as_logged: Episode) -> Episode:
    """The episode as the env plays it, if its states are the log's at every step."""
    if not episode.logged:
        return episode
    if not episode.seeded:
        raise Unreplayable("the log doesn't give the episode's seed")
    adapter, faults = subject.adapter, []
    # The columns may not be the env's variables, so each gets the coarsest rounding.
    coarsest, allowed = 2 * rounding(as_logged.states).max(), tolerance(adapter, [episode])
    # Rounded actions can carry an unstable system away, where the agent's own exact ones don't.
    for amend in (lambda step, *_: episode.actions[[step]], None):
        (played,) = play_episodes(subject, [episode.seed], amend, steps=len(episode), detailed=True)
        faults.append(_departure(adapter, played, episode, coarsest))
        if not faults[-1] and not missed(adapter, played.actions, episode.actions, allowed).any():
            _compare_returns(played, episode)
            return replace(played, unfinished=not _ends_there(subject, played))
    raise Unreplayable(f"{subject.world.id} from seed {episode.seed} {faults[0]}")


def _ends_there(subject: Subject, played: Episode) -> bool:
    """Whether the env ends the episode where the log does. One more step shows that."""
    if played.terminated or len(played) == subject.world.time_limit:
        return True
    actions = np.vstack([played.actions, played.actions[-1]])
    steps = len(actions)
    (longer,) = play_episodes(subject, [played.seed], lambda t, *_: actions[[t]], steps=steps)
    return len(longer) < steps


def _departure(adapter: Adapter, played: Episode, episode: Episode, coarsest: float) -> str | None:
    variables = episode.state_variables
    count = min(len(played) + 1, len(episode) + episode.final_state)
    # A log has only what was observed, and Hopper's observation clips its speeds.
    ours = adapter.to_states(adapter.to_observations(played.states[:count]))
    logged = episode.states[:count]
    allowed = _DRIFT * spreads(variables, episode.states) + coarsest
    if len(wrong := np.argwhere(np.abs(differences(variables, ours, logged)) > allowed)):
        return f"departs from the log at step {wrong[0, 0]}, in {variables[wrong[0, 1]].name}"
    if len(played) < len(episode):
        return f"ends after {len(played)} of the log's {len(episode)} steps"
    return None


def _compare_returns(played: Episode, episode: Episode) -> None:
    gap = abs(played.total_reward - episode.total_reward)  # NaN, and no notice, without rewards
    rewards = episode.rewards
    if gap > len(rewards) * (_TOLERANCE * rewards.std() + rounding(rewards[:, None])[0]):
        notify(
            f"the env gives a return of {played.total_reward:.6g} where the log has "
            f"{episode.total_reward:.6g}; the explanation uses the env's rewards"
        )
