"""Acrobot: six observation columns, four variables."""

from typing import Any

import numpy as np

from ces.core.variables import Variable
from ces.envs.adapter import StateVector, attributes, signed


class Acrobot(StateVector):
    env_classes = ["gymnasium.envs.classic_control.acrobot.AcrobotEnv"]
    states = (
        Variable("angle1", "angle", meaning="shoulder angle"),
        Variable("angle2", "angle", meaning="elbow angle"),
        Variable("spin1", meaning="shoulder turning rate"),
        Variable("spin2", meaning="elbow turning rate"),
    )
    actions = (
        Variable("torque", "categorical", ("turn clockwise", "coast", "turn anticlockwise")),
    )
    words = {
        "angle1": signed("the upper arm pointing left", "the upper arm pointing right", watch=True),
        "angle2": signed("the elbow being bent clockwise", "the elbow being bent anticlockwise"),
        "spin1": signed(
            "the upper arm swinging clockwise",
            "the upper arm swinging anticlockwise",
            "shoulder's turning rate",
        ),
        "spin2": signed(
            "the elbow turning clockwise", "the elbow turning anticlockwise", "elbow's turning rate"
        ),
    }
    kernel = influence_graph = "acrobot"
    if_terminated, if_truncated = ("swung up", True), ("timed out", False)
    max_frame_length = 25  # chaotic once it swings high

    def to_states(self, observations: np.ndarray) -> np.ndarray:
        cos1, sin1, cos2, sin2, *spins = np.asarray(observations, float).T
        return np.column_stack([np.arctan2(sin1, cos1), np.arctan2(sin2, cos2), *spins])

    def to_observations(self, states: np.ndarray) -> np.ndarray:
        one, two, *spins = states.T
        columns = [np.cos(one), np.sin(one), np.cos(two), np.sin(two), *spins]
        return np.column_stack(columns).astype(np.float32)

    def write(self, env: Any, state: np.ndarray, hidden: np.ndarray) -> None:
        # The env unwinds its angles one turn at a time, which a huge speed makes endless.
        limits = np.array([np.inf, np.inf, env.MAX_VEL_1, env.MAX_VEL_2])
        super().write(env, np.clip(state, -limits, limits), hidden)

    def kernel_constants(self, env: Any) -> tuple[float, ...] | None:
        if env.torque_noise_max > 0 or len(env.AVAIL_TORQUE) != 3:
            return None
        limits = attributes(env, "dt MAX_VEL_1 MAX_VEL_2")
        masses = attributes(env, "LINK_MASS_1 LINK_MASS_2")
        links = attributes(env, "LINK_LENGTH_1 LINK_COM_POS_1 LINK_COM_POS_2 LINK_MOI")
        return *limits, *env.AVAIL_TORQUE, *masses, *links, env.book_or_nips != "nips"
