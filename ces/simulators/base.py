"""The one batch interface behind which every engine sits."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ces.episode import Episode

Controller = Callable[[int, np.ndarray, np.ndarray], np.ndarray]
"""(step of the episode, rows (m,), their states (m, states)) -> actions (m, actions).

An engine may ask about any of the running branches at a time, in any order of branches, so the
answer for a row may depend only on the step, the row and its state.
"""


class Endpoints(NamedTuple):
    states: np.ndarray
    """(n, states) after the last step, or where the rollout terminated."""
    valid: np.ndarray
    """(n,): False where it terminated on its very first step, and was not rolled on."""


class Branches(NamedTuple):
    states: np.ndarray
    """(n, steps + 1, states). A branch that has terminated keeps its last state."""
    rewards: np.ndarray
    """(n, steps), zero after termination."""
    lengths: np.ndarray
    """(n,): the steps that each branch took."""


class Simulator(Protocol):
    """Every run meets the terrain, hidden state and noise that the episode had at step `start`.

    Time limits are ignored. A row's result depends on neither its batch nor the thread count.
    """

    name: str
    """"gymnasium" or "compiled"."""

    def rollout(
        self,
        episode: Episode,
        start: int,
        states: np.ndarray,
        plans: np.ndarray,
        plan_of: np.ndarray,
        *,
        past_end: bool = False,
    ) -> Endpoints:
        """Open loop: set `states[i]`, then play `plans[plan_of[i]]`.

        Shapes: states (n, states), plans (k, steps, actions), plan_of (n,). Variables that are not
        settable are ignored. With `past_end`, termination does not stop a rollout; callers pass it
        only where the adapter says that the dynamics stay defined.
        """
        ...

    def branch(
        self, episode: Episode, start: int, count: int, steps: int, controller: Controller
    ) -> Branches:
        """Closed loop: run `count` branches from the recorded step, for at most `steps` steps."""
        ...
