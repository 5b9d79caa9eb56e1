"""Pictures in their own type and shape, under handles that fit in a row of states."""

import hashlib
import zlib
from collections import OrderedDict
from collections.abc import Iterable

import numpy as np

from ces.core.errors import InputError

STORE_BYTES = 2**28
"""The most that recent pictures take, compressed. An episode or a background must fit in it."""
_ENTRY_BYTES = 200  # what Python needs to hold one more


class PictureStore:
    """Holds the latest pictures, and for good those that it is told to keep.

    A handle is a hash of the content, so a replay of an episode gives the same rows again.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self._shape, self._dtype = shape, dtype
        self._recent: OrderedDict[int, bytes] = OrderedDict()
        self._kept: dict[int, bytes] = {}
        self._bytes = 0

    def add(self, picture: np.ndarray) -> int:
        """Store a contiguous picture. Its handle has 52 bits, which a float holds exactly."""
        handle = int(hashlib.sha256(picture.data).hexdigest()[:13], 16)
        if handle in self._recent:
            self._recent.move_to_end(handle)
        elif handle not in self._kept:
            self._recent[handle] = packed = zlib.compress(picture.data, 1)
            self._bytes += len(packed) + _ENTRY_BYTES
            while self._bytes > STORE_BYTES:
                self._bytes -= len(self._recent.popitem(last=False)[1]) + _ENTRY_BYTES
        return handle

    def get(self, handle: int) -> np.ndarray:
        content = zlib.decompress(self._packed(handle))
        return np.frombuffer(content, self._dtype).reshape(self._shape)

    def keep(self, handles: Iterable[int]) -> None:
        self._kept |= {handle: self._packed(handle) for handle in handles}

    def _packed(self, handle: int) -> bytes:
        if packed := self._kept.get(handle) or self._recent.get(handle):
            return packed
        raise InputError(
            f"a picture is missing: either the episode's take over {STORE_BYTES >> 20} MB, "
            "the limit, or it was recorded in another env or with other regions"
        )


def stored_bytes(pictures: np.ndarray) -> int:
    """What one of these pictures (n, ...) takes in a store, on average."""
    sizes = [len(zlib.compress(picture.tobytes(), 1)) for picture in pictures]
    return int(np.mean(sizes)) + _ENTRY_BYTES
