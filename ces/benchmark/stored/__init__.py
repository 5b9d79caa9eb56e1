"""Suite 1's stored episodes and frames. Unlike rollouts, they are alike on every processor."""

from collections.abc import Iterator
from pathlib import Path

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.records.record import Record
from ces.formats.episode import load_episode
from ces.formats.sealed import unseal

FORMAT = 1
STORED = Path(__file__).parent
"""The leaderboard's suite, which ships with the package."""


class Item(Record):
    group: str
    """The leaderboard's table that it counts towards."""
    subject: str
    """A name for `benchmark_agent`."""
    seed: int
    boundaries: list[int]
    digest: str
    quick: bool

    def path(self, folder: Path) -> Path:
        return folder / f"{self.subject}-{self.seed}.npz"


class Suite(Record):
    format: int = FORMAT
    version: int
    """Rows are comparable within one version."""
    items: list[Item]


def read_suite(folder: Path) -> Suite:
    return unseal(folder / "suite.json", Suite, FORMAT, "restore it from the repository")


def episodes_of(folder: Path, items: list[Item]) -> Iterator[Episode]:
    for item in items:
        episode = load_episode(item.path(folder))
        if episode.digest != item.digest:
            raise InputError(f"{item.path(folder)} is not the episode that suite.json lists")
        yield episode
