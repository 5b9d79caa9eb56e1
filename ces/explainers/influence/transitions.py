"""Recorded steps, which the structural equations are learned from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ces.core.episode import Episode
from ces.core.seeds import generator
from ces.explainers.influence.choices import Choices
from ces.sampling.recording import BACKGROUND_SEEDS, play_episodes
from ces.sampling.subject import Subject

EXPLORATION = 0.3


class Transitions(NamedTuple):
    states: np.ndarray
    """(n, states)."""
    actions: np.ndarray
    """(n, actions)."""
    following: np.ndarray
    """(n, states)."""

    @classmethod
    def of(cls, episodes: Iterable[Episode]) -> "Transitions":
        steps = ((episode.states[:-1], episode.actions, episode.states[1:]) for episode in episodes)
        return cls(*map(np.concatenate, zip(*steps, strict=True)))


def explore(
    subject: Subject,
    choices: Choices,
    steps: int,
    *,
    seed: int = 0,
    avoid: int | None = None,
    exploration: float = EXPLORATION,
) -> list[Episode]:
    """Background episodes of at least `steps` steps in all, some of the actions taken at random.

    A deterministic agent tries each action in its own region of states only, and "why not?" asks
    about an action exactly where the agent would not take it.
    """
    rng = generator("influence transitions", seed)

    def amend(step: int, rows: np.ndarray, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        if rng.random() >= exploration:
            return actions
        within, masks = rng.random((1, len(choices.variables))), subject.adapter.to_masks(states)
        options = len(choices) if masks is None else np.flatnonzero(choices.legal(masks))
        return choices.actions(rng.choice(options, size=1), within)

    episodes: list[Episode] = []
    for episode_seed in rng.permutation(BACKGROUND_SEEDS).tolist():
        if steps > 0 and episode_seed != avoid:
            episodes += play_episodes(subject, [episode_seed], amend)
            steps -= len(episodes[-1])
    return episodes
