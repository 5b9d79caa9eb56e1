"""The classic-control kernel behind the batch interface, with a live env's own constants."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from ces.core.episode import Episode
from ces.engines.access import Branches, Controller, Endpoints
from ces.engines.classic import dynamics
from ces.engines.kernels import in_chunks

if TYPE_CHECKING:
    from ces.envs import World

_STEPS_A_CHUNK = 400_000  # a millisecond or so: enough to pay for a thread


class ClassicSimulator:
    name, mixes_starts = "compiled", True

    def __init__(self, system: int, constants: Sequence[float]) -> None:
        self._system = (
            system,
            tuple(np.resize(np.array(constants, float), dynamics.CONSTANTS).tolist()),
        )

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
        ends, ended = np.array(states, float, order="C"), np.zeros(len(states), np.int64)
        plans, plan_of = np.require(plans[..., 0], float, ["C", "W"]), np.array(plan_of, np.int64)
        rewards = np.empty(len(ends))

        def work(rows: slice) -> None:
            batch = ends[rows], plans, plan_of[rows], bool(past_end), ended[rows], rewards[rows]
            dynamics.advance(*self._system, *batch, np.zeros(1, dynamics.BLOCK))

        in_chunks(work, len(ends), max(256, _STEPS_A_CHUNK // max(1, plans.shape[1])))
        return Endpoints(ends, ended != 1)

    def branch(
        self,
        episode: Episode,
        starts: np.ndarray,
        steps: np.ndarray,
        controller: Controller,
        noise: np.ndarray | None,
    ) -> Branches:
        """These systems draw no noise after their reset."""
        count, longest, now = len(starts), int(steps.max()), episode.states[starts].astype(float)
        states, rewards = np.empty((longest + 1, *now.shape)), np.zeros((longest, count))
        ended, lengths = np.zeros((2, count), np.int64)
        actions, own, scratch = np.zeros((count, 1)), np.arange(count), np.zeros(1, dynamics.BLOCK)
        states[0] = now
        for step in range(longest):
            ended[steps == step] = 1
            rows = np.flatnonzero(ended == 0)
            if not len(rows):
                states[step + 1 :] = now
                break
            actions[rows] = controller(starts[rows] + step, rows, now[rows])
            dynamics.advance(*self._system, now, actions, own, False, ended, rewards[step], scratch)
            states[step + 1] = now
            lengths[rows] += 1
        return Branches(states.swapaxes(0, 1), rewards.T, lengths)


def _read(env: Any, names: str) -> tuple[float, ...]:
    return attrgetter(*names.split())(env)


def cart_pole(world: "World") -> ClassicSimulator:
    env: Any = world.env.unwrapped
    physics = _read(env, "gravity masspole total_mass length polemass_length force_mag tau")
    rules = env.theta_threshold_radians, env.x_threshold, env.kinematics_integrator == "euler"
    rewards = (0, -1) if env._sutton_barto_reward else (1, 1)
    return ClassicSimulator(dynamics.CART_POLE, (*physics, *rules, *rewards))


def pendulum(world: "World") -> ClassicSimulator:
    env: Any = world.env.unwrapped
    return ClassicSimulator(dynamics.PENDULUM, _read(env, "g m l dt max_speed max_torque"))


_TRACK = "min_position max_position max_speed goal_position goal_velocity"


def mountain_car(world: "World") -> ClassicSimulator:
    env: Any = world.env.unwrapped
    car = env.force, env.gravity, 1, -1, 1
    return ClassicSimulator(dynamics.MOUNTAIN_CAR, (*car, *_read(env, _TRACK)))


def continuous_car(world: "World") -> ClassicSimulator:
    env: Any = world.env.unwrapped
    car = env.power, 0.0025, 0, env.min_action, env.max_action
    return ClassicSimulator(dynamics.MOUNTAIN_CAR_CONTINUOUS, (*car, *_read(env, _TRACK)))


def acrobot(world: "World") -> ClassicSimulator | None:
    env: Any = world.env.unwrapped
    if env.torque_noise_max > 0 or len(env.AVAIL_TORQUE) != 3:
        return None
    limits = _read(env, "dt MAX_VEL_1 MAX_VEL_2")
    links = _read(env, "LINK_MASS_1 LINK_MASS_2 LINK_LENGTH_1 LINK_COM_POS_1 LINK_COM_POS_2")
    rest = env.LINK_MOI, env.book_or_nips != "nips"
    return ClassicSimulator(dynamics.ACROBOT, (*limits, *env.AVAIL_TORQUE, *links, *rest))
