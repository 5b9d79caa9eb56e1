"""`ces.read_log`. Every source becomes a `Table` of columns, and that becomes episodes."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.formats.foreign import refuse_foreign
from ces.formats.logs.arrays import (
    SUFFIXES,
    of_dataset,
    of_frame,
    of_mapping,
    open_dataset,
    read_numpy,
)
from ces.formats.logs.episodes import to_episodes
from ces.formats.logs.text import read_text


def read_log(
    source: Any,
    *,
    states: Sequence[str] | None = None,
    actions: Sequence[str] | None = None,
    episodes: Sequence[str] | None = None,
) -> list[Episode]:
    """Read logged episodes, to explain with ``ces.explain(agent, episode=…, others=…)``.

    Args:
        source: A CSV, TSV or NPZ file; a pandas DataFrame; a mapping of arrays, as D4RL gives; or
            a local Minari dataset, its folder or its id.
        states: The columns that the agent observes, in the order in which it takes them. An
            array's name stands for all its columns. By default, those named like ``observations``.
        actions: The columns of its actions, likewise. By default, those named like ``actions``.
        episodes: The columns that tell episodes, or streams of them, apart, such as
            ``["run", "env_id"]``. Flags still end an episode within a stream. By default, a column
            named like ``episode``.

    Rewards, seeds and flags are found by their columns' names; docs/logs.md lists them. A log that
    contradicts itself is refused.
    """
    keys = None if episodes is None else _names(episodes, "episodes")
    wanted = _names(states, "states"), _names(actions, "actions"), keys
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        refuse_foreign(path, "a log")
        if path.suffix.lower() in SUFFIXES:
            return to_episodes(read_numpy(path), *wanted)
        if path.is_file() or not (path.is_dir() or re.search(r"-v\d+$", path.name)):
            return to_episodes(read_text(path, [*wanted[0], *wanted[1]]), *wanted)
        source = open_dataset(os.fspath(source))
    if hasattr(source, "iterate_episodes"):
        table, shapes = of_dataset(source)
        return to_episodes(table, *wanted, observation_shapes=shapes, **_env_of(source.env_spec))
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return to_episodes(of_frame(source), *wanted)
    if isinstance(source, Mapping):
        table, shapes = of_mapping(source)
        return to_episodes(table, *wanted, observation_shapes=shapes)
    raise InputError(
        f"a {type(source).__name__} is no log; pass a file's path, a DataFrame, a mapping of "
        "arrays or a Minari dataset"
    )


def _names(given: Sequence[str] | None, keyword: str) -> list[str]:
    if given is None or isinstance(given, str):
        given = given.split(",") if given else []
    try:
        return [str(name).strip() for name in given]
    except TypeError:
        raise InputError(f"{keyword} must list the names of columns, not {given!r}") from None


def _env_of(spec: Any) -> dict[str, Any]:
    """The id and the arguments that a dataset was recorded with, if those say it all."""
    from gymnasium import registry

    if spec is None or spec.additional_wrappers:
        return {}
    kwargs = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
    if spec.max_episode_steps != registry.get(spec.id, spec).max_episode_steps:
        kwargs["max_episode_steps"] = spec.max_episode_steps or -1  # -1 is Gymnasium's "no limit"
    return {"env": spec.id, "env_kwargs": kwargs}
