"""The generated worlds' own equations, run on whole batches."""

from typing import Any

import numpy as np

from ces.core.episode import Episode
from ces.engines.access import Branches, Controller, Endpoints
from ces.envs.noise import noise_generator
from ces.envs.world import World

_CHUNK = 4096  # rows that stay in the processor's cache for a whole rollout


class GeneratedSimulator:
    name, mixes_starts = "compiled", False

    def __init__(self, world: World) -> None:
        adapter: Any = world.adapter
        self.blueprint = adapter.blueprint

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
        chance = _chance(episode, start, plans.shape[1])
        ends = np.empty(states.shape)
        for first in range(0, len(states), _CHUNK):
            rows = slice(first, first + _CHUNK)
            now = states[rows]
            for step, (noise, switch) in enumerate(chance):
                actions = plans[:, step].take(plan_of[rows], axis=0)
                now = self.blueprint.advance(now, actions, noise, switch)
            ends[rows] = now
        return Endpoints(ends, np.ones(len(states), bool))

    def branch(
        self,
        episode: Episode,
        starts: np.ndarray,
        steps: np.ndarray,
        controller: Controller,
        noise: np.ndarray | None,
    ) -> Branches:
        count, start, length = len(starts), int(starts[0]), int(steps[0])
        states = np.empty((count, length + 1, episode.states.shape[1]))
        states[:, 0] = episode.states[start]
        rewards, rows = np.empty((count, length)), np.arange(count)
        for step, (shocks, switch) in enumerate(_chance(episode, start, length, noise)):
            actions = controller(starts + step, rows, states[:, step])
            states[:, step + 1] = self.blueprint.advance(states[:, step], actions, shocks, switch)
            rewards[:, step] = self.blueprint.reward(states[:, step + 1])
        return Branches(states, rewards, np.full(count, length))


def _chance(
    episode: Episode, start: int, steps: int, noise: np.ndarray | None = None
) -> list[tuple[np.ndarray, bool]]:
    """Give each step's shocks, (states, 1) or (states, branches), and if the mode switches."""
    shape = steps, episode.states.shape[1]
    draws = [None] if noise is None else noise.tolist()
    shocks = [noise_generator(episode, start, draw).standard_normal(shape) for draw in draws]
    clock, *switches = episode.hidden[start]
    switching = [clock + step in switches for step in range(1, steps + 1)]
    return list(zip(np.stack(shocks, axis=-1), switching, strict=True))
