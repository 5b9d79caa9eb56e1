"""Each job ends by writing a seal: the hashes of its outputs, and what made them.

Snakemake trusts any output that exists and is new enough, so it would read a truncated file as a
result. It also records no commit or CPU time, which the provenance takes from the seals.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ces.core.errors import InputError
from ces.formats.files import write_file
from experiments.safeguards.hashing import file_hash

FOLDER = "seals"


class Seal(BaseModel):
    stage: str
    code: str
    """The hash of the stage's modules."""
    commit: str
    finished: str
    seconds: float
    """Processor time."""
    files: dict[str, str]
    """Path in the run's folder -> hash."""

    def save(self, path: Path) -> None:
        write_file(path, self.model_dump_json(indent=1) + "\n")


def fingerprint(path: Path) -> str:
    """The hash of a file, or of each file in a folder; empty for a path that isn't there."""
    if path.is_dir():
        files = sorted(path.rglob("[!.]*"))  # Snakemake adds a hidden timestamp afterwards
        return " ".join(file_hash(file) for file in files if file.is_file())
    return file_hash(path) if path.exists() else ""


def require_sealed(run: Path, names: Iterable[str]) -> None:
    """Refuse any of the run's files that differs from what its job wrote."""
    sealed = {pair for _, seal in _seals(run) if seal for pair in seal.files.items()}
    for name in names:
        if (name, fingerprint(run / name)) not in sealed:
            raise InputError(f"{run / name} is not as its job left it; run make to rebuild it")


def break_false_seals(run: Path) -> list[str]:
    """Remove each seal whose files are missing or altered, to rerun its job, and name those."""
    damaged = []
    for path, seal in _seals(run):
        if seal is None:
            faults = [path.relative_to(run).as_posix()]
        else:
            faults = [name for name, was in seal.files.items() if fingerprint(run / name) != was]
        if faults:
            path.unlink()
            damaged += faults
    return damaged


def _seals(run: Path) -> Iterator[tuple[Path, Seal | None]]:
    """None for a seal that is itself damaged, or whose job has just started again."""
    for path in sorted((run / FOLDER).glob("*.json")):
        try:
            yield path, Seal.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            yield path, None
