"""Pick a training run's agents from its checkpoints."""

from pathlib import Path
from typing import Any

from experiments.stages.release import release


def pick_agents(*, name: str, run: dict[str, Any], checkpoints: Path, agents: list[Path]) -> None:
    release(name, run, checkpoints, agents[0].parent)
