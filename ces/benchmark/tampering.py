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


def draw_fault(policy: Policy, pool: Background, seed: int) -> tuple[Fault, float]:
    """The fault, and how hard it leans.

    Even seeds lean on one of the half of the sensors that the action relies on least. Odd seeds
    hide one of the other half.
    """
    if policy.agent.masked:
        raise NoAccess("a planted fault could choose an action that the mask forbids")
    if not (pool.action_spread.any() and pool.state_spread.any()):
        raise NoAccess("the agent always does or sees the same, so no fault can be planted")
    rng, variables = generator("fault", seed), pool.state_variables
    action = int(rng.choice(np.flatnonzero(pool.action_spread > 0)))
    real, other = pool.pool_states[rng.integers(len(pool.pool_states), size=(2, _SAMPLES))]
    taken, variable = policy(real)[:, action], pool.action_variables[action]
    varying = np.flatnonzero(pool.state_spread > 0)
    redrawn = (mix(variables, np.arange(len(variables)) != i, real, other) for i in varying)
    reliance = [np.mean(variable.difference(policy(x)[:, action], taken) ** 2) for x in redrawn]
    order, leans = varying[np.argsort(reliance, kind="stable")], seed % 2 == 0
    sensor = rng.choice(order[: (len(order) + 1) // 2] if leans else order[len(order) // 2 :])
    return Fault(action, int(sensor), leans), rng.uniform(*_STRENGTHS)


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
