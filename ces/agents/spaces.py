"""The spaces that an agent may have, and their plain JSON form."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ces.core.errors import InputError
from ces.envs.spaces import Batch

_FLAT = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")


def _require_flat(kind: str, role: str) -> None:
    """Refuse what has no named variables to intervene on."""
    if kind not in _FLAT:
        raise InputError(
            f"the agent has {kind} {role}, which CES can't read from a model; "
            "pass a function from a batch of observations to actions"
        )


def is_image(space: Any) -> bool:
    """Whether stable-baselines3 takes it for a picture, whose channels it then puts first."""
    if not isinstance(space, spaces.Box) or len(space.shape) != 3 or space.dtype != np.uint8:
        return False
    return space.low.max() == 0 and space.high.min() == 255


def with_channels_first(space: Any, batch: Batch) -> Batch:
    """The batch with any pictures in the order of axes that `space` has, as `predict` takes it."""
    if isinstance(space, spaces.Dict) and isinstance(batch, Mapping):
        return {k: with_channels_first(space.spaces.get(k), part) for k, part in batch.items()}
    if is_image(space) and np.ndim(batch) == 4 and np.shape(batch)[1:] != space.shape:
        return np.moveaxis(batch, 3, 1)
    return batch


def to_json(space: Any) -> dict[str, Any]:
    """Keep what the network depends on. Bounds are text, since JSON has no infinity."""
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "parts": [[key, to_json(part)] for key, part in space.items()]}
    if is_image(space):
        return {"kind": "Box", "shape": list(space.shape), "dtype": "uint8", "high": "255"}
    if isinstance(space, spaces.Box):
        low, high = (" ".join(map(str, side.ravel().tolist())) for side in (space.low, space.high))
        return {"kind": "Box", "shape": list(space.shape), "low": low, "high": high}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": " ".join(map(str, space.nvec.ravel()))}
    return {"kind": "MultiBinary", "shape": list(space.shape)}


def from_json(fields: Mapping[str, Any], role: str) -> Any:
    """Invert `to_json`. The JSON that stable-baselines3 puts beside a pickled space reads alike."""
    kind = fields.get("kind") or fields[":type:"].strip("<>'").rpartition(".")[2]
    if "parts" in fields:  # a list of pairs keeps the order in which the network takes them
        return spaces.Dict([(key, from_json(part, role)) for key, part in fields["parts"]])
    listed = fields.get("_shape", fields.get("shape"))
    shape = None if listed is None else tuple(int(size) for size in _numbers(listed))
    _require_flat(kind, role)
    if kind == "Discrete":
        return spaces.Discrete(int(fields["n"]), start=int(fields.get("start", 0)))
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(_numbers(fields["nvec"]).astype(int))
    if kind == "MultiBinary":
        return spaces.MultiBinary(list(shape or ()))
    in_bytes = len(shape or ()) == 3 and fields.get("dtype") == "uint8"
    if in_bytes and set(re.findall(r"\d+", str(fields["high"]))) == {"255"}:
        return spaces.Box(0, 255, shape, np.uint8)
    if role == "observations":  # their bounds never enter the network
        return spaces.Box(-np.inf, np.inf, shape)
    low, high = (_numbers(fields[side]).astype("f4").reshape(shape) for side in ("low", "high"))
    return spaces.Box(low, high)


def plain(space: Any, role: str) -> Any:
    """A live space, as it would come back from a file."""
    for part in parts_of(space):
        known = next((name for name in _FLAT if isinstance(part, getattr(spaces, name))), None)
        _require_flat(known or type(part).__name__, role)
    return from_json(to_json(space), role)


def parts_of(space: Any) -> list[Any]:
    return list(space.values()) if isinstance(space, spaces.Dict) else [space]


def categories(space: Any) -> np.ndarray | None:
    """The size of each one-hot block, or None for a space of plain numbers."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.n])
    return space.nvec.ravel() if isinstance(space, spaces.MultiDiscrete) else None


def column_sizes(space: Any) -> np.ndarray:
    """(columns,): how many categories each column of `to_columns` has, and 0 for a number."""
    sizes = [(categories(part), math.prod(part.shape)) for part in parts_of(space)]
    return np.concatenate([np.zeros(n, int) if found is None else found for found, n in sizes])


def describe(space: Any, role: str) -> str:
    """Describe a space. Two descriptions are equal exactly when one network fits both spaces."""
    if isinstance(space, spaces.Dict):
        return ", ".join(f"{key} ({describe(space[key], role)})" for key in sorted(space))
    if (sizes := categories(space)) is not None:
        return f"a choice among {' × '.join(map(str, sizes))}"
    if not isinstance(space, spaces.Box | spaces.MultiBinary):
        return f"a {type(space).__name__} space"
    shape = space.shape
    if is_image(space) and np.argmin(shape):
        shape = (shape[2], *shape[:2])
    count = " × ".join(map(str, shape)) or "1"
    if role == "observations":
        return f"{count} numbers"
    if isinstance(space, spaces.MultiBinary):
        return f"{count} switches"
    low, high = (", ".join(f"{x:.5g}" for x in side.ravel()) for side in (space.low, space.high))
    return f"{count} numbers from ({low}) to ({high})"


def _numbers(value: Any) -> np.ndarray:
    """A list, or an array as numpy prints it -> (n,)."""
    return np.array(str(value).translate(str.maketrans("[](),", "     ")).split(), float)
