"""State that an env keeps outside its instance: on its class, or in its module.

All copies of the env share such state, so branches that run side by side would disturb each other.
"""

import inspect
import pickle
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from operator import length_hint
from types import CodeType
from typing import Any

import gymnasium as gym
import numpy as np

from ces.envs.world import layers_of

_CONTAINERS = list | dict | set | deque | bytearray
_DATA = _CONTAINERS | np.ndarray | np.random.Generator | np.random.RandomState | int | float | None
_LARGEST = 2**14  # bytes; anything larger is taken for a constant table


class OutsideState:
    """The class attributes and globals that the user's own methods name, where they hold data."""

    def __init__(self, env: gym.Env) -> None:
        self._places: dict[str, tuple[Mapping[str, Any], str]] = {}
        kinds = {kind for layer in layers_of(env) for kind in type(layer).__mro__ if _is_own(kind)}
        methods = [
            part for kind in kinds for part in vars(kind).values() if inspect.isfunction(part)
        ]
        names = {name for method in methods for name in _names(method.__code__)}
        spaces: list[tuple[str, Mapping[str, Any]]] = [
            (kind.__name__, vars(kind)) for kind in kinds
        ]
        spaces += [(method.__module__, method.__globals__) for method in methods]
        for owner, space in spaces:
            for name in (names & space.keys()) - {"metadata"}:
                if isinstance(space[name], _DATA) and 0 < len(_bytes(space[name])) <= _LARGEST:
                    self._places[f"{owner}.{name}"] = space, name
        self._known = self._read()
        self.mentions_random = any("random" in name and name != "np_random" for name in names)

    def changed(self) -> list[str]:
        """Name what has changed since this was made."""
        return sorted(label for label, now in self._read().items() if now != self._known[label])

    def forget_changed(self) -> None:
        """Stop watching what has changed so far. A trial has then shown whether it matters."""
        for label in self.changed():
            del self._places[label]

    @property
    def has_empty_container(self) -> bool:
        """An empty list is no table of constants, so some step that wasn't tried may fill it."""
        values = (space.get(name) for space, name in self._places.values())
        return any(isinstance(value, _CONTAINERS) and not value for value in values)

    def _read(self) -> dict[str, bytes]:
        return {label: _bytes(space.get(name)) for label, (space, name) in self._places.items()}


def _is_own(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    return package not in ("gymnasium", "ces") and package not in sys.stdlib_module_names


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _bytes(value: Any) -> bytes:
    if (value.nbytes if isinstance(value, np.ndarray) else length_hint(value)) > _LARGEST:
        return b""
    with suppress(Exception):  # pickling can raise anything
        return pickle.dumps(value)
    return b""
