"""A named quantity. Its kind decides how it is encoded, averaged, compared and worded.

Whatever the kind, a value is one float: a number, an angle in radians, or a label's index.
`ces.core.features` lays variables out in rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Literal["continuous", "angle", "categorical"] = "continuous"
    labels: tuple[str, ...] = ()
    settable: bool = True
    """False when the simulator works it out and ignores a value put in, as for a contact flag."""
    meaning: str = ""
    """A few plain words for the reader, such as "vertical speed"."""
    members: Annotated[tuple[int, ...], Field(exclude_if=lambda members: not members)] = ()
    """For a group, the further columns of a row that hold its members. Its value is their mean."""
    thing: Annotated[
        Literal["x", "y", "size", "shade"] | None, Field(exclude_if=lambda thing: thing is None)
    ] = None
    """For a thing in a picture, what its value measures. Its last member is a picture's handle."""

    @property
    def is_adjustable(self) -> bool:
        """Whether the agent can be shown any value of it. A thing can only be moved."""
        return self.thing not in ("size", "shade")

    @property
    def is_derived_flag(self) -> bool:
        """Whether it is a category that the simulator works out from other states."""
        return self.kind == "categorical" and not self.settable

    @property
    def width(self) -> int:
        """The number of columns that `encode` gives."""
        return {"continuous": 1, "angle": 2, "categorical": len(self.labels)}[self.kind]

    def encode(self, values: np.ndarray) -> np.ndarray:
        """(...) -> (..., width), in a space where means and squared distances make sense.

        Angles go on the unit circle. Categories are one-hot over √2, so that any two lie 1 apart
        and a two-way flag measures exactly like the numbers 0 and 1.
        """
        if self.kind == "angle":
            return np.stack([np.cos(values), np.sin(values)], axis=-1)
        if self.kind == "categorical":
            return (values[..., None] == np.arange(self.width)) / np.sqrt(2)
        return values[..., None].astype(float)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(..., n) -> (...): the mean, the circular mean or the commonest category."""
        centre = self.encode(values).mean(axis=-2)
        if self.kind == "angle":
            return np.arctan2(centre[..., 1], centre[..., 0])
        if self.kind == "categorical":
            return centre.argmax(axis=-1).astype(float)
        return centre[..., 0]

    def difference(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """a − b: the short way round for angles, and 0 or 1 for categories."""
        gap = np.subtract(a, b)
        if self.kind == "angle":
            return np.arctan2(np.sin(gap), np.cos(gap))
        if self.kind == "categorical":
            return np.asarray(gap != 0, float)
        return np.asarray(gap, float)

    def spread(self, values: np.ndarray) -> float:
        """(n,) -> the standard deviation, in the units of `difference`."""
        if self.kind == "categorical":
            return float(np.sqrt(self.encode(values).var(axis=0).sum()))
        if values.min() == values.max():
            return 0.0  # exactly, whatever rounding does to the mean
        return float(np.sqrt(np.mean(self.difference(values, self.mean(values)) ** 2)))

    def describe(self, value: float, spread: float = 1.0) -> str:
        """A label, or a number with enough decimals to resolve a tenth of `spread` or so."""
        if self.kind == "categorical":
            return self.labels[round(value)]
        if self.kind == "angle":
            value = float(self.difference(value, 0))
        scale = spread or abs(value) or 1.0
        decimals = int(np.clip(1 - np.floor(np.log10(scale)), 2 if scale < 10 else 0, 12))
        return f"{round(value, decimals) + 0.0:.{decimals}f}"


def names_of(variables: Sequence[Variable]) -> list[str]:
    return [variable.name for variable in variables]


def means(variables: Sequence[Variable], values: np.ndarray) -> np.ndarray:
    """(..., n, variables) -> (..., variables)."""
    return np.stack([v.mean(values[..., i]) for i, v in enumerate(variables)], axis=-1)


def spreads(variables: Sequence[Variable], values: np.ndarray) -> np.ndarray:
    """(n, variables) -> (variables,)."""
    return np.array([v.spread(values[:, i]) for i, v in enumerate(variables)])


def differences(variables: Sequence[Variable], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Two (..., variables) arrays -> a − b, variable by variable."""
    return np.stack([v.difference(a[..., i], b[..., i]) for i, v in enumerate(variables)], axis=-1)
