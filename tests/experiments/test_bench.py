"""The benchmark's plumbing. Its timings are for `make bench` to judge, not a test."""

import csv
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

import numpy as np

from experiments import bench as bench_package
from experiments.bench.__main__ import report
from experiments.bench.measure import SECTIONS, Measure, resident_megabytes


def bench(*arguments):
    command = [sys.executable, "-m", "experiments.bench", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_every_function_that_measures_is_a_section():
    names = [module.name for module in iter_modules(bench_package.__path__)]
    modules = {name: import_module(f"experiments.bench.{name}") for name in names}
    sections = {
        name: module
        for module in names
        for name, member in vars(modules[module]).items()
        if getattr(member, "__annotations__", {}).get("return") == Iterator[Measure]
        and not name.startswith("_")
    }
    assert sections == SECTIONS


def test_a_missed_target_is_shown_and_stored(tmp_path, capsys):
    results = [
        ("a", Measure("Fast", 1234.5, "×", "at least", 1500, "why")),
        ("b", Measure("Small", 1234.5, "MB", "at most", 1500)),
    ]
    report(results, tmp_path / "bench.csv", markdown=True)
    lines = capsys.readouterr().out.splitlines()[2:4]
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines] == [
        ["Fast", "1,234×", "at least 1,500×", "NO", "why"],
        ["Small", "1,234 MB", "at most 1,500 MB", "yes", ""],
    ]
    rows = csv.DictReader((tmp_path / "bench.csv").read_text("utf-8").splitlines())
    assert [(row["value"], row["met"]) for row in rows] == [("1234.5", "False"), ("1234.5", "True")]


def test_the_gauge_sees_memory_in_use():
    with resident_megabytes() as before:
        pass
    with resident_megabytes() as during:
        held = np.ones(10_000_000)
    assert max(during) - max(before) > 0.9 * held.nbytes / 1e6


def test_a_section_runs_by_name_and_an_unknown_one_is_refused(tmp_path):
    assert bench("frames", "--out", tmp_path / "bench.csv").returncode == 0
    rows = list(csv.DictReader((tmp_path / "bench.csv").read_text("utf-8").splitlines()))
    assert {row["section"] for row in rows} == {"frames"}
    assert min(float(row["value"]) for row in rows) > 0
    refusal = bench("landre")
    assert refusal.returncode == 2
    assert "no section 'landre'; choose from lander" in refusal.stderr
