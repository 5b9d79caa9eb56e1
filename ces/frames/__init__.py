"""Time Frame Grouping: split a series of actions into a few frames that each tell one thing."""

from ces.core.segment_cost import squared_error
from ces.frames.actions import group
from ces.frames.series import segment
from ces.frames.solvers import SOLVERS, Fit, fit

__all__ = ["SOLVERS", "Fit", "fit", "group", "segment", "squared_error"]
