"""A diagnosis as one figure: its story, both episodes, and one chart of its chances."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ces.core.records.diagnosis import Diagnosis
from ces.render.figures.style import WIDTH, style
from ces.render.figures.typeset import gap, height_of, sheet, wrap, write
from ces.render.palette import FAINT, INK, MUTED, action_colour
from ces.render.pictures import Album
from ces.render.text.diagnosis import captions, chart_titles, headline, paragraphs
from ces.render.text.tables import number

REAL, RESCUED = action_colour(1), action_colour(2)
_MARGIN, _GUTTER, _CHART, _STRIP, _LABELS = 16, 14, 96, 26, 34
"""In points, as all lengths here are."""


@style()
def diagnosis_figure(diagnosis: Diagnosis) -> Figure:
    width = WIDTH * 72
    inner = width - 2 * _MARGIN
    column = (inner - _GUTTER) / 2
    heading = wrap(headline(diagnosis), inner, 11, bold=True)
    for paragraph in paragraphs(diagnosis):
        heading += [gap(5), *wrap(paragraph, inner, 9.5)]
    albums = filter(None, (diagnosis.pictures, diagnosis.rescued_pictures))
    trails = [np.asarray(Album(album).trail(0, max(album), ghosts=14)) for album in albums]
    tallest = max((min(column * t.shape[0] / t.shape[1], 200) for t in trails), default=0)
    pictures_top = _MARGIN + height_of(heading) + 26
    chart_top = pictures_top + (tallest + 30 if trails else 0)
    strip_top = chart_top + (_CHART + 22 if diagnosis.chance else 0)
    height = strip_top + _STRIP + 36
    figure, page = sheet(width, height)
    write(page, _MARGIN, _MARGIN, heading)

    def place(left: float, top: float, wide: float, high: float) -> Axes:
        return figure.add_axes(
            (left / width, 1 - (top + high) / height, wide / width, high / height)
        )

    lefts = _MARGIN, _MARGIN + column + _GUTTER
    panels = zip(lefts, trails, captions(diagnosis), (REAL, RESCUED), strict=False)
    for left, trail, caption, colour in panels:
        write(page, left, pictures_top - 16, wrap(caption, column, 9.5, colour, bold=True, most=1))
        axes = place(left, pictures_top, column, tallest)
        axes.imshow(trail)
        axes.set_anchor("W")
        axes.set_axis_off()
    left, wide = _MARGIN + _LABELS, inner - _LABELS
    if diagnosis.chance:
        _draw_chances(place(left, chart_top, wide, _CHART), diagnosis)
    _draw_importance(place(left, strip_top, wide, _STRIP), diagnosis)
    return figure


def _draw_chances(axes: Axes, diagnosis: Diagnosis) -> None:
    assert diagnosis.chance is not None
    chance, rescue = diagnosis.chance, diagnosis.rescue
    axes.set_title(chart_titles(diagnosis)[0], size=9.5)
    axes.set(xlim=(0, len(diagnosis.importance)), xticks=[])
    axes.yaxis.set_major_locator(MaxNLocator(4))
    line: dict[str, Any] = {"markersize": 3.5, "linewidth": 1.5, "clip_on": False}
    axes.plot(chance.steps, chance.alone, "o-", color=REAL, label="alone", zorder=3, **line)
    axes.plot(chance.steps, chance.helped, "s--", color=RESCUED, label="helped", **line)
    if rescue:
        axes.axvspan(rescue.start, rescue.stop, color=RESCUED, alpha=0.2, label="takeover")
    if diagnosis.success is False:
        axes.set_ylim(0, 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if diagnosis.turning_point is not None:
            axes.axvline(diagnosis.turning_point, color=INK, ls=":", lw=1, label="last good chance")
    spacing = {"columnspacing": 0.8, "handletextpad": 0.4, "borderaxespad": 0.1}
    axes.legend(fontsize=7.5, ncols=4, loc="lower right", bbox_to_anchor=(1, 1), **spacing)


def _draw_importance(axes: Axes, diagnosis: Diagnosis) -> None:
    axes.stairs(diagnosis.importance, fill=True, color=FAINT)
    axes.set_title(chart_titles(diagnosis)[1], size=8, color=MUTED, pad=3)
    axes.set_xlabel("step", size=8, color=MUTED, labelpad=1)
    axes.set_xlim(0, len(diagnosis.importance))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    top = max(diagnosis.importance)
    axes.set_yticks([top], [number(top)])
