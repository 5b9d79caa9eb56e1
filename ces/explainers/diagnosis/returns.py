"""How large a change in return is, whatever the unit and the zero of the rewards."""

from collections.abc import Sequence

import numpy as np

from ces.core.episode import Episode

_ROUNDING = 1e-12


def returns_of(episodes: Sequence[Episode]) -> np.ndarray:
    return np.array([episode.total_reward for episode in episodes])


def least_gain(episodes: Sequence[Episode], share: float) -> float:
    """Give `share` of an episode's Σ|reward − mean reward|, and never a mere rounding error."""
    rewards = np.concatenate([episode.rewards for episode in episodes])
    varied, size = np.abs(rewards - rewards.mean()).sum(), np.abs(rewards).sum()
    return float(share * varied + _ROUNDING * size) / len(episodes)
