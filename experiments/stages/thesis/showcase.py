"""The episodes behind the counterparts of the thesis's Figures 3.10 and 4.1 to 4.8."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.settings import Settings
from ces.explainers.episodic import solve
from ces.formats.explanation import explanation_files
from ces.formats.files import write_file, write_files
from ces.frames import group
from experiments.stages.thesis.agreement import shap_rows
from experiments.subjects import PreparedAgent, prepare_agent
from experiments.tables import write_table

_TABLE_4_1 = {
    "c_act": "c_act",
    "c_effect": "c_effect",
    "c_p^g": "c_g",
    "c_cause": "c_cause",
    "c_p^h": "c_h",
}


def successes(player: PreparedAgent, seeds: range, count: int) -> list[Episode]:
    """The first episodes that end well; for a lander, at rest without a crash."""
    found = list(islice(filter(player.succeeds, map(player.episode, seeds)), count))
    if len(found) < count:
        raise InputError(
            f"{player.name} succeeds in {len(found)} of the {len(seeds)} episodes from seed "
            f"{seeds.start}, and {count} are needed; raise showcase.search or name another agent"
        )
    return found


def explain_first(
    *,
    agent: str,
    sources: list[Path],
    pools: Settings,
    first_seed: int,
    search: int,
    settings: Settings,
    explanation: Path,
    pictures: Path,
) -> None:
    player = prepare_agent(agent, sources, pools)
    (episode,) = successes(player, range(first_seed, first_seed + search), 1)
    files = explanation_files(solve(player.pose(episode, settings), pictures=True), explanation)
    if pictures not in files:
        raise InputError(f"{player.subject.world.id} gives no pictures, which the showcase needs")
    write_files(files)


def study_frames(
    *,
    agent: str,
    sources: list[Path],
    pools: Settings,
    first_seed: int,
    search: int,
    settings: Settings,
    penalties: list[float],
    shap_episodes: int,
    by_penalty: Path,
    by_processing: Path,
    shap: Path,
    constants: Path,
) -> None:
    """Post-processing is shown on the later episode in which it saves the most frames."""
    player = prepare_agent(agent, sources, pools)
    episodes = successes(player, range(first_seed, first_seed + search), max(2, shap_episodes))
    priced = {f"c_D = {c:g}": settings.replace(frame_penalty=c) for c in penalties}
    write_table(by_penalty, pd.concat(_groupings(episodes[0], priced)))
    raw = settings.replace(reduce_frames=False, merge_frames=False)
    processed = {"Without post-processing": raw, "With post-processing": settings}
    shown = max(episodes[1:], key=lambda episode: _count(episode, raw) - _count(episode, settings))
    write_table(by_processing, pd.concat(_groupings(shown, processed)))

    rows = []
    for episode in episodes[:shap_episodes]:
        problem = player.pose(episode, settings)
        found = shap_rows(solve(problem), problem, fresh=player.fresh)
        rows += [{"seed": episode.seed, **row} for row in found if row["causes"]]
    write_file(shap, json.dumps(rows))
    table = [(symbol, name, getattr(settings, name)) for symbol, name in _TABLE_4_1.items()]
    write_table(constants, pd.DataFrame(table, columns=["symbol", "setting", "value"]))


def _count(episode: Episode, settings: Settings) -> int:
    return len(group(episode.actions, episode.action_variables, settings).spans)


def _groupings(episode: Episode, panels: dict[str, Settings]) -> Iterator[pd.DataFrame]:
    """One row a step and action: its value, and the start of the action's own piece."""
    for panel, settings in panels.items():
        grouping = group(episode.actions, episode.action_variables, settings)
        for index, variable in enumerate(episode.action_variables):
            own, steps = pd.Series(grouping.own[index]), range(len(episode))
            yield pd.DataFrame(
                {
                    "panel": panel,
                    "seed": episode.seed,
                    "action": variable.name,
                    "step": steps,
                    "value": episode.actions[:, index],
                    "piece": own[own.searchsorted(steps, "right") - 1].to_numpy(),
                }
            )
