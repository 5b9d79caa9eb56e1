"""An env's own words for its states and actions. They change the telling, never the graph."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, TypeAdapter, ValidationError, model_validator

from ces.core.errors import InputError, refusal
from ces.core.records.record import Record
from ces.core.variables import Variable


class Words(Record):
    """The words for one variable. Each is optional, and a bare string is the `name`.

    A state's `low` and `high` are -ing phrases and an action's are verbs, which make a sentence:
    "it pushes left because it is moving right".
    """

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: str = ""
    """A plain name, such as "vertical speed"."""
    low: str = ""
    """What a lower value means: "moving left" for a state, "push left" for an action."""
    high: str = ""
    middle: float | None = None
    """The value that parts `low` from `high`, if one does."""
    watch: bool = False
    """Whether this state is the one to follow, so that every part says how it went."""
    labels: tuple[str, ...] = ()
    """A name for each category, or for each range of a number from the lowest up."""
    cuts: tuple[float, ...] = ()
    """Where one range ends and the next begins. A cut belongs to the range nearer to 0."""
    legs: tuple[str, ...] = ()
    """For a categorical state that parts a route, the leg's name while it has each category."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> "Words":
        if bool(self.low) != bool(self.high):
            raise ValueError("low and high go together")
        if any(a >= b for a, b in pairwise(self.cuts)):
            raise ValueError("cuts must rise")
        if self.cuts and len(self.labels) != len(self.cuts) + 1:
            raise ValueError(f"{len(self.cuts)} cut(s) need {len(self.cuts) + 1} labels")
        if len(set(self.labels) - {""}) < len(self.labels):
            raise ValueError("labels must be distinct and not empty")
        return self

    def codes(self, values: ArrayLike) -> np.ndarray:
        """(...) -> (...): the index of each value's category or range."""
        values = np.asarray(values, float)
        if not self.cuts:
            return np.rint(values).astype(int)
        below, above = (np.searchsorted(self.cuts, values, side) for side in ("left", "right"))
        return np.where(values < 0, above, below)

    def misfit(self, variable: Variable) -> str | None:
        """Why these can't be the variable's words, if they can't."""
        if variable.kind != "categorical":
            if self.legs:
                return "it is a number, and legs are for categories"
            return (
                "it is a number, so its labels need cuts" if self.labels and not self.cuts else None
            )
        if self.cuts or self.low or self.middle is not None:
            return "it has categories, so it takes only name, labels, legs and watch"
        if {len(self.labels), len(self.legs)} - {0, variable.width}:
            return f"it has {variable.width} categories, and labels or legs must list them all"
        return None


Glossary = Mapping[str, Words]
"""A variable's name -> its words."""


def parse_words(given: object, source: str = "words") -> dict[str, Words]:
    """A user's mapping from variables' names to their words, validated."""
    if not isinstance(given, Mapping):
        raise InputError(f"{source} must map each variable's name to its words (docs/reading.md)")
    try:
        return TypeAdapter(dict[str, Words]).validate_python(given)
    except ValidationError as error:
        raise refusal(f"bad {source} (see docs/reading.md)", error) from None


def require_fit(glossary: Glossary, variables: Sequence[Variable]) -> None:
    known = {variable.name: variable for variable in variables}
    for name, words in glossary.items():
        if name not in known:
            raise InputError(f"there are words for {name!r}, which is none of {', '.join(known)}")
        if fault := words.misfit(known[name]):
            raise InputError(f"the words for {name!r} don't fit: {fault}")


def value_words(variable: Variable, glossary: Glossary, value: float, spread: float = 1.0) -> str:
    """One value as a reader would say it: "push left", "main engine on (0.80)", "valve 0.30"."""
    words = glossary.get(variable.name, Words())
    name, number = words.name or variable.name, variable.describe(value, spread)
    if variable.kind == "categorical":
        label = (words.labels or variable.labels)[round(value)]
        return f"{name} {label}" if label.lstrip("-").isdigit() else label
    if words.cuts:
        return f"{name} {words.labels[int(words.codes(value))]} ({number})"
    return f"{name} {number}"
