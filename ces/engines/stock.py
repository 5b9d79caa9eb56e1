"""The stock Gymnasium env: the oracle, and the engine wherever no kernel covers an env."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.engines.access import Branches, Controller, Endpoints
from ces.engines.replay import Replayer, inject
from ces.engines.stepping import read_finite, step_env
from ces.engines.workers import WorkerPool
from ces.envs.snapshot import Snapshot
from ces.envs.world import World

_PROBE_ROWS = 4


class StockSimulator:
    """Branches replay the env, and rollouts set its state.

    With `restore_wrappers`, a rollout also finds each wrapper as it was at the recorded step.
    """

    name, mixes_starts = "gymnasium", False

    def __init__(self, world: World, *, restore_wrappers: bool = False) -> None:
        self.world, self.adapter, self._env = world, world.adapter, world.physics
        self._restore_wrappers = restore_wrappers
        self._wrappers: tuple[Episode, list[Snapshot]] | None = None
        self._replayers: dict[str, Replayer] = {}
        self._pool = WorkerPool(self, self._recipe)
        self._probe: tuple[tuple, Endpoints]

    def replayer(self, episode: Episode, *, exact: bool = False) -> Replayer:
        """With `exact`, an episode that doesn't replay is refused even if its states can be set."""
        if episode.digest not in self._replayers:
            settable = self.adapter.settable and not exact
            self._replayers[episode.digest] = Replayer(self.world, episode, settable=settable)
        return self._replayers[episode.digest]

    def branch(
        self,
        episode: Episode,
        starts: np.ndarray,
        steps: np.ndarray,
        controller: Controller,
        noise: np.ndarray | None,
    ) -> Branches:
        replayer = self.replayer(episode)
        return replayer.branch(int(starts[0]), len(starts), int(steps[0]), controller, noise)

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
        # Equal rows are common (categories, the full subset), and a step costs more than a sort.
        _, first, same_plan = np.unique(
            plans.reshape(len(plans), -1), axis=0, return_index=True, return_inverse=True
        )
        rows, back = np.unique(
            np.column_stack([states, first[same_plan][plan_of]]), axis=0, return_inverse=True
        )
        states, plan_of = rows[:, :-1], rows[:, -1].astype(int)

        def job(share: slice) -> tuple:
            used, index = np.unique(plan_of[share], return_inverse=True)
            return episode, start, states[share], plans[used], index, past_end

        ends = Endpoints(np.empty(states.shape), np.empty(len(states), bool))
        head, began = slice(_PROBE_ROWS), time.process_time()
        self._probe = job(head), self.roll_here(*job(head))
        ends.states[head], ends.valid[head] = self._probe[1]
        if len(states) > _PROBE_ROWS:
            count = self._pool.size_for((time.process_time() - began) * len(states) / _PROBE_ROWS)
            # Interleaved, since sorted neighbours take about equally long.
            shares = [slice(_PROBE_ROWS + i, None, count) for i in range(count)]
            parts = self._pool.call("roll_here", list(map(job, shares)))
            for share, part in zip(shares, parts, strict=True):
                ends.states[share], ends.valid[share] = part
        return Endpoints(ends.states[back], ends.valid[back])

    def roll_here(
        self,
        episode: Episode,
        start: int,
        states: np.ndarray,
        plans: np.ndarray,
        plan_of: np.ndarray,
        past_end: bool,
    ) -> Endpoints:
        """Do a `rollout` in this process."""
        ends = Endpoints(np.empty(states.shape), np.ones(len(states), bool))
        actions = [self.adapter.to_env_actions(plan) for plan in plans]
        wrappers = self._wrappers_of(episode)[start] if self._restore_wrappers else None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as "step() after termination", once a rollout
            for row, (state, plan) in enumerate(zip(states, plan_of, strict=True)):
                inject(self.world, episode, start, state)
                if wrappers:
                    wrappers.restore(self._env)
                ends.states[row], ends.valid[row] = self._play(actions[plan], start, past_end)
        return ends

    def _wrappers_of(self, episode: Episode) -> list[Snapshot]:
        """Give the wrappers' state before each recorded step."""
        if self._wrappers is None or self._wrappers[0].digest != episode.digest:
            snapshots = []
            self.world.reset(self._env, episode.seed)
            for t, action in enumerate(self.adapter.to_env_actions(episode.actions)):
                snapshots.append(Snapshot(self._env, wrappers_only=True))
                step_env(self._env, action, t)
            self._wrappers = episode, snapshots
        return self._wrappers[1]

    def _play(self, actions: np.ndarray, start: int, past_end: bool) -> tuple[np.ndarray, bool]:
        at_end = None
        try:
            for t, action in enumerate(actions):
                observation, _, ended, _ = step_env(self._env, action, start + t)
                if ended and at_end is None:
                    at_end = self._read(observation, start + t)
                    if not past_end:
                        return at_end, t > 0
            return self._read(observation, start + t), True
        except InputError:
            if at_end is None:
                raise
            return at_end, True  # this env turns out not to be defined past its end

    def _read(self, observation: Any, step: int) -> np.ndarray:
        return read_finite(self.adapter, [self._env], [observation], step)[0]

    def _recipe(self) -> Callable[[], "StockSimulator"]:
        job, ends = self._probe
        expected = job, ends.states, _last_state(self.world, job[0])
        return partial(_copy, self.world.recipe(), self._restore_wrappers, *expected)


def _last_state(world: World, episode: Episode) -> np.ndarray:
    """Give the state (states,) to which the recorded actions lead from the seed."""
    env = world.physics
    world.reset(env, episode.seed)
    for t, action in enumerate(world.adapter.to_env_actions(episode.actions)):
        observation = step_env(env, action, t)[0]
    return world.adapter.read_rows([env], [observation])[0]


def _copy(
    build: Callable[[], World], restore: bool, job: tuple, ends: np.ndarray, last: np.ndarray
) -> StockSimulator:
    simulator = StockSimulator(build(), restore_wrappers=restore)
    if not (
        np.array_equal(_last_state(simulator.world, job[0]), last)
        and np.array_equal(simulator.roll_here(*job).states, ends)
    ):
        raise RuntimeError("a copy does not replay the recorded steps")
    return simulator
