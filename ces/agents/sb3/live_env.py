"""The env of a live model: its id and arguments where those rebuild it, or else copies of it.

The user's own env is never reset, stepped or changed.
"""

import pickle
import re
from functools import partial
from itertools import takewhile
from typing import Any

import gymnasium as gym

from ces.agents.trained import OwnEnv
from ces.envs.copying import LOGGERS, copy_env, is_as_made, plain_settings, remade, settings_of
from ces.envs.ids import make_env
from ces.envs.world import given_kwargs, layers_of, time_limit_of

_MADE = {"TimeLimit", "OrderEnforcing", "PassiveEnvChecker"}  # by gymnasium.make


def describe_env(env: Any) -> dict[str, Any]:
    """The fields of `TrainedAgent` that a model's vectorised env settles."""
    *outer, vectorised = vector_layers(env)
    names = [type(layer).__name__ for layer in outer]
    facts = _in_process(vectorised.envs[0]) if "envs" in vars(vectorised) else _remote(vectorised)
    if others := [
        name
        for name in names
        if name not in {*LOGGERS, "VecNormalize", "VecFrameStack", "VecTransposeImage"}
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
        if named:
            return facts | _with_edits(facts, settings_of(env.unwrapped))
        behind = f", behind {', '.join(wrappers)}," if wrappers else ""
        reason = f"the model's env{behind} can't be copied ({type(error).__name__}: {error})"
        return facts | {"own_env": OwnEnv(obstacle=reason)}
    if named and is_as_made(template, facts["env_id"], facts["env_kwargs"]):
        return facts
    return facts | {"own_env": OwnEnv(partial(copy_env, template))}


def _with_edits(facts: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """For an env that can't be copied: build it from its id, with any settings that differ."""
    origin = facts["env_id"], facts["env_kwargs"]
    make = partial(remade, *origin, settings)
    return {} if is_as_made(make(), *origin) else {"own_env": OwnEnv(make)}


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
        facts = _origin(spec, spec.max_episode_steps)
        names = plain_settings(make_env(env_id, **facts["env_kwargs"]))
        settings = {name: vectorised.get_attr(name, indices=0)[0] for name in names}
        return facts | _with_edits(facts, settings)
    except Exception:  # a vectorised env of any make, or an env that isn't registered
        return {"own_env": OwnEnv(obstacle=f"the model's {kind} doesn't tell how to build its env")}


def _origin(spec: Any, time_limit: int | None) -> dict[str, Any]:
    if spec is None or spec.id not in gym.registry:
        return {}
    registered, kwargs = gym.registry[spec.id], given_kwargs(spec)
    if time_limit != registered.max_episode_steps:
        kwargs["max_episode_steps"] = time_limit or -1
    return {"env_id": spec.id, "env_kwargs": kwargs}
