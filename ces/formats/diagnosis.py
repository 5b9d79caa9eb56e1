"""A diagnosis as JSON, with the pictures of its episodes beside it."""

from pathlib import Path

import numpy as np

from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.core.records.diagnosis import ALBUMS, FORMAT, Diagnosis
from ces.formats.explanation import pictures_path
from ces.formats.files import pack_arrays, read_arrays
from ces.formats.sealed import seal, unseal

JSON = "diagnosis.json"
PICTURES = pictures_path(Path(JSON)).name
_KIND, _PICTURES_FORMAT = "diagnosis pictures", 1


def diagnosis_json(diagnosis: Diagnosis) -> str:
    return seal(diagnosis, "states")


def stored_diagnosis(diagnosis: Diagnosis) -> dict[str, bytes | str]:
    """File name -> content."""
    files: dict[str, bytes | str] = {JSON: diagnosis_json(diagnosis)}
    arrays = {
        f"{album} {step}": np.frombuffer(picture, np.uint8)
        for album in ALBUMS.values()
        for step, picture in dict(diagnosis)[album].items()
    }
    if arrays:
        header = {"episodes": _episodes_hash(diagnosis)}
        files[PICTURES] = pack_arrays(_KIND, _PICTURES_FORMAT, header, arrays)
    return files


def load_diagnosis(path: Path) -> Diagnosis:
    diagnosis = unseal(path, Diagnosis, FORMAT, "run ces diagnose again")
    albums: dict[str, dict[int, bytes]] = {album: {} for album in ALBUMS.values()}
    if (beside := pictures_path(path)).exists():
        header, arrays = read_arrays(beside, _KIND, _PICTURES_FORMAT)
        if header.get("episodes") != _episodes_hash(diagnosis):
            raise InputError(f"{beside} shows another episode than {path}; remove it")
        for name, picture in arrays.items():
            album, step = name.split()
            albums[album][int(step)] = picture.tobytes()
    return diagnosis.model_copy(update=albums)


def _episodes_hash(diagnosis: Diagnosis) -> str:
    return content_hash([run.states for run in (diagnosis.trajectory, diagnosis.rescued) if run])
