"""Our entrants on the bugs track. Each maps a `BugProblem` to its suspects, likeliest first."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from scipy.stats import wasserstein_distance

from ces.benchmark.bugs.problem import KINDS, BugProblem
from ces.engines import open_access
from ces.explainers.diagnosis import find_habits, find_suspects
from ces.explainers.diagnosis.env_comparison import compare_envs, suspects_of, variable_names
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject

Suspects = list[dict[str, Any]]
_EPISODES = 8
_LEAST_LOSS = 0.1  # of the size of the working env's return
_WINDOW = 3  # steps from the first difference in which the sensors that differ are counted


class _Episode(NamedTuple):
    observations: np.ndarray
    actions: list[Any]
    total_reward: float


def faithful(problem: BugProblem) -> Suspects:
    """Give the suspects of `ces.diagnose`, without the rescue, on which they don't depend."""
    names = problem.states + problem.actions
    subject = open_subject(problem.agent, problem.env, problem.env_kwargs, names=names)
    budget, found = subject.budget(int(0.9 * problem.budget)), []
    if problem.works_in:
        working = open_subject(problem.agent, problem.works_in, problem.works_in_kwargs).world
        known = variable_names(subject.world, working)
        if comparison := compare_envs(subject, working, known, budget.part(0.7)):
            found = suspects_of(comparison)
    if not found:
        access = open_access(subject.world, record_episode(subject, 0))
        found = find_suspects(subject, access, budget).suspects
    return [suspect.model_dump() for suspect in found]


def shifted_sensor(problem: BugProblem) -> Suspects:
    """If the return has fallen, accuse the sensor whose distribution has moved the most.

    The distance is Wasserstein's, in units of the sensor's standard deviation in the working env.
    """
    if not (pair := _working_and_failing(problem)):
        return []
    before, after = (np.concatenate([e.observations for e in episodes]).T for episodes in pair)
    shifts = [*map(wasserstein_distance, before, after)] / (before.std(axis=1) + 1e-9)
    return [_suspect("sensor", problem.states[i]) for i in np.argsort(-shifts)]


def first_divergence(problem: BugProblem) -> Suspects:
    """If the return has fallen, replay the working env's actions and see what differs first.

    One or two sensors that differ are accused. If more do, it is the argument that changed the
    most, or else the first action. If none does, it is the time limit.
    """
    if not (pair := _working_and_failing(problem)):
        return []
    env, gaps = problem.env(**problem.env_kwargs), []
    spread = np.concatenate([episode.observations for episode in pair[0]]).std(axis=0) + 1e-9
    for seed, episode in enumerate(pair[0][: _EPISODES // 2]):
        replayed = _play(env, seed, plan=episode.actions).observations
        gap = np.abs(replayed - episode.observations[: len(replayed)]) / spread
        if len(differing := np.flatnonzero(gap.max(axis=1) > 1e-6)):
            gaps.append(gap[differing[0] : differing[0] + _WINDOW].max(axis=0))
    if not gaps:
        return [_suspect("time_limit")]
    sizes = np.mean(gaps, axis=0)
    if np.sum(sizes > 1e-6) <= 2:
        return [_suspect("sensor", problem.states[int(sizes.argmax())])]
    old, new = problem.works_in_kwargs or {}, problem.env_kwargs
    changes = {k: abs(new[k] - v) / (abs(new[k]) + abs(v)) for k, v in old.items() if new[k] != v}
    if changes:
        return [_suspect("parameter", max(changes, key=changes.__getitem__))]
    return [_suspect("actuator", problem.actions[0])]


def habits(problem: BugProblem) -> Suspects:
    """Accuse the sensors whose gain or offset `ces.diagnose` would correct, in the failing env."""
    names = problem.states + problem.actions
    subject = open_subject(problem.agent, problem.env, problem.env_kwargs, names=names)
    # Checks that CES leaves uncounted are charged here, so some of the budget is kept for them.
    budget = subject.budget(int(0.95 * problem.budget))
    access = open_access(subject.world, record_episode(subject, 0))
    found = find_habits(subject, access, budget).habits
    return [_suspect("sensor", habit.state) for habit in found]


def random_suspect(problem: BugProblem) -> Suspects:
    """A kind drawn at random, with a random name where it takes one."""
    kind = str(problem.generator.choice(KINDS))
    names = {"sensor": problem.states, "actuator": problem.actions, "parameter": problem.env_kwargs}
    if kind not in names:
        return [_suspect(kind)]
    return [_suspect(kind, str(problem.generator.choice(list(names[kind]))))]


def _suspect(kind: str, *names: str) -> dict[str, Any]:
    return {"kind": kind, "names": list(names)}


def _working_and_failing(problem: BugProblem) -> tuple[list[_Episode], list[_Episode]] | None:
    """The agent's episodes in both envs, or None unless there are two and it does worse in one."""
    if problem.works_in is None:
        return None
    envs = problem.works_in(**problem.works_in_kwargs or {}), problem.env(**problem.env_kwargs)
    working, failing = ([_play(env, s, problem.agent) for s in range(_EPISODES)] for env in envs)
    before, after = (np.mean([e.total_reward for e in episodes]) for episodes in (working, failing))
    return (working, failing) if before - after > _LEAST_LOSS * abs(before) else None


def _play(env: gym.Env, seed: int, agent: Any = None, plan: Sequence[Any] = ()) -> _Episode:
    """An episode of the agent or, without one, of a plan of actions."""
    observations, actions, total = [env.reset(seed=seed)[0]], list[Any](), 0.0
    terminated = truncated = False
    while not (terminated or truncated) and (agent or len(actions) < len(plan)):
        actions.append(agent(observations[-1][None])[0] if agent else plan[len(actions)])
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        observations.append(observation)
        total += float(reward)
    return _Episode(np.array(observations, float), actions, total)


ENTRANTS: dict[str, Callable[[BugProblem], Any]] = {
    "faithful": faithful,
    "shifted_sensor": shifted_sensor,
    "first_divergence": first_divergence,
    "habits": habits,
    "random": random_suspect,
}
