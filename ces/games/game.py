"""A game: what a function gives when some inputs keep their values and the rest are redrawn."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ces.core.variables import Variable

ALL = slice(None)
_MACHINE_BITS = 50  # leaves room in an int64 for the index of a background sample


class Outcomes(NamedTuple):
    values: np.ndarray
    """(masks, background, columns): the encoded outputs."""
    valid: np.ndarray
    """(masks, background)."""


@dataclass(frozen=True, eq=False)
class GameLayout:
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    owners: np.ndarray
    """(columns,): the output that each column belongs to, in rising order."""
    live: np.ndarray
    """(inputs,): False for an input that is known to change nothing."""
    samples: int
    spreads: np.ndarray | None = None
    """(outputs,): their standard deviations in the background."""


class Game(Protocol):
    """The interface that every search uses, whether the game is a table, policy or simulator."""

    layout: GameLayout

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        """masks (m, inputs), True where the input keeps its real value, on some of the samples."""
        ...


def to_masks(subsets: np.ndarray, inputs: int) -> np.ndarray:
    """Bitmasks (m,) -> (m, inputs); input i is bit i."""
    dtype = np.int64 if inputs <= _MACHINE_BITS else object
    return (np.asarray(subsets, dtype)[:, None] >> np.arange(inputs) & 1).astype(bool)


def to_subsets(masks: np.ndarray) -> np.ndarray:
    """(m, inputs) -> bitmasks (m,). With many inputs they are Python's unbounded integers."""
    if masks.shape[-1] <= _MACHINE_BITS:
        return (masks * (1 << np.arange(masks.shape[-1]))).sum(axis=-1)
    packed = np.packbits(masks, axis=-1, bitorder="little")
    return np.array([int.from_bytes(row, "little") for row in packed], object)


def all_masks(inputs: int) -> np.ndarray:
    """(2^inputs, inputs), row s being the bitmask s."""
    return to_masks(np.arange(2**inputs), inputs)
