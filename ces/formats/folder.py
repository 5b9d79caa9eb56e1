"""An output folder, in which we replace what we wrote before and touch nothing else.

A hidden ledger, ``.ces-KIND``, lists our files with their checksums. Each kind of result has its
own, so an explanation and an audit can share a folder.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from ces.core.errors import InputError, notify
from ces.core.hashing import content_hash
from ces.formats.files import require_format, require_writable, write_files, writing
from ces.legacy.folders import recognise

FORMAT = 1
Files = Mapping[str, bytes | str]
"""A path within the folder, with forward slashes -> the file's content."""


class Output:
    """One run's files. After each write, no file of an earlier run is left, unless retained."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind = path, kind
        self._ledger = path / f".ces-{kind}"
        self.pieces = f".ces-{kind}-pieces/"
        """The hidden folder of the `Journal`."""
        self._drafts = f".ces-{kind}-draft-"
        self._listed = _read_ledger(self._ledger)
        self._unlisted = set() if self._listed else recognise(path, kind)
        self._current: set[str] = set()

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse if writing these would overwrite a file that we didn't write."""
        new = sorted(set(names) - self._ours)
        paths = [self.path / name for name in new if not name.startswith(self.pieces)]
        for folder in {path.parent for path in paths}:
            require_writable(folder)
        if taken := [str(path) for path in paths if os.path.lexists(path)]:
            raise InputError(
                f"writing the {self.kind} would overwrite {', '.join(taken[:5])}, which CES does "
                f"not know as its own; move {'them' if taken[1:] else 'it'}, or name another folder"
            )

    def write(self, files: Files) -> None:
        """Add files to this run's, and remove what is left of earlier runs."""
        self.require_free(files)
        with writing(self.path):
            stale = self._ours - self._current - files.keys()
            for name in sorted(self._listed.keys() & {*stale, *files}):
                self._keep_if_edited(name)
            # The ledger goes first, so that a kill never leaves a file of ours unlisted.
            listed = self._listed | {name: _checksum(self._read(name)) for name in self._unlisted}
            listed |= {name: _checksum(content) for name, content in files.items()}
            contents = {self.path / name: content for name, content in files.items()}
            write_files({self._ledger: _ledger_text(listed), **contents}, prefix=self._drafts)
            if self._unlisted:
                notify(
                    f"replaced the earlier {self.kind} in {self.path}. It had no list of "
                    "checksums, so edits to its files could not be looked for"
                )
            self._listed, self._unlisted = listed, set()
            self._current |= files.keys()
            self._remove(stale)

    def retain(self, names: Iterable[str]) -> bool:
        """Count these files of an earlier run as this run's, if they are all as they were written.

        Call it before the first write, which removes what was not retained.
        """
        if intact := all(map(self.is_intact, names := set(names))):
            self._current |= names
        return intact

    def release(self, prefix: str = "") -> None:
        """Let the next write remove this run's files whose names start with `prefix`."""
        self._current = {name for name in self._current if not name.startswith(prefix)}

    @property
    def _ours(self) -> set[str]:
        return self._listed.keys() | self._unlisted

    def _read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def is_intact(self, name: str) -> bool:
        try:
            return self._listed.get(name) == _checksum(self._read(name))
        except OSError:
            return False

    def _keep_if_edited(self, name: str) -> None:
        path = self.path / name
        if os.path.lexists(path) and not name.startswith(self.pieces) and not self.is_intact(name):
            spares = (Path(f"{path}.edited{n if n > 1 else ''}") for n in count(1))
            spare = path.rename(next(spare for spare in spares if not os.path.lexists(spare)))
            notify(f"{path} was changed after CES wrote it, so it is kept as {spare.name}")

    def _remove(self, names: set[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            del self._listed[name]
        if names:
            write_files({self._ledger: _ledger_text(self._listed)}, prefix=self._drafts)
        _remove_empty({(self.path / name).parent for name in names} - {self.path})

    def _sweep(self) -> None:
        """Remove the half-written files of a run that was killed."""
        folders = {self.path, self.path / self.pieces}
        for folder in folders | {(self.path / name).parent for name in self._ours}:
            for draft in folder.glob(f"{self._drafts}*"):
                draft.unlink(missing_ok=True)


@contextmanager
def open_output(
    path: str | os.PathLike[str], kind: str, names: Iterable[str] = ()
) -> Iterator[Output]:
    """Hold a folder for one run. It is refused at once if `names` can't all be written there."""
    path = Path(path)
    require_writable(path)
    made = [folder for folder in (path, *path.parents) if not os.path.lexists(folder)]
    try:
        with _locked(path, kind):
            with writing(path):
                output = Output(path, kind)
                output.require_free(names)
                output._sweep()
            yield output
    finally:
        _remove_empty(made)


def require_output(path: str | os.PathLike[str], kind: str, names: Iterable[str]) -> None:
    """Before the long work: refuse what `write_output` would refuse after it."""
    with open_output(path, kind, names):
        pass


def write_output(path: str | os.PathLike[str], kind: str, files: Files) -> None:
    """Replace the folder's earlier result of this kind, whole."""
    with open_output(path, kind) as output:
        output.write(files)


@contextmanager
def _locked(folder: Path, kind: str) -> Iterator[None]:
    """The system frees the lock when its process dies, so a killed run blocks no other."""
    path = folder / f".ces-{kind}.lock"
    lock = FileLock(path)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"another run is writing its {kind} to {folder}; wait, or name another folder"
            ) from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            path.unlink()


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _checksum(content: bytes | str) -> str:
    return content_hash(content.encode() if isinstance(content, str) else content)


def _ledger_text(listed: Mapping[str, str]) -> str:
    return json.dumps({"format": FORMAT, "files": dict(sorted(listed.items()))}, indent=1) + "\n"


def _read_ledger(path: Path) -> dict[str, str]:
    """Name -> checksum. A damaged ledger is empty, and names outside the folder are dropped."""
    try:
        ledger = json.loads(path.read_bytes())
        found, files = ledger["format"], dict(ledger["files"])
        paths = {name: PurePosixPath(name) for name in files}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    require_format(path, found, FORMAT)
    return {
        name: files[name]
        for name, place in paths.items()
        if place.parts and not place.is_absolute() and ".." not in place.parts
    }
