"""The method from end to end: record, group into frames, work backward, tell it forward."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ces.agents import as_agent
from ces.assembly import assemble
from ces.envs import EnvSource, Names, open_env
from ces.envs.custom import SetState
from ces.envs.world import World
from ces.episode import Background, Episode
from ces.errors import InputError
from ces.explanation import Explanation
from ces.frames import group
from ces.graph import backward
from ces.graph.candidates import needs_screening
from ces.grouping import Grouping
from ces.pictures import take_pictures
from ces.policy import Policy
from ces.problem import Problem
from ces.recording import check_decisions, make_background, record_episode, require_own_episode
from ces.settings import MAX_TABLE_INPUTS, Settings, resolve_settings
from ces.simulators import open_simulator


def explain(
    agent: Any,
    env: EnvSource | None = None,
    *,
    seed: int = 0,
    episode: Episode | None = None,
    preset: str | None = None,
    settings: Settings | None = None,
    engine: str | None = None,
    background: int | None = None,
    background_seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
    pictures: bool = True,
) -> Explanation:
    """Explain one episode. ``print`` the result to read it, or pass it to `ces.save`.

    Args:
        agent: From `ces.load_agent`, a live stable-baselines3 model, or any batch callable.
        env: A Gymnasium id, a factory or an instance. By default, the env that the agent names.
        seed: Plays the episode ``env.reset(seed=seed)``, unless `episode` is given.
        episode: One from `ces.record` or `ces.load`.
        preset: "faithful", the default, or "thesis".
        settings: Reaches every knob. `engine`, `background` and `background_seed` go on top.
        engine: "gymnasium" for the stock simulator; "compiled" to insist on a kernel.
        background: Samples per intervention.
        background_seed: Seeds the background's episodes and the draw from them.
        env_kwargs: Arguments for the id or the factory.
        set_state: For an env that CES doesn't know: ``set_state(env.unwrapped, observation)``.
        names: Names for the states, optionally followed by those of the actions.
        pictures: Whether to render the episode, for the comic strip and the page.
    """
    settings = resolve_settings(
        preset, settings, engine=engine, background=background, background_seed=background_seed
    )
    problem = pose(
        agent,
        env,
        settings=settings,
        seed=seed,
        episode=episode,
        env_kwargs=env_kwargs,
        set_state=set_state,
        names=names,
    )
    check_decisions(problem.policy, problem.episode)
    return solve(problem, pictures=pictures)


def record(
    agent: Any,
    env: EnvSource | None = None,
    *,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
) -> Episode:
    """Play one episode, to be stored with `ces.save` or explained with ``episode=``."""
    world, policy = open_subject(agent, env, env_kwargs, set_state, names)
    return record_episode(world, policy, seed)


def pose(
    agent: Any,
    env: EnvSource | None,
    *,
    settings: Settings,
    seed: int = 0,
    episode: Episode | None = None,
    grouping: Grouping | None = None,
    background: Background | None = None,
    cache: Path | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
) -> Problem:
    """All that comes before the interventions. What is not given is recorded or computed."""
    if episode is not None and not isinstance(episode, Episode):
        raise InputError("episode must come from ces.record or ces.load; for a number, use seed=")
    if episode is not None and (env is None or isinstance(env, str)) and not env_kwargs:
        env, env_kwargs = env or episode.env, episode.env_kwargs
    world, policy = open_subject(agent, env, env_kwargs, set_state, names)
    adapter = world.adapter
    _require_solvable(len(adapter.states) + len(adapter.actions), settings)
    if episode is None:
        episode = record_episode(world, policy, seed)
    else:
        require_own_episode(world, episode)
        episode = replace(episode, state_variables=adapter.states, action_variables=adapter.actions)
    simulator = open_simulator(world, episode, settings.engine)
    if grouping is None:
        limit = settings.max_frame_length
        longest = adapter.max_frame_length if limit == "env" else limit
        grouping = group(episode.actions, episode.action_variables, settings, longest)
    if background is None:
        background = make_background(world, policy, episode, settings)
    return Problem(world, policy, simulator, episode, grouping, background, settings, cache)


def solve(problem: Problem, *, pictures: bool = False) -> Explanation:
    # A threaded matrix product may add in another order, and so give other bytes.
    with threadpool_limits(1, "blas"):
        graph = backward(problem)
        boundaries = problem.grouping.boundaries
        taken = take_pictures(problem.world, problem.episode, boundaries) if pictures else {}
        return assemble(problem, graph, taken)


def open_subject(
    agent: Any,
    env: EnvSource | None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
) -> tuple[World, Policy]:
    """The agent in its env. An agent's own env arguments apply unless the caller gives others."""
    agent = as_agent(agent)
    if (env := getattr(agent, "env_id", None) if env is None else env) is None:
        raise InputError("the agent does not say which env it is for; name one, as with --env")
    if isinstance(env, str) and hasattr(agent, "kwargs_for"):
        env_kwargs = {**agent.kwargs_for(env), **(env_kwargs or {})}
    world = open_env(env, env_kwargs=env_kwargs, set_state=set_state, names=names)
    return world, Policy(agent, world)


def _require_solvable(inputs: int, settings: Settings) -> None:
    if settings.solver in ("joint", "whole_graph") and needs_screening(inputs, settings):
        raise InputError(
            f"the {settings.solver} solver needs full tables, so search=auto and at most "
            f"{MAX_TABLE_INPUTS} states and actions (this env has {inputs}); use solver=exact"
        )
