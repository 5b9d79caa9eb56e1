"""``python -m experiments.retrain FOLDER RUN...`` trains and exports some runs of training.yaml.

`make retrain` trains them all. A run whose agents are in FOLDER already is passed over.
"""

from pathlib import Path

from experiments.command import run_command
from experiments.stages.release import release
from experiments.stages.train import read_runs, train


def retrain(folder: str, *names: str) -> None:
    runs, out = read_runs(Path(__file__).parent / "config" / "training.yaml"), Path(folder)
    for name in names:
        if not all((out / f"{agent}.json").exists() for agent in runs[name]["release"]):
            train(runs[name], out / "checkpoints" / name)
            print(*release(name, runs[name], out / "checkpoints" / name, out), flush=True)


if __name__ == "__main__":
    run_command(retrain)
