"""A table of states and actions as episodes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ces.core.episode import Episode
from ces.core.errors import InputError, notify
from ces.core.variables import Variable
from ces.formats.logs.autoreset import undo_autoreset
from ces.formats.logs.columns import MISSING, Column, Table, plain
from ces.formats.logs.consistency import find_episodes
from ces.formats.logs.resets import Steps


def to_episodes(
    table: Table,
    states: Sequence[str],
    actions: Sequence[str],
    keys: Sequence[str] | None,
    **known: Any,
) -> list[Episode]:
    """In the order in which they begin. With no names given, columns are found by theirs.

    `keys` name the columns that tell episodes apart. `known` holds more fields of each `Episode`.
    """
    state_columns = _choose(table, states, "state")
    action_columns = _choose(table, actions, "action")
    named = None if keys is None else table.named(keys)
    table.require_usable(state_columns + action_columns + (named or []))
    if len(set(map(len, state_columns))) > 1 or len(set(map(len, action_columns))) > 1:
        raise InputError(f"{table.source}: the arrays of states, or of actions, differ in length")
    if short := [key.name for key in named or () if len(key) != len(action_columns[0])]:
        raise InputError(f"{table.source}: {short[0]!r} needs a value for each action")
    table = table.without(state_columns + action_columns)
    log = _steps(table, state_columns, action_columns)
    episodes, acting, true_ends = undo_autoreset(log, find_episodes(log, named))
    # Only an episode's last row may go without an action: it then holds the final state.
    steps = [rows if acting[rows[-1]] or len(rows) == 1 else rows[:-1] for rows in episodes]
    if lone := [rows[0] for rows in steps if not acting[rows[0]] and log.raised("last")[rows[0]]]:
        raise InputError(f"{table.source}, {log.place(lone[0])}: an episode has no step; delete it")

    variables, taken = _actions(table, action_columns, steps)
    seen = _states(log, state_columns, episodes, true_ends)
    seen = [own[: len(rows) + 1] for own, rows in zip(seen, steps, strict=True)]
    rewards = _rewards(log, episodes, steps)
    seeds, terminal = _seeds(table, episodes), log.raised("terminated")
    verdicts = log.columns("success")
    return [
        Episode(
            **{"env": "", **known},
            seed=i if seeds[i] is None else seeds[i],
            state_variables=tuple(Variable(column.name) for column in state_columns),
            action_variables=variables,
            states=seen[i] if len(seen[i]) > len(rows) else np.vstack([seen[i], seen[i][-1]]),
            actions=taken[i],
            rewards=rewards[i],
            hidden=np.empty((len(rows) + 1, 0)),
            noise=np.zeros((len(rows) + 1, 6), np.uint64),
            terminated=bool(terminal[episodes[i][-2:]].any()),
            success=_success(log, verdicts, episodes[i][len(rows) - 1 :]),
            logged=True,
            seeded=seeds[i] is not None,
            final_state=len(seen[i]) > len(rows),
        )
        for i, rows in enumerate(steps)
    ]


def _choose(table: Table, wanted: Sequence[str], role: str) -> list[Column]:
    """The named columns, or else those whose names give them this role. A guess is announced."""
    if wanted:
        return table.named(wanted)
    remedy = f"name them with {role}s= (--{role}s A,B) in the order that the agent has them"
    found = [c for c in table.with_role(role) if "next" not in (c.array or c.name).lower()]
    # "actions" is the actions, and so are "action_0" and "action_1", whatever "action_prob" is.
    families = defaultdict(list)
    for column in found:
        if match := re.fullmatch(r"([a-z]+)_?(\d*)", plain(column.array or column.name)):
            families[match[1], bool(match[2])].append(column)
    if not found or len(families) > 1:
        raise InputError(
            f"{table.source} doesn't say which columns are the {role}s; {remedy}; {table.listing}"
        )
    chosen = next(iter(families.values()), found)
    if not families or chosen != found:
        taken, left = (
            ", ".join(dict.fromkeys(c.array or c.name for c in found if (c in chosen) == kept))
            for kept in (True, False)
        )
        notify(f"took {taken} for the {role}s{left and f', and not {left}'}; otherwise {remedy}")
    return chosen


def _steps(table: Table, states: list[Column], actions: list[Column]) -> Steps:
    log = Steps(table, ~np.logical_and.reduce([_missing(column) for column in actions]))
    if len(states[0]) != len(log):
        return log
    log = replace(log, states=_gather(table, states, [np.arange(len(log))])[0])
    by_name = {plain(column.name): column for column in log.columns()}
    following = [
        by_name.get(f"next_{plain(column.name)}") or by_name.get(_suffixed(column))
        for column in states
    ]
    if all(following):
        return replace(log, following=np.column_stack([c.readings for c in following if c]))
    # RLDS has no action on an episode's last row. Without its flag for the first row, a reward on
    # the last shows that the log is no RLDS.
    last = log.raised("last")
    if log.columns("begun") or log.rewards is None or not log.rewards[last].any():
        return replace(log, acting=log.acting & ~last)
    return log


def _suffixed(column: Column) -> str:
    """The name level_next, or obs_next0 for the first column of the array obs."""
    stem = column.array or column.name
    return plain(f"{stem}_next{column.name.removeprefix(stem)}")


def _missing(column: Column) -> np.ndarray:
    """(rows,) bool. "none" is a word like any other among labels."""
    if isinstance(column.cells, np.ndarray):
        return np.isnan(column.values)
    if column.numeric:
        return np.array([MISSING.fullmatch(cell) is not None for cell in column.cells])
    return np.array([cell.lower() in ("", "nan") for cell in column.cells])


def _gather(table: Table, columns: list[Column], rows: list[np.ndarray]) -> list[np.ndarray]:
    """For each episode's rows, (rows, columns) of finite numbers."""
    together = np.concatenate(rows)
    return _apart(np.column_stack([table.numbers(column, together) for column in columns]), rows)


