"""Old names, until their callers are rewritten."""

# ruff: noqa
from ces.games.rollouts import run_branches
