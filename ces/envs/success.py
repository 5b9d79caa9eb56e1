"""Whether an episode succeeded, as the user's function or the env's own ``info`` has it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import signature
from typing import Any

import numpy as np

from ces.core.errors import InputError, notify

Success = Callable[[Any, float, bool, Any], object]
"""(observation, reward, terminated, info) of an episode's last step -> whether it succeeded."""

_FORM = "success(observation, reward, terminated, info)"


def require_success(success: Success | None) -> None:
    if success is None:
        return
    if not callable(success):
        raise InputError(f"success must be a function, {_FORM}, and not {success!r}")
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            signature(success).bind(*range(4))
    except TypeError as error:
        raise InputError(f"success must take four arguments, as in {_FORM}: {error}") from None


def judge(
    success: Success | None, observation: Any, reward: float, terminated: bool, info: Any
) -> bool | None:
    """Judge an episode by its last step. None means that neither the user nor the env says."""
    if success is None:
        reported = info.get("is_success") if isinstance(info, Mapping) else None
        if (verdict := _as_flag(reported)) is None and reported is not None:
            notify('info["is_success"] is not true or false, so it is ignored; pass success=')
        return verdict
    try:
        answer = success(observation, reward, terminated, info)
    except Exception as error:  # the user's own code
        keys = ", ".join(map(repr, info)) if isinstance(info, Mapping) else ""
        raise InputError(
            f"success raised {type(error).__name__}: {error}. The last step's info holds "
            f"{keys or 'nothing'}. It must judge every ending, also those that the agent never "
            "meets, and without what Monitor or RecordEpisodeStatistics would add"
        ) from error
    if (verdict := False if answer is None else _as_flag(answer)) is None:
        raise InputError(f"success must give True or False, and it gave {answer!r}")
    return verdict


def _as_flag(value: Any) -> bool | None:
    """The robotics envs report 0.0 or 1.0, and others an array of one element."""
    with suppress(TypeError, ValueError):
        if not isinstance(value, str) and (number := np.asarray(value, float).item()) in (0, 1):
            return bool(number)
    return None
