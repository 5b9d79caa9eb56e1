"""Play episodes as the raw numbers that pass between an agent and an env, perhaps changed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ces.agents.policy import Policy
from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.records.env_comparison import Change
from ces.core.seeds import generator
from ces.engines.stepping import at_step, step_env
from ces.envs.spaces import from_values, stack, to_values
from ces.envs.success import judge
from ces.envs.world import World
from ces.explainers.diagnosis.env_comparison.changes import changed


class Trace(NamedTuple):
    seed: int
    observations: np.ndarray
    """(T + 1, columns), as the env gave them."""
    actions: np.ndarray
    """(T, actions), as they were chosen."""
    rewards: np.ndarray
    terminated: bool
    success: bool | None


def play(
    world: World,
    seed: int,
    plan: np.ndarray,
    policy: Policy | None = None,
    changes: Sequence[Change] = (),
) -> Trace:
    """Follow a plan (steps, actions) until it or the episode ends. The policy fills in its NaNs.

    The `changes` stand between the env and the policy.
    """
    adapter, env = world.adapter, world.instance()
    space, rng = adapter.observation_space, generator("sensor noise", seed)
    sensors, actuators = ([c for c in changes if c.kind == k] for k in ("sensor", "actuator"))
    observation = world.reset(env, seed)
    batch = stack(space, [observation])
    seen, actions, rewards = np.repeat(to_values(space, batch), len(plan) + 1, 0), plan.copy(), []
    memory, masks = policy.first_memory([seed]) if policy else np.empty(0), None
    for t, free in enumerate(np.isnan(plan).any(axis=1)):
        if policy:
            if sensors:
                batch = from_values(space, changed(sensors, seen, np.array([t]), rng))
            if adapter.masked:
                masks = adapter.to_masks(adapter.read_rows([env], [observation]))
            chosen, memory = policy.act(batch, memory, f" {at_step(t, seed)}", masks)
            if free:
                actions[t] = chosen[0]
        taken = changed(actuators, actions, np.array([t])) if actuators else actions[t : t + 1]
        action = adapter.to_env_actions(taken)[0]
        observation, reward, terminated, truncated, info = step_env(env, action, t, seed)
        batch = stack(space, [observation])
        seen[t + 1] = to_values(space, batch)[0]
        rewards.append(reward)
        if terminated or truncated:
            break
    steps = len(rewards)
    world.counter.add(steps)
    trace = Trace(seed, seen[: steps + 1], actions[:steps], np.array(rewards), terminated, None)
    if not np.isfinite(trace.observations.sum() + trace.rewards.sum()):
        raise InputError(f"{world.id} gave NaN or infinity in the episode with seed {seed}")
    if not policy:
        return trace
    trace = trace._replace(success=judge(adapter.success, observation, reward, terminated, info))
    return trace._replace(success=adapter.outcome(episode_of(world, trace))[1])


def episode_of(world: World, trace: Trace) -> Episode:
    adapter, unknown = world.adapter, np.empty((len(trace.observations), 0))
    return Episode(
        env=world.id,
        seed=trace.seed,
        state_variables=adapter.states,
        action_variables=adapter.actions,
        states=adapter.to_states(from_values(adapter.observation_space, trace.observations)),
        actions=trace.actions,
        rewards=trace.rewards,
        hidden=unknown,
        noise=unknown,
        terminated=trace.terminated,
        success=trace.success,
    )
