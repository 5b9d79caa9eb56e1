"""The lander's kernel behind the batch interface."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.envs.box2d import lunar_lander

from ces.envs.lander import UNITS, legs_of, shaping
from ces.envs.noise import noise_state
from ces.episode import Episode
from ces.simulators.base import Branches, Controller, Endpoints
from ces.simulators.kernels import in_chunks
from ces.simulators.lander import parts, stepping
from ces.simulators.lander.contacts import UNKNOWN
from ces.simulators.lander.impulses import LANES, new_lanes

if TYPE_CHECKING:
    from ces.envs import World

_CHUNK = 2048
_ENGINE_POWERS = np.array([[0.0, 0.0], [0.0, -1.0], [1.0, 0.0], [0.0, 1.0]])
_BUILT_IN = {
    "FPS": 50,
    "SCALE": 30,
    "MAIN_ENGINE_POWER": 13,
    "SIDE_ENGINE_POWER": 0.6,
    "LANDER_POLY": [(-14, 17), (-17, 0), (-17, -10), (17, -10), (17, 0), (14, 17)],
    "LEG_AWAY": 20,
    "LEG_DOWN": 18,
    "LEG_W": 2,
    "LEG_H": 8,
    "LEG_SPRING_TORQUE": 40,
    "SIDE_ENGINE_HEIGHT": 14,
    "SIDE_ENGINE_AWAY": 12,
    "MAIN_ENGINE_Y_LOCATION": 4,
    "VIEWPORT_W": 600,
    "VIEWPORT_H": 400,
}


def lander(world: "World") -> "LanderSimulator | None":
    """None if someone has changed the constants of Gymnasium's module, which the kernel fixes."""
    stock = all(getattr(lunar_lander, name, None) == value for name, value in _BUILT_IN.items())
    return LanderSimulator(world.env.unwrapped) if stock else None


class LanderSimulator:
    name = "compiled"

    def __init__(self, env: Any) -> None:
        self._continuous, self._gravity = env.continuous, float(env.gravity)
        self._wind = np.array([env.wind_power, env.turbulence_power]) * bool(env.enable_wind)
        self._grounds: dict[int, np.ndarray] = {}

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
        ends, valid = np.array(states, float, order="C"), np.empty(len(states), bool)
        powers, plan_of = self._powers(plans), np.array(plan_of, np.int64)
        craft = _craft(episode, start)
        scene = self._scene(episode, start, plans.shape[1])

        def work(rows: slice) -> None:
            fleet = _copies(craft, rows.stop - rows.start)
            stepping.advance(fleet, ends[rows], powers, plan_of[rows], 0, *scene, *_scratch())
            valid[rows] = (fleet["fate"] == parts.FLYING) | (fleet["steps"] > 1)

        in_chunks(work, len(ends), _CHUNK)
        return Endpoints(ends, valid)

    def branch(
        self, episode: Episode, start: int, count: int, steps: int, controller: Controller
    ) -> Branches:
        fleet, scratch = _copies(_craft(episode, start), count), _scratch()
        scene = self._scene(episode, start, steps)
        now = np.tile(episode.states[start].astype(float), (count, 1))
        states = np.repeat(now[:, None], steps + 1, axis=1)
        powers, own = np.zeros((steps, count, 1, 2)), np.arange(count)
        fates, lengths = fleet["fate"], fleet["steps"]
        for step in range(steps):
            rows = np.flatnonzero(fates == parts.FLYING)
            if not len(rows):
                states[:, step + 1 :] = now[:, None]
                break
            powers[step, rows, 0] = self._powers(controller(start + step, rows, now[rows]))
            stepping.advance(fleet, now, powers[step], own, step, *scene, *scratch)
            states[:, step + 1] = now

        rewards = np.diff(shaping(states), axis=1) - (np.abs(powers[:, :, 0]) @ [0.3, 0.03]).T
        ended = np.flatnonzero(fates != parts.FLYING)
        rewards[ended, lengths[ended] - 1] = np.where(fates[ended] == parts.AT_REST, 100, -100)
        return Branches(states, rewards, lengths.copy())

    def _powers(self, actions: np.ndarray) -> np.ndarray:
        """(..., actions) -> (..., 2): the main engine's power, and the side engines', signed."""
        if not self._continuous:
            return _ENGINE_POWERS[np.rint(actions[..., 0]).astype(int)]
        powers = actions.astype(np.float32).clip(-1, 1).astype(float, order="C")
        main, side = powers[..., 0], powers[..., 1]
        main[...] = (main > 0) * (main + 1) / 2
        side *= np.abs(side) > 0.5
        return powers

    def _scene(self, episode: Episode, start: int, steps: int) -> tuple[Any, ...]:
        """The weather, gravity and ground that every craft of a batch meets."""
        generator = np.random.default_rng(episode.seed)
        generator.bit_generator.state = (
            noise_state(episode.noise[start]) or generator.bit_generator.state
        )
        scatter = generator.uniform(-1, 1, (steps, 2)) / 30
        phase = 0.01 * (episode.hidden[start, :2] + np.arange(steps)[:, None])
        gusts = np.tanh(np.sin(2 * phase) + np.sin(np.pi * phase)) * self._wind
        if episode.seed not in self._grounds:
            self._grounds[episode.seed] = _ground(episode.seed)
        return np.hstack([scatter, gusts]), self._gravity, self._grounds[episode.seed]


