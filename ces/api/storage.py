"""`ces.save` and `ces.load`.

Audits, diagnoses and drawing bring slow imports, so each is imported only when it is met.
"""

import os
from functools import partial
from pathlib import Path
from typing import Any

from ces.api.results import presented
from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.records.diagnosis import Diagnosis
from ces.core.records.explanation import Explanation
from ces.formats.episode import load_episode, save_episode
from ces.formats.explanation import explanation_files, load_explanation
from ces.formats.files import read_file, writing
from ces.formats.folder import Files, require_output, write_output
from ces.formats.foreign import refuse_foreign
from ces.formats.sealed import read_json
from ces.render.text.narrative import tell

_DRAWN = ("json", "txt", "png", "html", "pictures.npz")
_KINDS = ("explanation", "diagnosis", "audit")


def _draw_explanation(value: Explanation, detail: str) -> Files:
    from ces.engines.workers import beside
    from ces.render.pages.explanation import explanation_page
    from ces.render.pictures import album_of

    album = album_of(value)
    strip = beside(partial(_strip, value, detail, album))
    stored = explanation_files(value, Path("explanation.json"))
    page = explanation_page(value, detail, album=album)
    return {
        "explanation.txt": tell(value, detail) + "\n",
        "explanation.png": strip(),
        "explanation.html": page,
        **{path.name: content for path, content in stored.items()},
    }


def _strip(value: Explanation, detail: str, album: Any) -> bytes:
    from ces.render.figures.strip import STRIP_DPI, comic_strip
    from ces.render.figures.style import figure_bytes

    return figure_bytes(comic_strip(value, detail, album=album), "png", STRIP_DPI)


def require_room(folder: str | os.PathLike[str], kind: str) -> None:
    """Before the long work: refuse a folder that `save` would refuse after it."""
    require_output(folder, kind, [f"{kind}.{ending}" for ending in _DRAWN])


def save(value: Any, path: str | os.PathLike[str], *, detail: str = "normal") -> None:
    """Write an explanation or a diagnosis into a folder, or an episode to an ``.npz`` file.

    The folder gets ``explanation.json`` or ``diagnosis.json``, ``.txt``, ``.png`` and ``.html``,
    and the pictures. They replace earlier ones there, and never a file that CES didn't write.
    """
    if isinstance(value, Episode):
        _require_no_other_file(Path(path))
        save_episode(value, Path(path))
    elif isinstance(value, Explanation):
        require_room(path, "explanation")
        write_output(path, "explanation", _draw_explanation(value, detail))
    elif isinstance(value, Diagnosis):
        from ces.api.diagnosis import diagnosis_files

        require_room(path, "diagnosis")
        write_output(path, "diagnosis", diagnosis_files(value))
    else:
        raise InputError(
            f"only an explanation, diagnosis or episode can be saved, not {value!r}; "
            "an audit or a leaderboard is written as it runs, so give it out="
        )


def load(path: str | os.PathLike[str]) -> Any:
    """Read an explanation, a diagnosis or an audit (its JSON or its folder), or an episode.

    A folder that holds several kinds gives the first in that order; name the file for another.
    """
    path = Path(path)
    if os.path.isdir(path):  # noqa: PTH112, since Path.is_dir raises on a path too long
        files = [path / f"{name}.json" for name in _KINDS]
        if not (found := [file for file in files if file.exists()]):
            raise InputError(f"{path} holds no {' or '.join(file.name for file in files)}")
        path = found[0]
    refuse_foreign(path, "a result")
    if read_file(path).startswith(b"PK"):
        return load_episode(path)
    keys = read_json(path, "write it again")
    if "importance" in keys:
        from ces.api.diagnosis import read_diagnosis

        return read_diagnosis(path)
    if "runs" in keys:
        from ces.api.audit_results import load_audit

        return load_audit(path)
    return presented(load_explanation(path))  # For any other file, this says what is missing.


def _require_no_other_file(path: Path) -> None:
    with writing(path):
        if not path.is_file() or not path.stat().st_size:
            return
    try:
        load_episode(path)
    except InputError:
        raise InputError(
            f"{path} exists and is no sound episode, so it is left alone; move it, or name "
            "another file"
        ) from None
