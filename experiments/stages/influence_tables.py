"""The three tables of the action influence models."""

from pathlib import Path

import pandas as pd

from experiments.stages import influence
from experiments.subjects import source_of
from experiments.tables import write_table


def tabulate(
    *,
    prediction: list[str],
    recovery: list[str],
    directions: list[str],
    seeds: list[int],
    transitions: int,
    sources: list[Path],
    accuracy: Path,
    graphs: Path,
    contrasts: Path,
) -> None:
    timed = []
    for name in prediction:
        scores, times = influence.task_prediction(
            source_of(name, sources), seeds=seeds, transitions=transitions
        )
        timed.append(scores.merge(times, how="left"))
    write_table(accuracy, pd.concat(timed))
    found = [influence.edge_recovery(source_of(name, sources), seed=seeds[0]) for name in recovery]
    write_table(graphs, pd.concat(found))
    checked = [influence.directions(source_of(name, sources), seeds=seeds) for name in directions]
    write_table(contrasts, pd.concat(checked))
