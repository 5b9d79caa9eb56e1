"""An episode in a few parts, each with what the agent did in it and why."""

from typing import Literal

from ces.core.records.record import Record

MOST = 0.5
"""A reason with this share accounts for its deed, and needs no second."""
SOME = 0.2
"""Weaker reasons than this are not told as reasons."""


class Reason(Record):
    """A state that accounts for a deed, against steps at which the agent acts otherwise."""

    state: str
    share: float
    """How much of the deed is undone when this state, and the reasons before it, take their values
    from those other steps. With every state taken from them, it would be 1."""
    higher: bool | None = None
    """Whether the state is higher than the values that undo the deed. None where higher and lower
    ones both do, and for a category."""
    instead: float | None = None
    """The median of those values, where `higher` is given."""
    seen: tuple[int, int] | None = None
    """For a remembered state, the start and stop of the earlier steps at which it was seen."""


class Deed(Record):
    """One thing that an action did in a part."""

    action: str
    kind: Literal["choice", "level", "change", "route"]
    """It took one category or named range; kept to one level; rose and fell; or followed a route.
    A change's reasons are those of its higher values, against its lower ones."""
    choice: int | None = None
    """The category or range. Where there is one, the deed covers only the steps that have it."""
    reasons: list[Reason] | None = None
    """The weightiest first. None if not examined, and empty if the agent never acts otherwise."""
    remembered: Reason | None = None
    """The strongest cause that was seen before its frame. Its share is that edge's strength."""


class Part(Record):
    """Neighbouring frames in which the agent acts alike."""

    start: int
    stop: int
    beats: list[int] = []
    """Where the actions repeat, as in a gait, the step at which each period starts or ends."""
    deeds: list[Deed] = []
