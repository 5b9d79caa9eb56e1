"""Recognises our files in an output folder with no ledger, by their names and first bytes.

The first release kept no ledger, and a copy of a folder may leave hidden files behind.
"""

import re
from pathlib import Path

_PAGE = rb"<!doctype html>.*Content-Security-Policy\" content=\"default-src 'none'"
_ARRAYS = rb"PK.*header\.npy"
_PNG = rb"\x89PNG"
_TITLE = rb".* in .*, seed\s\d+"
_SCORES = rb"group,[^\n]*,suite,metric_version\r?\n"


def _json(second_key: bytes) -> bytes:
    return rb'\{\s*"format": \d+,\s*"' + second_key + b'":'


# Kind of result -> file name -> how the file begins. A kind's first file must be there.
_MARKS = {
    "explanation": {
        r"explanation\.json": _json(b"method"),
        r"explanation\.pictures\.npz": _ARRAYS,
        r"explanation\.txt": _TITLE,
        r"explanation\.png": _PNG,
        r"explanation\.html": _PAGE,
    },
    "audit": {
        r"audit\.json": _json(b"metric_version"),
        r"audit\.txt": rb".* in .*: \d+ episodes?, mean return",
        r"audit\.html": _PAGE,
        r"summary\.json": _json(b"agent"),
        r"scores\.csv": rb"seed,metric,value,total,count\r?\n",
        r"episodes/\d+\.json": _json(b"method"),
        r"episodes/\d+\.html": _PAGE,
    },
    "comparison": {
        r"comparison\.json": _json(b"passed"),
        r"comparison\.txt": rb"Baseline .*, candidate",
        r"comparison\.html": _PAGE,
    },
    "diagnosis": {
        r"diagnosis\.json": _json(b"agent"),
        r"diagnosis\.pictures\.npz": _ARRAYS,
        r"diagnosis\.txt": _TITLE,
        r"diagnosis\.png": _PNG,
        r"diagnosis\.html": _PAGE,
    },
    "leaderboard": {
        r"leaderboard\.csv": _SCORES,
        r"(differences|readings|cost)\.csv": _SCORES,
        r"leaderboard\.txt": rb"Stored episodes, version \d",
        r"(leaderboard|curves)\.png": _PNG,
    },
    "why": {
        r"why\.json": _json(b"title"),
        r"why\.txt": _TITLE,
        r"why\.png": _PNG,
        r"why\.yaml": rb"format: \d+\s+rewards:",
    },
    "frames": {r"frames\.json": _json(b"boundaries"), r"frames\.png": _PNG},
}


def recognise(folder: Path, kind: str) -> set[str]:
    """The files, as paths within the folder, that an earlier run of this kind wrote."""
    paths = {
        path.relative_to(folder).as_posix(): path
        for path in (*folder.glob("*"), *folder.glob("episodes/*"))
    }
    found = [
        {name for name in paths if re.fullmatch(named, name) and _begins(paths[name], beginning)}
        for named, beginning in _MARKS.get(kind, {}).items()
    ]
    return set().union(*found) if found and found[0] else set()


def _begins(path: Path, beginning: bytes) -> bool:
    if not path.is_file() or path.is_symlink():
        return False
    with path.open("rb") as file:
        return bool(re.match(beginning, file.read(1024), re.DOTALL))
