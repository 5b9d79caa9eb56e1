"""A spare process that draws while a command computes. It saves time and changes no result."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from ces.core.errors import Notice
from ces.core.parallel import core_count
from ces.engines.workers import Worker

T = TypeVar("T")
_spare: list[Worker] = []


@contextmanager
def assistant(prepare: Callable[[], object]) -> Iterator[None]:
    """Within this, `beside` has a process, which runs `prepare` at once. Not on a single core."""
    if core_count() > 1:
        _spare.append(Worker())
        _spare[0].send(prepare)
    try:
        yield
    finally:
        while _spare:
            _spare.pop().stop()


def has_assistant() -> bool:
    return bool(_spare)


def beside(job: Callable[[], T]) -> Callable[[], T]:
    """Start a job, and give a function that waits for its result. Wait before starting another.

    A job that fails there, or has a notice to give, is done again here, where the user sees it.
    """
    try:
        (worker,) = _spare
        worker.send(partial(_strictly, job))
    except (
        Exception
    ):  # there is no living spare process, or the job can't be pickled
        return job

    def wait() -> T:
        with suppress(Exception):
            return worker.receive()
        return job()

    return wait


def _strictly(job: Callable[[], T]) -> T:
    with warnings.catch_warnings(action="error", category=Notice):
        return job()
