"""Build the compiled simulator that an adapter names."""

from ces.engines.access import Simulator
from ces.engines.classic import dynamics
from ces.engines.classic.simulator import ClassicSimulator
from ces.engines.generated import GeneratedSimulator
from ces.envs.adapter import StateVector
from ces.envs.world import World


def compile_for(world: World) -> Simulator | None:
    """The world's compiled simulator, or None where no kernel covers its physics."""
    env, adapter = world.env.unwrapped, world.adapter
    patched = any(callable(getattr(type(env), name, None)) for name in vars(env))
    if adapter.kernel is None or patched:
        return None
    if isinstance(adapter, StateVector):
        constants = adapter.kernel_constants(env)
        system = getattr(dynamics, adapter.kernel.upper())
        return None if constants is None else ClassicSimulator(system, constants)
    if adapter.kernel == "lander":
        from ces.engines.lander.simulator import lander  # so that no other env needs Box2D

        return lander(world)
    return GeneratedSimulator(world)
