"""What a user's arguments turned out to name."""

import reprlib
from typing import Any

from pydantic import Field

from ces.core.records.record import Record


class Opened(Record):
    agent: str
    env: str | None
    """None where there are only recorded episodes."""
    wrappers: list[str] = []
    """Outermost first, without those that only count, check or log."""
    time_limit: int | None = None
    statistics: str | None = None
    """The file that the agent's observations are normalised by."""
    ranking: dict[str, float] | None = Field(None, exclude_if=lambda ranking: ranking is None)
    """Where there were too many states: each one's score in the screening, best first."""
    env_kwargs: dict[str, Any] = {}
    sampled: bool | None = None
    """Whether a model that can sample its actions did. None for any other agent."""
    reward_wrappers: list[str] = []
    """The wrappers that change the rewards, so that returns are not in the env's own units."""
    success: str | None = None
    """The name of the user's function that judged the episodes."""

    @property
    def caveats(self) -> list[str]:
        """Clauses for what a reader who knows only the agent's and the env's names would miss."""
        arguments = ", ".join(
            f"{key}={reprlib.repr(value)}" for key, value in self.env_kwargs.items()
        )
        clauses = {
            f"the env has {arguments}": arguments,
            "actions are sampled": self.sampled,
            "actions are deterministic, not sampled as in training": self.sampled is False,
            f"rewards are those behind {', '.join(self.reward_wrappers)}": self.reward_wrappers,
            f"success is judged by {self.success}": self.success,
        }
        return [clause for clause, holds in clauses.items() if holds]

    def __str__(self) -> str:
        place = "recorded episodes alone"
        if self.env is not None:
            wrappers = f"behind {', '.join(self.wrappers)}" if self.wrappers else "no wrappers"
            limit = f"time limit {self.time_limit:,}" if self.time_limit else "no time limit"
            place = f"{self.env} ({wrappers}; {limit})"
        opened = f"Opened {self.agent} in {place}, with statistics: {self.statistics or 'none'}"
        return "; ".join([opened, *self.caveats])
