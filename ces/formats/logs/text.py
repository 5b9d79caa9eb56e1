"""Text tables as people save them: any usual separator, decimal commas, titles, empty rows.

No step may be taken for a heading, nor a heading for a step.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ces.core.errors import InputError, notify
from ces.formats.files import read_file
from ces.formats.logs.columns import MISSING, Column, Table, is_number

MAX_ROWS = 100_000
_SPARE_LINES = 100  # for titles, the header and comments
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")

Rows = dict[int, list[str]]
"""Line number -> cells, for the lines that aren't empty."""

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_SAMPLE = 1000  # the rows that show which columns hold numbers


def read_text(path: Path, wanted: Sequence[str], header: bool | None = None) -> Table:
    """Every column that holds anything. `wanted` tells the header from the lines near it."""
    try:
        text = read_file(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8, npy or npz") from None
    separator, rows, blanks = _split(path, text)
    top, names, data = find_header(path, rows, wanted, header)
    width = len(names) or Counter(map(len, data.values())).most_common(1)[0][0]
    for line, cells in data.items():
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells where {width} are expected; "
                "name every column, and separate them by semicolons if decimals have commas"
            )
    columns, lines = [], list(data)
    for index in range(width):
        cells = [row[index] if index < len(row) else "" for row in data.values()]
        name = (names[index] or f"unnamed {index}") if names else f"a{index}"
        if any(cells) or (names and names[index]):
            columns.append(Column(name, cells, lines))
    _refuse_thousands(path, [c for c in columns if is_wanted(c.name, wanted)], separator)
    if len(columns) == 1 and (gaps := np.flatnonzero(np.diff(lines) > 1)).size:
        raise InputError(
            f"{path}, line {lines[gaps[0]] + 1}: the only column, {columns[0].name!r}, "
            "has no value; fill it in, or delete the line"
        )
    return Table(str(path), columns, [line for line in blanks if top < line < lines[-1]], lines)


def too_long(source: object, rows: int, limit: int) -> InputError:
    return InputError(
        f"{source} has {rows:,} rows and the limit is {limit:,}; take fewer episodes at a time"
    )


def _split(path: Path, text: str) -> tuple[str, Rows, list[int]]:
    """The separator, the rows that hold something, and the lines whose cells are all empty."""
    lines = [line for line in text.splitlines() if line.strip(" \t;|,")]
    if len(lines) > MAX_ROWS + _SPARE_LINES:
        raise too_long(path, len(lines), MAX_ROWS)
    # The first separator that most lines have. Commas come late, as they may be decimal.
    usual = (s for s in "\t;|," if 2 * sum(s in line for line in lines) > len(lines))
    spaced = any(len(parts := x.split()) > 1 and all(map(is_number, parts)) for x in lines[-3:])
    separator = next(usual, " " if spaced else ",")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if cells]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not a table ({error})") from None
    full = {line: row for line, row in rows if any(row) and not row[0].startswith("```")}
    return separator, full, [line for line, row in rows if not any(row) and separator != " "]


def _refuse_thousands(path: Path, columns: list[Column], separator: str) -> None:
    """1,234 is a decimal only where semicolons or other cells show that commas are decimal."""
    commas = [
        (column, row, cell)
        for column in columns
        for row, cell in enumerate(column.cells)
        if "," in cell and is_number(cell)
    ]
    mixed = {
        c for c in {c for c, _, _ in commas} if any("." in x and is_number(x) for x in c.cells)
    }
    unsure = separator != ";" and all(_THOUSANDS.fullmatch(cell) for _, _, cell in commas)
    for column, row, cell in commas:
        if unsure or column in mixed:
            raise InputError(
                f"{path}, {column.place(row)}: the comma of {cell!r} in the column "
                f"{column.name!r} may mark decimals or thousands; "
                "save the numbers with one decimal mark and no thousands separator"
            )


def find_header(
    path: Path, rows: Rows, wanted: Sequence[str], header: bool | None
) -> tuple[int, list[str], Rows]:
    """The header's line and names (0 and none if there is none), and the rows of data.

    `header` is the user's word on whether the table has one.
    """
    if not rows:
        raise InputError(f"{path} has no rows of actions")
    lines, sample = list(rows), list(islice(rows.values(), _SAMPLE))
    counts = Counter(i for row in sample for i, cell in enumerate(row) if is_number(cell))
    numeric = [i for i, count in counts.items() if 2 * count >= max(counts.values())]
    first = _first_step(sample, numeric)
    # Under a line of words, a row of numbers is a step whatever it holds.
    headed = bool(numeric and first) and _names_all(sample[first - 1], numeric)
    if not headed and header is None:
        first += _starts_with_names(path, lines[first], sample[first:], wanted)
    elif not headed:
        first += bool(header)
    data = _without_asides({line: rows[line] for line in lines[first:]}, bool(numeric))
    if not data:
        raise InputError(f"{path} has no rows of actions")
    if not first or header is False:
        for line in lines[:first]:
            notify(f"left out line {line}, which is no row of values")
        return lines[first] - 1, [], data
    top = max(reversed(range(first)), key=lambda i: _fitness(_names(sample[i]), wanted))
    names = _names(sample[top])
    # A lone title above a table without a header names nothing.
    if len(list(filter(None, names))) == 1 and len(numeric) > 2:
        return lines[first] - 1, [], data
    between = {line: rows[line] for line in lines[top + 1 : first] if not _is_comment(rows[line])}
    for line, row in between.items():
        if numeric and not any(_is_word(row[i]) for i in numeric if i < len(row)):
            return lines[top], names, {line: row} | data  # a step with no values, to be refused
        notify(f"left out line {line}, which holds no numbers, as part of the heading")
    return lines[top], names, data


