"""Open a Subject for logged episodes. It has an env only if one is named and replays the log."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium as gym

from ces.agents import as_agent
from ces.agents.policy import Policy
from ces.agents.protocol import declare
from ces.agents.wrappers import fitted
from ces.core.episode import Background, Episode
from ces.core.errors import InputError, notify
from ces.core.records.coverage import Omission
from ces.core.seeds import generator
from ces.core.settings import MAX_STEPS, Settings
from ces.envs import EnvSource, Groups, Names, Success
from ces.envs.custom import SetState
from ces.envs.success import require_success
from ces.sampling.logged.adapters import (
    EnvFreeAdapter,
    adapter_without_env,
    known_world,
    name_after_log,
)
from ces.sampling.logged.checks import Unreplayable, check_reproduction, replay
from ces.sampling.logged.translation import translate
from ces.sampling.recording import draw_background, pool_of, rejudged
from ces.sampling.subject import Subject, open_subject


class OpenedLog(NamedTuple):
    subject: Subject
    """It has a world only if an env replayed the episode."""
    episode: Episode
    """In the subject's variables."""
    background: Background | None
    """From the other episodes; None if it is to be recorded, as usual."""
    omitted: list[Omission]
    namesake: gym.Env | None
    """The env whose variables these are, even if it is not played."""


def open_logged(
    agent: Any,
    env: EnvSource | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
    *,
    episode: Episode | None,
    others: Iterable[Episode] | None,
    groups: Groups | None = None,
    success: Success | None = None,
    settings: Settings,
) -> OpenedLog:
    """Only an env that the caller names is played. One that the agent names just gives names."""
    if not isinstance(episode, Episode):
        raise InputError("others= goes with episode=, which must be one of those from ces.read_log")
    if len(episode) > MAX_STEPS:
        raise InputError(
            f"the episode has {len(episode):,} steps and the limit is {MAX_STEPS:,}; if the log "
            "holds several, give it a column called episode"
        )
    log = [episode, *_draw_others(episode, others, settings)]
    require_success(success)
    live = None
    if env is None:
        opened = declare(function := as_agent(agent))
        if world := known_world(opened, episode, env_kwargs, names, groups):
            opened = declare(as_agent(function, world.env))
            opened = declare(fitted(opened.trained, world.env)) if opened.trained else opened
    else:
        live = open_subject(
            agent,
            env,
            env_kwargs,
            set_state,
            names,
            episode=episode,
            groups=groups,
            success=success,
        )
        opened, world = live.policy.agent, live.world
    if world is None:
        opened, adapter = adapter_without_env(opened, log, names, groups)
    else:
        adapter = world.adapter
        if names is None:
            name_after_log(adapter, episode)
    if opened.masked and episode.logged:
        raise InputError(
            f"{opened.name} chooses among legal actions, and a log doesn't say which those were; "
            "explain the episode by its env and its seed"
        )
    adapter.success = success
    translated = translate(Policy(opened, adapter), log)
    subject = Subject(Policy(opened, EnvFreeAdapter(adapter)))
    omitted = check_reproduction(subject.policy, log, translated)
    episode, *rest = translated
    if live:
        try:
            subject, episode = live, replay(live, episode, log[0])
        except Unreplayable as fault:
            omitted.append(Omission(what="the episode in its env", why=str(fault)))
            notify(f"{fault}, so the log is explained without the env")
    if subject.live_world is None:
        episode = adapter.judged(episode)
    elif not log[0].logged:
        episode = rejudged(subject, episode)
    background = _background(subject, episode, rest, settings)
    return OpenedLog(subject, episode, background, omitted, world.env if world else None)


def _draw_others(episode: Episode, others: Any, settings: Settings) -> list[Episode]:
    """At most `background_episodes` of them, without the episode itself."""
    listed = list(others) if isinstance(others, Iterable) else [] if others is None else [others]
    if strangers := [other for other in listed if not isinstance(other, Episode)]:
        raise InputError(
            f"others must list episodes, as ces.read_log gives them, and holds a "
            f"{type(strangers[0]).__name__}"
        )
    rest = [other for other in listed if len(other) != len(episode) or not _same(other, episode)]
    order = generator("others", settings.background_seed).permutation(len(rest))
    return [rest[i] for i in sorted(order[: settings.background_episodes])]


def _same(one: Episode, other: Episode) -> bool:
    return replace(one, seed=other.seed).digest == other.digest


def _background(
    subject: Subject, episode: Episode, others: list[Episode], settings: Settings
) -> Background | None:
    own = settings.background_source == "own_episode"
    if not others and not own:
        if subject.live_world:
            return None
        notify(
            "there is no other episode, so the background comes from this one, and a state that "
            "stays the same in it can't show as a cause; pass more episodes (others=)"
        )
    runs = [(run.states[:-1], run.actions) for run in ([] if own else others) or [episode]]
    return draw_background(pool_of(subject, runs), settings)
