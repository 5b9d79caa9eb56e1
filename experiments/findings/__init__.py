"""A run's results in words, for the paper, docs/results.md and the README.

Each number is looked up, and each word that gives a verdict is chosen by an interval.
"""

from pathlib import Path

from experiments.findings import (
    ablations,
    diagnosis,
    influence,
    leaderboard,
    losses,
    presets,
    reproduction,
    suite,
)
from experiments.findings.data import PaperParts, RunResults

_PARTS = (
    reproduction,
    presets,
    leaderboard,
    suite,
    diagnosis,
    losses,
    ablations,
    influence,
)


def findings(folder: Path) -> PaperParts:
    run = RunResults(folder)
    found = _origin(run)
    for part in _PARTS:
        found |= part.findings(run)
    return found


def _origin(run: RunResults) -> PaperParts:
    made = run.provenance
    config, versions = made["config"], made["versions"]
    good = config["leaderboard"]["good"]
    agents, episodes = len(good["agents"]), good["episodes"]
    if agents > 1:
        caution = f"With {agents} training seeds, the intervals are rough."
    else:
        caution = "With one training seed and so few episodes, this run only shows that the "
        caution += "study works; make full gives the results to quote."
    first, last = made["commits"][0], made["commits"][-1]
    commit = f"commit {last}" if first == last else f"commits {first} to {last}"
    name = f"run “{made['run']}”, config {made['config_hash']}, {commit}"
    machine = f"{made['machine']['cores']}-core {made['machine']['processor']} machine"
    return {
        "run": name,
        "origin": (
            f"All numbers come from the {name}. It took {made['processor_seconds'] / 60:.0f} "
            f"CPU-minutes on a {machine}, with Gymnasium {versions['gymnasium']}. The good and the "
            f"poor lander each have {agents} training seed{'s' * (agents > 1)} × {episodes} "
            f"episodes, from episode seed {config.get('first_seed', 10_000):,}. Brackets hold 95% "
            "bootstrap intervals over training seeds and then episodes, and differences are "
            f"paired. {caution}"
        ),
    }
