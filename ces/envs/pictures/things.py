"""Find the things in an env's pictures: what differs from the still background.

Things are told apart by their colour or channel, and then by where they keep to. Where the whole
picture changes, the cells of a coarse grid stand in for them. Pictures here are (H, W, C).
"""

import colorsys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

MAX_THINGS = 16
OTHER = "other"
"""The thing that takes whatever the sample didn't show, such as a score that later changes."""
_GRID = 4
_BUSY = 0.3  # the share of a usual picture that may differ from a still background
_BACKDROP = 0.05  # a patch of one colour with this share of the picture is never a thing
_MOST_COLOURS = 24
_RARE = 0.02  # a smaller share of the pictures, or of a patch, uncovers no background
_SIGHTINGS = 3  # the fewest pictures that must show a colour or a thing
_EDGE = 2  # pixels; an unknown colour this near to a thing is its blurred edge
_HUES = {20: "red", 45: "orange", 70: "yellow", 165: "green", 195: "cyan", 255: "blue"}
_HUES |= {290: "purple", 340: "pink", 360: "red"}


class Regions(Protocol):
    names: list[str]
    background: np.ndarray
    """(H, W, C): what shows where a thing is taken away."""

    def locate(self, picture: np.ndarray) -> list[np.ndarray]:
        """For each thing, its elements as indices into the flattened picture."""
        ...


def find_things(pictures: np.ndarray, by_channel: bool, brightest: float) -> Regions:
    """Find the things in a sample (n, H, W, C). `by_channel` treats each channel on its own."""
    channels = pictures.shape[-1]
    groups = [[channel] for channel in range(channels)] if by_channel else [list(range(channels))]
    planes = [_Plane(pictures[..., own], own) for own in groups]
    background = np.concatenate([plane.background for plane in planes], axis=-1)
    things = [(plane, thing) for plane in planes for thing in plane.things]
    if not things or np.mean([plane.busy for plane in planes]) > _BUSY:
        return Grid(background)
    things = sorted(things, key=lambda pair: -pair[1].presence)[:MAX_THINGS]
    for index, (plane, thing) in enumerate(things):
        for colour, zone in thing.zones:
            plane.owners[colour, zone] = index
    stems = [
        f"channel_{plane.channels[0]}" if by_channel else plane.colour_name(thing, brightest)
        for plane, thing in things
    ]
    names = _distinct(stems, [_place_name(thing) for _, thing in things])
    return Things([*names, OTHER], background, planes)


@dataclass(eq=False)
class Things:
    names: list[str]
    background: np.ndarray
    planes: list["_Plane"]

    def locate(self, picture: np.ndarray) -> list[np.ndarray]:
        parts = [plane.label(picture) for plane in self.planes]
        elements, owners = map(np.concatenate, zip(*parts, strict=True))
        return [elements[owners == index] for index in (*range(len(self.names) - 1), -1)]


class Grid:
    """Cells that stay in place, named by their row and column from the top left."""

    def __init__(self, background: np.ndarray) -> None:
        self.background = background
        self.names = [
            f"row_{row + 1}_column_{column + 1}" for row, column in np.ndindex(_GRID, _GRID)
        ]
        elements = np.arange(background.size).reshape(background.shape)
        bands = np.array_split(elements, _GRID)
        self._cells = [cell.ravel() for band in bands for cell in np.array_split(band, _GRID, 1)]

    def locate(self, picture: np.ndarray) -> list[np.ndarray]:
        return self._cells


class _Thing(NamedTuple):
    zones: tuple[tuple[int, np.ndarray], ...]
    """Each of its colours, the main one first, with the zone (H, W) in which that is this thing."""
    footprint: np.ndarray
    """(H, W): where the sample showed it."""
    sizes: np.ndarray
    """(n,): its pixels in each picture of the sample."""
    centres: np.ndarray
    """(n, 2), NaN where it wasn't shown."""
    changes_colour: bool = False

    @property
    def presence(self) -> float:
        return float(np.mean(self.sizes > 0))


