"""Start or resume the workflow: ``python -m experiments.launch CONFIG [Snakemake's options]``."""

import os
import sys
from pathlib import Path

from ces.core.errors import InputError
from experiments import ROOT
from experiments.command import run_command
from experiments.configuration import find_config, load_config
from experiments.gallery import gallery
from experiments.plan import StudyPlan
from experiments.safeguards import lock
from experiments.safeguards.seals import break_false_seals

RESERVED = ("baseline", "cache", "reference")


def launch(config: str = "default", *options: str) -> None:
    """Clear what a killed run left behind, then become Snakemake."""
    path = find_config(config, Path.cwd())
    _validate(path)
    if path.stem.lower() in RESERVED:
        raise InputError(f"results/{path.stem} is taken; give {path.name} another name")
    run = Path(os.environ.get("CES_RESULTS", ROOT / "results")).absolute() / path.stem
    run.mkdir(parents=True, exist_ok=True)
    lock.hold(run, first=True)
    for draft in run.rglob(".*.tmp"):  # no outputs to Snakemake, so it would never remove them
        draft.unlink()
    for name in break_false_seals(run):
        print(f"{name} is missing or altered, and will be made again", file=sys.stderr)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    command += ["--workflow-profile", str(ROOT / "experiments" / "profiles" / "default")]
    command += ["--config", f"file={path}", "--directory", str(run), "--nolock", *options]
    os.execv(sys.executable, command)


def _validate(path: Path) -> None:
    """Refuse a bad config with one line, before Snakemake wraps it in a traceback."""
    config = load_config(path)
    if config.training:
        from experiments.stages.train import read_runs  # loads torch

        read_runs(config.training)
    gallery(StudyPlan(config))


if __name__ == "__main__":
    run_command(launch)
