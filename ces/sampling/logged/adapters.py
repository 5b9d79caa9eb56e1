"""A log's variables: those of the agent's env if that is known, or else the log's own columns."""

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.agents.home import home_env
from ces.agents.protocol import Agent
from ces.agents.wrappers import fitted
from ces.core.episode import Episode
from ces.core.errors import InputError, Notice
from ces.core.seeds import generator
from ces.core.settings import MAX_VARIABLES
from ces.core.variables import Variable, names_of
from ces.envs import Groups, Names, World, open_env
from ces.envs.adapter import Adapter
from ces.envs.custom import Observed
from ces.envs.naming import arranged, rename
from ces.envs.spaces import MAX_CATEGORIES, Batch, from_values, width

_PROBES = 512


class EnvFreeAdapter(Adapter):
    """Another adapter's variables, with no env behind them."""

    def __init__(self, known: Adapter) -> None:
        for name in Adapter.__annotations__:
            setattr(self, name, getattr(known, name))
        self._known, self.settable, self.renders = known, False, False

    @property
    def base(self) -> Adapter:
        return self._known.base

    def to_states(self, observations: Batch) -> np.ndarray:
        return self._known.to_states(observations)

    def to_observations(self, states: np.ndarray) -> Batch:
        return self._known.to_observations(states)

    def to_masks(self, states: np.ndarray) -> np.ndarray | None:
        return self._known.to_masks(states)

    def outcome(self, episode: Episode) -> tuple[str, bool | None]:
        """A log that merely stops may have ended in any way."""
        whole = episode.terminated and episode.final_state and np.isfinite(episode.total_reward)
        if whole or not episode.logged:
            return self._known.outcome(episode)
        return {True: "succeeded", False: "failed", None: "ended"}[episode.success], episode.success


def adapter_without_env(
    agent: Agent,
    log: Sequence[Episode],
    names: Names | None,
    groups: Groups | None,
) -> tuple[Agent, Adapter]:
    """Also the agent, which is wrapped if it answers in the log's words."""
    if agent.trained:
        adapter = _of_spaces(agent.trained.observation_space, agent.trained.action_space)
    else:
        agent, adapter = _of_function(agent, log)
    name_after_log(adapter, log[0])
    adapter = arranged(adapter, names, groups)
    if (count := len(adapter.states) + len(adapter.actions)) > MAX_VARIABLES:
        raise InputError(
            f"the log has {count} state and action variables and the limit is {MAX_VARIABLES}; "
            "make columns that belong together one variable, with groups= (--group)"
        )
    return agent, adapter


def name_after_log(adapter: Adapter, episode: Episode) -> None:
    """Put the log's names in place of s0, s1, … and a0, a1, …."""
    given = {}
    for role, own, logged in (
        ("states", adapter.states, episode.state_variables),
        ("actions", adapter.actions, episode.action_variables),
    ):
        numbered = all(re.fullmatch(r"[sa]\d[\d_]*", variable.name) for variable in own)
        if numbered and len(own) == len(logged):
            given[role] = names_of(logged)
    rename(adapter, given)


def as_numbers(variables: Sequence[Variable], values: np.ndarray) -> np.ndarray:
    """(n, variables) as the env had them: a category that is a numeral becomes that number."""
    numbers = np.array(values, float)
    for i, variable in enumerate(variables):
        if variable.labels and not has_words(variable):
            numbers[:, i] = np.array(variable.labels, float)[values[:, i].astype(int)]
    return numbers


def has_words(variable: Variable) -> bool:
    return any(label[:1].isalpha() for label in variable.labels)


def known_world(
    agent: Agent,
    episode: Episode,
    env_kwargs: Mapping[str, Any] | None,
    names: Names | None,
    groups: Groups | None,
) -> World | None:
    """The env that the agent or the log names, if that can be made here and fits."""
    if episode.env not in gym.registry:  # an id from a file may not import a module
        episode = replace(episode, env="")
    with suppress(InputError), warnings.catch_warnings(action="ignore", category=Notice):
        source, kwargs = home_env(agent.trained, None, env_kwargs, episode)
        world = open_env(source, env_kwargs=kwargs, names=names, groups=groups, masked=agent.masked)
        if agent.trained:
            fitted(agent.trained, world.env).check(world.env)
        return world
    return None


