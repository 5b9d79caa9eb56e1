"""The spaces that an agent may have, and their plain JSON form."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ces.core.errors import InputError

_FLAT = ("Box", "Discrete", "MultiDiscrete", "MultiBinary")
_LARGEST_GRID = 1024  # more numbers in three dimensions are a picture, whatever their type


def _require_flat(kind: str, shape: tuple[int, ...] | None, dtype: object, role: str) -> None:
    """Refuse what has no named variables to intervene on."""
    if kind not in _FLAT:
        raise InputError(
            f"the agent has {kind} {role}, which CES can't read from a model; "
            "pass a function from a batch of observations to actions"
        )
    grid = shape is not None and len(shape) >= 3
    if grid and ("uint8" in str(dtype) or math.prod(shape or ()) > _LARGEST_GRID):
        raise InputError(
            f"the agent has image {role} of shape {shape}, and CES explains state variables; "
            "use an agent trained on the env's state"
        )


def to_json(space: Any) -> dict[str, Any]:
    """Keep what the network depends on. Bounds are text, since JSON has no infinity."""
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "parts": [[key, to_json(part)] for key, part in space.items()]}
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
    _require_flat(kind, shape, fields.get("dtype"), role)
    if kind == "Discrete":
        return spaces.Discrete(int(fields["n"]), start=int(fields.get("start", 0)))
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(_numbers(fields["nvec"]).astype(int))
    if kind == "MultiBinary":
        return spaces.MultiBinary(list(shape or ()))
    if role == "observations":  # their bounds never enter the network
        return spaces.Box(-np.inf, np.inf, shape)
    low, high = (_numbers(fields[side]).astype("f4").reshape(shape) for side in ("low", "high"))
    return spaces.Box(low, high)


def plain(space: Any, role: str) -> Any:
    """A live space, as it would come back from a file."""
    for part in parts_of(space):
        known = next((name for name in _FLAT if isinstance(part, getattr(spaces, name))), None)
        _require_flat(known or type(part).__name__, part.shape, part.dtype, role)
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
    count = " × ".join(map(str, space.shape)) or "1"
    if role == "observations":
        return f"{count} numbers"
    if isinstance(space, spaces.MultiBinary):
        return f"{count} switches"
    low, high = (", ".join(f"{x:.5g}" for x in side.ravel()) for side in (space.low, space.high))
    return f"{count} numbers from ({low}) to ({high})"


def _numbers(value: Any) -> np.ndarray:
    """A list, or an array as numpy prints it -> (n,)."""
    return np.array(str(value).translate(str.maketrans("[](),", "     ")).split(), float)
