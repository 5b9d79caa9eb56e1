"""Whether the agent takes a log's actions, and whether the env gives its states."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations

import numpy as np
from gymnasium import spaces

from ces.agents.policy import Policy
from ces.core.episode import Episode
from ces.core.errors import InputError, notify
from ces.core.records.coverage import Omission
from ces.core.variables import differences, names_of, spreads
from ces.envs.adapter import Adapter
from ces.sampling.logged.translation import to_rows
from ces.sampling.recording import play_episodes
from ces.sampling.subject import Subject

_TOLERANCE = 0.01  # of an action's largest size, which covers the rounding of a text file
_DRIFT = 0.01  # of a state's standard deviation, beyond the log's own rounding
_FEW = 0.02  # of the steps, as when rounding tips a close choice
_SAMPLE, _ENOUGH = 128, 40  # rows to try other orders on, and the fewest that rule out chance
_ALL_ORDERS, _ANY_ORDERS = 6, 32  # columns


def missed(adapter: Adapter, answers: np.ndarray, logged: np.ndarray) -> np.ndarray:
    """Two (n, actions) -> (n,) bool: where they differ, once both are within the bounds."""
    if isinstance(space := adapter.action_space, spaces.Box):
        answers, logged = (a.clip(space.low.ravel(), space.high.ravel()) for a in (answers, logged))
    gaps = np.abs(differences(adapter.actions, answers, logged))
    return (gaps > _TOLERANCE * np.abs(logged).max(axis=0) + 1e-6).any(axis=1)


def check_reproduction(
    policy: Policy, log: Sequence[Episode], translated: Sequence[Episode]
) -> list[Omission]:
    """For the first episode. Columns that fit the agent only in another order are refused."""
    episode = translated[0]
    answers = policy(episode.states[:-1])
    wrong = missed(policy.adapter, answers, episode.actions)
    if (count := int(wrong.sum())) <= _FEW * len(episode):
        return []
    if log[0].logged:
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

    def fit(order: tuple[int, ...]) -> tuple[float, float, np.ndarray]:
        """With the states in this order: the mean gap, the share missed, the actions' order."""
        try:
            answers = policy(to_rows(adapter, columns, states[:, order]))
        except InputError:  # a number in the place of a category
            return np.inf, 1.0, np.arange(logged.shape[1])
        gaps = np.abs(answers[:, :, None] - logged[:, None, :]).mean(axis=0)
        pairs = linear_sum_assignment(gaps)
        return gaps[pairs].sum(), missed(adapter, answers, logged[:, pairs[1]]).mean(), pairs[1]

    given = tuple(range(len(columns)))
    if missed(adapter, policy(to_rows(adapter, columns, states)), logged).mean() <= 2 * _FEW:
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
    rounding, faults = _rounding(as_logged.states), []
    # Rounded actions can carry an unstable system away, where the agent's own exact ones don't.
    for amend in (lambda step, *_: episode.actions[[step]], None):
        (played,) = play_episodes(subject, [episode.seed], amend, steps=len(episode), detailed=True)
        faults.append(_departure(subject.adapter, played, episode, rounding))
        if not faults[-1] and not missed(subject.adapter, played.actions, episode.actions).any():
            _compare_returns(played, episode)
            return played
    raise Unreplayable(f"{subject.world.id} from seed {episode.seed} {faults[0]}")


def _departure(adapter: Adapter, played: Episode, episode: Episode, rounding: float) -> str | None:
    variables = episode.state_variables
    count = min(len(played) + 1, len(episode) + episode.final_state)
    # A log has only what was observed, and Hopper's observation clips its speeds.
    ours = adapter.to_states(adapter.to_observations(played.states[:count]))
    logged = episode.states[:count]
    size = np.abs(logged[:, : len(variables)]).max(axis=0)
    allowed = _DRIFT * spreads(variables, episode.states) + 1e-6 * size + rounding
    if len(wrong := np.argwhere(np.abs(differences(variables, ours, logged)) > allowed)):
        return f"departs from the log at step {wrong[0, 0]}, in {variables[wrong[0, 1]].name}"
    if len(played) < len(episode):
        return f"ends after {len(played)} of the log's {len(episode)} steps"
    return None


def _rounding(values: np.ndarray) -> float:
    """One unit in the last decimal that the log kept, or 0 if it kept all. It may be float32."""
    units = (10.0**-d for d in range(1, 9) if np.allclose(values.round(d), values, 2e-7, 0))
    return next(units, 0.0)


def _compare_returns(played: Episode, episode: Episode) -> None:
    gap = abs(played.total_reward - episode.total_reward)  # NaN, and no notice, without rewards
    if gap > _TOLERANCE * np.abs(played.rewards).sum():
        notify(
            f"the env gives a return of {played.total_reward:.4g} where the log has "
            f"{episode.total_reward:.4g}; the explanation uses the env's rewards"
        )