def is_wanted(name: str, wanted: Sequence[str]) -> bool:
    return not wanted or name.casefold() in map(str.casefold, wanted)


def _first_step(rows: list[list[str]], numeric: list[int]) -> int:
    """The index of the first row that may be a step, even one whose values are missing."""
    if not numeric:  # Among words, only a row's width sets a title apart.
        width = Counter(len(list(filter(None, row))) for row in rows).most_common(1)[0][0]
        return next(i for i, row in enumerate(rows) if len(list(filter(None, row))) >= width)
    numbers = [sum(is_number(c) for i, c in enumerate(row) if i in numeric) for row in rows]
    # Titles may hold a number or two, so look upwards from the first row that is full of them.
    first = full = numbers.index(max(numbers))
    while first and (numbers[first - 1] or _is_like_a_step(rows[first - 1], rows[full:], numeric)):
        first -= 1
    return first


def _is_like_a_step(row: list[str], steps: list[list[str]], numeric: list[int]) -> bool:
    """For a row with no numbers: whether it has a time or a label of the kind that steps have."""
    if all(MISSING.fullmatch(cell) or cell in "-–—?" for cell in row):
        return True
    # A header has a word over every column, and its words may well recur below.
    if _is_comment(row) or (_names_all(row, numeric) and not any(c[:1].isdigit() for c in row)):
        return False
    return any(
        _form(cell) in {_form(step[i]) for step in steps[:50] if i < len(step)}
        for i, cell in enumerate(row)
        if cell and i not in numeric
    )


def _form(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _names_all(row: list[str], numeric: list[int]) -> bool:
    """Whether the row has a word over each column of numbers, a first one for the index aside."""
    cells = [row[i] if i < len(row) else "" for i in numeric if i or len(numeric) == 1]
    return all(map(_is_word, cells))


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not MISSING.fullmatch(cell) and not is_number(cell)


def _starts_with_names(path: Path, line: int, rows: list[list[str]], wanted: Sequence[str]) -> bool:
    """Whether the first of these rows, which looks like the others, names the columns."""
    top, rest = rows[0], rows[1:]
    if any(map(is_number, top)) or any(is_number(cell) for row in rest for cell in row):
        # pandas writes 0, 1, 2 over columns that have no names, perhaps beside some that have.
        numerals = list(filter(is_number, top))
        if not rest or not numerals or numerals != [str(i) for i in range(len(numerals))]:
            return False
        if len(numerals) < len(top):
            pairs = zip(top, rest[0], strict=False)
            return top[0] == "" or any(_is_word(name) and is_number(cell) for name, cell in pairs)
        if all("." in cell for row in rest for cell in row):
            return True
        doubt = "may be pandas' default header, or the first step"
    elif not any(cell == row[i] for row in rest for i, cell in enumerate(top[: len(row)])):
        if not (wanted or any(Column(name, []).has_role("action", "clock") for name in top)):
            notify(f"took line {line} for the header; if it is the first step, pass --no-header")
        return not _asks_for_default_names(top, wanted)
    else:
        doubt = "may be a header or the first step, since its words come again below"
    if wanted:
        return not _asks_for_default_names(top, wanted)
    raise InputError(
        f"{path}, line {line}: the first row is ambiguous. {', '.join(top)!r} {doubt}; "
        "pass --header or --no-header"
    )


def _asks_for_default_names(top: list[str], wanted: Sequence[str]) -> bool:
    return bool(wanted) and all(re.fullmatch(r"a\d+", name) and name not in top for name in wanted)


def _fitness(names: list[str], wanted: Sequence[str]) -> int:
    """Of a line as the header: the wanted names in it, or else its distinct names."""
    return sum(is_wanted(name, wanted) for name in set(names) if name)


def _names(cells: list[str]) -> list[str]:
    """numpy.savetxt puts "# " before its header."""
    if cells[0] == "#" and len(cells) > 1:
        return cells[1:]
    return [cells[0].removeprefix("#").strip(), *cells[1:]]


def _is_comment(row: list[str]) -> bool:
    return row[0] == "#" or row[0].startswith("# ")


def _without_asides(rows: Rows, numeric: bool) -> Rows:
    data = {}
    for line, row in rows.items():
        if numeric and row[0].lower().rstrip(":") in _SUMMARIES:
            notify(f"left out line {line}, which is a summary row")
        elif not _is_comment(row):
            data[line] = row
    return data