class _Plane:
    """The channels that together make one colour, and the things that a sample shows in them."""

    def __init__(self, pictures: np.ndarray, channels: list[int]) -> None:
        self.channels, background = channels, middle_picture(pictures)
        # In a noisy picture most pixels are off their middle value, and in a clean one few are.
        self.tolerance = 8 * float(np.median(_distance(pictures[::8], background)))
        self.background = background if self.tolerance else _uncovered(pictures, background)
        foreground = np.array([self._differs(picture) for picture in pictures])
        shares = foreground.mean(axis=(1, 2))
        self.busy = float(np.median(shares))
        # A flash of the whole screen, such as Pong's first picture, shows no things.
        pictures, foreground = pictures[shares < 2 * _BUSY], foreground[shares < 2 * _BUSY]
        self.palette = np.empty((0, len(channels)))
        self.things: list[_Thing] = []
        if foreground.any() and self.busy <= _BUSY:
            pixels, frames = pictures[foreground], np.nonzero(foreground)[0]
            self.palette = _palette(pixels, frames, self.tolerance)
            colours = np.full(foreground.shape, -1, np.int8)
            colours[foreground] = self._colours(pixels)
            count = max(len(self.palette), 1)
            self.things = _merged([t for c in range(count) for t in _split(colours == c, c)])
        self.owners = np.full((len(self.palette) + 2, *background.shape[:2]), -1, np.int8)
        """(colours, H, W): the thing that a pixel belongs to. The last row is for other colours."""

    def label(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The elements that differ from the background, and each one's thing or −1."""
        _, width, depth = picture.shape
        own = picture if len(self.channels) == depth else picture[..., self.channels]
        pixels = np.flatnonzero(self._differs(own))
        y, x = np.divmod(pixels, width)
        colours = self._colours(own[y, x])
        owners = self.owners[colours, y, x]
        if (unknown := colours < 0).any():
            image = np.full(np.add(picture.shape[:2], 2 * _EDGE), -1, np.int8)
            image[y + _EDGE, x + _EDGE] = owners
            windows = sliding_window_view(image, (2 * _EDGE + 1,) * 2)
            owners[unknown] = windows[y[unknown], x[unknown]].max(axis=(1, 2))
        return (pixels[:, None] * depth + self.channels).ravel(), owners.repeat(len(self.channels))

    def colour_name(self, thing: _Thing, brightest: float) -> str:
        if not len(self.palette) or thing.changes_colour:
            return "thing"
        colour = np.resize(self.palette[thing.zones[0][0]] / brightest, 3).clip(0, 1)
        hue, saturation, value = colorsys.rgb_to_hsv(*colour)
        if saturation < 0.2 or value < 0.15:
            return "black" if value < 0.2 else "grey" if value < 0.8 else "white"
        return next(name for limit, name in _HUES.items() if 360 * hue <= limit)

    def _differs(self, picture: np.ndarray) -> np.ndarray:
        if self.tolerance:
            return _distance(picture, self.background) > self.tolerance
        return _any_channel(picture != self.background)

    def _colours(self, pixels: np.ndarray) -> np.ndarray:
        """(m, C) -> (m,): each pixel's place in the palette, or −1. With no palette all are 0."""
        colours = np.full(len(pixels), -1 if len(self.palette) else 0)
        for index, colour in enumerate(self.palette):
            colours[(colours < 0) & (_distance(pixels, colour) <= self.tolerance)] = index
        return colours


def _any_channel(flags: np.ndarray) -> np.ndarray:
    """`flags.any(axis=-1)`, which numpy does ten times more slowly along so short an axis."""
    return np.logical_or.reduce([flags[..., channel] for channel in range(flags.shape[-1])])


def _distance(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return np.abs(pixels.astype(np.float32) - colour.astype(np.float32)).max(axis=-1)


def middle_picture(pictures: np.ndarray, covered: np.ndarray | None = None) -> np.ndarray:
    """(H, W, C): each pixel's colour of median brightness, where it isn't `covered` (n, H, W)."""
    brightness = pictures @ np.linspace(1, 1.37, pictures.shape[-1], dtype=np.float32)
    hidden = np.zeros(brightness.shape, bool) if covered is None else covered & ~covered.all(axis=0)
    order = np.argsort(np.where(hidden, np.inf, brightness), axis=0, kind="stable")
    middle = np.take_along_axis(order, (~hidden).sum(axis=0, keepdims=True) // 2, axis=0)
    return np.take_along_axis(pictures, middle[..., None], axis=0)[0]


def _uncovered(pictures: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The background without the things that mostly stand still, such as bricks or an idle bat.

    Those are small patches of one colour, behind which a backdrop's colour sometimes shows.
    """
    flat = background.reshape(-1, background.shape[-1])
    colours, codes, counts = np.unique(flat, axis=0, return_inverse=True, return_counts=True)
    codes, large = codes.reshape(background.shape[:2]), _BACKDROP * len(flat)
    if len(colours) > 2 * _MOST_COLOURS or not (backdrops := np.flatnonzero(counts > large)).size:
        return background
    shares = np.array([(~_any_channel(pictures != colour)).mean(axis=0) for colour in colours])
    background = background.copy()
    for code in range(len(colours)):
        patches, count = scipy.ndimage.label((codes == code) | (shares[code] > 0.25))
        behind = shares[backdrops] * (counts[backdrops] > counts[code])[:, None, None]
        for patch in ((patches == number) & (codes == code) for number in range(1, count + 1)):
            if 0 < patch.sum() < large:
                seen = (behind[:, patch] > _RARE).mean(axis=1)
                if seen.max() > _RARE:
                    background[patch] = colours[backdrops[seen.argmax()]]
    return background


def _palette(pixels: np.ndarray, frames: np.ndarray, tolerance: float) -> np.ndarray:
    """The colours (k, C) of the pixels (m, C), or none where they vary too freely to name things.

    `frames` (m,) says which picture each pixel is from.
    """
    weights = 1 / np.bincount(frames)[frames]  # every picture has the same say
    cells = np.round(pixels / tolerance) if tolerance else pixels
    keys = cells @ np.array([1.0, 1009.0, 1009.0**2, 1009.0**3])[: pixels.shape[1]]
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    palette, left = [], np.ones(len(pixels), bool)
    for code in np.argsort(-np.bincount(codes, weights), kind="stable")[: 2 * _MOST_COLOURS]:
        if not left[first[code]]:
            continue
        colour = pixels[codes == code].mean(axis=0) if tolerance else pixels[first[code]]
        near = left & (_distance(pixels, colour) <= tolerance)
        if len(np.unique(frames[near])) >= _SIGHTINGS:
            palette.append(colour)
            left &= ~near
    if not 0 < len(palette) <= _MOST_COLOURS or weights[left].sum() > 0.25 * weights.sum():
        return np.empty((0, pixels.shape[1]))
    return np.array(palette, float)


def _split(masks: np.ndarray, colour: int) -> Iterator[_Thing]:
    """Part one colour's pixels (n, H, W) into things, by the areas and lanes that they keep to."""
    zones, between = [], np.zeros(masks.shape[1:], bool)
    for area in _areas(masks):
        whole = area
        while (lane := _lane(masks & area)) is not None:
            zones.append(area & lane)
            area = area & ~lane
        if area is whole:
            zones.append(area)
        else:  # What moves between lanes, such as a ball between two bats, is one thing.
            between |= area
    for zone in (*zones, between):
        own = masks & zone
        sizes = own.sum(axis=(1, 2))
        if np.count_nonzero(sizes) >= _SIGHTINGS:
            sums = [own.sum(axis=other) @ np.arange(own.shape[3 - other]) for other in (2, 1)]
            centres = np.transpose(sums / np.where(sizes, sizes, np.nan))
            yield _Thing(((colour, zone),), own.any(axis=0), sizes, centres)


def _areas(masks: np.ndarray) -> list[np.ndarray]:
    """Zones (H, W) that tile the picture: one for each separate area that is seldom empty."""
    reach = min(masks.shape[1:]) // 32  # joins the digits of a score
    footprint = scipy.ndimage.maximum_filter(masks.any(axis=0), 2 * reach + 1)
    areas, count = scipy.ndimage.label(footprint, np.ones((3, 3)))
    frames, y, x = np.nonzero(masks)
    occupied = np.zeros((count + 1, len(masks)), bool)
    occupied[areas[y, x], frames] = True
    homes = np.flatnonzero(occupied.mean(axis=1) > 0.8)
    if not 1 < len(homes) <= MAX_THINGS:
        return [np.ones(footprint.shape, bool)]
    nearest = scipy.ndimage.distance_transform_edt(
        ~np.isin(areas, homes), return_distances=False, return_indices=True
    )
    return [areas[tuple(nearest)] == home for home in homes]


def _lane(masks: np.ndarray) -> np.ndarray | None:
    """A narrow band of rows or columns that is nearly never empty and has sharp edges, if any."""
    best, lane = 0.9, None
    for axis in (1, 2):
        filled = masks.any(axis=3 - axis)
        presence = np.pad(filled.mean(axis=0), 1)
        for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(presence > 0.45)[0]):
            sharp = max(presence[run.start - 1], presence[run.stop]) < 0.3
            narrow = run.stop - run.start <= max(1, masks.shape[axis] / 4)
            if sharp and narrow and presence[run].max() > best:
                best, lane = presence[run].max(), np.zeros(masks.shape[1:], bool)
                lane.swapaxes(0, axis - 1)[run.start - 1 : run.stop - 1] = True
    return lane


def _merged(things: list[_Thing]) -> list[_Thing]:
    """Join a car's body and its wheels, and the colours that a traffic light shows in turn."""
    kept: list[_Thing] = []
    for thing in sorted(things, key=lambda thing: -thing.sizes.sum()):
        for index, other in enumerate(kept):
            if (in_turn := _take_turns(thing, other)) or _rides_on(thing, other):
                kept[index] = other._replace(
                    zones=other.zones + thing.zones,
                    footprint=other.footprint | thing.footprint,
                    sizes=other.sizes + thing.sizes,
                    changes_colour=in_turn or other.changes_colour,
                )
                break
        else:
            kept.append(thing)
    return kept


def _take_turns(one: _Thing, other: _Thing) -> bool:
    """Whether they cover the same still place, and are never shown together."""
    both, either = (one.footprint & other.footprint).sum(), (one.footprint | other.footprint).sum()
    is_still = either <= 2 * one.sizes.max()
    return bool(is_still and both > 0.8 * either and not (one.sizes * other.sizes).any())


def _rides_on(part: _Thing, whole: _Thing) -> bool:
    """Whether the part keeps to one spot on or beside a thing that moves."""
    offsets = np.nan_to_num(part.centres - whole.centres, nan=1e6)[part.sizes > 0]
    usual = np.median(offsets, axis=0)
    radius = np.sqrt(whole.sizes.max())
    steady = np.mean(np.abs(offsets - usual).max(axis=1) <= radius / 4) > 0.8
    moves = np.nanstd(part.centres, axis=0).max() > radius / 2
    return bool(steady and moves and np.abs(usual).max() < 1.2 * radius)


def _place_name(thing: _Thing) -> str:
    """Where a thing keeps to, such as "top_left"."""
    footprint = thing.footprint
    if np.nanstd(thing.centres, axis=0).min() > np.sqrt(thing.sizes.max()):
        return "roaming"
    y, x = np.argwhere(footprint).mean(axis=0) / np.maximum(np.subtract(footprint.shape, 1), 1)
    across = "top" if y < 0.3 else "bottom" if y > 0.7 else ""
    along = "left" if x < 0.35 else "right" if x > 0.65 else ""
    return "_".join(filter(None, (across, along))) or "middle"


def _distinct(stems: list[str], places: list[str]) -> list[str]:
    """Add the place to a name that several things share, and then a number."""
    pairs = zip(stems, places, strict=True)
    names = [f"{stem}_{place}" if stems.count(stem) > 1 else stem for stem, place in pairs]
    seen, numbered = Counter[str](), []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}_{seen[name]}" if names.count(name) > 1 else name)
    return numbered
