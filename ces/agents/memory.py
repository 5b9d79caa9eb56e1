"""What an agent carries from step to step, packed into one row of bytes for each observation.

Outside the policy a memory is an opaque (n, bytes) array, which can be indexed, repeated and joined
like any other. Most agents carry nothing, and their rows have no bytes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ces.core.errors import InputError

MAX_BYTES = 2**18
"""The most that one observation's memory may take."""
_CLOCK_BYTES = 16


def first_memory(seeds: Sequence[int]) -> np.ndarray:
    """Give the rows with which the episodes of these seeds start."""
    return np.array([(int(seed) % 2**64, 0) for seed in seeds], np.uint64).view(np.uint8)


def clock_of(memory: np.ndarray) -> np.ndarray:
    """View the start of each row as (n, 2): the seed of a sampling agent's draws, and the step."""
    return memory[:, :_CLOCK_BYTES].view(np.uint64)


class Packing:
    """Turns an agent's own memory, an array or a tuple of arrays, into rows of bytes and back.

    The examples are memories that it gave for `count` observations.
    """

    def __init__(self, examples: Sequence[Any], count: int) -> None:
        self._single = not isinstance(examples[0], tuple | list)
        self._shapes = [part.shape[1:] for part in _arrays(examples[0])]
        kinds = zip(*(self._parts(example, count) for example in examples), strict=True)
        self._names = [f"part{i}" for i in range(len(self._shapes))]
        fields = zip(
            self._names, (np.result_type(*own) for own in kinds), self._shapes, strict=True
        )
        self._dtype = np.dtype([("clock", np.uint64, 2), *fields], align=True)
        if self._dtype.itemsize > MAX_BYTES + _CLOCK_BYTES:
            raise InputError(
                f"the agent's memory takes {self._dtype.itemsize - _CLOCK_BYTES:,} bytes for "
                f"each observation, and the limit is {MAX_BYTES:,}"
            )

    def pack(self, memory: Any, count: int) -> np.ndarray:
        """Give (count, bytes), with the clock at zero."""
        rows = np.zeros(count, self._dtype)
        for name, part in zip(self._names, self._parts(memory, count), strict=True):
            if not np.can_cast(part.dtype, rows[name].dtype, "same_kind"):
                raise InputError(
                    f"the agent's memory changed from {rows[name].dtype} to {part.dtype}; give it "
                    "the same type at every step"
                )
            rows[name] = part
        return rows[:, None].view(np.uint8)

    def unpack(self, memory: np.ndarray) -> Any:
        """Give the agent a copy, which it may edit."""
        rows = memory.view(self._dtype)[:, 0]
        parts = tuple(rows[name].copy() for name in self._names)
        return (parts[0] if self._single else parts) if parts else None

    def _parts(self, memory: Any, count: int) -> list[np.ndarray]:
        parts, wanted = _arrays(memory), [(count, *shape) for shape in self._shapes]
        if (shapes := [part.shape for part in parts]) != wanted:
            raise InputError(
                f"the agent gave a memory of shape {', '.join(map(str, shapes))} for {count} "
                "observation(s); it must have a row for each, of the same shape at every step"
            )
        return parts


def _arrays(memory: Any) -> list[np.ndarray]:
    if memory is None:
        return []
    parts = list(map(np.asarray, memory if isinstance(memory, tuple | list) else [memory]))
    if any(part.dtype.kind not in "biuf" for part in parts):
        raise InputError(
            f"the agent gave a {type(memory).__name__} as its memory; it must be an array of "
            "numbers, or a tuple of them"
        )
    return parts
