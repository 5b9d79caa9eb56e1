"""Build the compiled simulator that an adapter names."""

from functools import lru_cache

import numpy as np

from ces.core.episode import Episode
from ces.engines import classic
from ces.engines.access import Branches, Controller, Endpoints, Simulator
from ces.engines.generated import GeneratedSimulator
from ces.envs.adapter import StateVector
from ces.envs.grouping import Regrouped
from ces.envs.world import World


def compile_for(world: World) -> Simulator | None:
    """Give the world's compiled simulator, or None where no kernel covers its physics."""
    env, adapter = world.env.unwrapped, world.adapter
    patched = any(callable(getattr(type(env), name, None)) for name in vars(env))
    if adapter.kernel is None or patched:
        return None
    if isinstance(adapter, StateVector):
        constants = adapter.kernel_constants(env)
        system = getattr(classic, adapter.kernel.upper())
        return None if constants is None else classic.ClassicSimulator(system, constants)
    if adapter.kernel == "lander":
        from ces.engines.lander.simulator import lander  # so that no other env needs Box2D

        return lander(world)
    return GeneratedSimulator(world)


class GroupedSimulator:
    """Puts a kernel, which knows nothing of groups, behind rows that have them."""

    mixes_starts = False

    def __init__(self, kernel: Simulator, adapter: Regrouped) -> None:
        self._kernel, self._adapter, self.name = kernel, adapter, kernel.name
        self._ungrouped = lru_cache(maxsize=16)(adapter.ungrouped)

    def rollout(
        self,
        episode: Episode,
        start: int,
        states: np.ndarray,
        plans: np.ndarray,
        plan_of: np.ndarray,
        *,
        past_end: bool = False,
    ) -> Endpoints:
        own, states = self._ungrouped(episode), self._adapter.from_rows(states)
        ends = self._kernel.rollout(own, start, states, plans, plan_of, past_end=past_end)
        return ends._replace(states=self._adapter.to_rows(ends.states))

    def branch(
        self,
        episode: Episode,
        starts: np.ndarray,
        steps: np.ndarray,
        controller: Controller,
        noise: np.ndarray | None,
    ) -> Branches:
        def grouped(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
            return controller(at, rows, self._adapter.to_rows(states))

        branches = self._kernel.branch(self._ungrouped(episode), starts, steps, grouped, noise)
        return branches._replace(states=self._adapter.to_rows(branches.states))
