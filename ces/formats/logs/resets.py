"""Where one episode of a log ends and the next begins, by what the log's own columns say."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ces.core.errors import InputError
from ces.formats.logs.columns import Column, Table
from ces.formats.logs.continuity import Pairs, rounding, successive

MARKS = ("episode", "terminated", "ended", "last", "begun")
"""The roles of the columns that tell episodes apart."""


@dataclass(frozen=True, eq=False)
class Steps:
    """A log's rows, before they are split into episodes."""

    table: Table
    """The columns that are neither states nor actions."""
    acting: np.ndarray
    """(rows,) bool: false for a row that holds only the state that an episode ended in."""
    states: np.ndarray | None = None
    """(rows, states), if the log has one for each row."""
    following: np.ndarray | None = None
    """(rows, states): the next state that each row gives, if the log has those."""

    def __len__(self) -> int:
        return len(self.acting)

    def columns(self, *roles: str) -> list[Column]:
        """Those with one of these roles, and a cell for each row."""
        found = self.table.with_role(*roles) if roles else self.table.columns
        for column in found:
            # A lone value, such as terminated=True beside the arrays, is said of the whole log.
            if len(column) not in (1, len(self)) and roles and set(roles) <= set(MARKS):
                fault = column.fault or f"has {len(column)} rows, and the actions have {len(self)}"
                raise InputError(
                    f"{self.table.source}: {column.name!r} marks the episodes, but {fault}"
                )
        return [column for column in found if len(column) == len(self)]

    def raised(self, *roles: str) -> np.ndarray:
        """(rows,) bool: where any flag with one of these roles is true."""
        each = [flags(self.table, column) for column in self.columns(*roles)]
        return np.any([np.zeros(len(self), bool), *each], axis=0)

    def place(self, row: int) -> str:
        return f"line {self.table.lines[row]}" if self.table.lines else f"row {row}"

    @cached_property
    def over(self) -> np.ndarray:
        """(rows,) bool: where a flag says that the episode ends."""
        return self.raised("terminated", "ended", "last")

    @cached_property
    def counter(self) -> Column | None:
        """The column that counts steps."""
        return next((c for c in self.columns("step") if (c.values % 1 == 0).all()), None)

    @cached_property
    def rewards(self) -> np.ndarray | None:
        columns = self.columns("reward")
        return np.nan_to_num(columns[0].values) if len(columns) == 1 else None

    def apart(self, pairs: Pairs) -> np.ndarray:
        """(n,) bool: where the first row's next state is not the second row's state."""
        if self.states is None or self.following is None:
            return np.zeros(len(pairs[0]), bool)
        gaps = np.abs(self.following[pairs[0]] - self.states[pairs[1]])
        return (gaps > self._tolerance).any(axis=1) & self.acting[pairs[0]]

    @cached_property
    def _tolerance(self) -> np.ndarray:
        assert self.states is not None and self.following is not None
        return np.maximum(rounding(self.states), rounding(self.following))


def flags(table: Table, column: Column) -> np.ndarray:
    """(rows,) bool. A flag that is left empty is not raised."""
    values = column.readings
    for row in np.flatnonzero(~np.isin(values, (0, 1))):
        if str(column.cells[row]) not in ("", "nan"):
            raise table.refusal(column, int(row), "true or false")
    return values == 1


def labels(column: Column) -> np.ndarray:
    """(rows,): a number for each distinct cell. 1 and 1.0 are the same."""
    cells = np.asarray(column.cells)
    if cells.dtype.kind == "U" and (np.abs(column.values) < 2**53).all():
        cells = column.values
    return np.unique(cells, return_inverse=True)[1]


def group_rows(steps: Steps, keys: Sequence[Column]) -> list[np.ndarray]:
    """The rows that agree in all these columns, each group in the file's order."""
    numbers = np.zeros(len(steps), int)
    for key in keys:
        numbers = np.unique(numbers * len(steps) + labels(key), return_inverse=True)[1]
    groups = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    return sorted(groups, key=lambda rows: rows[0])


