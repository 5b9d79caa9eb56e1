"""The page of `ces evaluate`: each track's ranking, and its scores by family."""

import base64
from collections.abc import Mapping

from matplotlib.colors import to_hex

from ces.render.figures.ranking import SHADES, score_cell, score_grid
from ces.render.pages.markup import fill
from ces.render.text.ranking import CHECKS, CHECKS_LEGEND, LEGEND, Scorecard


def ranking_page(card: Scorecard, chart: bytes, meanings: Mapping[str, str]) -> str:
    """One offline HTML file. `chart` is the PNG of score against cost."""
    return fill(
        "ranking.html",
        card=card,
        described=lambda names: [(name, meanings.get(name, "Your own")) for name in names],
        checks=CHECKS.values(),
        legend=LEGEND,
        checks_legend=CHECKS_LEGEND,
        chart=base64.b64encode(chart).decode(),
        grids={track: score_grid(own) for track, own in card.families.groupby("track")},
        cell=score_cell,
        shade=lambda score: to_hex(SHADES((1 + score) / 2), keep_alpha=True),
    )
