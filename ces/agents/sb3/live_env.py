"""The env of a live model: its id and arguments where those rebuild it, or else copies of it.

The user's own env is never reset, stepped or changed.
"""

import copy
import pickle
import re
from functools import partial
from itertools import takewhile
from types import CellType, FunctionType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import EzPickle

from ces.agents.trained import OwnEnv
from ces.envs.ids import make_env
from ces.envs.world import layers_of, time_limit_of

LOGGERS = {
    *("Monitor", "RecordEpisodeStatistics", "RecordVideo", "HumanRendering", "RenderCollection"),
    *("VecMonitor", "VecCheckNan", "VecVideoRecorder"),
}
"""Wrappers that only log or draw. Some write files, so they are left out."""
_MADE = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker"}  # by gymnasium.make


def describe_env(env: Any) -> dict[str, Any]:
    """The fields of `TrainedAgent` that a model's vectorised env settles."""
    *outer, vectorised = vector_layers(env)
    names = [type(layer).__name__ for layer in outer]
    facts = _in_process(vectorised.envs[0]) if "envs" in vars(vectorised) else _remote(vectorised)
    if others := [
        name for name in names if name not in {*LOGGERS, "VecNormalize", "VecFrameStack"}
    ]:
        facts["own_env"] = OwnEnv(
            obstacle=f"the model's env is behind {others[0]}, which acts on batches"
        )
    if "own_env" in facts and "envs" in vars(vectorised):
        layers = layers_of(vectorised.envs[0])
        loggers = len(list(takewhile(lambda layer: type(layer).__name__ in LOGGERS, layers)))
        originals = [*outer, vectorised, *layers[: loggers + 1]]
        facts["own_env"].originals.update({id(original): original for original in originals})
    return facts


def vector_layers(env: Any) -> list[Any]:
    return [env, *vector_layers(env.venv)] if "venv" in getattr(env, "__dict__", ()) else [env]


def _wrapper_names(env: gym.Env) -> tuple[str, ...]:
    names = (type(layer).__name__ for layer in layers_of(env)[:-1])
    return tuple(name for name in names if name not in LOGGERS | _MADE)


def _in_process(env: gym.Env) -> dict[str, Any]:
    layers, wrappers = layers_of(env), _wrapper_names(env)
    facts = _origin(env.unwrapped.spec, time_limit_of(env))
    essential = gym.ObservationWrapper | gym.ActionWrapper
    optional = {type(layer).__name__ for layer in layers if not isinstance(layer, essential)}
    facts |= {"wrappers": wrappers, "optional_wrappers": frozenset(optional) & set(wrappers)}
    stacks = [layer for layer in layers if isinstance(layer, gym.wrappers.FrameStackObservation)]
    facts["wrapper_arguments"] = {
        type(s).__name__: {"padding_type": s.padding_type}
        for s in stacks
        if s.padding_type != "_custom"
    }
    named = "env_id" in facts and not wrappers
    try:
        template = copy_env(env)
    except Exception as error:  # the env holds a file, a window or a connection
        behind = f", behind {', '.join(wrappers)}," if wrappers else ""
        reason = f"the model's env{behind} can't be copied ({type(error).__name__}: {error})"
        return facts if named else facts | {"own_env": OwnEnv(obstacle=reason)}
    if named and _as_made(template, facts):
        return facts
    return facts | {"own_env": OwnEnv(partial(copy_env, template))}


def _remote(vectorised: Any) -> dict[str, Any]:
    """Ask only for what can surely be pickled, since anything else would kill the worker."""
    kind = type(vectorised).__name__
    if getattr(vectorised, "closed", False) or getattr(vectorised, "waiting", False):
        state = "closed" if vectorised.closed else "in the middle of a step"
        return {"own_env": OwnEnv(obstacle=f"the model's {kind} is {state}, so its env is unknown")}
    try:
        text = vectorised.env_method("__str__", indices=0)[0]  # <Monitor<TimeLimit<Env<ID>>>>
        *names, _, env_id = re.findall(r"<([^<>,]+)", text)
        wrappers = tuple(name for name in names if name not in LOGGERS | _MADE)
        if wrappers:
            reason = f"the model's env lives in its {kind}, behind {', '.join(wrappers)}"
            known = {"env_id": env_id} if env_id in gym.registry else {}
            return known | {"wrappers": wrappers, "own_env": OwnEnv(obstacle=reason)}
        pickle.dumps(gym.registry[env_id])
        spec = vectorised.get_attr("spec", indices=0)[0]
        return _origin(spec, spec.max_episode_steps)
    except Exception:  # a vectorised env of any make, or an env that isn't registered
        return {"own_env": OwnEnv(obstacle=f"the model's {kind} doesn't tell how to build its env")}