def _apart(values: np.ndarray, rows: list[np.ndarray]) -> list[np.ndarray]:
    return np.split(values, np.cumsum(list(map(len, rows)))[:-1])


def _actions(
    table: Table, columns: list[Column], steps: list[np.ndarray]
) -> tuple[tuple[Variable, ...], list[np.ndarray]]:
    rows = np.concatenate(steps)
    variables, values = zip(
        *(
            (Variable(column.name), table.numbers(column, rows))
            if column.numeric or np.isfinite(column.readings[rows]).all()
            else table.labelled(column, rows)
            for column in columns
        ),
        strict=True,
    )
    return variables, _apart(np.column_stack(values), steps)


def _states(
    log: Steps, columns: list[Column], episodes: list[np.ndarray], true_ends: bool
) -> list[np.ndarray]:
    """For each episode, the state of each of its rows, and then its final state if it is known."""
    if log.states is not None:
        seen = [log.states[rows] for rows in episodes]
        for i, rows in enumerate(episodes if log.following is not None else ()):
            final = log.following[rows[-1]]  # type: ignore[index]
            if np.isfinite(final).all() and (true_ends or not log.over[rows[-1]]):
                seen[i] = np.vstack([seen[i], final])
        return seen
    count, held = len(log), len(columns[0])
    in_turn = (np.diff(np.concatenate(episodes)) == 1).all()
    if in_turn and held == count + len(episodes):  # each episode's final state is in its place
        episodes = [np.append(rows, rows[-1] + 1) + i for i, rows in enumerate(episodes)]
    elif in_turn and held == count + 1:  # or only the very last
        episodes = [*episodes[:-1], np.append(episodes[-1], count)]
    else:
        raise InputError(
            f"{log.table.source} has {held:,} rows of states for {count:,} of actions in "
            f"{len(episodes)} episode(s); it needs as many, or one more for each episode"
        )
    return _gather(log.table, columns, episodes)


def _rewards(log: Steps, episodes: list[np.ndarray], steps: list[np.ndarray]) -> list[np.ndarray]:
    """For each episode, (T,): all NaN where the log has none."""
    table, columns = log.table, log.table.with_role("reward")
    if len(columns) != 1 or log.rewards is None:
        if columns:
            notify(f"{table.source} has no one reward for each step, so the returns are unknown")
        return [np.full(len(rows), np.nan) for rows in steps]
    # Beside a final state, a reward is that of arriving, and so belongs to the step before.
    paid = log.rewards != 0
    closed = [rows for rows, own in zip(episodes, steps, strict=True) if len(own) < len(rows)]
    if late := [rows[-1] for rows in closed if paid[rows[-1]]]:
        if len(closed) == len(episodes) and not any(paid[rows[0]] for rows in closed):
            steps = [rows[1:] for rows in episodes]
        elif not log.raised("last")[late].all():  # In RLDS such a reward means nothing.
            raise InputError(
                f"{table.source}, {log.place(late[0])}: there is a reward and no action; "
                "fill the action in or, if the row only holds the last state, empty the reward"
            )
    return [own[:, 0] for own in _gather(table, columns, steps)]


def _success(log: Steps, columns: list[Column], last: np.ndarray) -> bool | None:
    """What is_success says in an episode's last rows. A log that just stops shows no failure."""
    said = [value for column in columns for value in column.readings[last]]
    if 1 in said:
        return True
    return False if 0 in said and (log.over[last].any() or not log.over.any()) else None


def _seeds(table: Table, episodes: list[np.ndarray]) -> list[Any]:
    """From each episode's first row, or from an array with a seed for each. None where unknown."""
    for column in table.with_role("seed"):
        if len(column) == sum(map(len, episodes)):
            cells = [column.cells[rows[0]] for rows in episodes]
        elif len(column) == len(episodes):
            cells = column.cells
        else:
            continue
        # As text, since a float would round the 64 bits of a seed that Minari drew.
        texts = (str(cell).removesuffix(".0") for cell in cells)
        return [int(text) if text.isdecimal() else None for text in texts]
    return [None] * len(episodes)
