"""MountainCar, with discrete and with continuous actions."""

from typing import Any

from ces.core.records.words import Words
from ces.core.variables import Variable
from ces.envs.adapter import StateVector, attributes, signed

_TRACK = "min_position max_position max_speed goal_position goal_velocity"


class MountainCar(StateVector):
    env_classes = ["gymnasium.envs.classic_control.mountain_car.MountainCarEnv"]
    states = (Variable("x", meaning="position"), Variable("vx", meaning="speed"))
    actions = (Variable("push", "categorical", ("push left", "coast", "push right")),)
    words = {
        "x": Words(low="being further left", high="being further right", watch=True),
        "vx": signed("moving left", "moving right"),
    }
    kernel = "mountain_car"
    influence_graph: str | None = "mountaincar"
    if_terminated, if_truncated = ("reached the flag", True), ("timed out", False)

    def kernel_constants(self, env: Any) -> tuple[float, ...]:
        return env.force, env.gravity, 1, -1, 1, *attributes(env, _TRACK)


class MountainCarContinuous(MountainCar):
    env_classes = [
        "gymnasium.envs.classic_control.continuous_mountain_car.Continuous_MountainCarEnv"
    ]
    actions = (Variable("push"),)
    words = MountainCar.words | {"push": signed("push left", "push right")}
    kernel, influence_graph = "mountain_car_continuous", None

    def kernel_constants(self, env: Any) -> tuple[float, ...]:
        return env.power, 0.0025, 0, env.min_action, env.max_action, *attributes(env, _TRACK)
