from ces.games.overruling import legal, overruled_returns, random_actions  # noqa: F401
from ces.games.problem import last_step  # noqa: F401
from ces.games.rollouts import HORIZON, REPEATS  # noqa: F401
from ces.games.rollouts import MaskedRollouts as Blinder  # noqa: F401
