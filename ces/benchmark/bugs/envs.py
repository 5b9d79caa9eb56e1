"""The envs of the bugs track. Each maker takes all of its env's parameters, by name.

An env observes a flat array, has no time limit, and says in `info["is_success"]` whether the
episode would be a success if it ended there.
"""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
TAXI_SIZES = (5, 5, 5, 4)
SERVER_SPEEDS = np.array([0.6, 0.45, 0.35])


class _Judged(gym.Wrapper):
    """Success is to end on a step that pays `prize` or, with no prize, not to end at all."""

    def __init__(self, env: gym.Env, prize: float | None = None) -> None:
        super().__init__(env)
        self.prize = prize

    def step(self, action: Any) -> Step:
        observation, reward, terminated, _, _ = self.env.step(action)
        success = not terminated if self.prize is None else terminated and reward == self.prize
        return observation, reward, terminated, False, {"is_success": bool(success)}


def _stock(env_id: str, **arguments: Any) -> Any:
    return gym.make(env_id, **arguments).unwrapped


def cartpole(*, gravity: float, length: float, masscart: float, masspole: float, tau: float) -> Any:
    env = _stock("CartPole-v1")
    env.gravity, env.length, env.tau = gravity, length, tau
    env.masscart, env.masspole = masscart, masspole
    env.total_mass, env.polemass_length = masscart + masspole, masspole * length
    return _Judged(env)


class _SidewaysPull(gym.Wrapper):
    """The lander builds a new Box2D world at each reset, so the pull is set after each."""

    def __init__(self, env: gym.Env, pull: float) -> None:
        super().__init__(env)
        self.pull = pull

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        first = self.env.reset(**options)
        lander: Any = self.unwrapped
        lander.world.gravity = self.pull, lander.gravity
        return first


def lander(*, gravity: float, wind_power: float, turbulence_power: float, pull: float) -> Any:
    env = _stock("LunarLanderContinuous-v3", enable_wind=True)
    env.gravity, env.wind_power, env.turbulence_power = gravity, wind_power, turbulence_power
    return _Judged(_SidewaysPull(env, pull), prize=100)


def hopper(
    *, gravity: float, torso_mass: float, friction: float, damping: float, stiffness: float
) -> Any:
    env = _stock("Hopper-v5")
    model = env.model
    model.opt.gravity[2], model.body("torso").mass[0] = gravity, torso_mass
    model.geom_friction[:, 0] *= friction
    model.dof_damping[3:], model.jnt_stiffness[3:] = damping, stiffness
    return _Judged(env)


class _Decoded(gym.ObservationWrapper):
    """Taxi's one integer as its row, column, passenger and destination."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.observation_space = spaces.MultiDiscrete(list(TAXI_SIZES))

    def observation(self, observation: int) -> np.ndarray:
        return np.array(np.unravel_index(observation, TAXI_SIZES))


def taxi(*, rain: float, fickle: float) -> Any:
    weather = {"is_rainy": True, "rainy_probability": 1 - rain}
    env = _stock("Taxi-v4", **weather, fickle_passenger=True, fickle_probability=fickle)
    return _Judged(_Decoded(env), prize=20)


class Shop(gym.Env):
    """Each morning a shop orders milk and bread, which come at once and spoil overnight.

    It earns 3 for an item sold, and pays 1 for an item ordered and 3 for a customer turned away.
    It closes after three days running on which it turned away a third of its customers.
    The forecast is the expected demand, which with `foresight` is the day's real demand.
    """

    observation_space = spaces.Box(-np.inf, np.inf, (6,))
    action_space = spaces.Box(0.0, 80.0, (2,))

    def __init__(
        self,
        *,
        demand: float,
        volatility: float,
        spoilage: float,
        persistence: float,
        weekend_rush: float,
        foresight: bool = False,
    ) -> None:
        self.usual, self.volatility = demand * np.array([1.0, 0.6]), volatility
        self.spoilage, self.persistence = spoilage, persistence
        self.weekend_rush, self.foresight = weekend_rush, foresight

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.stock, self.trends = self.np_random.uniform(0, 8, 2), self.np_random.normal(size=3)
        self.weekday, self.bad_days = int(self.np_random.integers(7)), 0
        return self._morning(), {}

    def step(self, action: np.ndarray) -> Step:
        order = np.clip(action, 0, 80)
        sold = np.minimum(self.stock + order, self.demand)
        unmet = (self.demand - sold).sum()
        self.stock = (self.stock + order - sold) * (1 - self.spoilage)
        self.bad_days = self.bad_days + 1 if unmet > self.demand.sum() / 3 else 0
        reward, closed = (3 * sold.sum() - order.sum() - 3 * unmet) / 50, self.bad_days >= 3
        return self._morning(), float(reward), closed, False, {"is_success": not closed}

    def _morning(self) -> np.ndarray:
        shocks = self.np_random.normal(size=5)
        self.weekday = (self.weekday + 1) % 7
        self.trends = self.persistence * self.trends + np.sqrt(1 - self.persistence**2) * shocks[:3]
        expected = self.usual * np.exp(0.3 * self.trends[:2])
        self.demand = expected * np.exp(self.volatility * shocks[3:] - self.volatility**2 / 2)
        self.demand[0] *= self.weekend_rush if self.weekday >= 5 else 1
        forecast = [self.demand[0] if self.foresight else expected[0], expected[1]]
        temperature = 15 + 6 * self.trends[2]
        return np.array([*self.stock, *forecast, self.weekday, temperature], np.float32)


class Router(gym.Env):
    """Each step a job goes to one of three servers. A queue of 12 units of work overflows."""

    observation_space = spaces.Box(-np.inf, np.inf, (5,))
    action_space = spaces.Discrete(3)

    def __init__(
        self, *, load: float, speed_a: float, speed_b: float, speed_c: float, outages: float
    ) -> None:
        self.load, self.outages = load, outages
        self.speeds = np.array([speed_a, speed_b, speed_c])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.queues, self.hour = self.np_random.uniform(0, 2, 3), self.np_random.uniform(0, 24)
        return self._next_job(), {}

    def step(self, action: int) -> Step:
        self.queues[action] += self.job
        wait, overflow = self.queues[action] / self.speeds[action], bool(self.queues.max() > 12)
        running = self.np_random.random(3) >= self.outages
        self.queues = np.maximum(self.queues - self.speeds * running, 0)
        reward = float(np.exp(-wait / 15))
        return self._next_job(), reward, overflow, False, {"is_success": not overflow}

    def _next_job(self) -> np.ndarray:
        self.job, self.hour = self.np_random.gamma(4, self.load / 4), (self.hour + 0.25) % 24
        return np.array([*self.queues, self.job, self.hour], np.float32)
