"""A log as named columns, whatever it was read from, and the names that give columns a role."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ces.core.errors import InputError
from ces.core.variables import Variable

MAX_LABELS = 32
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
MISSING = re.compile(r"([-+]?(nan|inf)|#?n/?a|null|none|#\S+[!?])?", re.IGNORECASE)
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

ROLES = {
    "state": r"(obs|observations?|states?)(_.+|\d+)?|s_?\d+",
    "action": r"(act|actions?)(_.+|\d+)?",
    "reward": r"rew|rewards?",
    "score": r"((episode|ep|total|cumulative|cum)_)?(rewards?|returns?)",
    "seed": r"((env|episode|reset)_)?seed",
    "episode": r"(episode|ep|traj|trajectory|rollout)(_?(id|no|num|number|index|idx))?",
    "terminated": r"(is_)?(terminals?|terminated|terminations?)",
    "ended": r"(is_)?(dones?|timeouts?|truncated|truncations?)",
    "success": r"(info_)?(is_)?success",
    "last": r"is_last",
    "begun": r"episode_starts?|is_first",
    "step": r"((env|sim|episode)_?)?(t|(time_?)?steps?)(_(id|no|number|index|idx|count))?",
    "clock": (
        r"((global|env|sim|wall|elapsed)_?)?"
        r"(t|(time_?)?steps?|time(_?stamp)?|date(_?time)?|index|idx|iter(ation)?|frame|tick"
        r"|sec(ond)?s?|elapsed|unnamed_\d+)"
        r"(_(s|ms|us|ns|sec|seconds|id|no|number|index|idx|count))?"
    ),
}
"""A role -> the names that have it, in lower case and with underscores between words."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Any
    """(T,): a list of texts, or an array."""
    lines: Sequence[int] = ()
    array: str = ""
    """The array of several columns that it is part of, if any."""
    fault: str | None = None
    """Why it can't be read. That is an error only once it is chosen."""

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def values(self) -> np.ndarray:
        """(T,), with NaN where a cell is no number."""
        if isinstance(self.cells, np.ndarray):
            return self.cells.astype(float)
        return np.array([to_number(cell) for cell in self.cells])

    @cached_property
    def numeric(self) -> bool:
        return not np.isnan(self.values).all()

    @cached_property
    def readings(self) -> np.ndarray:
        """(T,): `values`, but with 1 and 0 for a column of true and false."""
        if self.numeric or isinstance(self.cells, np.ndarray):
            return self.values
        return np.array([_TRUTHS.get(cell.lower(), np.nan) for cell in self.cells])

    def has_role(self, *roles: str) -> bool:
        return any(re.fullmatch(ROLES[role], plain(self.array or self.name)) for role in roles)

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"row {row}"


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """Its name in messages."""
    columns: list[Column]
    blanks: Sequence[int] = ()
    """The lines among the rows that have cells, all of them empty."""
    lines: Sequence[int] = ()
    """Each row's line, in a text file."""

    def with_role(self, *roles: str) -> list[Column]:
        return [column for column in self.columns if column.has_role(*roles)]

    def without(self, chosen: Sequence[Column]) -> "Table":
        """A column that was chosen has no other role: a state called T is no step count."""
        rest = [column for column in self.columns if column not in chosen]
        return Table(self.source, rest, lines=self.lines)

    def named(self, wanted: Sequence[str]) -> list[Column]:
        """In the order asked for. A name is a column's or a whole array's, in any letter case."""
        chosen: list[Column] = []
        for name in wanted:
            matches = (
                [c for c in self.columns if c.name == name]
                or [c for c in self.columns if c.name.casefold() == name.casefold()]
                or [c for c in self.columns if c.array and c.array.casefold() == name.casefold()]
            )
            if not matches:
                raise InputError(f"{self.source} has no column {name!r}; {self.listing}")
            if len(matches) > 1 and matches[0].name.casefold() == name.casefold():
                raise InputError(
                    f"{self.source} has {len(matches)} columns that match {name!r}; rename one"
                )
            if any(match in chosen for match in matches):
                raise InputError(f"the column {name!r} is named twice")
            chosen += matches
        return chosen

    @property
    def listing(self) -> str:
        names = list(dict.fromkeys(column.array or column.name for column in self.columns))
        return f"its columns are {', '.join(names[:60])}{', …' * (len(names) > 60)}"

    def require_usable(self, chosen: Sequence[Column]) -> None:
        """Refuse columns that can't be read or told apart, and rows that may be lost steps."""
        names = [column.name for column in chosen]
        for column in chosen:
            if column.fault:
                raise InputError(f"{self.source}: {column.name!r} {column.fault}")
            if (count := names.count(column.name)) > 1:
                raise InputError(
                    f"{self.source} has {count} columns called {column.name!r}; rename one"
                )
        # Where there is a clock, even a step with no values would have left a time on its line.
        if self.blanks and not self.with_role("clock", "episode"):
            raise InputError(
                f"{self.source}, line {self.blanks[0]}: every cell is empty, and without a step "
                "column that may be a step whose values are missing; fill it in, or delete the line"
            )

    def refusal(self, column: Column, row: int, wanted: str) -> InputError:
        cell = str(column.cells[row])
        problem = f"holds {cell[:40]!r}, which is not {wanted}; correct it"
        return InputError(
            f"{self.source}, {column.place(row)}: the column {column.name!r} "
            f"{problem if cell else 'is empty; fill it'}, or choose other columns"
        )

    def numbers(self, column: Column, rows: np.ndarray) -> np.ndarray:
        """The column's `readings` in these rows, which must all be finite."""
        values = column.readings[rows]
        if not (finite := np.isfinite(values)).all():
            raise self.refusal(column, rows[finite.argmin()], "a finite number")
        return values

    def labelled(self, column: Column, rows: np.ndarray) -> tuple[Variable, np.ndarray]:
        """The column's words or numbers in these rows, as a categorical variable and its codes."""
        if column.numeric:
            kinds, codes = np.unique(self.numbers(column, rows), return_inverse=True)
        else:
            cells = [str(column.cells[row]) for row in rows]
            for row, cell in zip(rows, cells, strict=True):
                if not cell[:1].isalpha() or cell.lower() == "nan" or re.search(r"[(\[]", cell):
                    raise self.refusal(column, row, "a plain number or a word")
            kinds, codes = np.unique(cells, return_inverse=True)
        if len(kinds) > MAX_LABELS:
            raise InputError(
                f"{self.source}: the column {column.name!r} has {len(kinds)} different values, and "
                f"a discrete action may have {MAX_LABELS}; "
                + ("drop --discrete" if column.numeric else "choose other columns")
            )
        labels = tuple(f"{kind:g}" if column.numeric else str(kind) for kind in kinds)
        return Variable(column.name, "categorical", labels), codes.astype(float)


def plain(name: str) -> str:
    """A column's name in lower case, with underscores between its words."""
    return re.sub(r"\W+", "_", name.lower()).strip("_")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-")) if is_number(cell) else np.nan
