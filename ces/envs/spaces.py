"""Gymnasium's spaces as columns of numbers, one for each variable.

A batch of observations is an array (n, ...). For a Dict space it is a dict of batches, and for a
Tuple one array with a column for each part.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.core.errors import InputError
from ces.core.settings import MAX_COLUMNS, MAX_VARIABLES
from ces.core.variables import Variable

Batch = Any
MAX_CATEGORIES = 64
_PICTURE_SIDE, _GRID_SIDE = 16, 8


def space_variables(space: gym.Space, prefix: str, role: str) -> tuple[Variable, ...]:
    """Make a variable of each column, named after a Dict's key or else s0, s1, …."""
    if role == "action" and isinstance(space, spaces.Dict | spaces.Tuple):
        raise InputError(
            f"the env's action space is a {type(space).__name__}; CES needs a Box, Discrete, "
            "MultiDiscrete or MultiBinary one, so flatten it with a wrapper"
        )
    variables: list[Variable] = []
    for key, leaf in _leaves(space):
        labels = _labels(leaf, f"{role} {key!r}" if key else role)
        for index, own in zip(np.ndindex(leaf.shape), labels, strict=True):
            place = "_".join(map(str, index))
            if key:
                name = f"{key}_{place}" if len(labels) > 1 else key
            else:
                name = f"{prefix}{place if leaf is space and len(index) > 1 else len(variables)}"
            variables.append(Variable(name, "categorical" if own else "continuous", own))
    return tuple(variables)


def first_observation(space: Any, observation: Any, seed: int) -> Any:
    """What a reset gave, checked against the space and in its dtype."""
    plain = not isinstance(space, spaces.Dict | spaces.Tuple)
    with suppress(KeyError, IndexError, TypeError, ValueError):
        values = _flat(space, [observation])
        fits = np.shape(observation) == space.shape if plain else values.size == width(space)
        if fits and np.isfinite(values).all():
            return np.array(observation, space.dtype) if plain else observation
    wanted = f"of shape {space.shape}" if plain else f"that fit {space}"
    raise InputError(
        f"env.reset(seed={seed}) must give (observation, info), with finite numbers {wanted}, "
        f"but the observation at step 0 is {observation}"
    )


def stack(space: Any, items: Sequence[Any]) -> Batch:
    """Observations as an env gives them -> a batch."""
    if isinstance(space, spaces.Dict):
        return {key: stack(part, [item[key] for item in items]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return _flat(space, items).astype(_dtype(space))
    return np.array(items)


def to_columns(space: Any, batch: Batch) -> np.ndarray:
    """A batch -> (n, columns) in its own dtype, with a Dict's parts in the space's order."""
    if isinstance(space, spaces.Dict):
        return np.hstack([to_columns(part, batch[key]) for key, part in space.items()])
    return np.reshape(batch, (len(batch), -1 if len(batch) else width(space)))


def to_batch(space: Any, columns: np.ndarray, *, cast: bool = False) -> Batch:
    """Invert `to_columns`. With `cast`, each part gets its space's dtype."""
    if isinstance(space, spaces.Dict):
        parts = np.split(columns, np.cumsum([width(part) for part in space.values()]), axis=1)
        return {k: to_batch(space[k], x, cast=cast) for k, x in zip(space, parts, strict=False)}
    if cast:
        dtype = _dtype(space)
        columns = (columns if dtype.kind == "f" else np.rint(columns)).astype(dtype)
    return columns.reshape(len(columns), *((width(space),) if space.shape is None else space.shape))


def to_values(space: Any, batch: Batch) -> np.ndarray:
    """A batch -> (n, columns) of floats. A category's value is its index."""
    return np.asarray(to_columns(space, batch), float) - _first_codes(space)


def from_values(space: Any, values: np.ndarray) -> Batch:
    """(n, columns) -> a batch, in the space's dtypes."""
    codes = values if isinstance(space, spaces.Box) else values + _first_codes(space)
    return to_batch(space, codes, cast=True)


def one_observation(space: Any, values: np.ndarray) -> Any:
    """(columns,) -> an observation as the env itself gives it."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return from_values(space, values[None])[0]
    keys, parts = zip(*_parts(space), strict=True)
    pieces = np.split(values, np.cumsum([width(part) for part in parts])[:-1])
    items = tuple(map(one_observation, parts, pieces))
    return dict(zip(keys, items, strict=True)) if isinstance(space, spaces.Dict) else items


def width(space: Any) -> int:
    return sum(int(np.prod(leaf.shape)) for _, leaf in _leaves(space))


def _parts(space: Any) -> Iterator[tuple[Any, Any]]:
    return iter(space.items()) if isinstance(space, spaces.Dict) else enumerate(space)


def _leaves(space: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """The spaces that hold numbers, in the order of their columns, with any key that they have."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield key, space
        return
    for name, part in _parts(space):
        own = str(name) if isinstance(space, spaces.Dict) else ""
        yield from _leaves(part, f"{key}_{name}" if key else own)


def _labels(space: Any, role: str) -> list[tuple[str, ...]]:
    """For each column, its categories; none where it holds a number."""
    if isinstance(space, spaces.Box):
        if is_picture(space, surely=True):
            raise InputError(
                f"the env's {role} holds pictures of shape {space.shape}, which CES takes only "
                "from a live env with no set_state, alone or under a key of a Dict"
            )
        return [()] * width(space)
    if isinstance(space, spaces.MultiBinary):
        return [("0", "1")] * width(space)
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        raise InputError(
            f"the env's {role} is a {type(space).__name__} space, which holds no fixed columns of "
            "numbers; leave it out or encode it with a wrapper, such as FilterObservation"
        )
    counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    if counts.max() > MAX_CATEGORIES:
        raise InputError(
            f"the env's {role} has {counts.max()} categories and the limit is {MAX_CATEGORIES}; "
            "split it into its parts with a MultiDiscrete space"
        )
    return [
        tuple(map(str, range(first, first + count)))
        for first, count in zip(np.ravel(space.start), counts, strict=True)
    ]


def is_picture(space: spaces.Box, *, surely: bool = False) -> bool:
    """Whether a Box holds pictures or, unless `surely`, a grid with too many cells to be states."""
    sides, whole = sorted(space.shape), space.dtype in (np.uint8, bool)
    if (
        len(sides) > 1
        and sides[-2] >= _PICTURE_SIDE
        and (len(sides) > 2 or space.dtype == np.uint8)
    ):
        return True
    if surely or len(sides) not in (2, 3) or sides[-2] < _GRID_SIDE:
        return False
    return width(space) > (MAX_VARIABLES if whole else MAX_COLUMNS)


def _flat(space: Any, items: Sequence[Any]) -> np.ndarray:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return np.asarray(items, float).reshape(len(items), -1)
    return np.hstack([_flat(part, [item[key] for item in items]) for key, part in _parts(space)])


def _first_codes(space: Any) -> Any:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.hstack([np.zeros(width(leaf)) + _first_codes(leaf) for _, leaf in _leaves(space)])
    return np.ravel(space.start) if isinstance(space, spaces.Discrete | spaces.MultiDiscrete) else 0


def _dtype(space: Any) -> np.dtype:
    if isinstance(space, spaces.Tuple):
        return np.result_type(*(leaf.dtype for _, leaf in _leaves(space)))
    return space.dtype
