"""Give each core whole episodes of an audit, which is faster than splitting each episode."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any

from ces.auditing.episodes import Examiner
from ces.auditing.sources import PlayedEpisodes
from ces.core.parallel import one_core
from ces.engines.workers import WorkerPool

_SECONDS_A_JOB = 2.0


class Sharing:
    """Workers get a copy of the examiner, so only where no code of the user's is involved."""

    def __init__(self, examiner: Examiner, *, worthwhile: bool) -> None:
        self._examiner, self._pool = examiner, None
        if (
            worthwhile
            and isinstance(source := examiner.source, PlayedEpisodes)
            and source.is_cacheable
        ):
            self._pool = WorkerPool(_Worker(examiner), partial(_recipe, examiner, source))

    def map(self, function: Callable[[Examiner, Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
        """`function(examiner, job)` for each job, in order. A failure is raised in its turn."""
        jobs = list(jobs)
        while jobs:
            workers = (
                self._pool.size_for(_SECONDS_A_JOB * len(jobs)) if self._pool and jobs[1:] else 1
            )
            wave, jobs = jobs[:workers], jobs[workers:]
            yield from self._together(function, wave) or map(
                partial(function, self._examiner), wave
            )

    def _together(self, function: Callable[..., Any], wave: Sequence[Any]) -> list[Any] | None:
        if self._pool is None or len(wave) == 1:
            return None
        try:
            return self._pool.call("do", [(function, job) for job in wave])
        except Exception:  # The caller repeats the jobs one by one, to show which one failed.
            self._pool = None
            return None


def _recipe(examiner: Examiner, source: PlayedEpisodes) -> Callable[[], "_Worker"]:
    twin, make_source = copy(examiner), source.recipe()
    del twin.source  # an env that has been drawn can't be pickled

    def build() -> _Worker:
        twin.source = make_source()
        return _Worker(twin)

    return build


class _Worker:
    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner

    def do(self, function: Callable[[Examiner, Any], Any], job: Any) -> Any:
        with one_core():
            return function(self._examiner, job)
