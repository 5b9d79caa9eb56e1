"""Draw each action's causes on the pictures that the agent saw."""

import io
from pathlib import Path

import numpy as np
import scipy
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from ces.core.records.explanation import Explanation
from ces.render.palette import action_colour

_MARGIN, _LINE = 4, 3  # pixels of the shown picture


def outlined(of: Explanation, step: int, image: Image.Image) -> bytes:
    """The step's picture as WebP, with a named box round each cause of the frame that led to it."""
    font = ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 19)
    draw, left, marked = ImageDraw.Draw(image), 0.0, {}
    causes = next((frame.causes for frame in of.frames if frame.start <= step <= frame.stop), {})
    for regions in of.things:  # whose pictures stand side by side
        scale = image.height / regions.height
        for name, mask in regions.at(step).items():
            colours = [action_colour(of.actions.index(a)) for a in causes if name in causes[a]]
            for ring, colour in enumerate([*colours, "white"] if colours and mask.any() else []):
                margin = (_MARGIN + ring * _LINE) * np.array([-1, -1, 1, 1])
                marked[name] = scale * _boxes(mask) + [left, 0, left, 0] + margin
                for box in marked[name].tolist():
                    draw.rectangle(box, outline=colour, width=_LINE)
        left += scale * regions.width
    taken = [box for boxes in marked.values() for box in boxes]
    for name, boxes in marked.items():
        text = " ".join((of.words_of(name).name or name).split()).removeprefix("the ")[:40]
        size = np.array([draw.textlength(text, font) + 4, 1.3 * font.size])
        taken.append(_clear_place(size, boxes[0], np.array(taken), image.size))
        draw.text(
            (taken[-1][0] + 2, taken[-1][1]),
            text,
            "white",
            font,
            stroke_width=2,
            stroke_fill="black",
        )
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", lossless=True, method=0)
    return buffer.getvalue()


def _boxes(mask: np.ndarray) -> np.ndarray:
    """(pieces, 4): the left, top, right and bottom of each separate piece."""
    pieces = scipy.ndimage.label(scipy.ndimage.maximum_filter(mask, 3))[0] * mask
    return np.array(
        [(x.start, y.start, x.stop, y.stop) for y, x in scipy.ndimage.find_objects(pieces)]
    )


def _clear_place(size: np.ndarray, box: np.ndarray, taken: np.ndarray, room: tuple) -> np.ndarray:
    """The place above, below or beside a box at which a label covers least of what is `taken`."""
    x, y = (box[:2] + box[2:] - size) / 2
    corners = np.array([(x, box[1] - size[1]), (x, box[3]), (box[2], y), (box[0] - size[0], y)])
    corners = corners.clip(0, np.maximum(room - size, 0))[:, None]
    overlaps = np.minimum(corners + size, taken[:, 2:]) - np.maximum(corners, taken[:, :2])
    corner = corners[overlaps.clip(0).prod(axis=2).sum(axis=1).argmin(), 0]
    return np.append(corner, corner + size)
