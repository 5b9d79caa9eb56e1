"""Blackjack. The cards behind the sums are not observed, so it is replayed and never set."""

import numpy as np

from ces.core.episode import Episode
from ces.core.variables import Variable
from ces.envs.adapter import Adapter


class Blackjack(Adapter):
    env_classes = ["gymnasium.envs.toy_text.blackjack.BlackjackEnv"]
    states = (
        Variable("hand", meaning="sum of the hand"),
        Variable("dealer", meaning="dealer's card"),
        Variable("ace", "categorical", ("not usable", "usable")),
    )
    actions = (Variable("play", "categorical", ("stick", "hit")),)
    settable = False
    budget = 200_000

    def to_observations(self, states: np.ndarray) -> np.ndarray:
        return super().to_observations(np.clip(states, [0, 1, 0], [31, 10, 1]))

    def own_outcome(self, episode: Episode) -> tuple[str, bool | None]:
        if not episode.terminated:
            return "timed out", None
        if (reward := episode.rewards[-1]) == 0:
            return "drew", None
        bust = episode.actions[-1, 0] == 1
        return ("won", True) if reward > 0 else ("went bust" if bust else "lost", False)
