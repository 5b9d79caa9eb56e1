"""Plant a fault in any agent: one action leans on a sensor, or no longer sees one."""

from typing import Any

import numpy as np

from ces.agents.policy import Policy
from ces.agents.protocol import Agent
from ces.core.episode import Background
from ces.core.errors import NoAccess
from ces.core.features import assign, mix
from ces.core.seeds import generator
from ces.metrics.truth import Fault
from ces.sampling.subject import Subject

_SAMPLES = 512
_STRENGTHS = 0.1, 0.4  # standard deviations of the action


def draw_fault(
    policy: Policy, pool: Background, seed: int, needed: np.ndarray | None = None
) -> tuple[Fault, float]:
    """Draw the fault, and how hard it leans. Even seeds lean on a sensor, and odd seeds hide one.

    Where `needed` (actions, states) says which sensors each action needs, one of those is hidden
    and one of the others leaned on. Elsewhere any sensor that varies may be drawn.
    """
    rng, action, sensors = _choices(policy, pool, seed)
    leans = seed % 2 == 0
    if needed is not None:
        sensors = sensors[needed[action, sensors] != leans]
    return Fault(action, int(rng.choice(sensors)), leans), rng.uniform(*_STRENGTHS)


def draw_occluded_fault(policy: Policy, pool: Background, seed: int) -> tuple[Fault, float]:
    """Suite 2's fault, in which occlusion says which half of the sensors the action needs."""
    rng, action, varying = _choices(policy, pool, seed)
    variables = pool.state_variables
    real, other = pool.pool_states[rng.integers(len(pool.pool_states), size=(2, _SAMPLES))]
    taken, variable = policy(real)[:, action], pool.action_variables[action]
    redrawn = (mix(variables, np.arange(len(variables)) != i, real, other) for i in varying)
    reliance = [np.mean(variable.difference(policy(x)[:, action], taken) ** 2) for x in redrawn]
    order, leans = varying[np.argsort(reliance, kind="stable")], seed % 2 == 0
    sensor = rng.choice(order[: (len(order) + 1) // 2] if leans else order[len(order) // 2 :])
    return Fault(action, int(sensor), leans), rng.uniform(*_STRENGTHS)


def _choices(
    policy: Policy, pool: Background, seed: int
) -> tuple[np.random.Generator, int, np.ndarray]:
    """Return the fault's generator, the action that it drew, and the sensors that vary."""
    if policy.agent.masked:
        raise NoAccess("a planted fault could choose an action that the mask forbids")
    if policy.has_memory:
        raise NoAccess("a fault can be planted only in an agent that neither remembers nor samples")
    if not (pool.action_spread.any() and pool.state_spread.any()):
        raise NoAccess("the agent always does or sees the same, so no fault can be planted")
    rng = generator("fault", seed)
    action = int(rng.choice(np.flatnonzero(pool.action_spread > 0)))
    return rng, action, np.flatnonzero(pool.state_spread > 0)


def tampered(subject: Subject, pool: Background, fault: Fault, strength: float) -> Subject:
    """A hidden sensor is stuck at its mean. Leaning adds strength · tanh(z) standard deviations,
    for the sensor's z-score; a discrete action takes its next label where z > 2 − 3 · strength.
    """
    policy, adapter, (action, sensor, leans) = subject.policy, subject.adapter, fault
    variable, mean = pool.action_variables[action], pool.state_mean[sensor]

    def act(observations: Any) -> np.ndarray:
        states = adapter.to_states(observations)
        actions = policy(states).copy()
        z = adapter.states[sensor].difference(states[:, sensor], mean) / pool.state_spread[sensor]
        if not leans:
            actions[:, action] = policy(assign(adapter.states, states, sensor, mean))[:, action]
        elif variable.labels:
            actions[:, action] = (actions[:, action] + (z > 2 - 3 * strength)) % variable.width
        else:
            actions[:, action] += strength * pool.action_spread[action] * np.tanh(z)
            space = adapter.action_space
            actions = actions.clip(space.low.ravel(), space.high.ravel())
        return adapter.to_env_actions(actions)

    return subject.played_by(Agent(policy.name, act))
