"""Which environments have a compiled simulator."""

from importlib import import_module
from typing import TYPE_CHECKING

from ces.simulators.base import Simulator

if TYPE_CHECKING:
    from ces.envs import World

# An env's exact class -> "module:function" of the world, which gives a simulator or None.
# Subclasses may change the physics, so they don't count. Names keep numba out of other imports.
COMPILED = {
    "ces.envs.generated.GeneratedWorld": "ces.simulators.generated:GeneratedSimulator",
}


def compile_for(world: "World") -> Simulator | None:
    """The world's compiled simulator, or None where no kernel covers its physics."""
    kind = type(world.env.unwrapped)
    target = COMPILED.get(f"{kind.__module__}.{kind.__qualname__}")
    if target is None:
        return None
    module, name = target.split(":")
    return getattr(import_module(module), name)(world)
