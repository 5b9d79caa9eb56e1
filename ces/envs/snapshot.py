"""The whole state of an env and its wrappers at one moment, from which copies go on.

`copy.deepcopy` won't do: for Box2D and MuJoCo envs it reruns the constructor. A snapshot pickles
each layer's attributes instead. It can still miss state, such as a global's, so trust none until
its copies have replayed recorded steps.
"""

import copy
import io
import pickle
from collections.abc import Callable, Iterable
from types import FunctionType, ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from ces.envs import mujoco
from ces.envs.world import layers_of

_UNCHANGING = (gym.Space, EnvSpec, type, FunctionType, ModuleType)
_DRAWING = ("pygame", "gymnasium.envs.mujoco.mujoco_rendering")
_LARGE_ARRAY = 2**18  # bytes; such a table is shared by all copies, read-only
_LARGEST = 2**21  # bytes; beyond this, a replay is cheaper than a copy


class Snapshot:
    """Raises whatever pickling does, where the env holds something that can't be copied.

    `constants` names attributes that no step changes. With `wrappers_only`, the unwrapped env is
    left out.
    """

    def __init__(
        self, env: gym.Env, constants: Iterable[str] = (), *, wrappers_only: bool = False
    ) -> None:
        layers = layers_of(env)
        self._kinds = [type(layer) for layer in layers]
        self._shared: list[Any] = []
        self._physics: list[Any] = []
        self._arrays: list[memoryview] = []
        self._constants = {id(getattr(env.unwrapped, name)) for name in constants}
        self._tokens = {id(layer): ("layer", i) for i, layer in enumerate(layers)}

        buffer = io.BytesIO()
        pickler = _Pickler(buffer, self._token, self._keep_in_band)
        pickler.dump([(own, vars(own)) for own in (layers[:-1] if wrappers_only else layers)])
        self._bytes = buffer.getvalue()
        if len(self._bytes) > _LARGEST:
            raise pickle.PicklingError(f"the env's state takes {len(self._bytes):,} bytes")

    def spawn(self, spare: gym.Env | None = None) -> gym.Env:
        """Make an env in this state. It reuses the memory of a `spare` one from an earlier call."""
        layers: list[Any] = [object.__new__(kind) for kind in self._kinds]
        self._fill(layers, vars(spare.unwrapped).values() if spare else ())
        return layers[0]

    def restore(self, env: gym.Env) -> None:
        """Put an env with the same layers into this state."""
        self._fill(layers_of(env), ())

    def _fill(self, layers: list[Any], spare: Iterable[Any]) -> None:
        free = [part for part in spare if mujoco.is_data(part)] if self._physics else []
        physics = [mujoco.copy_data(data, free.pop(0) if free else None) for data in self._physics]
        kept = {"layer": layers, "shared": self._shared, "physics": physics}
        for layer, attributes in _Unpickler(self._bytes, kept, self._arrays).load():
            layer.__dict__ = attributes

    def _token(self, part: Any) -> tuple[str, int] | None:
        """What stands in the pickle for a part that is kept outside it."""
        if hasattr(type(part), "__del__") and not self._is_shared(part):
            # It stands for something outside, such as a connection, which a copy would close.
            raise pickle.PicklingError(f"a {type(part).__name__} can't be copied safely")
        if id(part) not in self._tokens:
            if mujoco.is_data(part):
                self._tokens[id(part)] = "physics", len(self._physics)
                self._physics.append(copy.copy(part))
            elif (model := mujoco.is_model(part)) or self._is_shared(part):
                self._tokens[id(part)] = "shared", len(self._shared)
                self._shared.append(copy.copy(part) if model else part)  # a reset may edit a model
        return self._tokens.get(id(part))

    def _is_shared(self, part: Any) -> bool:
        return (
            isinstance(part, _UNCHANGING)
            or id(part) in self._constants
            or type(part).__module__.startswith(_DRAWING)
        )

    def _keep_in_band(self, array: pickle.PickleBuffer) -> bool:
        if array.raw().nbytes < _LARGE_ARRAY:
            return True
        self._arrays.append(array.raw().toreadonly())
        return False


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, token: Callable, in_band: Callable) -> None:
        super().__init__(file, 5, buffer_callback=in_band)
        self._token = token

    def persistent_id(self, obj: Any) -> Any:
        return self._token(obj)


class _Unpickler(pickle.Unpickler):
    """Reads only what a `Snapshot` in this process wrote."""

    def __init__(self, content: bytes, kept: dict[str, list], arrays: list[memoryview]) -> None:
        super().__init__(io.BytesIO(content), buffers=arrays)
        self._kept = kept

    def persistent_load(self, pid: Any) -> Any:
        return self._kept[pid[0]][pid[1]]
