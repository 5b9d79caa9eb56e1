"""The families of the bugs track: an env, its good agents, and the bugs that are planted in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from ces.agents import load_agent
from ces.agents.protocol import BatchFunction
from ces.benchmark.bugs import envs
from ces.core.seeds import generator


class Parameter(NamedTuple):
    default: float
    low: float
    high: float
    """With `low`, the range that a changed value is drawn from."""
    hidden: bool = False
    """A hidden parameter is no argument of the entrant's envs, so its bug is of the dynamics."""


@dataclass(frozen=True, eq=False)
class Task:
    make: Callable[..., gym.Env]
    states: tuple[str, ...]
    actions: tuple[str, ...]
    parameters: Mapping[str, Parameter]
    agents: tuple[Callable[[], BatchFunction], ...]
    time_limit: int
    clear_loss: float
    """A bug costs at least this much return, and a harmless change at most a fifth of it."""
    bugs: Mapping[str, int]
    """How many of every twenty seeds get each bug."""
    cases: int = 20
    budget: int = 30_000
    special_agent: Callable[[int], BatchFunction] | None = None
    """Builds, from the case's seed, the agent that needs sampling or that relies on a leak."""


def _released(*names: str) -> tuple[Callable[[], BatchFunction], ...]:
    return tuple(cache(partial(load_agent, name)) for name in names)


def greedy(scores: BatchFunction) -> BatchFunction:
    """The agent that takes the action with the highest of these logits, and offers them."""

    def agent(observations: np.ndarray) -> np.ndarray:
        return scores(observations).argmax(axis=1)

    vars(agent).update(scores=scores)
    return agent


def _driver(seed: int | None = None) -> BatchFunction:
    """taxi-good as a table of logits. With a seed, another move narrowly wins in some states."""
    codes = np.arange(np.prod(envs.TAXI_SIZES))
    logits = 7.0 * np.eye(6)[load_agent("taxi-good")(codes)]
    if seed is not None:
        rng = generator("near ties", seed)
        tied = codes[rng.random(len(codes)) < 0.12]
        logits[tied, rng.integers(4, size=len(tied))] = 7.1
    table = logits.reshape(*envs.TAXI_SIZES, 6)
    return greedy(lambda observations: table[tuple(np.rint(observations).astype(int).T)])


def _buyer(milk_cover: float = 1.4) -> BatchFunction:
    """Orders up to a multiple of the forecast. An exact forecast needs no more than 1."""
    cover = np.array([milk_cover, 1.4])
    return lambda observations: (cover * observations[:, 2:4] - observations[:, :2]).clip(0, 80)


def _dispatcher(care: float = 2.0) -> BatchFunction:
    """Prefers short waits. With little `care` for them, it shares jobs out only when sampled."""
    speeds = envs.SERVER_SPEEDS
    return greedy(lambda seen: np.log(speeds) - care * (seen[:, :3] + seen[:, 3:4]) / speeds)


def _each(kind: str, hows: str) -> dict[str, int]:
    return {f"{kind} {how}": 1 for how in hows.split()}


_SENSORS = _each("sensor", "gain flip offset delay stuck noise swap")
_MOTORS = _each("actuator", "gain flip delay swap")
_BUTTONS = {"actuator swap": 2, "actuator delay": 1}
_JOINTS = ("pitch", "thigh", "leg", "foot")

