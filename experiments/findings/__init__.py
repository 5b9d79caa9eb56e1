"""A run's results in words, for the paper and docs/results.md.

Each number is looked up, and each word that gives a verdict is chosen by an interval.
"""

from pathlib import Path

from experiments.findings import ablations, leaderboard, question, reproduction
from experiments.findings.data import Findings, Run, listed


def findings(folder: Path) -> Findings:
    run = Run(folder)
    return {
        **_origin(run),
        **reproduction.findings(run),
        **question.findings(run),
        **ablations.findings(run),
        **leaderboard.findings(run),
    }


def _origin(run: Run) -> Findings:
    made = run.provenance
    config, versions = made["config"], made["versions"]
    good = config["leaderboard"]["good"]
    agents, episodes = len(good["agents"]), good["episodes"]
    if agents > 1:
        caution = f"With {agents} training seeds, the intervals are rough."
    else:
        caution = "With one training seed and so few episodes, this run only shows that the "
        caution += "study works; make full gives the results to quote."
    return {
        "run": f"run “{made['run']}”, config {made['config_hash']}, commit "
        "{listed(made['commits'])}",
        "origin": (
            f"All numbers come from the run “{made['run']}” (config {made['config_hash']}, commit "
            f"{listed(made['commits'])}), which took {made['processor_seconds'] / 60:.0f} "
            f"CPU-minutes on a {made['machine']['cores']}-core {made['machine']['processor']} "
            f"machine with Gymnasium {versions['gymnasium']}. The good and the poor lander each "
            f"have {agents} training seed{'s' * (agents > 1)} × {episodes} episodes, from episode "
            f"seed {config.get('first_seed', 10_000):,}. Brackets hold 95% bootstrap intervals "
            f"over training seeds and then episodes, and differences are paired. {caution}"
        ),
    }
