"""Suite 2, through the runner of `ces evaluate`: a job for each family, and then the ranking."""

from pathlib import Path

from ces.benchmark.runner import Runner, readings_of
from ces.benchmark.scores import standings
from ces.benchmark.suites import BenchmarkCase
from experiments.tables import read_table, write_table


def compete(*, cases: list[BenchmarkCase], scores: Path) -> None:
    write_table(scores, readings_of(Runner().run(cases)))


def rank(*, scores: list[Path], ranking: Path, families: Path, pairs: Path) -> None:
    readings = read_table(*scores)
    found = standings(readings, absent_is_chance=True)
    write_table(ranking, found.ranking)
    write_table(families, found.families)
    write_table(pairs, found.pairs)
