"""Pendulum: three observation columns, two variables."""

from typing import Any

import numpy as np

from ces.core.episode import Episode
from ces.core.variables import Variable
from ces.envs.adapter import StateVector, attributes, signed

_UPRIGHT = 0.3  # radians, held over the last steps
_LAST_STEPS = 20


class Pendulum(StateVector):
    env_classes = ["gymnasium.envs.classic_control.pendulum.PendulumEnv"]
    states = (
        Variable("angle", "angle", meaning="angle from upright"),
        Variable("spin", meaning="turning rate"),
    )
    actions = (Variable("torque"),)
    words = {
        "angle": signed("leaning right", "leaning left", watch=True),
        "spin": signed("swinging clockwise", "swinging anticlockwise"),
        "torque": signed("push clockwise", "push anticlockwise"),
    }
    kernel = "pendulum"
    max_frame_length = 40  # upright is unstable
    judges_states = True

    def to_states(self, observations: np.ndarray) -> np.ndarray:
        cos, sin, spin = np.asarray(observations, float).T
        return np.column_stack([np.arctan2(sin, cos), spin])

    def to_observations(self, states: np.ndarray) -> np.ndarray:
        angle, spin = states.T
        return np.column_stack([np.cos(angle), np.sin(angle), spin]).astype(np.float32)

    def kernel_constants(self, env: Any) -> tuple[float, ...]:
        return attributes(env, "g m l dt max_speed max_torque")

    def own_outcome(self, episode: Episode) -> tuple[str, bool]:
        tilt = self.states[0].difference(episode.states[-_LAST_STEPS:, 0], 0)
        upright = bool(np.abs(tilt).max() < _UPRIGHT)
        return ("ended upright" if upright else "did not stay upright"), upright
