"""CartPole."""

from typing import Any

import numpy as np

from ces.core.variables import Variable
from ces.envs.adapter import StateVector, attributes, signed

_PHYSICS = "gravity masspole total_mass length polemass_length force_mag tau"


class CartPole(StateVector):
    env_classes = ["gymnasium.envs.classic_control.cartpole.CartPoleEnv"]
    states = (
        Variable("x", meaning="cart position"),
        Variable("vx", meaning="cart speed"),
        Variable("angle", meaning="pole angle"),
        Variable("spin", meaning="pole turning rate"),
    )
    actions = (Variable("push", "categorical", ("push left", "push right")),)
    words = {
        "x": signed("being left of centre", "being right of centre", "cart position"),
        "vx": signed("moving left", "moving right", "cart speed"),
        "angle": signed(
            "the pole leaning left", "the pole leaning right", "pole angle", watch=True
        ),
        "spin": signed("the pole swinging left", "the pole swinging right", "pole's turning rate"),
    }
    kernel, influence_graph = "cart_pole", "cartpole"
    if_terminated, if_truncated = ("lost control", False), ("stayed balanced", True)
    # Without feedback the pole is down within a second, and then everything causes everything.
    max_frame_length = 25

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        x, angle = env.unwrapped.x_threshold, env.unwrapped.theta_threshold_radians
        self.limits = {0: (-x, x), 2: (-angle, angle)}

    def write(self, env: Any, state: np.ndarray, hidden: np.ndarray) -> None:
        super().write(env, state, hidden)
        env.steps_beyond_terminated = None

    def kernel_constants(self, env: Any) -> tuple[float, ...]:
        physics = attributes(env, _PHYSICS)
        rules = env.theta_threshold_radians, env.x_threshold, env.kinematics_integrator == "euler"
        rewards = (0, -1) if env._sutton_barto_reward else (1, 1)
        return *physics, *rules, *rewards
