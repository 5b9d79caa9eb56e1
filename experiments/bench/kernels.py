"""The compiled simulators are timed against Gymnasium's loop and the processor's peak."""

import warnings
from collections.abc import Iterator
from functools import partial

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from ces.core.variables import differences
from ces.engines import open_access
from ces.engines.lander.impulses import LANES, new_lanes, solve
from ces.engines.lander.parts import ITERATIONS
from ces.envs import World, open_env
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from experiments.bench.measure import SEEDS, Measure, seconds

ENVS = ("CartPole-v1", "Pendulum-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Acrobot-v1")
_ROWS, _STOCK_ROWS, _STEPS = 16_384, 64, 50
# The sums and products in the source of one iteration, with two contact points on each leg.
_OPERATIONS = 2 * 59 + 4 * 33
_BOTH_LEGS = 0b111100
_SOLVER_STEPS, _SIDE = 2000, 1024


def _loop(world: World, states: np.ndarray, plans: np.ndarray) -> np.ndarray:
    """Each state's plan on the bare env, with neither resets nor wrappers to slow it."""
    env, adapter, ends = world.env.unwrapped, world.adapter, []
    with warnings.catch_warnings(action="ignore"):  # of steps past the end
        for state, plan in zip(states, plans, strict=True):
            adapter.write(env, state, np.empty(0))
            for action in adapter.to_env_actions(plan):
                observation = env.step(action)[0]
            ends.append(adapter.read(env, observation))
    return np.array(ends)


def _compare(env_id: str) -> tuple[float, float, float]:
    """Seconds a step on Gymnasium and compiled, and their largest gap after one step."""
    world = open_env(env_id)
    space = world.env.action_space
    space.seed(SEEDS[0])
    random = open_subject(lambda batch: np.array([space.sample() for _ in batch]), world.env)
    episode = record_episode(random, SEEDS[0])
    rng = np.random.default_rng(SEEDS[0])
    states = rng.choice(episode.states, _ROWS)
    plans = rng.choice(episode.actions, (_ROWS, _STEPS))
    rollout = partial(open_access(world, episode, "compiled").rollout, episode, 0, states)

    rows, few = np.arange(_ROWS), slice(_STOCK_ROWS)
    compiled = seconds(partial(rollout, plans, rows, past_end=True), 5) / _ROWS
    stock = seconds(partial(_loop, world, states[few], plans[few]), 5) / _STOCK_ROWS
    ends = rollout(plans[:, :1], rows).states, _loop(world, states, plans[:, :1])
    gap = np.abs(differences(episode.state_variables, *ends)).max()
    return stock / _STEPS, compiled / _STEPS, float(gap)


def classic() -> Iterator[Measure]:
    gaps = []
    for env_id in ENVS:
        stock, compiled, gap = _compare(env_id)
        gaps.append(gap)
        detail = f"{compiled * 1e9:.0f} ns against {stock * 1e6:.1f} µs a step"
        yield Measure(f"{env_id}, over its loop", stock / compiled, "×", "at least", 200, detail)
    yield Measure("Their largest gap to Gymnasium in a step", max(gaps), "", "at most", 1e-5)


@numba.njit
def _solve_repeatedly(lanes: np.ndarray, steps: int) -> None:
    for _ in range(steps):
        solve(lanes, _BOTH_LEGS)


def kernel() -> Iterator[Measure]:
    """A large matrix product in single precision, on one core, stands for the processor's peak."""
    step = (
        seconds(partial(_solve_repeatedly, new_lanes(), _SOLVER_STEPS), repeats=5)
        / _SOLVER_STEPS
        / LANES
    )
    matrix = np.ones((_SIDE, _SIDE), np.float32)
    with threadpool_limits(1, "blas"):
        peak = 2 * _SIDE**3 / seconds(lambda: matrix @ matrix, repeats=10)
    ours = ITERATIONS * _OPERATIONS / step
    detail = f"{ours / 1e9:.0f} against {peak / 1e9:.0f} GFLOP/s; {step * 1e6:.2f} µs a step"
    yield Measure(
        "The lander's ground solver, over a matrix product", ours / peak, "×", detail=detail
    )
