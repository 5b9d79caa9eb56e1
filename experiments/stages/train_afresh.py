"""Training as the workflow calls it. It imports little, so that few edits retrain."""

import shutil
from pathlib import Path
from typing import Any

from experiments.stages.train import train


def train_afresh(*, run: dict[str, Any], checkpoints: Path) -> None:
    shutil.rmtree(checkpoints, ignore_errors=True)  # an earlier run's would be taken for ours
    train(run, checkpoints)