def cut(groups: list[np.ndarray], begins: np.ndarray) -> list[np.ndarray]:
    """Each group of rows, cut before every row where `begins` (rows,) is true."""
    parts = [part for g in groups for part in np.split(g, np.flatnonzero(begins[g[1:]]) + 1)]
    return sorted(parts, key=lambda rows: rows[0])


def beginnings(steps: Steps, groups: list[np.ndarray]) -> dict[str, np.ndarray]:
    """What says that an episode begins within a group of rows -> (rows,) bool: where it does."""
    before, after = successive(groups)
    found: dict[str, np.ndarray] = {}

    def add(reason: str, where: np.ndarray) -> None:
        if where.any():
            found[reason] = np.isin(np.arange(len(steps)), after[where])

    for column in steps.columns("terminated", "ended", "last"):
        ended = flags(steps.table, column)[before] & steps.acting[after]
        add(f"{column.name!r} ended the episode on the row before", ended)
    for column in steps.columns("begun"):
        add(f"{column.name!r} begins an episode", flags(steps.table, column)[after])
    for column in steps.columns("seed"):
        # A seed may be given on an episode's first row alone.
        given = successive([rows[np.isfinite(column.values[rows])] for rows in groups])
        seeds = labels(column)
        add(
            f"{column.name!r} changes", np.isin(after, given[1][seeds[given[0]] != seeds[given[1]]])
        )
    if (counter := steps.counter) is not None:
        counts = counter.values
        first = np.isin(counts[after], (counts.min(), min(counts[0], 1)))
        # A count that never moves belongs to episodes of one step.
        fell = (counts[after] < counts[before]) | (np.ptp(counts) == 0)
        add(f"{counter.name!r} starts over", first & fell)
    return found


def marked_episodes(steps: Steps, groups: list[np.ndarray]) -> tuple[list[np.ndarray], list[str]]:
    """The groups, cut wherever a column says so. Also a notice of each cut that no flag made."""
    begins, notices = np.zeros(len(steps), bool), []
    found = beginnings(steps, groups)
    before, after = successive(groups)
    if steps.columns("terminated", "ended", "last"):
        begins[after] = ~steps.acting[before] & steps.acting[after]
    for reason, where in found.items():
        if reason.endswith("starts over") and (new := where & ~begins).any():
            notices.append(
                f"{reason}, first at {steps.place(new.argmax())}, so an episode begins there"
            )
        begins |= where
    return cut(groups, begins), notices


def episode_column(steps: Steps) -> tuple[Column | None, list[np.ndarray]]:
    """The column that is named for the episode, if any, and the rows that it groups."""
    everything = [np.arange(len(steps))]
    for column in steps.columns("episode"):
        require_filled(steps.table, column)
        groups, numbers = group_rows(steps, [column]), labels(column)
        changes = np.diff(numbers, prepend=numbers[0]) != 0
        marked = np.isin(everything[0], [rows[0] for rows in marked_episodes(steps, everything)[0]])
        # Two runs end to end use the same numbers, and another mark then parts every two blocks.
        if changes.sum() >= len(groups) and marked[changes].all() and not changes[1:].all():
            return column, cut(everything, changes)
        # Beside flags or a step count that go on, a number on each row only counts the rows.
        others = steps.columns("terminated", "ended", "last", "begun") or steps.counter
        if not (len(groups) == len(steps) > 2 and others and not marked[:-1].all()):
            return column, groups
    return None, everything


def require_filled(table: Table, column: Column) -> None:
    texts = not isinstance(column.cells, np.ndarray)
    empty = np.array([not cell for cell in column.cells]) if texts else np.isnan(column.values)
    if empty.any():
        raise table.refusal(column, int(empty.argmax()), "an episode")
