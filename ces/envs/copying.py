"""Private copies of a user's env that keep the edits made to it, and a test for such edits."""

import copy
import io
import pickle
from collections.abc import Mapping
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle

from ces.envs import mujoco
from ces.envs.ids import make_env
from ces.envs.world import layers_of

LOGGERS = {
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo", "HumanRendering", "RenderCollection"),
    *("VecMonitor", "VecCheckNan", "VecVideoRecorder"),
}
"""Wrappers that only log or draw. Some write files, so they are left out."""
_NO_SETTINGS = {"spec", "metadata", "render_mode", "isopen", "mujoco_renderer"}
_NO_SETTINGS |= {"_ezpickle_args", "_ezpickle_kwargs"}
_MONITORS_OWN = {"rewards", "total_steps", "t_start", "needs_reset"}  # which hide the env's
_BOX2D_SETTINGS = {"b2World": ["gravity"], "b2FixtureDef": ["density", "friction", "restitution"]}


def copy_env(env: gym.Env) -> gym.Env:
    """Copy it without loggers, and freeze running statistics. Raises if no copy would be safe."""
    copies: dict[int, Any] = {}  # also deepcopy's memo, so each wrapper goes round the last copy
    layers, inner = layers_of(env), None
    for layer in reversed(layers):
        if type(layer).__name__ not in LOGGERS:
            inner = _copy_layer(layer, copies)
        copies[id(layer)] = inner
    for twin in (copies[id(layer)] for layer in layers):
        functions = {k: v for k, v in vars(twin).items() if isinstance(v, FunctionType)}
        vars(twin).update({name: _redirected(f, copies) for name, f in functions.items()})
    return copies[id(env)]


def settings_of(core: gym.Env, memo: dict[int, Any] | None = None) -> dict[str, Any]:
    """Copy all that a user may have set by hand on an unwrapped env.

    Box2D's objects can't be copied, so their settings get keys such as "world.gravity".
    """
    found = {}
    for name, value in vars(core).items():
        for field in _BOX2D_SETTINGS.get(type(value).__name__, ()):
            setting = getattr(value, field)
            found[f"{name}.{field}"] = getattr(setting, "tuple", setting)
        if name not in _NO_SETTINGS and not _is_simulator(value):
            with suppress(Exception):  # a window, say, which the constructor or a reset makes anew
                found[name] = copy.deepcopy(value, dict(memo or {}))
    return found


def plain_settings(env: gym.Env) -> list[str]:
    """Name the settings that are safe to ask another process for, since they surely pickle."""
    core, plain = env.unwrapped, int | float | str | tuple | np.generic | np.ndarray
    values = {name: getattr(type(core), name) for name in dir(type(core))} | settings_of(core)
    return [
        name
        for name, value in values.items()
        if name.isidentifier()
        and not name.startswith("__")
        and name not in _NO_SETTINGS | _MONITORS_OWN
        and (isinstance(value, plain) or mujoco.is_model(value))
    ]


def remade(env_id: str, kwargs: Mapping[str, Any], settings: Mapping[str, Any]) -> gym.Env:
    env = make_env(env_id, **kwargs)
    _apply(copy.deepcopy(settings), env.unwrapped)
    return env


def is_as_made(env: gym.Env, env_id: str, kwargs: Mapping[str, Any]) -> bool:
    """Whether it is one of Gymnasium's envs, just as the id would build it. This resets it."""
    core, made = env.unwrapped, make_env(env_id, **kwargs)
    if not type(core).__module__.startswith("gymnasium.envs."):
        return False
    env.reset(seed=0)
    made.reset(seed=0)
    ours, usual = settings_of(core), settings_of(made.unwrapped)
    # An attribute of the instance may hide a constant or a method of its class.
    hidden = {name: getattr(type(core), name) for name in ours if hasattr(type(core), name)}
    return all(v is None or _same(v, ours.get(name)) for name, v in (hidden | usual).items())


def _copy_layer(layer: Any, copies: dict[int, Any]) -> Any:
    rebuilt = isinstance(layer, EzPickle)  # which only calls the constructor again
    for part in () if rebuilt else (layer, *vars(layer).values()):
        if hasattr(type(part), "__del__") and id(part) not in copies:
            raise TypeError(f"a copy of its {type(part).__name__} could close the original")
    twin = copy.deepcopy(layer, copies)
    if rebuilt:
        _apply(settings_of(layer, copies), twin)
    if vars(twin).get("render_mode") == "human":
        twin.render_mode = None
    if hasattr(type(twin), "update_running_mean"):
        twin.update_running_mean = False
    return twin


def _apply(settings: Mapping[str, Any], core: gym.Env) -> None:
    for name, value in settings.items():
        owner, _, field = name.partition(".")
        if not field:
            vars(core)[name] = value
        elif (part := getattr(core, owner, None)) is not None:
            setattr(part, field, value)


def _is_simulator(value: Any) -> bool:
    """Whether it is a running simulation, a part of one, or a handle that a copy might close."""
    if isinstance(value, list | tuple):
        return any(map(_is_simulator, value))
    foreign = any(kind.__module__.startswith(("Box2D", "pygame")) for kind in type(value).__mro__)
    return foreign or mujoco.is_data(value) or hasattr(type(value), "__del__")


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, gym.Space):  # which may differ in its generator
        return one == other
    buffers = io.BytesIO(), io.BytesIO()
    for buffer, value in zip(buffers, (one, other), strict=True):
        pickler = pickle.Pickler(buffer)
        pickler.fast = True  # so that equal values give equal bytes, whichever parts they share
        try:
            pickler.dump(value)
        except Exception:  # a function of the user's, for one
            return False
    return buffers[0].getvalue() == buffers[1].getvalue()


def _redirected(function: FunctionType, twins: dict[int, Any]) -> FunctionType:
    """A function such as ``lambda obs: obs * env.scale`` must read the copy, not the user's env."""
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    moved = {k: twins[id(v)] for k, v in named.items() if isinstance(v, gym.Env) and id(v) in twins}
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    defaults = function.__defaults__ or ()
    if not moved and not any(id(value) in twins for value in (*held, *defaults)):
        return function
    twin = FunctionType(
        function.__code__,
        function.__globals__ | moved if moved else function.__globals__,
        None,
        tuple(twins.get(id(value), value) for value in defaults),
        tuple(CellType(twins.get(id(value), value)) for value in held),
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin
