"""Pickles and torch's state dicts, read as plain data. Nothing they name is imported or called."""

import base64
import io
import math
import pickle
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from ces.core.errors import InputError

MAX_MEMBER_BYTES = 2**29
_DTYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "BFloat16Storage": "<u2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


class Stub(dict):
    """Stands in for every class and function that a pickle names, and notes what it is given.

    It is a dict so that mappings, such as an OrderedDict, keep their items.
    """

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        # A class of its own each time, since a pickle can set attributes on what it names.
        return type("Stub", (Stub,), {"name": name})

    def persistent_load(self, reference: Any) -> Any:
        """Torch refers to a tensor's bytes this way."""
        return reference


def read_pickle(stream: IO[bytes]) -> Any:
    return _Reader(stream).load()


def read_field(field: Mapping[str, Any]) -> Any:
    """A value that stable-baselines3 pickled into the JSON of its zip."""
    return read_pickle(io.BytesIO(base64.b64decode(field[":serialized:"])))


def to_array(value: Any) -> np.ndarray:
    """Decode a number, or any of the three forms in which numpy pickles its own."""
    if not isinstance(value, Stub):
        return np.array(value, float)
    if value.state is not None:
        _, shape, dtype, fortran, raw = value.state
        order = "F" if fortran else "C"
    elif len(value.arguments) == 2:
        (dtype, raw), shape, order = value.arguments, (), "C"
    else:
        raw, dtype, shape, order = value.arguments[:4]
    flat = np.frombuffer(raw, dtype.state[1] + dtype.arguments[0])
    return flat.reshape(shape[::-1]).T if order == "F" else flat.reshape(shape)


def to_arrays(value: Any) -> np.ndarray | dict[str, np.ndarray]:
    """A batch of observations: an array, or for a Dict space a mapping of them."""
    if isinstance(value, dict) and len(value):
        return {key: to_array(part) for key, part in value.items()}
    return to_array(value)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_MEMBER_BYTES:
        raise InputError(f"its {name} unpacks to over {MAX_MEMBER_BYTES >> 20} MB, the limit")
    return archive.read(name)


def read_weights(content: bytes) -> dict[str, np.ndarray]:
    """Each tensor that `torch.save` wrote, by its name, whichever device it was saved from."""
    try:
        tensors, storages = _unzip(content) if content.startswith(b"PK") else _unstream(content)
        return {name: _to_array(tensor, storages) for name, tensor in tensors.items()}
    except InputError:
        raise
    except Exception as error:  # a damaged pickle can fail in any way
        raise InputError("its policy.pth is damaged, or holds more than weights") from error


def _unzip(content: bytes) -> tuple[dict[str, Stub], dict[str, bytes]]:
    """Since torch 1.6: a zip of NAME/data.pkl, and NAME/data/KEY for each storage."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        root = archive.namelist()[0].partition("/")[0]
        tensors = read_pickle(io.BytesIO(read_member(archive, f"{root}/data.pkl")))
        keys = {_storage(tensor)[1] for tensor in tensors.values()}
        return tensors, {key: read_member(archive, f"{root}/data/{key}") for key in keys}


def _unstream(content: bytes) -> tuple[dict[str, Stub], dict[str, bytes]]:
    """Before that: five pickles, and then each storage behind its count of elements."""
    stream = io.BytesIO(content)
    *_, tensors, keys = (read_pickle(stream) for _ in range(5))
    widths = {
        key: np.dtype(_DTYPES[kind]).itemsize for kind, key in map(_storage, tensors.values())
    }
    return tensors, {
        key: stream.read(int.from_bytes(stream.read(8), "little") * widths[key]) for key in keys
    }


def _storage(tensor: Stub) -> tuple[str, str]:
    """The class and the key of the storage that a tensor is a view of."""
    if tensor.name != "_rebuild_tensor_v2":
        raise ValueError(f"{tensor.name} is no tensor")
    _, kind, key, *_ = tensor.arguments[0]
    return kind.name, key


def _to_array(tensor: Stub, storages: dict[str, bytes]) -> np.ndarray:
    kind, key = _storage(tensor)
    _, offset, shape, strides, *_ = tensor.arguments
    flat: Any = np.frombuffer(storages[key], _DTYPES[kind])
    if kind == "BFloat16Storage":  # the upper half of a float32
        flat = (flat.astype(np.uint32) << 16).view(np.float32)
    if math.prod(shape) > len(flat):
        raise ValueError("a tensor is larger than its storage")
    width = flat.itemsize
    return np.ndarray(shape, flat.dtype, flat, offset * width, [s * width for s in strides]).copy()
