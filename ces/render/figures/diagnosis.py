"""A diagnosis as one figure: its story, both episodes, and one chart of its chances."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ces.core.records.diagnosis import Diagnosis
from ces.render.figures.style import WIDTH, style
from ces.render.figures.typeset import gap, height_of, sheet, wrap, write
from ces.render.palette import FAINT, INK, MUTED, action_colour
from ces.render.pictures import Album
from ces.render.text.diagnosis import captions, chart_title, headline, paragraphs

REAL, RESCUED = action_colour(1), action_colour(2)
_MARGIN, _GUTTER, _CHART, _LABELS = 16, 14, 110, 34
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
    height = chart_top + _CHART + 54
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
    _draw_chart(place(_MARGIN + _LABELS, chart_top, inner - _LABELS, _CHART), diagnosis)
    return figure


def _draw_chart(axes: Axes, diagnosis: Diagnosis) -> None:
    """Beside the chances, importance is a low silhouette with no scale of its own."""
    importance, chance, rescue = np.array(diagnosis.importance), diagnosis.chance, diagnosis.rescue
    axes.set_title(chart_title(diagnosis), size=9.5)
    axes.set_xlabel("step", size=8, color=MUTED, labelpad=1)
    axes.set_xlim(0, len(importance))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    if chance is None:
        axes.stairs(importance, fill=True, color=FAINT)
    else:
        style = {"markersize": 3.5, "linewidth": 1.5, "clip_on": False}
        axes.plot(chance.steps, chance.alone, "o-", color=REAL, label="alone", zorder=3, **style)
        axes.plot(chance.steps, chance.helped, "s--", color=RESCUED, label="helped", **style)
        if diagnosis.success is False:
            axes.set_ylim(0, 1)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        low, high = axes.set_ylim(axes.get_ylim())
        if importance.any():
            tops = low + 0.3 * (high - low) * importance / importance.max()
            label = "how far random actions move the return"
            axes.stairs(tops, baseline=low, fill=True, color=FAINT, alpha=0.4, label=label)
    if rescue:
        band = {"color": RESCUED, "alpha": 0.2, "zorder": 0}
        axes.axvspan(rescue.start, rescue.stop, label="the takeover", **band)
    if diagnosis.success is False and diagnosis.turning_point is not None:
        axes.axvline(diagnosis.turning_point, color=INK, ls=":", lw=1, label="last good chance")
    if chance or rescue:
        axes.legend(
            fontsize=8, ncols=5, loc="upper center", bbox_to_anchor=(0.47, -0.22), columnspacing=1.2
        )
