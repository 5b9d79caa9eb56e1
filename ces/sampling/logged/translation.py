"""Logged episodes in an adapter's variables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ces.agents.policy import Policy
from ces.core.episode import Episode
from ces.core.errors import InputError, notify
from ces.core.features import row_layout
from ces.core.variables import Variable, names_of
from ces.envs.adapter import Adapter
from ces.envs.spaces import Batch, from_values, width
from ces.sampling.logged.adapters import as_numbers, has_words


def translate(policy: Policy, log: Sequence[Episode]) -> list[Episode]:
    """Where the log has words for the actions, the adapter's labels become those words."""
    adapter, first = policy.adapter, log[0]
    for run in log:
        if _columns(run) != _columns(first):
            raise InputError(
                f"the episode has the columns {', '.join(_columns(first))}, and one of the others "
                f"has {', '.join(_columns(run))}; read them with the same states= and actions="
            )
    if not first.logged and row_layout(first.state_variables) == row_layout(adapter.states):
        states = [run.states for run in log]
    else:
        states = [to_rows(adapter, run.state_variables, run.states) for run in log]
    actions = _actions(policy, log, states)
    return [
        replace(
            run,
            state_variables=adapter.states,
            action_variables=adapter.actions,
            states=rows,
            actions=taken,
        )
        for run, rows, taken in zip(log, states, actions, strict=True)
    ]


def to_rows(adapter: Adapter, columns: Sequence[Variable], values: np.ndarray) -> np.ndarray:
    """Logged (n, columns) -> (n, states). They are an observation's, or bear the states' names."""
    base, space = adapter.base, adapter.observation_space
    order, values = _order_by_name(columns, base.states), as_numbers(columns, values)
    if order is not None:
        values = values[:, order]
    if order is not None and width(space) != len(base.states):
        _require_categories(base.states, values, "state")
        return adapter.to_states(base.to_observations(values))
    if values.shape[1] != width(space):
        raise InputError(
            f"the agent observes {width(space)} number(s), and the log has {values.shape[1]} for "
            f"its states: {', '.join(names_of(columns))}. Name one column for each with states= "
            "(--states), in the agent's order"
        )
    values = values - _side_by_side(from_values(space, np.zeros((1, width(space)))))
    if width(space) == len(base.states):
        _require_categories(base.states, values, "state")
    rows = adapter.to_states(from_values(space, values))
    _require_categories(adapter.states, rows, "state")
    return rows


def _actions(policy: Policy, log: Sequence[Episode], states: list[np.ndarray]) -> list[np.ndarray]:
    adapter, columns = policy.adapter, log[0].action_variables
    if len(columns) != len(adapter.actions):
        raise InputError(
            f"the agent gives {len(adapter.actions)} action(s), and the log has {len(columns)}: "
            f"{', '.join(names_of(columns))}. Name one column for each with actions= (--actions)"
        )
    order = _order_by_name(columns, adapter.actions) or list(range(len(columns)))
    logged = np.concatenate([as_numbers(run.action_variables, run.actions) for run in log])
    actions = adapter.to_actions(logged[:, order])
    for i, column in enumerate(order):
        if has_words(columns[column]):
            words = np.concatenate(
                [
                    np.array(run.action_variables[column].labels)[
                        run.actions[:, column].astype(int)
                    ]
                    for run in log
                ]
            )
            actions[:, i] = _codes(policy, i, words, map(partial(_answers, policy), log, states))
    _require_categories(adapter.actions, actions, "action")
    return np.split(actions, np.cumsum(list(map(len, log)))[:-1])


def _answers(policy: Policy, run: Episode, states: np.ndarray) -> np.ndarray:
    return policy.answers(replace(run, states=states))


def _codes(
    policy: Policy, index: int, words: np.ndarray, answers: Iterable[np.ndarray]
) -> np.ndarray:
    """(n,) words of one action -> its codes: by the env's labels, or by what the agent chooses."""
    from scipy.optimize import linear_sum_assignment

    adapter = policy.adapter
    variable = adapter.actions[index]
    kinds, which = np.unique(words, return_inverse=True)
    if len(kinds) > len(variable.labels):
        held = f"has {len(variable.labels)} choices" if variable.labels else "is a number"
        raise InputError(
            f"the agent's action {variable.name!r} {held}, and the log has {len(kinds)} words for "
            f"it: {', '.join(kinds[:8])}; log the numbers that the env was given"
        )
    labels = [label.casefold() for label in variable.labels]
    if all(kind.casefold() in labels for kind in kinds):
        return np.array([labels.index(kind.casefold()) for kind in kinds])[which]
    together = np.zeros((len(kinds), len(labels)))
    np.add.at(together, (which, np.concatenate(list(answers))[:, index].astype(int)), 1)
    codes = linear_sum_assignment(together, maximize=True)[1]
    pairs = dict(zip(codes.tolist(), kinds.tolist(), strict=True))
    notify(
        f"the log's words for {variable.name!r} are matched to the agent's choices by where they "
        f"agree most: {', '.join(f'{word} is {variable.labels[c]}' for c, word in pairs.items())}"
    )
    worded = replace(
        variable, labels=tuple(pairs.get(*pair) for pair in enumerate(variable.labels))
    )
    adapter.actions = tuple(worded if own is variable else own for own in adapter.actions)
    return codes[which]


def _order_by_name(columns: Sequence[Variable], own: Sequence[Variable]) -> list[int] | None:
    """For each of our variables, the column that has its name; None unless all have one."""
    logged, wanted = ([v.name.casefold() for v in variables] for variables in (columns, own))
    unique = len(set(logged)) == len(logged) and sorted(logged) == sorted(wanted)
    return [logged.index(name) for name in wanted] if unique else None


def _require_categories(variables: Sequence[Variable], values: np.ndarray, role: str) -> None:
    for variable, column in zip(variables, values.T, strict=False):
        if variable.labels and not np.isin(column, np.arange(variable.width)).all():
            raise InputError(
                f"the agent's {role} {variable.name!r} is one of {variable.width} categories, and "
                f"the log has other values there; check the {role}s' columns, and their order"
            )


def _columns(episode: Episode) -> list[str]:
    return names_of(episode.state_variables + episode.action_variables)


def _side_by_side(batch: Batch) -> np.ndarray:
    if isinstance(batch, dict):
        return np.hstack([_side_by_side(part) for part in batch.values()])
    return batch.reshape(len(batch), -1)
