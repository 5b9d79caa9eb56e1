"""Versioned, atomic reading and writing of explanations, episodes and backgrounds."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, NonNegativeInt, ValidationError

from ces.episode import Background, Episode
from ces.errors import InputError, refusal
from ces.explanation import FORMAT, Explanation
from ces.files import (
    content_hash,
    pack_arrays,
    read_arrays,
    read_file,
    require_format,
    require_writable,
    write_file,
    write_files,
)
from ces.narrative import tell
from ces.variables import Variable

EPISODE_FORMAT = BACKGROUND_FORMAT = PICTURES_FORMAT = 1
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


def save(
    value: Explanation | Episode, path: str | os.PathLike[str], *, detail: str = "normal"
) -> None:
    """Write an explanation into a folder, or an episode to a file such as ``episode.npz``.

    The folder gets ``explanation.json``, ``.txt``, ``.png`` and ``.html``, and the pictures.
    """
    path = Path(path)
    if isinstance(value, Episode):
        save_episode(value, path)
        return
    if not isinstance(value, Explanation):
        raise InputError(f"only an explanation or an episode can be saved, not {value!r}")
    from ces.render.page import explanation_page
    from ces.render.strip import comic_strip
    from ces.render.style import figure_bytes

    require_writable(path)
    write_files(
        {
            path / "explanation.txt": tell(value, detail) + "\n",
            path / "explanation.png": figure_bytes(comic_strip(value, detail), "png"),
            path / "explanation.html": explanation_page(value, detail),
            **explanation_files(value, path / "explanation.json"),
        }
    )
    if not value.pictures:
        _pictures_path(path / "explanation.json").unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an explanation (its JSON file or its folder), or an episode (``.npz``)."""
    path = Path(path)
    if path.is_dir():
        path /= "explanation.json"
    content = read_file(path)
    return load_episode(path) if content.startswith(b"PK") else _explanation(content, path)


def explanation_json(explanation: Explanation) -> str:
    """One line a top-level key and a frame: small, and still fit for a diff."""
    lines = []
    for key, value in explanation.to_dict().items():
        text = json.dumps(value)
        if key == "frames":
            text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        lines.append(f' "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def explanation_files(explanation: Explanation, path: Path) -> dict[Path, bytes | str]:
    """The contents of the JSON file at `path`, and of the pictures beside it, if there are any."""
    files: dict[Path, bytes | str] = {}
    if explanation.pictures:
        arrays = {str(t): np.frombuffer(data, np.uint8) for t, data in explanation.pictures.items()}
        header = {"trajectory": _trajectory_hash(explanation)}
        files[_pictures_path(path)] = pack_arrays("pictures", PICTURES_FORMAT, header, arrays)
    return {**files, path: explanation_json(explanation)}


def save_episode(episode: Episode, path: Path) -> None:
    header = {name: getattr(episode, name) for name in ("env", "env_kwargs", "seed", "terminated")}
    arrays = {name: getattr(episode, name) for name in _EPISODE_ARRAYS}
    write_file(path, pack_arrays("episode", EPISODE_FORMAT, header | _variables(episode), arrays))


def load_episode(path: Path) -> Episode:
    header, arrays = _read(path, "episode", EPISODE_FORMAT, _EpisodeHeader, _EPISODE_ARRAYS)
    episode, steps = Episode(**header | arrays), arrays["rewards"].size
    _require_sound(
        path,
        steps > 0
        and episode.rewards.shape == (steps,)
        and _fits(episode.states, steps + 1, episode.state_variables)
        and _fits(episode.actions, steps, episode.action_variables)
        and episode.hidden.shape[:-1] == (steps + 1,)
        and (episode.noise.shape, episode.noise.dtype) == ((steps + 1, 6), np.uint64),
    )
    return episode


def save_background(background: Background, path: Path) -> None:
    arrays = {name: getattr(background, name) for name in _BACKGROUND_ARRAYS}
    write_file(path, pack_arrays("background", BACKGROUND_FORMAT, _variables(background), arrays))


def load_background(path: Path) -> Background:
    header, arrays = _read(path, "background", BACKGROUND_FORMAT, _Variables, _BACKGROUND_ARRAYS)
    background, size = Background(**header | arrays), arrays["last"].size
    _require_sound(
        path,
        _fits(background.pool_states, size, background.state_variables)
        and _fits(background.pool_actions, size, background.action_variables)
        and all(
            rows.ndim == 1 and rows.dtype.kind == "i" and np.isin(rows, np.arange(size)).all()
            for rows in (background.last, background.rows)
        ),
    )
    return background


def _explanation(content: bytes, path: Path) -> Explanation:
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not an explanation's JSON ({error})") from None
    require_format(path, data.get("format") if isinstance(data, dict) else None, FORMAT)
    checksum = data.pop("checksum", None)
    try:
        explanation = Explanation.model_validate({**data, "pictures": {}})
    except ValidationError as error:
        raise refusal(f"{path} is not a sound explanation", error) from None
    if checksum not in (None, content_hash(data)):
        raise InputError(
            f"{path} has been altered since it was written; "
            'if you edited it on purpose, delete its "checksum" key'
        )
    if not (beside := _pictures_path(path)).exists():
        return explanation
    header, arrays = read_arrays(beside, "pictures", PICTURES_FORMAT)
    if header.get("trajectory") != _trajectory_hash(explanation) or not "".join(arrays).isdecimal():
        raise InputError(f"{beside} shows another episode than {path}; remove it")
    pictures = {int(step): data.tobytes() for step, data in arrays.items()}
    return explanation.model_copy(update={"pictures": pictures})


def _pictures_path(path: Path) -> Path:
    return path.with_suffix(".pictures.npz")


def _trajectory_hash(explanation: Explanation) -> str:
    return content_hash(explanation.trajectory.states)


def _variables(source: Episode | Background) -> dict[str, Any]:
    return {key: list(map(asdict, getattr(source, key))) for key in _Variables.model_fields}


def _read(
    path: Path, kind: str, version: int, model: type[BaseModel], names: tuple[str, ...]
) -> tuple[dict[str, Any], dict[str, Any]]:
    header, arrays = read_arrays(path, kind, version)
    _require_sound(
        path,
        set(arrays) == set(names)
        and all(a.dtype.kind in "fiu" and np.isfinite(a).all() for a in arrays.values()),
    )
    try:
        return dict(model.model_validate(header)), arrays
    except ValidationError as error:
        raise refusal(f"{path} is not a sound {kind}", error) from None


def _fits(values: np.ndarray, rows: int, variables: tuple[Variable, ...]) -> bool:
    return values.shape == (rows, len(variables)) and all(
        variable.kind != "categorical" or np.isin(column, np.arange(variable.width)).all()
        for variable, column in zip(variables, values.T, strict=True)
    )


def _require_sound(path: Path, sound: bool) -> None:
    if not sound:
        raise InputError(f"{path} is damaged: its arrays are missing, or do not fit together")
