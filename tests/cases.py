"""Problems whose right answers are known, and ways to state an answer by hand."""

from functools import cache

import gymnasium as gym
import numpy as np

from ces.benchmark.subjects import benchmark_agent
from ces.core.edges import read_edges
from ces.core.grouping import Grouping
from ces.core.settings import Settings
from ces.explainers.episodic import solve
from ces.games.problem import build_problem
from ces.metrics import measure
from ces.metrics.reference import Entry, Judge, fresh_pool
from ces.sampling.subject import open_subject
from tests.toys import Tanks, set_tanks, valves

SMALL = Settings(background=32, background_episodes=8, bootstrap=0)
STATES, ACTIONS = ["s0", "s1", "s2"], ["a0", "a1"]
TRUE_CAUSES = {"a0": ["s0"], "a1": ["s1"]}
WRONG_CAUSES = {"a0": ["s2"], "a1": ["s2"]}


class Switch(Tanks):
    """The tanks with one discrete action, which fills or drains the first."""

    def __init__(self, steps=8):
        super().__init__(steps)
        self.action_space = gym.spaces.Discrete(2)

    def step(self, action):
        return super().step([2.0 * action - 1, 0])


@cache
def tanks(agent=valves, env=Tanks):
    """Eight steps in two frames, with the fresh pool."""
    grouping = Grouping.shared([0, 4, 8], 2 if env is Tanks else 1)
    problem = build_problem(
        open_subject(agent, env, {"steps": 8}, set_tanks), settings=SMALL, grouping=grouping
    )
    return problem, fresh_pool(problem.subject)


@cache
def posed(name, seed=0):
    subject = benchmark_agent(name)
    problem = build_problem(subject.open(), seed=seed, settings=SMALL)
    return problem, fresh_pool(problem.subject, 8), subject.known


@cache
def explained(name):
    return solve(posed(name)[0])


def stating(sources, actions=ACTIONS):
    """An answer that gives each target these sources, best first, in both frames of `tanks`."""
    edges = [
        (frame, source, target, 1 / rank)
        for frame in range(2)
        for target, listed in sources.items()
        for rank, source in enumerate(listed, 1)
    ]
    return read_edges(edges, 2, STATES, actions)


def read(name, *entries, judge=None):
    """Each entry's {metric: value} under one measure. An entry may be just its sources."""
    entries = [Entry(stating(e)) if isinstance(e, dict) else e for e in entries]
    measured = measure(name, judge or Judge(*tanks()), entries)
    return [values(rows) for rows in measured]


def values(rows, **labels):
    return {
        row["metric"]: row["value"]
        for row in rows
        if all(row[key] == label for key, label in labels.items())
    }


def first_is_low(observations):
    return np.asarray(observations[:, 0] < 0, int)
