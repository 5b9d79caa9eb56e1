"""Run the benchmark: ``python -m experiments.bench [SECTION ...] [--markdown]``."""

import argparse
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from ces.core.parallel import core_count
from ces.formats.files import require_writable, write_file
from experiments.bench.measure import SECTIONS, Measure, run_section
from experiments.command import run_command

_HEADER = ("Measure", "Result", "Target", "Met", "Detail")


def _cells(measure: Measure) -> tuple[str, ...]:
    def amount(value: float) -> str:
        digits = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        return digits + (measure.unit if measure.unit in ("×", "") else f" {measure.unit}")

    target, met = "", ""
    if measure.target is not None:
        target, met = f"{measure.bound} {amount(measure.target)}", "yes" if measure.met else "NO"
    return measure.name, amount(measure.value), target, met, measure.detail


def report(results: list[tuple[str, Measure]], out: Path, markdown: bool) -> None:
    rows, form = [_cells(measure) for _, measure in results], "github" if markdown else "plain"
    print(tabulate(rows, _HEADER, form, disable_numparse=True))
    print(f"\nCores: {core_count()} ({platform.machine()}). Python {platform.python_version()}.")
    table = pd.DataFrame({"section": name, **asdict(m), "met": m.met} for name, m in results)
    write_file(out, table.to_csv(index=False))


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.bench")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    parser.add_argument("--out", type=Path, default=Path("results/bench/bench.csv"))
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    require_writable(options.out.parent)
    results = []
    for name in options.sections or SECTIONS:
        print(f"Measuring: {name}", file=sys.stderr)
        # In a fresh process, so that one section's memory and caches can't reach the next.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results += [(name, found) for found in pool.submit(run_section, name).result()]
    report(results, options.out, options.markdown)


if __name__ == "__main__":
    run_command(main)
