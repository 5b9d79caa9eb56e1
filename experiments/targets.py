"""The targets of the `faithful` preset, each beside its measure on development seeds.

python -m experiments.targets [--episodes N] [--seed FIRST] [--set KEY=VALUE] [SECTION ...]
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ces.agents import manifest
from ces.cli.options import parse_settings
from ces.core.progress import track
from ces.core.settings import PRESETS, Settings
from ces.metrics.statistics import summarise
from ces.render.text.tables import estimate, text_table
from experiments.command import run_command
from experiments.stages.survey import score_episodes
from experiments.stages.targets import table
from experiments.subjects import prepare_agent

THESIS = PRESETS["thesis"]


class Section(NamedTuple):
    measures: list[str]
    subjects: Sequence[str] = ()
    """By default, the good landers."""


_SOUND = "heuristic", "generated-0", "generated-1", "generated-2"
SECTIONS = {
    "lander": Section(["size", "sufficiency", "stability", "shap", "replay", "effects"]),
    "effects": Section(["effects_stock"]),
    "fidelity": Section(["frame_fidelity"]),
    "others": Section(
        ["frame_fidelity"],
        ["lander-discrete-good", "lander-poor", "lander-poor-1", "lander-poor-2"],
    ),
    "generated": Section(["recovery", "faults"], [f"generated-{k}" for k in range(15)]),
    "faults": Section(["faults"], [f"{s}-{how}" for s in _SOUND for how in ("leans", "ignores")]),
}
_COLUMNS = ["track", "method", "cut", "run", "seed", "metric", "value", "total", "count"]


def measure(
    section: str, agents: Sequence[str], seeds: range, settings: Settings, cache: Path
) -> Iterator[pd.DataFrame]:
    """The workflow's survey scores each of the section's subjects on its share of the seeds."""
    names, measures = SECTIONS[section].subjects or agents, SECTIONS[section].measures
    methods = {"faithful": settings} | ({"thesis": THESIS} if section == "fidelity" else {})
    compared = measures if "frame_fidelity" in measures else []
    for turn, name in enumerate(track(names[: len(seeds)], section)):
        player, own = prepare_agent(name, [], settings), seeds[turn :: len(names)]
        found = score_episodes(player, own, methods, measures, settings, compared, cache=cache)
        yield pd.DataFrame(found.scores).assign(run=name)


def main(*arguments: str) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.targets", description=__doc__)
    described = "; ".join(f"{name}: {', '.join(s.measures)}" for name, s in SECTIONS.items())
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"Default: all. {described}")
    parser.add_argument("--episodes", type=int, default=30, help="For each section, up to 1,000.")
    parser.add_argument("--seed", type=int, default=0, help="The first. Tuning used 0 to 499.")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="Change a setting.")
    parser.add_argument("--agent", action="append", help="Default: the released good landers.")
    parser.add_argument("--cache", type=Path, default=Path("results/targets"), help="For tables.")
    parser.add_argument("--all-metrics", action="store_true", help="Also print the rest.")
    options = parser.parse_args(arguments)
    seeds = range(options.seed, options.seed + options.episodes)
    if not set(options.sections) <= set(SECTIONS) or not 0 <= seeds.start < seeds.stop <= 1000:
        parser.error(f"the sections are {', '.join(SECTIONS)}; development has the seeds 0 to 999")
    agents = options.agent or [
        name
        for name, record in manifest().items()
        if "good" in name and record["env"].startswith("LunarLanderContinuous")
    ]
    settings = parse_settings("faithful", None, None, None, options.set)
    parts = [
        part
        for section in options.sections or SECTIONS
        for part in measure(section, agents, seeds, settings.replace(diagnose=False), options.cache)
    ]
    readings = pd.concat(parts, ignore_index=True)[_COLUMNS].drop_duplicates(_COLUMNS[:6])
    lines = [
        [row.target, row.bound, estimate(row.value, row.low, row.high), str(row.n), row.verdict]
        for row in table(readings, agents).fillna({"verdict": ""}).itertuples()
    ]
    print(text_table(["Target", "Bound", "Mean [95% interval]", "n", ""], lines))
    if options.all_metrics:
        print("", summarise(readings, _COLUMNS[:3], how="mean").round(3).to_string(), sep="\n")


if __name__ == "__main__":
    run_command(main)
