"""Figures and pages. They are drawn from explanations alone, with no agent or env at hand."""
