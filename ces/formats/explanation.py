"""An explanation as JSON, with its pictures beside it."""

from pathlib import Path

import numpy as np

from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.core.records.explanation import FORMAT, Explanation
from ces.formats.files import pack_arrays, read_arrays
from ces.formats.sealed import seal, unseal

PICTURES_FORMAT = 1


def explanation_files(explanation: Explanation, path: Path) -> dict[Path, bytes | str]:
    """The contents of the JSON file at `path`, and of the pictures beside it, if there are any."""
    files: dict[Path, bytes | str] = {}
    if explanation.pictures:
        arrays = {str(t): np.frombuffer(data, np.uint8) for t, data in explanation.pictures.items()}
        header = {"trajectory": _trajectory_hash(explanation)}
        files[pictures_path(path)] = pack_arrays("pictures", PICTURES_FORMAT, header, arrays)
    return {**files, path: explanation_json(explanation)}


def load_explanation(path: Path) -> Explanation:
    explanation = unseal(path, Explanation, FORMAT, "write it again", editable=True)
    if not (beside := pictures_path(path)).exists():
        return explanation.model_copy(update={"pictures": {}})
    header, arrays = read_arrays(beside, "pictures", PICTURES_FORMAT)
    if header.get("trajectory") != _trajectory_hash(explanation) or not "".join(arrays).isdecimal():
        raise InputError(f"{beside} shows another episode than {path}; remove it")
    pictures = {int(step): data.tobytes() for step, data in arrays.items()}
    return explanation.model_copy(update={"pictures": pictures})


def pictures_path(path: Path) -> Path:
    return path.with_suffix(".pictures.npz")


def _trajectory_hash(explanation: Explanation) -> str:
    return content_hash(explanation.trajectory.states)


def explanation_json(explanation: Explanation) -> str:
    return seal(explanation, "frames")
