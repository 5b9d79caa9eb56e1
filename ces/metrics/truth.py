"""What is known of a subject by construction, and is kept from every explainer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ces.core.episode import Episode

Truth = Callable[[Episode, int, int], np.ndarray]
"""(episode, start, stop) -> (targets, sources): the edges that can exist in that frame."""


class Fault(NamedTuple):
    """An action that leans on a sensor it should not read, or else ignores one that it needs."""

    action: int
    sensor: int
    leans: bool


@dataclass(frozen=True)
class Known:
    causes: Truth | None = None
    parents: Truth | None = None
    boundaries: Callable[[Episode], list[int]] | None = None
    moments: Callable[[Episode], np.ndarray] | None = None
    """Gives (T,): the steps that decide the return."""
    together: np.ndarray | None = None
    """(states, states): True between sensors that track each other, and on the diagonal."""
    lasting: np.ndarray | None = None
    """(states + actions,): True for the inputs that keep acting all through a frame."""
    planted: Fault | None = None
    absent: tuple[Fault, ...] = ()
    """Faults that this agent does not have: finding one is a false alarm."""
    seeks_reward: bool = True
    """False for a controller drawn at random: blinding it may as well raise its return."""
