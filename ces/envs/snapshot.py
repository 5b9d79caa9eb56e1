"""The whole state of an env and its wrappers at one moment, from which copies go on.

`copy.deepcopy` won't do: for Box2D and MuJoCo envs it reruns the constructor, and it leaves a
closure pointing at the original. A snapshot pickles each layer's attributes instead. It can still
miss state, such as a global's, so trust none until its copies have repeated known steps.
"""

import copy
import io
import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable
from itertools import accumulate
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ces.envs import mujoco
from ces.envs.world import layers_of

_UNCHANGING = (gym.Space, EnvSpec, type, CodeType, ModuleType)
_DRAWING = ("pygame", "gymnasium.envs.mujoco.mujoco_rendering")
_LARGE_ARRAY = 2**18  # bytes; copies share such an array's pages until they write to them
_LARGEST = 2**21  # bytes that differ between snapshots; beyond this, a replay is cheaper


class Snapshot:
    """Raises whatever pickling does, where the env holds something that can't be copied.

    `constants` names attributes that no step changes. With `wrappers_only`, the unwrapped env is
    left out. Large arrays are shared with the snapshot `like` if they are equal, and with `insist`
    it is an error if they aren't.
    """

    def __init__(
        self,
        env: gym.Env,
        constants: Iterable[str] = (),
        *,
        wrappers_only: bool = False,
        like: "Snapshot | None" = None,
        insist: bool = False,
    ) -> None:
        self._layers = layers = layers_of(env)
        self._kinds = [type(layer) for layer in layers]
        self._constants = {id(getattr(env.unwrapped, name)) for name in constants}
        contents = [(own, vars(own)) for own in (layers[:-1] if wrappers_only else layers)]
        try:
            arrays = self._dump(contents, copy_closures=True)
        except Exception:  # A closure holds what can't be copied. It may be harmless to share.
            arrays = self._dump(contents, copy_closures=False)
        self._layers = []
        if like and like._pages.equal(arrays):
            self._pages: _Pages = like._pages
        elif like and insist and sum(array.nbytes for array in arrays) > _LARGEST:
            raise pickle.PicklingError("the env's steps change large arrays")
        else:
            self._pages = _Pages(arrays)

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
        for layer, attributes in _Unpickler(self._bytes, kept, self._pages.mapped()).load():
            layer.__dict__ = attributes

    def _dump(self, contents: Any, *, copy_closures: bool) -> list[memoryview]:
        """Pickle all but the large arrays, which are returned."""
        self._shared: list[Any] = []
        self._physics: list[Any] = []
        self._tokens = {id(layer): ("layer", i) for i, layer in enumerate(self._layers)}
        self._copy_closures, arrays, buffer = copy_closures, [], io.BytesIO()

        def keep_in_band(array: pickle.PickleBuffer) -> bool:
            if is_large := array.raw().nbytes >= _LARGE_ARRAY:
                arrays.append(array.raw())
            return not is_large

        _Pickler(buffer, self._token, keep_in_band, self._layers[-1]).dump(contents)
        self._bytes = buffer.getvalue()
        if len(self._bytes) > _LARGEST:
            raise pickle.PicklingError(f"the env's state takes {len(self._bytes):,} bytes")
        return arrays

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
        if isinstance(part, FunctionType):
            holds = part.__closure__ or part.__defaults__ or _envs_named(part, self._layers[-1])
            return not (self._copy_closures and holds)
        return (
            isinstance(part, (*_UNCHANGING, _Globals))
            or id(part) in self._constants
            or type(part).__module__.startswith(_DRAWING)
        )


class _Pages:
    """Large arrays in a temporary file. Each mapping of it copies a page when that is written."""

    def __init__(self, arrays: list[memoryview]) -> None:
        self._sizes = [array.nbytes for array in arrays]
        # Each array starts on a page of its own, so that it is aligned.
        padded = (-(-size // mmap.PAGESIZE) * mmap.PAGESIZE for size in self._sizes)
        self._offsets = list(accumulate(padded, initial=0))[:-1]
        if arrays:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for offset, array in zip(self._offsets, arrays, strict=True):
                self._file.seek(offset)
                self._file.write(array)
            self._file.flush()

    def mapped(self) -> list[memoryview]:
        if not self._sizes:
            return []
        pages = memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_COPY))
        return [pages[at : at + size] for at, size in zip(self._offsets, self._sizes, strict=True)]

    def equal(self, arrays: list[memoryview]) -> bool:
        if self._sizes != [array.nbytes for array in arrays]:
            return False
        return all(map(np.array_equal, self.mapped(), arrays))


class _Globals:
    """A function's globals, which its copies share."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names


class _Pickler(pickle.Pickler):
    """Copies functions with what they hold, as ``lambda obs: obs * env.scale`` needs."""

    def __init__(self, file: io.BytesIO, token: Callable, in_band: Callable, core: Any) -> None:
        super().__init__(file, 5, buffer_callback=in_band)
        self._token, self._core = token, core

    def persistent_id(self, obj: Any) -> Any:
        return self._token(obj)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CellType):  # it is filled afterwards, since it may lead back to itself
            return _empty_cell, (), (obj.cell_contents,), None, None, _fill_cell
        if isinstance(obj, FunctionType):
            names = _Globals(obj.__globals__), _envs_named(obj, self._core)
            held = obj.__defaults__, obj.__kwdefaults__, obj.__closure__, vars(obj)
            return _function, (obj.__code__, *names, *held)
        return NotImplemented


def _envs_named(function: FunctionType, core: gym.Env) -> dict[str, gym.Env]:
    """The function's globals that are this env, or a wrapper around it."""
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {
        k: env for k, env in named.items() if isinstance(env, gym.Env) and env.unwrapped is core
    }


def _empty_cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, contents: tuple[Any]) -> None:
    (cell.cell_contents,) = contents


def _function(code: CodeType, shared: _Globals, envs: dict[str, gym.Env], *held: Any) -> Any:
    defaults, keyword_defaults, cells, attributes = held
    function = FunctionType(
        code, shared.names | envs if envs else shared.names, None, defaults, cells
    )
    function.__kwdefaults__ = keyword_defaults
    vars(function).update(attributes)
    return function


class _Unpickler(pickle.Unpickler):
    """Reads only what a `Snapshot` in this process wrote."""

    def __init__(self, content: bytes, kept: dict[str, list], arrays: list[memoryview]) -> None:
        super().__init__(io.BytesIO(content), buffers=arrays)
        self._kept = kept

    def persistent_load(self, pid: Any) -> Any:
        return self._kept[pid[0]][pid[1]]
