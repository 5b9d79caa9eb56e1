"""Record the episodes that `ces evaluate` ships with: python -m experiments.store

Rows are comparable only on the same episodes, so whoever changes PLAN or runs this raises VERSION.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ces.benchmark.stored import STORED, Item, Suite
from ces.benchmark.subjects import benchmark_agent
from ces.core.progress import track
from ces.core.settings import Settings
from ces.formats.episode import save_episode
from ces.formats.files import write_file
from ces.formats.sealed import seal
from ces.games.problem import build_problem

VERSION = 1
PUBLICATION_SEED = 10_000


class Share(NamedTuple):
    group: str
    subject: str
    episodes: int
    quick: int = 0
    """How many of them `--quick` uses."""


PLAN = (
    *(Share("generated", f"generated-{k}", 2, quick=k < 3) for k in range(6)),
    *(Share("generated", f"generated-{k}-leans", 2, quick=k < 1) for k in range(3)),
    *(Share("generated", f"generated-{k}-ignores", 2) for k in range(3)),
    Share("heuristic", "heuristic", 3, quick=1),
    Share("heuristic", "heuristic-leans", 2),
    Share("heuristic", "heuristic-ignores", 2),
    Share("lander-good", "lander-good", 5, quick=1),
    Share("lander-poor", "lander-poor", 3, quick=1),
    Share("cartpole-good", "cartpole-good", 3, quick=1),
)


def store(plan: Sequence[Share], first_seed: int, folder: Path, version: int = VERSION) -> None:
    """The frames are those of the `faithful` preset on the day."""
    items = []
    for share in track(plan, "Recording"):
        subject = benchmark_agent(share.subject)
        for turn in range(share.episodes):
            problem = build_problem(
                subject.open(),
                seed=first_seed + turn,
                settings=Settings(background_source="own_episode"),  # the frames need none
            )
            item = Item(
                group=share.group,
                subject=share.subject,
                seed=problem.episode.seed,
                boundaries=problem.grouping.boundaries,
                digest=problem.episode.digest,
                quick=turn < share.quick,
            )
            save_episode(problem.episode, item.path(folder))
            items.append(item)
    write_file(folder / "suite.json", seal(Suite(version=version, items=items), "items"))


if __name__ == "__main__":
    store(PLAN, PUBLICATION_SEED, STORED)
