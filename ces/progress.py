"""Progress bars on standard error."""

from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")
_busy: ContextVar[bool] = ContextVar("busy", default=False)


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate under a bar with time remaining. Only the outermost loop on a terminal shows one."""
    console = Console(stderr=True)
    if _busy.get() or not console.is_terminal:
        yield from items
        return
    _busy.set(True)
    try:
        with Progress(console=console, transient=True, redirect_stdout=False) as progress:
            yield from progress.track(items, total=total, description=description)
    finally:
        _busy.set(False)
