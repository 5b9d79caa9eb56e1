"""Seeded episodes, and the background buffer that interventions draw from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ces.envs.noise import read_noise
from ces.envs.world import World
from ces.episode import Background, Episode
from ces.errors import InputError
from ces.policy import Policy
from ces.progress import track
from ces.seeding import generator
from ces.settings import MAX_STEPS, Settings
from ces.variables import encode_all

BACKGROUND_SEEDS = range(1_000, 10_000)
"""Apart from both the development seeds (below) and the publication seeds (above)."""


def record_episode(world: World, policy: Policy, seed: int) -> Episode:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    adapter, core = world.adapter, world.env.unwrapped
    observations, states, hidden, noise, steps = [], [], [], [], []
    for observation, step in _play(world, policy, int(seed)):
        observations.append(observation)
        states.append(adapter.read(core, observation))
        hidden.append(adapter.read_hidden(core))
        noise.append(read_noise(core))
        steps.append(step)
    # Interventions build observations from states, so the two must say the same.
    if not np.allclose(adapter.to_observations(np.array(states)), observations, 1e-4, 1e-5):
        raise InputError(
            f"a wrapper changes the observations of {world.id}; move that step into the agent, or "
            "pass set_state(env.unwrapped, observation) to undo it"
        )
    actions, rewards, ended = zip(*steps[1:], strict=True)
    return Episode(
        env=world.id,
        env_kwargs=world.kwargs,
        seed=int(seed),
        state_variables=adapter.states,
        action_variables=adapter.actions,
        states=np.array(states),
        actions=adapter.to_actions(np.array(actions)),
        rewards=np.array(rewards, float),
        hidden=np.array(hidden),
        noise=np.array(noise, np.uint64),
        terminated=bool(ended[-1]),
    )


def require_own_episode(world: World, episode: Episode) -> None:
    """Refuse a stored episode from another env. Replaying its steps then checks the physics."""
    given, own = (
        [(variable.kind, variable.width) for variable in variables]
        for variables in (
            episode.state_variables + episode.action_variables,
            world.adapter.states + world.adapter.actions,
        )
    )
    if given != own:
        raise InputError(f"the episode was recorded in {episode.env}, which is not like {world.id}")


def record_pool(
    world: World, policy: Policy, episodes: int, seed: int, *, avoid: int | None = None
) -> Background:
    """Every step of some background episodes, none of them with the seed `avoid`."""
    seeds = [
        s for s in generator("pool", seed).permutation(BACKGROUND_SEEDS).tolist() if s != avoid
    ]
    runs = []
    for episode_seed in track(seeds[:episodes], "Recording the background"):
        observations, steps = zip(*_play(world, policy, episode_seed), strict=True)
        states = world.adapter.to_states(np.array(observations[:-1]))
        runs.append((states, world.adapter.to_actions(np.array([step[0] for step in steps[1:]]))))
    return _pool(world, runs)


def draw_background(pool: Background, settings: Settings) -> Background:
    rng = generator("background", settings.background_seed)
    size, count = len(pool.pool_states), settings.background
    if settings.background_sampling == "uniform" or size <= count:
        return replace(pool, rows=rng.choice(size, count, replace=size < count))
    points = np.column_stack(
        [
            encode_all(pool.state_variables, pool.pool_states),
            encode_all(pool.action_variables, pool.pool_actions),
        ]
    )
    spread = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), np.inf)
    # Rounded, so that a change of unit can't reorder ties.
    points = ((points - points.mean(axis=0)) / spread).round(4)
    cells = _split(points, np.arange(size), count)
    return replace(pool, rows=rng.permutation([rng.choice(np.sort(cell)) for cell in cells]))


def make_background(
    world: World, policy: Policy, episode: Episode, settings: Settings
) -> Background:
    if settings.background_source == "own_episode":
        pool = _pool(world, [(episode.states[:-1], episode.actions)])
    else:
        episodes, seed = settings.background_episodes, settings.background_seed
        pool = record_pool(world, policy, episodes, seed, avoid=episode.seed)
    return draw_background(pool, settings)


def _split(points: np.ndarray, rows: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Cut the rows into `count` cells of equal size, each time across the widest column."""
    if count == 1:
        yield rows
        return
    widest = points[rows].var(axis=0).round(3).argmax()
    rows = rows[np.argsort(points[rows, widest], kind="stable")]
    cut = len(rows) * (count // 2) // count
    yield from _split(points, rows[:cut], count // 2)
    yield from _split(points, rows[cut:], count - count // 2)


def _pool(world: World, runs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Background:
    states, actions = zip(*runs, strict=True)
    lengths = [len(run) for run in states]
    return Background(
        state_variables=world.adapter.states,
        action_variables=world.adapter.actions,
        pool_states=np.concatenate(states),
        pool_actions=np.concatenate(actions),
        last=np.repeat(np.cumsum(lengths) - 1, lengths),
        rows=np.arange(sum(lengths)),
    )


def _play(world: World, policy: Policy, seed: int) -> Iterator[tuple[np.ndarray, Any]]:
    """Each observation, with the (action, reward, terminated) that led to it; None at first."""
    episode = f" of the episode with seed {seed}"
    try:
        observation = np.array(world.env.reset(seed=seed)[0])
    except Exception as error:
        raise InputError(
            f"env.reset(seed={seed}) raised {type(error).__name__}: {error}"
        ) from error
    if observation.shape != world.env.observation_space.shape or not np.isfinite(observation).all():
        raise InputError(
            f"env.reset(seed={seed}) must give (observation, info), with finite numbers of shape "
            f"{world.env.observation_space.shape}, but the observation at step 0 is {observation}"
        )
    yield observation, None
    for t in range(MAX_STEPS):
        action = world.adapter.to_env_actions(policy.act(observation[None].copy(), t, episode))[0]
        try:
            raw, reward, terminated, truncated, _ = world.env.step(action.copy())
            observation, reward = np.array(raw), float(reward)
        except Exception as error:
            raise InputError(
                f"the env raised {type(error).__name__} at step {t}{episode}: {error}"
            ) from error
        if not math.isfinite(observation.sum() + reward):
            raise InputError(f"the env gave NaN or infinity at step {t}{episode}")
        yield observation, (action, reward, terminated)
        if terminated or truncated:
            return
    raise InputError(
        f"the episode with seed {seed} runs past the limit of {MAX_STEPS:,} steps; end it sooner "
        "with gymnasium.wrappers.TimeLimit, or the env argument max_episode_steps"
    )
