"""Results as aligned text and as CSV."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))


def number(value: float | None, sign: str = "") -> str:
    if value is None or math.isnan(value):
        return "-"
    size = abs(value)
    if 0 < size < 0.00095:
        return f"{value:{sign}.1e}"
    decimals = 0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.095 or not size else 3
    return f"{round(value, decimals) + 0.0:{sign},.{decimals}f}"


def estimate(value: float | None, low: float | None, high: float | None, sign: str = "") -> str:
    return f"{number(value, sign)} [{number(low, sign)}, {number(high, sign)}]"


def csv_text(table: "pd.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if risky else cell

    return table.map(inert).to_csv(index=False, float_format="%.6g", lineterminator="\n")
