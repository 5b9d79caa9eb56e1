"""Users' action logs: which columns of a CSV, TSV, npy or npz file are the actions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ces.core.errors import InputError, notify
from ces.core.variables import Variable
from ces.formats.foreign import refuse_foreign
from ces.formats.logs.arrays import SUFFIXES, read_numpy
from ces.formats.logs.columns import Column, Table
from ces.formats.logs.resets import MARKS, Steps, episode_column, marked_episodes
from ces.formats.logs.text import MAX_ROWS, read_text, too_long

MAX_COLUMNS = 64
_TIME = re.compile(r"\d+[-:/.]\d+[-:/.]\d+.*|\d+:\d+([.,]\d+)?")
_GARBLED_NUMBERS = re.compile(r"(\w*[(\[]+\s*)?[-+−$€]?[.,]?\d.*")


@dataclass(frozen=True, eq=False)
class ActionLog:
    variables: tuple[Variable, ...]
    actions: np.ndarray
    """(T, variables)."""
    boundaries: list[int]
    """Of its episodes, from 0 to T."""


def read_actions(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    discrete: bool = False,
    header: bool | None = None,
) -> ActionLog:
    """The named columns, or else those that look like actions. `discrete` makes numbers labels."""
    wanted, arrays = [name.strip() for name in columns or ()], path.suffix.lower() in SUFFIXES
    refuse_foreign(path, "a table of actions")
    table = read_numpy(path) if arrays else read_text(path, wanted, header)
    chosen = table.named(wanted) if wanted else _likely_actions(table, arrays)
    table.require_usable(chosen)
    if len(chosen) > MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(chosen)} columns and the limit is {MAX_COLUMNS}; "
            "put one step in each row, and choose the actions with --columns"
        )
    if len(set(map(len, chosen))) > 1:
        sizes = ", ".join(f"{column.name} has {len(column)}" for column in chosen)
        raise InputError(f"{path}: the arrays differ in length ({sizes}); choose with --columns")
    if len(rows := np.arange(len(chosen[0]))) > MAX_ROWS:
        raise too_long(path, len(rows), MAX_ROWS)
    variables, values = zip(
        *(
            (Variable(column.name), table.numbers(column, rows))
            if column.numeric and not discrete
            else table.labelled(column, rows)
            for column in chosen
        ),
        strict=True,
    )
    return ActionLog(variables, np.column_stack(values), _boundaries(table, chosen))


def _boundaries(table: Table, chosen: list[Column]) -> list[int]:
    count = len(chosen[0])
    steps = Steps(others := table.without(chosen), np.ones(count, bool))
    key, episodes = episode_column(steps)
    if key is None or len(episodes) == count > 2:  # A row for each episode is a learning curve.
        episodes, notices = marked_episodes(steps, [np.arange(count)])
        for notice in notices:
            notify(notice)
    numbers = np.repeat(np.arange(len(episodes)), list(map(len, episodes)))
    changes = np.diff(numbers[np.argsort(np.concatenate(episodes))])
    if (changes < 0).any():
        raise InputError(
            f"{table.source}, {chosen[0].place(int((changes < 0).argmax()) + 1)}: an earlier "
            "episode goes on here; sort the rows by episode, and then by step"
        )
    for clock in others.with_role("clock"):
        if len(clock) == count and (falls := (np.diff(clock.values) < 0) & (changes == 0)).any():
            place = clock.place(int(falls.argmax()) + 1)
            notify(f"{clock.name!r} goes back at {place}; rows are not sorted")
    return [0, *(np.flatnonzero(changes) + 1).tolist(), count]


def _likely_actions(table: Table, arrays: bool) -> list[Column]:
    """Those that are named as actions, or else what nothing rules out. A guess is announced."""
    named = table.with_role("action")
    if arrays and named:
        whole = [c for c in named if (c.array or c.name).lower() in ("action", "actions")]
        return whole or named
    reasons = {column: _why_not(column, table) for column in table.columns}
    rest = named or [column for column, reason in reasons.items() if reason is None]
    if not rest:
        raise InputError(
            f"{table.source} has only step or time columns, rewards and the like; "
            "name an action with --columns"
        )
    names = {column.array or column.name for column in rest}
    if arrays and len(names) > 1 and any(column.array or column.fault for column in rest):
        held = ", ".join(dict.fromkeys(c.array or c.name for c in table.columns))
        raise InputError(f"{table.source} holds {held}; name the actions with --columns")
    # Numbers that can't be read stay in, to be refused. Words beside numbers are remarks.
    chosen = named or [c for c in rest if c.numeric or _begin(c, _GARBLED_NUMBERS)] or rest
    for column in table.columns:
        if column not in chosen and not column.has_role(*MARKS):
            unnamed = "others are named as actions" if named else "it holds no numbers"
            reason = reasons[column] or unnamed
            notify(f"left out {column.name!r} as {reason}; --columns chooses the actions")
        elif column in chosen and len(column) > 2 and (np.diff(column.values) > 0).all():
            notify(f"took {column.name!r} for an action, though it only rises; see --columns")
    return chosen


def _why_not(column: Column, table: Table) -> str | None:
    alone = len(table.columns) == 1
    counts = not alone and len(column) > 3 and (np.diff(column.values) == 1).all()
    if counts or column.has_role("clock", "episode") or _begin(column, _TIME):
        return "a step or time column"
    if not alone and column.has_role("reward", "score", "seed", *MARKS):
        return "a reward, a seed or a flag"
    return None


def _begin(column: Column, pattern: re.Pattern[str]) -> bool:
    """Whether the column's first cells are text of this form."""
    cells = [cell for cell in column.cells[:20] if isinstance(cell, str) and cell]
    return bool(cells) and not column.numeric and all(map(pattern.fullmatch, cells))
