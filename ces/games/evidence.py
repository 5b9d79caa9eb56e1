"""Old names, until their callers are rewritten."""

# ruff: noqa
from ces.games.values import *

Evidence = CoalitionValues
