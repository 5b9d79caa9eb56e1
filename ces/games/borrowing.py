"""Old names, until their callers are rewritten."""

# ruff: noqa
from ces.games.problem import *

borrow = sharing_games
game_of = Problem.game
