"""The default preset's targets, measured on this run's episodes."""

from pathlib import Path

from experiments import targets
from experiments.tables import read_table, write_table


def tabulate(*, group: str, scores: list[Path], table: Path) -> None:
    """`group` holds the good landers. Any other group counts where its causes are known."""
    rows = read_table(*scores)
    rows["run"] = rows["agent"]
    ours, fixed = rows["group"] == group, rows["track"] == "fixed"
    write_table(table, targets.table(rows[ours & ~fixed], rows[ours & fixed], rows[~ours & fixed]))
