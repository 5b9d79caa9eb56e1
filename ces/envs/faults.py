"""Name the real cause when an env breaks Gymnasium's interface or its own declared spaces."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

_STEP = "step must give (observation, reward, terminated, truncated, info)"
_OLD_STEP = f"{_STEP}, and this one gives the four values of the old gym; split done into two"


def step_error_hint(space: Any, action: Any, error: Exception) -> str:
    """Say what the env was given when it raised, since its declared space may be at fault."""
    if "expected 5, got 4" in str(error):  # as raised by a wrapper around such an env
        return f"Its {_OLD_STEP}"
    given = f"It was given the action {' '.join(repr(action).split())}"
    if action not in space:
        return f"{given}, which lies outside its action_space, {space}"
    return f"{given}, which its action_space, {space}, allows"


def answer_fault(answer: Any) -> str:
    """Say what is wrong with a value that `step` returned."""
    if not isinstance(answer, tuple | list):
        return f"{_STEP}, and this one gave a {type(answer).__name__}"
    if len(answer) != 5:
        return _OLD_STEP if len(answer) == 4 else f"{_STEP}, and this one gave {len(answer)} values"
    for name, flag in zip(("terminated", "truncated"), answer[2:4], strict=True):
        if np.size(flag) != 1:
            return f"{name} must be one flag, and it is {flag!r}"
    return f"the reward must be one number, and it is {answer[1]!r}; combine it with a wrapper"


def observation_fault(space: Any, observation: Any, what: str = "it") -> str | None:
    """Say how an observation departs from its space. The bounds of a float Box don't count."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return _composite_fault(space, observation, what)
    try:
        values = np.asarray(observation)
        if values.dtype.kind not in "biuf":
            values = np.asarray(observation, float)
    except (TypeError, ValueError):
        return f"{what} is {observation!r}, which is no array of numbers"
    if values.size != math.prod(space.shape):
        return f"{what} has shape {values.shape}, and the space declares {space.shape}"
    if space.dtype.kind == "f":
        return None
    if values.dtype != space.dtype and (lost := values.astype(space.dtype) != values).any():
        return f"{what} holds {values[lost][0]:g}, which the declared {space.dtype} can't hold"
    if (
        not isinstance(space, spaces.Box)
        and values.astype(space.dtype).reshape(space.shape) not in space
    ):
        return f"{what} is {values.astype(int).tolist()}, which the declared {space} lacks"
    return None


def _composite_fault(space: Any, observation: Any, what: str) -> str | None:
    is_dict = isinstance(space, spaces.Dict)
    if is_dict and not isinstance(observation, Mapping):
        return f"{what} is a {type(observation).__name__}, and the space declares a Dict"
    for key, part in space.items() if is_dict else enumerate(space):
        try:
            own = observation[key]
        except (LookupError, TypeError):
            return f"{what} lacks the part {key!r}, which the space declares"
        if fault := observation_fault(part, own, f"its part {key!r}"):
            return fault
    return None
