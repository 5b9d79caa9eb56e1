"""Old names, until their callers are rewritten."""

# ruff: noqa
from ces.games.problem import *

pose = build_problem
