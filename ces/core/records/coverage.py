"""How much a result could examine: what was left out, and what the rest cost."""

from typing import Literal

from ces.core.records.record import Record

Level = Literal["log", "replay", "set"]
TOO_SMALL = "its share of the budget doesn't cover the worst case"
"""Work is priced as if every branch ran to its limit, so much of a budget may stay unspent."""
_RELEASED = "the budget is too small", "the budget fell short"  # in stored results


class Omission(Record):
    """Something that was not examined, or examined less than usual."""

    what: str
    """A noun phrase, such as "the states among each state's parents"."""
    why: str
    """A clause, such as "the env's state can't be set"."""
    remedy: str | None = None
    """A clause that says how to get it, such as "pass set_state"."""

    @property
    def lacks_steps(self) -> bool:
        """Whether a larger budget would have examined it."""
        return self.why in (TOO_SMALL, *_RELEASED)

    def __str__(self) -> str:
        remedy = f" To change that, {self.remedy}." if self.remedy else ""
        return f"Not examined: {self.what}, since {self.why}.{remedy}"


class Spending(Record):
    """In simulator steps, background episodes included."""

    limit: int
    spent: int
