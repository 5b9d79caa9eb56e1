"""The envs that CES knows. An adapter in any file of this folder is found by its `env_classes`."""

import pkgutil
from importlib import import_module

import gymnasium as gym

from ces.envs import cues, generated, things_world  # noqa: F401 (they have adapters too)
from ces.envs.adapter import Adapter
from ces.envs.world import class_path

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def _descendants(kind: type[Adapter]) -> list[type[Adapter]]:
    return [kind, *(found for child in kind.__subclasses__() for found in _descendants(child))]


ADAPTERS = {
    path: kind for kind in _descendants(Adapter) for path in vars(kind).get("env_classes", ())
}
"""The path of an env's class -> its adapter."""


def builtin_adapter(env: gym.Env) -> type[Adapter] | None:
    """The adapter of the env's class, or of its nearest base class that has one."""
    paths = map(class_path, type(env.unwrapped).__mro__)
    return next((ADAPTERS[path] for path in paths if path in ADAPTERS), None)
