"""Choose the env to play in, where the caller names none or gives no arguments for it."""

from collections.abc import Mapping
from typing import Any

from ces.agents.trained import TrainedAgent
from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.envs.mujoco import id_for_agent


def home_env(
    trained: TrainedAgent | None,
    env: Any,
    env_kwargs: Mapping[str, Any] | None,
    episode: Episode | None = None,
) -> tuple[Any, Mapping[str, Any] | None]:
    """An id, a factory or an instance, and its arguments.

    The caller's go first; then a live model's own env, the episode's, and those the agent names.
    """
    own = trained.own_env if trained else None
    if own and not env_kwargs and (env is None or id(env) in own.originals):
        if own.obstacle:
            raise InputError(f"{own.obstacle}; pass env= a factory that builds it as in training")
        return own.make, None
    if episode is not None and (env is None or isinstance(env, str)) and not env_kwargs:
        env, env_kwargs = env or episode.env or None, episode.env_kwargs
    if env is None and trained:
        env = trained.env_id
    if env is None:
        raise InputError("the agent does not say which env it is for; name one, as with --env")
    if isinstance(env, str) and trained:
        env_kwargs = {**trained.kwargs_for(env), **(env_kwargs or {})}
        env = id_for_agent(env, env_kwargs, trained.env_id, trained.observation_space.shape)
    return env, env_kwargs