TASKS = {
    "bugs-cartpole": Task(
        envs.cartpole,
        ("x", "vx", "angle", "spin"),
        ("push",),
        {
            "gravity": Parameter(9.8, 3, 150),
            "length": Parameter(0.5, 0.1, 6),
            "masscart": Parameter(1, 0.3, 25),
            "masspole": Parameter(0.1, 0.02, 30),
            "tau": Parameter(0.02, 0.01, 0.1, hidden=True),
        },
        _released("cartpole-good", "cartpole-good-1", "cartpole-good-2"),
        time_limit=200,
        clear_loss=50,
        bugs=_SENSORS | _BUTTONS | {"parameter": 3, "dynamics": 2, "reward": 2, "none": 3},
    ),
    "bugs-lander": Task(
        envs.lander,
        ("x", "y", "vx", "vy", "angle", "spin", "right_leg", "left_leg"),
        ("main", "side"),
        {
            "gravity": Parameter(-10, -20, -5),
            "wind_power": Parameter(0, 1, 40),
            "turbulence_power": Parameter(0, 0.2, 8),
            "pull": Parameter(0, 0.5, 5, hidden=True),
        },
        _released("lander-good", "lander-good-1", "lander-good-2"),
        time_limit=450,
        clear_loss=80,
        bugs=_SENSORS
        | _MOTORS
        | {"parameter": 2, "dynamics": 1, "time_limit": 2, "reward": 2, "none": 2},
        cases=10,
        budget=50_000,
    ),
    "bugs-hopper": Task(
        envs.hopper,
        ("height", *_JOINTS, "vx", "vz", *(f"{joint}_speed" for joint in _JOINTS)),
        ("thigh_motor", "leg_motor", "foot_motor"),
        {
            "gravity": Parameter(-9.81, -25, -4),
            "torso_mass": Parameter(3.665, 1, 15),
            "friction": Parameter(1, 0.05, 3),
            "damping": Parameter(1, 0.2, 30),
            "stiffness": Parameter(0, 150, 1500, hidden=True),
        },
        _released("hopper", "hopper-1"),  # hopper-2 falls without any bug
        time_limit=200,
        clear_loss=120,
        bugs=_SENSORS | _MOTORS | {"parameter": 3, "dynamics": 2, "reward": 2, "none": 2},
        cases=10,
        budget=25_000,
    ),
    "bugs-taxi": Task(
        envs.taxi,
        ("row", "column", "passenger", "destination"),
        ("move",),
        {"rain": Parameter(0, 0.01, 0.8), "fickle": Parameter(0, 0.05, 1)},
        (cache(_driver),),
        time_limit=60,
        clear_loss=10,
        bugs=_each("sensor", "flip offset delay stuck noise swap")
        | _BUTTONS
        | {"parameter": 2, "time_limit": 3, "sampling": 3, "none": 3},
        special_agent=_driver,
    ),
    "bugs-shop": Task(
        envs.Shop,
        ("milk", "bread", "milk_forecast", "bread_forecast", "weekday", "temperature"),
        ("milk_order", "bread_order"),
        {
            "demand": Parameter(20, 8, 30),
            "volatility": Parameter(0.35, 0.2, 1.2),
            "spoilage": Parameter(0.15, 0.05, 1),
            "persistence": Parameter(0.7, 0.05, 0.95),
            "weekend_rush": Parameter(1, 1.5, 5, hidden=True),
        },
        (_buyer,),
        time_limit=50,
        clear_loss=12,
        bugs=_SENSORS
        | _MOTORS
        | {"sensor leak": 2, "parameter": 2, "dynamics": 1, "reward": 2, "none": 2},
        special_agent=lambda seed: _buyer(milk_cover=1.0),
    ),
    "bugs-router": Task(
        envs.Router,
        ("queue_a", "queue_b", "queue_c", "job", "hour"),
        ("server",),
        {
            "load": Parameter(1, 0.7, 2),
            "speed_a": Parameter(0.6, 0.1, 0.9),
            "speed_b": Parameter(0.45, 0.05, 0.9),
            "speed_c": Parameter(0.35, 0.02, 0.9),
            "outages": Parameter(0, 0.1, 0.6, hidden=True),
        },
        (_dispatcher,),
        time_limit=100,
        clear_loss=15,
        bugs=_each("sensor", "gain flip offset delay stuck swap")
        | _BUTTONS
        | {"parameter": 2, "dynamics": 2, "sampling": 3, "reward": 2, "none": 2},
        special_agent=lambda seed: _dispatcher(care=0.002),
    ),
}