def _scratch() -> tuple[np.ndarray, np.ndarray]:
    return new_lanes(), np.empty(LANES, np.int64)


def _copies(craft: np.ndarray, count: int) -> np.ndarray:
    return np.tile(craft.view(np.uint8), count).view(parts.CRAFT)  # records copy field by field


def _ground(seed: int) -> np.ndarray:
    """(11,) EDGE: the terrain that Gymnasium draws from this seed, then the floor."""
    env = lunar_lander.LunarLander()
    env.reset(seed=seed)
    ends = np.array([polygon[:2] for polygon in env.sky_polys] + [[(0, 0), (20, 0)]], float)
    ground = np.zeros(len(ends), parts.EDGE)
    ground["ax"], ground["ay"], ground["bx"], ground["by"] = ends.reshape(-1, 4).T
    dx, dy = (ends[:, 1] - ends[:, 0]).T
    ground["nx"], ground["ny"] = np.array([-dy, dx]) / np.hypot(dx, dy)
    ground["friction"] = np.sqrt([0.1] * (len(ends) - 1) + [0.2])
    ground["top"] = ends[..., 1].max(axis=1)
    return ground


def _craft(episode: Episode, start: int) -> np.ndarray:
    """(1,) CRAFT: all that the episode holds at this step, apart from the hull's motion."""
    craft = parts.blank_craft()
    for body, leg in zip(craft["bodies"][0, 1:], legs_of(episode.hidden[start]), strict=True):
        for name, value in leg._asdict().items():
            if name in (
                "x",
                "y",
                "angle",
                "vx",
                "vy",
                "spin",
                "flag",
                "hinge_x",
                "hinge_y",
                "stop",
                "spring",
            ):
                body[name] = value
        body["cos"], body["sin"], body["limit"] = (
            np.cos(leg.angle),
            np.sin(leg.angle),
            np.sign(leg.stop),
        )
        if leg.touching:
            body["edges"], body["count"] = UNKNOWN, 1
            point = body["points"][0]
            point["key"], point["support"], point["drag"] = UNKNOWN, leg.support, leg.friction
    craft["still"] = _steps_still(episode, start)
    return craft


def _steps_still(episode: Episode, start: int) -> int:
    """Box2D hides its sleep timer, so count back through the recorded velocities."""
    for step in range(start, 0, -1):
        _, _, vx, vy, angle, spin = episode.states[step, :6] / UNITS
        hull = complex(vx, vy) * np.exp(-1j * angle)  # in hull axes, as the legs are
        motions = [(hull, spin)] + [
            (
                hull
                + 1j * spin * complex(leg.x, leg.y - parts.HULL_CENTRE)
                + complex(leg.vx, leg.vy),
                spin + leg.spin,
            )
            for leg in legs_of(episode.hidden[step])
        ]
        if any(abs(v) > stepping.REST_SPEED or abs(w) > stepping.REST_SPIN for v, w in motions):
            return start - step
    return start
