"""Gymnasium's equations of motion. Each steps a state in place and gives (reward, terminated).

They share one file with their kernel, so that numba's cache sees any edit to them.
"""

import math

import numpy as np

from ces.simulators.kernels import helper, kernel

CART_POLE, PENDULUM, MOUNTAIN_CAR, MOUNTAIN_CAR_CONTINUOUS, ACROBOT = range(5)
Step = tuple[float, bool]


@helper
def _wrapped(angle: float) -> float:
    return angle - math.tau * np.rint(angle / math.tau)


@helper
def _clip(value: float, most: float) -> float:
    return min(max(value, -most), most)


@helper
def _cart_pole(state: np.ndarray, action: float, constants: np.ndarray) -> Step:
    gravity, pole, total, length, moment, force, dt, tilt, track, euler, alive, fallen = constants
    x, vx, angle, spin = state
    cos, sin = math.cos(angle), math.sin(angle)
    pushed = ((force if action > 0.5 else -force) + moment * spin * spin * sin) / total
    turning = (gravity * sin - cos * pushed) / (length * (4 / 3 - pole * cos * cos / total))
    state[1] = vx + dt * (pushed - moment * turning * cos / total)
    state[3] = spin + dt * turning
    state[0] = x + dt * (vx if euler else state[1])
    state[2] = angle + dt * (spin if euler else state[3])
    over = abs(state[0]) > track or abs(state[2]) > tilt
    return (fallen if over else alive), over


@helper
def _pendulum(state: np.ndarray, action: float, constants: np.ndarray) -> Step:
    gravity, mass, length, dt, top_speed, top_torque = constants
    angle, spin = state
    torque = _clip(action, top_torque)
    turning = 1.5 * gravity / length * math.sin(angle) + 3 / (mass * length**2) * torque
    state[1] = _clip(spin + turning * dt, top_speed)
    state[0] = _wrapped(angle + state[1] * dt)
    return -(_wrapped(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2), False


@helper
def _mountain_car(state: np.ndarray, action: float, constants: np.ndarray) -> bool:
    power, gravity, least, most, wall, end, top_speed, goal, goal_speed = constants
    x, vx = state
    vx = _clip(vx + min(max(action, least), most) * power - gravity * math.cos(3 * x), top_speed)
    x = min(max(x + vx, wall), end)
    state[0], state[1] = x, max(vx, 0.0) if x == wall else vx
    return x >= goal and state[1] >= goal_speed


@helper
def _swing(
    angle1: float, angle2: float, spin1: float, spin2: float, torque: float, links: np.ndarray
) -> tuple[float, float]:
    """The acrobot's two angular accelerations."""
    m1, m2, length, centre1, centre2, inertia, book = links
    cos1, sin1, cos2, sin2 = math.cos(angle1), math.sin(angle1), math.cos(angle2), math.sin(angle2)
    coupling, outer = m2 * length * centre2, m2 * centre2**2 + inertia
    d1 = m1 * centre1**2 + m2 * length**2 + 2 * coupling * cos2 + inertia + outer
    d2 = outer + coupling * cos2
    phi2 = m2 * centre2 * 9.8 * (sin1 * cos2 + cos1 * sin2)
    phi1 = (m1 * centre1 + m2 * length) * 9.8 * sin1 + phi2
    phi1 -= coupling * spin2 * (spin2 + 2 * spin1) * sin2
    second = torque + d2 / d1 * phi1 - book * coupling * spin1**2 * sin2 - phi2
    second /= outer - d2**2 / d1
    return -(d2 * second + phi1) / d1, second


@helper
def _acrobot(state: np.ndarray, action: float, constants: np.ndarray) -> Step:
    """One step of fourth-order Runge-Kutta."""
    dt, top1, top2 = constants[:3]
    torque, links = constants[3 + round(action)], constants[6:]
    angle1, angle2, spin1, spin2 = state
    rate = (0.0, 0.0, 0.0, 0.0)
    for ahead, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        h = ahead * dt
        v1, v2 = spin1 + h * rate[2], spin2 + h * rate[3]
        a1, a2 = _swing(angle1 + h * rate[0], angle2 + h * rate[1], v1, v2, torque, links)
        rate = (v1, v2, a1, a2)
        for i in range(4):
            state[i] += weight * dt * rate[i]
    state[0], state[1] = _wrapped(state[0]), _wrapped(state[1])
    state[2], state[3] = _clip(state[2], top1), _clip(state[3], top2)
    over = -math.cos(state[0]) - math.cos(state[0] + state[1]) > 1
    return (0.0 if over else -1.0), over


@kernel
def advance(
    system: int,
    constants: np.ndarray,
    states: np.ndarray,
    plans: np.ndarray,
    plan_of: np.ndarray,
    past_end: bool,
    ended: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """Play plans (k, steps) on states (n, d), in place. rewards (n,) gets each row's last reward.

    ended (n,) starts at 0, and gets the number of the step on which a row stopped, if it did.
    Rows are the inner loop, since one row's steps would have to wait for each other.
    """
    for step in range(plans.shape[1]):
        for row in range(len(states)):
            if ended[row]:
                continue
            state, action = states[row], plans[plan_of[row], step]
            if system == CART_POLE:
                reward, over = _cart_pole(state, action, constants)
            elif system == PENDULUM:
                reward, over = _pendulum(state, action, constants)
            elif system == MOUNTAIN_CAR:
                reward, over = -1.0, _mountain_car(state, action - 1, constants)
            elif system == MOUNTAIN_CAR_CONTINUOUS:
                over = _mountain_car(state, action, constants)
                reward = 100.0 * over - 0.1 * action**2
            else:
                reward, over = _acrobot(state, action, constants)
            rewards[row] = reward
            if over and not past_end:
                ended[row] = step + 1
