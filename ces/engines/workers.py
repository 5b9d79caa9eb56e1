"""Share work with other processes. Timing decides only where it runs, never what comes of it."""

import itertools
import multiprocessing
import os
import signal
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar

import cloudpickle
from joblib.externals.loky.backend import get_context

from ces.core.collector import collect_seldom
from ces.core.errors import Notice, notify
from ces.core.parallel import core_count, end_with_parent

# Starting a worker takes about a second, and handing it a job about a thousandth.
_SECONDS_TO_START = 1.0
_SECONDS_TO_SHARE = 0.02


class Worker:
    """A spawned process that runs one function at a time. It ends when its parent does."""

    def __init__(self) -> None:
        context = get_context("loky")  # which doesn't run the user's script again
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True)
        self._process.start()
        theirs.close()
        self.pools: set[int] = set()
        self._pending = 0
        self.send(int)

    def send(self, function: Callable[[], Any]) -> None:
        self._pipe.send_bytes(cloudpickle.dumps(function))
        self._pending += 1

    def is_idle(self, *, wait: bool = False) -> bool:
        """Drops the answers that nobody has waited for."""
        while self._pending and (wait or self._pipe.poll()):
            self._answer()
        return not self._pending

    def receive(self) -> Any:
        """Give the result of the last function that was sent, or raise its error."""
        while self._pending > 1:
            self._answer()
        value, error = self._answer()
        if error is not None:
            raise error
        return value

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def stop(self) -> None:
        self._pipe.close()
        self._process.terminate()
        self._process.join()

    def _answer(self) -> tuple[Any, Exception | None]:
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise ChildProcessError(
                "a worker process died; set NUMBA_NUM_THREADS=1 to work without them"
            ) from None
        self._pending -= 1
        return answer


class WorkerPool:
    """An object in this process, and a copy of it in each worker.

    `recipe` gives a function that builds the copy in a worker, and raises unless it behaves as the
    original does. The workers are started once the jobs so far would have paid for them.
    """

    _keys = itertools.count()
    _living: "weakref.WeakValueDictionary[int, WorkerPool]" = weakref.WeakValueDictionary()
    _lock = threading.RLock()

    def __init__(self, original: Any, recipe: Callable[[], Callable[[], Any]]) -> None:
        self._original, self._recipe, self._key = original, recipe, next(self._keys)
        self._usable, self._seconds = True, 0.0
        self._workers: list[Worker] = []
        self._living[self._key] = self

    def size_for(self, seconds: float) -> int:
        """Choose how many processes, this one included, share a job of so many CPU seconds."""
        self._seconds += seconds
        self._workers = []
        worthwhile = seconds >= _SECONDS_TO_SHARE and self._seconds >= _SECONDS_TO_START / 2
        if self._usable and worthwhile and core_count() > 1:
            try:
                with self._lock:
                    self._workers = self._ready_workers(wait=seconds >= 2 * _SECONDS_TO_START)
            except Exception as error:  # pickling and unpickling can raise anything
                self._usable = False
                notify(f"using one core, since the env can't be copied to workers ({error})")
        return 1 + len(self._workers)

    def call(self, method: str, jobs: Sequence[tuple | None]) -> list[Any]:
        """Call a method in each process at once, with its own arguments. None leaves one idle."""
        own, *others = jobs
        if own is not None and not others:
            return [getattr(self._original, method)(*own)]
        pairs = [pair for pair in zip(self._workers, others, strict=False) if pair[1] is not None]
        with self._lock:
            for worker, job in pairs:
                worker.send(partial(_call, self._key, method, job))
            results = [] if own is None else [getattr(self._original, method)(*own)]
            return results + [worker.receive() for worker, _ in pairs]

    def _ready_workers(self, *, wait: bool) -> list[Worker]:
        idle = [worker for worker in start_workers() if worker.is_idle(wait=wait)]
        if new := [worker for worker in idle if self._key not in worker.pools]:
            install = partial(_install, self._key, self._recipe(), set(self._living))
            for worker in new:
                worker.send(install)
            for worker in new:
                worker.pools = worker.receive()
        return idle


def start_workers() -> list[Worker]:
    """Start a worker for each core but this process's own. They last as long as it does."""
    pool, count = _started(os.getpid()), core_count() - 1
    pool[:] = [worker for worker in pool if worker.is_alive]
    if not multiprocessing.current_process().daemon:  # which may have no children
        pool += [Worker() for _ in range(count - len(pool))]
    return pool[:count]


@cache
def _started(process: int) -> list[Worker]:
    """Keep one list for each process, since a fork must not talk to its parent's workers."""
    return []


_copies: dict[int, Any] = {}
"""In a worker, the object of each pool."""


def _install(key: int, build: Callable[[], Any], living: set[int]) -> set[int]:
    for gone in _copies.keys() - living:
        del _copies[gone]
    _copies[key] = build()
    return set(_copies)


def _call(key: int, method: str, job: Any) -> Any:
    return getattr(_copies[key], method)(*job)


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to deal with
    warnings.simplefilter("ignore")  # the original has given them
    end_with_parent(parent)
    collect_seldom()
    while True:
        try:
            message = pipe.recv_bytes()
        except (EOFError, OSError):
            return
        try:
            pipe.send((cloudpickle.loads(message)(), None))  # made by our own parent process
        except Exception as error:
            # An exception of the user's own may not survive pickling.
            known = type(error).__module__ in ("builtins", "ces.core.errors")
            pipe.send((None, error if known else RuntimeError(f"{type(error).__name__}: {error}")))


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
    except Exception:  # there is no living spare process, or the job can't be pickled
        return job

    def wait() -> T:
        with suppress(Exception):
            return worker.receive()
        return job()

    return wait


def _strictly(job: Callable[[], T]) -> T:
    with warnings.catch_warnings(action="error", category=Notice):
        return job()
