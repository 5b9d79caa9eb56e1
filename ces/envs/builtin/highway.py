"""The envs of the highway-env package, which take tens of steps a second."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ces.core.variables import Variable
from ces.envs.custom import Observed

_SECONDS_A_VEHICLE = 4e-4  # for one step of its physics
_SECONDS, _LEAST_BUDGET = 100, 600


class Driving(Observed):
    env_classes = ["highway_env.envs.common.abstract.AbstractEnv"]

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        core = env.unwrapped
        seen, config = core.observation_type, core.config
        if type(seen).__name__ == "KinematicObservation":
            cars = ["ego", *(f"car{n}" for n in range(1, seen.vehicles_count))]
            names = [f"{car}_{feature}" for car in cars for feature in seen.features]
            if len(names) == len(self.states):
                self.states = tuple(map(Variable, names))
        moves = getattr(core.action_type, "actions", None)
        if isinstance(moves, dict) and env.action_space == spaces.Discrete(len(moves)):
            labels = tuple(moves[i].lower().replace("_", " ") for i in range(len(moves)))
            self.actions = (Variable("move", "categorical", labels),)
        ticks = config["simulation_frequency"] / config["policy_frequency"]
        self.step_seconds = _SECONDS_A_VEHICLE * ticks * max(config.get("vehicles_count", 5), 5)
        self.budget = max(_LEAST_BUDGET, round(_SECONDS / self.step_seconds))

    def renew(self, env: Any) -> None:
        env.viewer = None  # which can't be copied, and would go on drawing at every step

    def draw(self, env: Any) -> np.ndarray:
        if not env.viewer:
            env.config["offscreen_rendering"] = True
            env.render()
        env.viewer.enabled = True  # it switches itself off where there is no screen
        picture = env.render()
        env.enable_auto_render = False
        return picture


class Highway(Driving):
    env_classes = [f"highway_env.envs.highway_env.HighwayEnv{kind}" for kind in ("", "Fast")]
    if_terminated, if_truncated = ("crashed", False), ("drove without a crash", True)
