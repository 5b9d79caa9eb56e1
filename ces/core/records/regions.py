"""The things in an episode's pictures: where each was, and what hiding it did."""

import base64
import binascii
import zlib
from collections.abc import Iterable

import numpy as np

from ces.core.errors import InputError
from ces.core.records.record import Record


class PictureRegions(Record):
    """The things of one picture of the observation."""

    names: list[str]
    height: int
    width: int
    steps: list[str]
    """For each step, the masks (things, height, width) as packed bits, deflated and in base64."""

    @classmethod
    def of(
        cls, names: list[str], size: tuple[int, ...], masks: Iterable[np.ndarray]
    ) -> "PictureRegions":
        steps = [base64.b64encode(zlib.compress(np.packbits(own).data)).decode() for own in masks]
        return cls(names=names, height=size[0], width=size[1], steps=steps)

    def at(self, step: int) -> dict[str, np.ndarray]:
        """Each thing's mask (height, width)."""
        shape = len(self.names), self.height, self.width
        count = int(np.prod(shape))
        try:
            packed = zlib.decompressobj().decompress(
                base64.b64decode(self.steps[step]), count // 8 + 1
            )
            masks = np.unpackbits(np.frombuffer(packed, np.uint8))[:count].reshape(shape)
        except (binascii.Error, zlib.error, ValueError) as error:
            raise InputError(f"the regions of step {step} are damaged; explain again") from error
        return dict(zip(self.names, masks.astype(bool), strict=True))


class Hiding(Record):
    """Mean returns over `runs` stretches of up to `steps` steps, under fresh noise."""

    steps: int
    runs: int
    shown: float
    """With nothing hidden."""
    hidden: dict[str, float]
    """With each of these things painted out."""
    spare: list[str]
    """Those that changed the return little, where another clearly changed it much."""
