"""One picture of an observation as variables, and the picture painted again from those.

Each thing has a value, which is its place if it moves, and otherwise its size or its shade. Its
members are its x, y and width, and last the handle of the picture that it is taken from. So mixing
two rows shows a thing as it was at another step, and changing its value moves it.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Final, NamedTuple

import numpy as np
from gymnasium import spaces

from ces.core.errors import InputError
from ces.envs.pictures.store import PictureStore, stored_bytes
from ces.envs.pictures.things import Regions, find_things, middle_picture

RegionFunction = Callable[[np.ndarray], Mapping[str, np.ndarray]]
"""Pictures (n, H, W, ...) -> each region's masks (n, H, W)."""

MEASURES: Final = ("x", "y", "size", "shade")
_SCENE_BYTES = 2**27  # of the pictures that are held ready for painting
_CHANNEL_COLOURS = [(230, 70, 60), (70, 170, 240), (250, 210, 60), (90, 200, 110), (200, 110, 230)]
_CHANNEL_COLOURS += [
    (250, 150, 60),
    (90, 220, 210),
    (240, 240, 240),
    (160, 120, 80),
    (250, 160, 200),
]


class Scene(NamedTuple):
    picture: np.ndarray
    """(H × W × C,)."""
    elements: list[np.ndarray]
    """For each thing, its indices in `picture`."""
    measures: np.ndarray
    """(things, 4), in the order of `MEASURES`. Places are in pixels from the bottom left."""


