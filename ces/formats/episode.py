"""Episodes and backgrounds as NPZ files."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, NonNegativeInt, ValidationError

from ces.core.episode import Background, Episode
from ces.core.errors import InputError, refusal
from ces.core.features import fits_rows
from ces.core.variables import Variable
from ces.formats.files import pack_arrays, read_arrays, write_file

EPISODE_FORMAT, BACKGROUND_FORMAT = 3, 2
"""Format 2 adds groups, masks and logs, and 3 `_LATEST`. A file has the lowest that holds it."""
_LATEST = ("success", "observation_shapes")
_EPISODE_ARRAYS = ("states", "actions", "rewards", "hidden", "noise")
_BACKGROUND_ARRAYS = ("pool_states", "pool_actions", "last", "rows")


class _Variables(BaseModel):
    state_variables: tuple[Variable, ...]
    action_variables: tuple[Variable, ...]


class _EpisodeHeader(_Variables):
    env: str
    env_kwargs: dict[str, Any]
    seed: NonNegativeInt
    terminated: bool
    logged: bool = False
    seeded: bool = True
    final_state: bool = True
    success: bool | None = None
    observation_shapes: dict[str, Any] | None = None


def save_episode(episode: Episode, path: Path) -> None:
    header = {name: getattr(episode, name) for name in ("env", "env_kwargs", "seed", "terminated")}
    arrays = {name: getattr(episode, name) for name in _EPISODE_ARRAYS}
    if episode.logged:
        header |= {name: getattr(episode, name) for name in ("logged", "seeded", "final_state")}
    version = 2 if episode.logged or episode.states.shape[1] > len(episode.state_variables) else 1
    if latest := {key: value for key in _LATEST if (value := getattr(episode, key)) is not None}:
        header, version = header | latest, 3
    write_file(path, pack_arrays("episode", version, header | _variables(episode), arrays))


def load_episode(path: Path) -> Episode:
    header, arrays = _read(path, "episode", EPISODE_FORMAT, _EpisodeHeader, _EPISODE_ARRAYS)
    episode, steps = Episode(**header | arrays), arrays["rewards"].size
    _require_sound(
        path,
        steps > 0
        and episode.rewards.shape == (steps,)
        and (episode.logged or bool(np.isfinite(episode.total_reward)))
        and fits_rows(episode.states, steps + 1, episode.state_variables)
        and fits_rows(episode.actions, steps, episode.action_variables)
        and episode.actions.shape[1] == len(episode.action_variables)
        and episode.hidden.shape[:-1] == (steps + 1,)
        and (episode.noise.shape, episode.noise.dtype) == ((steps + 1, 6), np.uint64),
    )
    return episode


def save_background(background: Background, path: Path) -> None:
    arrays = {name: getattr(background, name) for name in _BACKGROUND_ARRAYS}
    version = 2 if background.pool_states.shape[1] > len(background.state_variables) else 1
    write_file(path, pack_arrays("background", version, _variables(background), arrays))


def load_background(path: Path) -> Background:
    header, arrays = _read(path, "background", BACKGROUND_FORMAT, _Variables, _BACKGROUND_ARRAYS)
    background, size = Background(**header | arrays), arrays["last"].size
    _require_sound(
        path,
        fits_rows(background.pool_states, size, background.state_variables)
        and fits_rows(background.pool_actions, size, background.action_variables)
        and all(
            rows.ndim == 1 and rows.dtype.kind == "i" and np.isin(rows, np.arange(size)).all()
            for rows in (background.last, background.rows)
        ),
    )
    return background


def _variables(source: Episode | Background) -> dict[str, Any]:
    fields = {key: getattr(source, key) for key in _Variables.model_fields}
    return _Variables(**fields).model_dump(mode="json")


def _read(
    path: Path, kind: str, version: int, model: type[BaseModel], names: tuple[str, ...]
) -> tuple[dict[str, Any], dict[str, Any]]:
    header, arrays = read_arrays(path, kind, version)
    _require_sound(
        path,
        set(arrays) == set(names)
        and all(array.dtype.kind in "fiu" for array in arrays.values())
        and all(np.isfinite(arrays[name]).all() for name in names if name != "rewards"),
    )
    try:
        return dict(model.model_validate(header)), arrays
    except ValidationError as error:
        raise refusal(f"{path} is not a sound {kind}", error) from None


def _require_sound(path: Path, sound: bool) -> None:
    if not sound:
        raise InputError(f"{path} is damaged: its arrays are missing, or do not fit together")
