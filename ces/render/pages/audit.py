"""The pages of `ces audit` and `ces compare`."""

import base64
from typing import Any

from ces.render.pages.markup import fill
from ces.render.text import audit as wording
from ces.render.text.audit_comparison import heading, sections, verdict
from ces.render.text.phrases import counted


def audit_page(summary: dict[str, Any], *, links: bool = True) -> str:
    """One offline HTML file, from the audit's summary. `links` lead to the episodes' pages."""
    returns = [run["return"] for run in summary["runs"]]
    low, high = min([0.0, *returns]), max([0.0, *returns])
    chart = b""
    if summary["conditions"]:  # Matplotlib takes a second to import.
        from ces.render.figures.audit import conditions_figure
        from ces.render.figures.style import figure_bytes

        chart = figure_bytes(conditions_figure(summary))
    return fill(
        "audit.html",
        chart=base64.b64encode(chart).decode(),
        summary=summary,
        links=links,
        shares=wording.ranked_states(summary),
        runs={run["seed"]: run for run in summary["runs"]},
        position=lambda value: round(100 * (value - low) / (high - low or 1), 1),
        shown=wording.return_format(returns),
        wording=wording,
        counted=counted,
    )


def comparison_page(report: dict[str, Any]) -> str:
    """The same for `Comparison.to_dict`."""
    return fill(
        "audit_comparison.html",
        report=report,
        heading=heading(report),
        verdict=verdict(report),
        sections=sections(report),
    )
