"""Explain and score the same episodes under each variant of one ablation."""

import time
from pathlib import Path

import pandas as pd

from ces.auditing.scoring import score
from ces.core.settings import Settings
from ces.explainers.episodic import solve
from ces.metrics import require_measures
from experiments.ablation.readings import reread
from experiments.ablation.shapes import describe, shared_edges
from experiments.ablation.variants import Variant
from experiments.subjects import prepare_agent
from experiments.tables import reading, write_table

CACHE = Path("..", "cache")
"""Beside the run's folder, so that every config shares it."""

_FIELDS = list(Settings.model_fields)
# Settings lists the knobs of the frames and interventions first, and only they shape a table.
_TABLE_FIELDS = _FIELDS[: _FIELDS.index("cause_search")]


def ablate(
    *,
    name: str,
    sources: list[Path],
    pools: Settings,
    seeds: list[int],
    base: Variant,
    variants: dict[str, Variant],
    measures: list[str],
    timed: bool,
    plausible: dict[str, list[str]],
    scores: Path,
) -> None:
    """The reference is the variant that changes nothing, or else the first."""
    require_measures(measures)
    reference = next((label for label in variants if variants[label] == base), next(iter(variants)))
    players = {
        agent: prepare_agent(agent, sources, pools)
        for agent in {v.agent for v in variants.values()}
    }
    rows = []
    for draw, seed in enumerate(seeds):
        episodes = {agent: player.episode(seed) for agent, player in players.items()}
        explanations, found = {}, {}
        for label, variant in variants.items():
            player = players[variant.agent]
            cache = CACHE if _shares_tables(variant, base) and not timed else None
            began = time.process_time()
            problem = player.pose(episodes[variant.agent], variant.settings, draw=draw, cache=cache)
            problem = reread(problem, variant.reading)
            explanation = explanations[label] = solve(problem)
            found[label] = [reading("seconds", time.process_time() - began)] if timed else []
            found[label] += describe(explanation, problem)
            if problem.access.level != "set":  # so that all variants meet the same judge
                unlimited = variant.settings.replace(engine="auto", budget=None)
                problem = player.pose(problem.episode, unlimited, draw=draw)
            found[label] += score(
                explanation, problem, measures=measures, **player.judging(plausible)
            )
        for label, variant in variants.items():
            shared, either = shared_edges(explanations[label], explanations[reference])
            if either and variant.agent == variants[reference].agent:
                found[label].append(reading("shared_edges", shared, either))
            labels = {"ablation": name, "variant": label, "reference": label == reference}
            rows += [{**labels, "run": 0, "seed": seed, **row} for row in found[label]]
    write_table(scores, pd.DataFrame(rows))


def _shares_tables(variant: Variant, base: Variant) -> bool:
    """Only tables that other variants and ablations will ask for are worth their room on disk."""
    same = all(getattr(variant.settings, f) == getattr(base.settings, f) for f in _TABLE_FIELDS)
    ours, theirs = variant.reading, base.reading
    return same and (ours.contact_share, ours.action_noise) == (
        theirs.contact_share,
        theirs.action_noise,
    )
