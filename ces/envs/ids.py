"""From an id, which may be out of date, to the env that it names."""

import re
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from ces.core.errors import InputError, notify
from ces.envs.mujoco import NoContactForces, has_old_columns, is_available, redirect_warnings

_PACKAGES = {
    "highway_env": "highway|highway-fast|merge|roundabout|intersection|parking|racetrack",
    "minigrid": "MiniGrid.*",
    "ale_py": "ALE/.*|.*NoFrameskip",
}
"""A well-known package -> a pattern for the names of the envs that it registers."""


def current_id(env_id: str) -> str:
    """The id itself or, with a notice, the nearest version that Gymnasium still has."""
    nearest = _nearest(env_id)
    if nearest != env_id:
        zeros = ", with its contact forces as zeros" if has_old_columns(env_id) else ""
        notify(f"Gymnasium no longer has {env_id}; running on {nearest}{zeros}")
    return nearest


def make_env(env_id: str, /, **kwargs: Any) -> gym.Env:
    """``gym.make`` of the nearest version, without its warnings."""
    nearest = _nearest(env_id)
    redirect_warnings(nearest)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is out of date")  # it is the version asked for
        env = gym.make(nearest, **{"disable_env_checker": True, **kwargs})
    return NoContactForces(env, env_id, kwargs) if has_old_columns(env_id) else env


def _nearest(env_id: str) -> str:
    if ":" in env_id or is_available(env_id):
        return env_id
    try:
        namespace, name, version = parse_env_id(env_id)
    except gym.error.Error:
        raise InputError(f"{env_id!r} is no Gymnasium id; one looks like CartPole-v1") from None
    _register(env_id)
    newest = find_highest_version(namespace, name)
    if version is None or newest is None:
        return env_id
    later = (get_env_id(namespace, name, other) for other in range(version, newest + 1))
    return next(filter(is_available, later), env_id)


def _register(env_id: str) -> None:
    """Import the well-known package that registers this id, so that the user needn't."""
    for package, pattern in _PACKAGES.items():
        if re.fullmatch(rf"({pattern})(-v\d+)?", env_id):
            try:
                import_module(package)
            except ImportError:
                install = f"pip install {package.replace('_', '-')}"
                raise InputError(f"{env_id} needs another package: {install}") from None
    # ALE's oldest ids, such as Pong-v4, look like any others.
    if re.fullmatch(r"\w+-v[04]", env_id) and find_spec("ale_py") and not _is_known(env_id):
        import_module("ale_py")


def _is_known(env_id: str) -> bool:
    return find_highest_version(*parse_env_id(env_id)[:2]) is not None
