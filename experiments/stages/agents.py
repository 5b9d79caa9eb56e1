"""Training and release, as the workflow calls them."""

import shutil
from pathlib import Path
from typing import Any

from experiments.stages.release import release
from experiments.stages.train import train


def train_run(*, run: dict[str, Any], checkpoints: Path) -> None:
    shutil.rmtree(checkpoints, ignore_errors=True)  # an earlier run's would be taken for ours
    train(run, checkpoints)


def pick_agents(*, name: str, run: dict[str, Any], checkpoints: Path, agents: list[Path]) -> None:
    release(name, run, checkpoints, agents[0].parent)