class Camera:
    """`sample` (n, ...) holds pictures as the env gives them, in which the things are found."""

    def __init__(self, space: spaces.Box, sample: np.ndarray, given: RegionFunction | None) -> None:
        self.space, self.channels_first = space, has_channels_first(space.shape)
        pictures = np.array([self._upright(picture) for picture in sample])
        self.shape = pictures.shape[1:]
        self.store, self.bytes_each = (
            PictureStore(self.shape, pictures.dtype),
            stored_bytes(pictures),
        )
        self._darkest, self._brightest = min(float(pictures.min()), 0), float(pictures.max()) or 1
        if space.dtype == np.uint8 and self._brightest > 64:
            self._brightest = 255
        binary = pictures.dtype.kind != "f" and self._brightest == 1
        opaque = self.shape[2] == 4 and (pictures[..., 3] == self._brightest).all()
        self._by_channel = self.shape[2] > 1 and (binary or not (self.shape[2] == 3 or opaque))
        self.regions: Regions = (
            GivenRegions(given, pictures, is_flat=len(space.shape) == 2)
            if given
            else find_things(pictures, self._by_channel, self._brightest)
        )
        self.scene = lru_cache(max(16, min(4096, _SCENE_BYTES // pictures[0].nbytes)))(self._scene)
        measures = np.ma.masked_invalid([self._measure(picture).measures for picture in pictures])
        self._usual = measures.mean(axis=0).filled(0)
        self.axes = _telling_measures(measures)
        """For each thing, the measure that is its value."""

    def read(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The things' values (things,) and members (things, 4), and the picture's handle."""
        picture = self._upright(picture)
        if picture.dtype.kind == "f" and not np.isfinite(picture).all():
            raise InputError("the env gave a picture with NaN or infinity in it")
        handle = self.store.add(picture)
        measures = self.scene(handle).measures
        members = np.column_stack(
            [measures[:, :2], np.sqrt(measures[:, 2]), [handle] * len(measures)]
        )
        return measures[np.arange(len(measures)), self.axes], members, handle

    def paint(self, values: np.ndarray, sources: np.ndarray, handles: np.ndarray) -> np.ndarray:
        """The pictures `handles` (n,), with each thing taken from `sources` and put at `values`.

        Those two are (n, things). The result is a batch in the env's own type and order of axes.
        """
        painted = np.empty((len(handles), int(np.prod(self.shape))), self.space.dtype)
        background = self.regions.background.ravel()
        rows = zip(painted, values.tolist(), sources.tolist(), handles.tolist(), strict=True)
        for picture, places, origins, handle in rows:
            real, patches = self.scene(handle), []
            picture[:] = real.picture
            for thing, axis in enumerate(self.axes):
                source = self.scene(origins[thing])
                shift = round(places[thing] - source.measures[thing, axis]) if axis < 2 else 0
                if shift or origins[thing] != handle:
                    picture[real.elements[thing]] = background[real.elements[thing]]
                    own = source.elements[thing]
                    patches.append((self._moved(own, axis, shift), source.picture[own]))
            for elements, colours in patches:
                picture[elements] = colours
        return self.as_given(painted)

    def as_given(self, pictures: np.ndarray) -> np.ndarray:
        """Pictures with their channels last -> a batch in the env's own order of axes."""
        batch = pictures.reshape(-1, *self.shape)
        if self.channels_first:
            return np.ascontiguousarray(batch.transpose(0, 3, 1, 2))
        return batch.reshape(-1, *self.space.shape)

    def masks(self, handle: int) -> np.ndarray:
        """(things, H, W): the pixels of each thing in this picture."""
        masks = np.zeros((len(self.axes), self.shape[0] * self.shape[1]), bool)
        for mask, elements in zip(masks, self.scene(handle).elements, strict=True):
            mask[elements // self.shape[2]] = True
        return masks.reshape(-1, *self.shape[:2])

    def show(self, handle: int) -> np.ndarray:
        """(H, W, 3) bytes for a reader. Channels that are no colours each get one."""
        levels = (self.store.get(handle) - self._darkest) / (self._brightest - self._darkest)
        if self._by_channel:
            colours = np.resize(_CHANNEL_COLOURS, (self.shape[2], 3)) / 255
            levels = (levels[..., None] * colours).max(axis=2)
        colours = np.broadcast_to(levels[..., :3], (*self.shape[:2], 3))
        return np.rint(255 * colours.clip(0, 1)).astype(np.uint8)

    def _upright(self, picture: np.ndarray) -> np.ndarray:
        """A picture as the env gives it -> (H, W, C)."""
        picture = np.asarray(picture, self.space.dtype).reshape(self.space.shape)
        return np.ascontiguousarray(
            picture.transpose(1, 2, 0) if self.channels_first else np.atleast_3d(picture)
        )

    def _scene(self, handle: float) -> Scene:
        scene = self._measure(self.store.get(int(handle)))
        # A thing that isn't shown counts as being in its usual place, with no size.
        return scene._replace(
            measures=np.where(np.isnan(scene.measures), self._usual, scene.measures)
        )

    def _measure(self, picture: np.ndarray) -> Scene:
        height, width, depth = self.shape
        found, flat = self.regions.locate(picture), picture.ravel()
        measures = np.tile([np.nan, np.nan, 0, np.nan], (len(found), 1))
        per_pixel = 1 if self._by_channel else depth
        for row, elements in zip(measures, found, strict=True):
            if count := len(elements):
                y, x = np.divmod(elements // depth, width)
                # Weights that differ by channel tell red from green.
                shade = flat[elements] @ (1 + 0.1 * (elements % depth))
                row[:] = (
                    x.sum() / count,
                    height - 1 - y.sum() / count,
                    count / per_pixel,
                    shade / count,
                )
        return Scene(flat, found, measures)

    def _moved(self, elements: np.ndarray, axis: int, shift: int) -> np.ndarray:
        """A thing's elements once it has moved right or up, as far as it stays in the picture."""
        if not (shift and len(elements)):
            return elements
        height, width, depth = self.shape
        y, x = np.divmod(elements // depth, width)
        if axis == 0:
            return elements + depth * np.clip(shift, -x.min(), width - 1 - x.max())
        return elements + width * depth * np.clip(-shift, -y.min(), height - 1 - y.max())


class GivenRegions:
    """The regions of a user's function, which gets pictures with their channels last."""

    def __init__(self, function: RegionFunction, pictures: np.ndarray, *, is_flat: bool) -> None:
        self._function, self._is_flat = function, is_flat
        masks = self._masks(pictures)
        self.names = list(masks)
        self.background = middle_picture(pictures, np.any(list(masks.values()), axis=0))

    def locate(self, picture: np.ndarray) -> list[np.ndarray]:
        masks, depth = self._masks(picture[None]), picture.shape[2]
        if set(masks) != set(self.names):
            raise InputError(
                f"regions gave {', '.join(masks)} for one picture and {', '.join(self.names)} for "
                "others; give every name each time, with an empty mask where it isn't shown"
            )
        pixels = (np.flatnonzero(masks[name]) for name in self.names)
        return [(own[:, None] * depth + np.arange(depth)).ravel() for own in pixels]

    def _masks(self, pictures: np.ndarray) -> dict[str, np.ndarray]:
        shown, wanted = (pictures[..., 0] if self._is_flat else pictures).copy(), pictures.shape[:3]
        try:
            found: Any = self._function(shown)
        except Exception as error:
            raise InputError(
                f"regions raised {type(error).__name__} on pictures of shape {shown.shape}: {error}"
            ) from error
        if not (
            isinstance(found, Mapping)
            and found
            and all(isinstance(k, str) and k.strip() for k in found)
        ):
            raise InputError(f'regions must give a dict like {{"ball": masks}}, not {found!r:.60}')
        for name, masks in found.items():
            if np.shape(masks) not in (wanted, wanted[1:]):
                raise InputError(
                    f"regions gave shape {np.shape(masks)} for {name!r}; pictures of shape "
                    f"{shown.shape} need masks of shape {wanted}"
                )
        return {
            name: np.broadcast_to(np.asarray(masks) != 0, wanted) for name, masks in found.items()
        }


def has_channels_first(shape: tuple[int, ...]) -> bool:
    """Channels are the axis that is unlike the other two, or else the shorter outer one."""
    if len(shape) != 3 or shape[0] == shape[1]:
        return False
    return shape[1] == shape[2] or shape[0] < shape[2]


def _telling_measures(measures: np.ma.MaskedArray) -> list[int]:
    """(n, things, 4) -> for each thing, the index of the measure that says most about it."""
    spreads, means = measures.std(axis=0).filled(0), measures.mean(axis=0).filled(0)
    widths = np.sqrt(measures[..., 2].max(axis=0).filled(0))
    moves = spreads[:, :2] > widths[:, None] / 4
    # A thing that roams, such as a ball, is measured along the track of those that keep to one.
    tracks = moves[moves.sum(axis=1) == 1].sum(axis=0)
    axes = []
    for moving, spread, mean in zip(moves, spreads, means, strict=True):
        if moving.all() and tracks[0] != tracks[1]:
            axes.append(int(tracks.argmax()))
        elif moving.any():
            axes.append(int(spread[:2].argmax()))
        else:
            axes.append(3 if spread[3] > 1e-6 * abs(mean[3]) and not spread[2] else 2)
    return axes
