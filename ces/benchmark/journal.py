"""Finished cases, kept in the output folder so that a run resumes and ours are run only once."""

import inspect
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from ces.core.hashing import code_hash, content_hash
from ces.formats import journal
from ces.formats.folder import Output

_FINISHED = "runs finished"


class Journal(journal.Journal):
    def __init__(self, output: Output | None = None, pieces: Iterable[object] = ()) -> None:
        super().__init__(output, dict.fromkeys([_FINISHED, *map(str, pieces)], code_hash()))

    def __len__(self) -> int:
        return len(self.kept.keys() - {_FINISHED})

    def recall(self, piece: object) -> dict[str, Any]:
        return dict(self.kept.get(str(piece)) or {})

    def keep(self, piece: object, data: Any, files: Any = None) -> None:
        if self.output:
            super().keep(str(piece), data)

    def mark(self, *things: Any) -> str:
        """A name for the user's code and data, under which their results are kept.

        No hash sees all that a function depends on. So a mark lasts only until a run finishes: a
        killed run resumes, and a repeated one calls the user's code again.
        """
        parts: list[Any] = [self.kept.get(_FINISHED)]
        for thing in things if self.output else ():
            try:
                parts.append(cloudpickle.dumps(thing))
            except Exception:  # what can't be pickled can't be known again
                parts.append(uuid.uuid4().hex)
            with suppress(TypeError, OSError):  # a module's function is pickled as its name
                source = inspect.getfile(inspect.getmodule(getattr(thing, "func", thing)) or thing)
                parts.append(Path(source).read_bytes())
        return content_hash(*parts)

    def finish(self) -> None:
        self.keep(_FINISHED, {"count": self.recall(_FINISHED).get("count", 0) + 1})
