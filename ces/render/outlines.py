"""Draw each action's causes on the pictures that the agent saw."""

import io
from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ces.core.records.explanation import Explanation
from ces.core.records.words import Words
from ces.render.palette import action_colour

_MARGIN, _LINE = 4, 3  # pixels of the shown picture


def outlined(of: Explanation, step: int, image: Image.Image) -> bytes:
    """The step's picture as WebP, with a named box round each cause of the frame that led to it."""
    font = ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 19)
    left = 0.0
    draw, labels = ImageDraw.Draw(image), list[tuple[float, ...]]()
    causes = next((frame.causes for frame in of.frames if frame.start <= step <= frame.stop), {})
    for regions in of.things:  # whose pictures stand side by side
        scale = image.height / regions.height
        for name, mask in regions.at(step).items():
            colours = [action_colour(of.actions.index(a)) for a in causes if name in causes[a]]
            if not (colours and mask.any()):
                continue
            boxes = scale * _boxes(mask) + [left, 0, left, 0]
            for ring, colour in enumerate([*colours, "white"]):
                for box in boxes + (_MARGIN + ring * _LINE) * np.array([-1, -1, 1, 1]):
                    draw.rectangle(box.tolist(), outline=colour, width=_LINE)
            text = " ".join((of.words.get(name, Words()).name or name).split())[:40]
            labels.append(
                _label(draw, image.size, text.removeprefix("the "), boxes[0], font, labels)
            )
        left += scale * regions.width
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", lossless=True, method=0)
    return buffer.getvalue()


def _boxes(mask: np.ndarray) -> np.ndarray:
    """(pieces, 4): the left, top, right and bottom of each separate piece."""
    pieces = ndimage.label(ndimage.maximum_filter(mask, 3))[0] * mask
    return np.array([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(pieces)])


def _label(
    draw: ImageDraw.ImageDraw,
    size: tuple[int, int],
    text: str,
    box: np.ndarray,
    font: ImageFont.FreeTypeFont,
    taken: list[tuple[float, ...]],
) -> tuple[float, ...]:
    """Write above the box, or else below it, clear of other labels. Give the place that it took."""
    width, height, gap = draw.textlength(text, font), 1.3 * font.size, _MARGIN + 2 * _LINE
    x = max(min((box[0] + box[2] - width) / 2, size[0] - width - 2), 2)
    rows = [y for y in (box[1] - gap - height, box[3] + gap) if 0 <= y <= size[1] - height] or [0]
    near = [top for left, top, right in taken if left < x + width and x < right]
    y = min(rows, key=lambda y: any(abs(y - top) < height for top in near))
    draw.text((x, y), text, "white", font, stroke_width=2, stroke_fill="black")
    return x, y, x + width
