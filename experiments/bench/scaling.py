"""These sections measure how cost grows with the background and length, and falls with cores."""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import ces
from ces.core.grouping import Grouping
from ces.explainers.episodic import solve
from ces.games.game import all_masks
from ces.games.problem import build_problem
from ces.sampling.subject import open_subject
from experiments.bench.measure import AGENT, LANDER, SEEDS, Measure, seconds

_SHORT, _LONG = 200, 2000
_SETTINGS = ces.Settings(engine="gymnasium", background=8, background_episodes=2, redraws=2)
_FRAMES = Grouping.shared([0, 20, 70], actions=2)


def _swing(observations: np.ndarray) -> np.ndarray:
    """Pumps a pendulum when slow and brakes it when fast, so that no stretch of time is idle."""
    _, sin, spin = observations.T
    return np.clip(np.tanh(spin) * (4 - np.abs(spin)) + sin, -2, 2)[:, None]


def _explanation(agent: Any, env: str, settings: ces.Settings, **env_kwargs: int) -> Callable:
    """A whole explanation to be run later, all but its frame solver."""
    posed = partial(
        build_problem, open_subject(agent, env, env_kwargs), settings=settings, seed=SEEDS[0]
    )
    grouping = posed().grouping
    return lambda: solve(posed(grouping=grouping))


def _cost(work: Callable) -> tuple[float, float]:
    """Processor seconds, and peak megabytes allocated, which leaves out the libraries' share."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    began = time.process_time()
    work()
    return time.process_time() - began, peak


def _growth(what: str, small: Callable, large: Callable) -> Iterator[Measure]:
    small()  # imports and kernels
    costs = zip(("Time", "Memory"), ("s", "MB"), _cost(small), _cost(large), strict=True)
    for name, unit, before, after in costs:
        detail = f"{before:.1f} to {after:.1f} {unit}"
        yield Measure(f"{name} at ten times the {what}", after / before, "×", "at most", 10, detail)


def scaling() -> Iterator[Measure]:
    landing = partial(_explanation, ces.load_agent(AGENT, env=LANDER), LANDER)
    yield from _growth("background", *(landing(ces.Settings(background=n)) for n in (128, 1280)))
    pendulum = partial(_explanation, _swing, "Pendulum-v1", ces.Settings())
    yield from _growth("length", *(pendulum(max_episode_steps=n) for n in (200, 2000)))


def _solving_seconds(steps: int, seed: int) -> float:
    """One core explains the episode, and the clock starts once the frames are cut."""
    subject = open_subject("cartpole-good", "CartPole-v1", {"max_episode_steps": steps})
    with patch.dict(os.environ, NUMBA_NUM_THREADS="1"):
        problem = build_problem(subject, settings=_SETTINGS, seed=seed)
        if len(problem.episode) < steps:
            raise RuntimeError(f"the pole fell after {len(problem.episode)} of {steps} steps")
        began = time.process_time()
        solve(problem)
        return time.process_time() - began


def length() -> Iterator[Measure]:
    seed = SEEDS[0]
    _solving_seconds(_SHORT // 4, seed)  # imports
    short, long = _solving_seconds(_SHORT, seed), _solving_seconds(_LONG, seed)
    name, detail = "Stock CartPole's time at ten times the length", f"{short:.1f} to {long:.1f} s"
    yield Measure(name, long / short, "×", "at most", 11, detail)


def _table_seconds(cores: int) -> float:
    """For the second frame's table. The first starts the workers, which last the explanation."""
    settings = ces.Settings(engine="gymnasium", background=16, background_episodes=4)
    agent = ces.load_agent(AGENT, env=LANDER)
    with patch.dict(os.environ, NUMBA_NUM_THREADS=str(cores)):
        problem = build_problem(
            open_subject(agent, LANDER), settings=settings, seed=SEEDS[0], grouping=_FRAMES
        )
        masks = all_masks(len(problem.dynamics_game(0).layout.inputs))
        problem.dynamics_game(0).evaluate(masks)
        return seconds(lambda: problem.dynamics_game(1).evaluate(masks))


def stock() -> Iterator[Measure]:
    one, two = _table_seconds(1), _table_seconds(2)
    detail = f"{two:.1f} s against {one:.1f} s for one table"
    yield Measure("Stock engine, two cores over one", one / two, "×", "at least", 1.7, detail)