def _of_spaces(observations: Any, actions: Any) -> Adapter:
    like: Any = SimpleNamespace(observation_space=observations, action_space=actions)
    return Observed(like)


def _of_function(agent: Agent, log: Sequence[Episode]) -> tuple[Agent, Adapter]:
    """For a plain function: observations like the log's, and actions like its answers to them."""
    first = log[0]
    alike = [run for run in log if run.state_variables == first.state_variables]
    states = as_numbers(first.state_variables, np.concatenate([run.states for run in alike]))
    exact = (d for d in (np.int64, np.float32) if np.array_equal(states.astype(d), states))
    with np.errstate(over="ignore", invalid="ignore"):
        dtype = next(exact, np.float64)
    observations = _space_of(first.observation_shapes or states.shape[1:], dtype)
    if width(observations) != states.shape[1]:  # states= chose only some parts of a Dict
        observations = _space_of(states.shape[1:], dtype)
    # Shuffling each column by itself brings out answers that the agent gives only to mixed states.
    rng = generator("probes")
    probes = rng.choice(states, _PROBES).astype(dtype)
    try:
        batch = from_values(observations, np.vstack([probes, rng.permuted(probes, axis=0)]))
        answers = np.asarray(
            agent.act(batch, memory=None)[0] if agent.remembers else agent.act(batch)
        )
        answers = answers.reshape(2 * _PROBES, len(first.action_variables))
    except Exception as error:
        raise InputError(
            f"the agent must map a batch of the log's states, of shape (n, {states.shape[1]}), to "
            f"its {len(first.action_variables)} action(s), but {type(error).__name__}: {error}"
        ) from error
    if answers.dtype.kind not in "UO":
        return agent, _of_spaces(observations, _action_space(answers, alike))
    known = {label for variable in first.action_variables for label in variable.labels}
    words = tuple(sorted({*known, *map(str, answers.ravel())}))
    adapter = _of_spaces(observations, spaces.MultiDiscrete([len(words)] * answers.shape[1]))
    adapter.actions = tuple(replace(variable, labels=words) for variable in adapter.actions)
    return replace(agent, act=partial(_in_codes, agent.act, words)), adapter


def _space_of(shapes: Any, dtype: Any) -> Any:
    if isinstance(shapes, dict):
        return spaces.Dict([(key, _space_of(part, dtype)) for key, part in shapes.items()])
    return spaces.Box(-np.inf, np.inf, tuple(shapes), dtype)


def _action_space(answers: np.ndarray, log: Sequence[Episode]) -> Any:
    """Discrete where the log has words, or where both it and the agent give a few integers."""
    variables = log[0].action_variables
    worded = np.array(list(map(has_words, variables)))
    logged = as_numbers(variables, np.concatenate([run.actions for run in log]))
    values = np.vstack([answers, np.where(worded, answers[0], logged)])
    low, sizes = values.min(axis=0), np.ptp(values, axis=0) + 1
    whole = (answers.dtype.kind in "biu" or worded.all()) and (values == np.rint(values)).all()
    if not whole or sizes.max() > MAX_CATEGORIES:
        return spaces.Box(-np.inf, np.inf, answers.shape[1:], np.float64)
    sizes = np.maximum(sizes, [len(variable.labels) for variable in variables])
    return spaces.MultiDiscrete(sizes.astype(int), start=low.astype(int))


def _in_codes(act: Any, words: tuple[str, ...], observations: Batch, **memory: Any) -> Any:
    answer = act(observations, **memory)
    codes = np.vectorize(words.index)(np.asarray(answer[0] if memory else answer, str))
    return (codes, answer[1]) if memory else codes