def _origin(spec: Any, time_limit: int | None) -> dict[str, Any]:
    if spec is None or spec.id not in gym.registry:
        return {}
    registered = gym.registry[spec.id]
    defaults = registered.kwargs
    kwargs = {
        key: value
        for key, value in spec.kwargs.items()
        if key != "render_mode" and not (key in defaults and np.array_equal(value, defaults[key]))
    }
    if time_limit != registered.max_episode_steps:
        kwargs["max_episode_steps"] = time_limit or -1
    return {"env_id": spec.id, "env_kwargs": kwargs}


def _as_made(template: gym.Env, facts: dict[str, Any]) -> bool:
    """Whether this is one of Gymnasium's envs, just as its id and arguments would build it."""
    if not type(template.unwrapped).__module__.startswith("gymnasium.envs."):
        return False
    made = make_env(facts["env_id"], **facts["env_kwargs"])
    patched = any(name in vars(template.unwrapped) for name in ("step", "reset"))
    return not patched and _contents(made).items() <= _contents(template).items()


def _contents(env: gym.Env) -> dict[str, bytes]:
    """After a reset, the env's parameters and, for a toy-text env, its table of transitions."""
    env.reset(seed=0)
    core = env.unwrapped
    found = {name: pickle.dumps(value) for name, value in _parameters(core).items()}
    return found | {"P": repr(getattr(core, "P", None)).encode()}


def copy_env(env: gym.Env) -> gym.Env:
    """Without loggers, and with running statistics frozen. Raises if there can be no safe copy."""
    copies: dict[int, Any] = {}  # also deepcopy's memo, so each wrapper goes round the last copy
    layers, inner = layers_of(env), None
    for layer in reversed(layers):
        if type(layer).__name__ not in LOGGERS:
            inner = _copy_layer(layer, copies)
        copies[id(layer)] = inner
    twins = {id(layer): copies[id(layer)] for layer in layers}
    for twin in twins.values():
        functions = {k: v for k, v in vars(twin).items() if isinstance(v, FunctionType)}
        vars(twin).update({name: _redirected(f, twins) for name, f in functions.items()})
    return copies[id(env)]


def _parameters(core: gym.Env) -> dict[str, Any]:
    """The attributes that a user may have set by hand: numbers, words, arrays, MuJoCo's model."""
    plain = int | float | str | np.generic | np.ndarray
    return {
        name: value
        for name, value in vars(core).items()
        if name not in ("render_mode", "isopen")
        and (isinstance(value, plain) or type(value).__name__ == "MjModel")
    }


def _copy_layer(layer: Any, copies: dict[int, Any]) -> Any:
    rebuilt = isinstance(layer, EzPickle)  # which only calls the constructor again
    for part in () if rebuilt else (layer, *vars(layer).values()):
        if hasattr(type(part), "__del__") and id(part) not in copies:
            raise TypeError(f"a copy of its {type(part).__name__} could close the original")
    twin = copy.deepcopy(layer, copies)
    if rebuilt:
        vars(twin).update(copy.deepcopy(_parameters(layer)))
    if vars(twin).get("render_mode") == "human":
        twin.render_mode = None
    if hasattr(type(twin), "update_running_mean"):
        twin.update_running_mean = False
    return twin


def _redirected(function: FunctionType, twins: dict[int, Any]) -> FunctionType:
    """A function such as ``lambda obs: obs * env.scale`` must read the copy, not the user's env."""
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    moved = {name: twins[id(value)] for name, value in named.items() if id(value) in twins}
    if not moved and not any(id(value) in twins for value in held):
        return function
    cells = tuple(CellType(twins.get(id(value), value)) for value in held)
    twin = FunctionType(
        function.__code__, function.__globals__ | moved, None, function.__defaults__, cells
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin
