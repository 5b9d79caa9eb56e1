"""How large a change in return is, whatever the unit and the zero of the rewards."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from ces.core.episode import Episode

_ROUNDING = 1e-12
_FALSE_GAINS = 0.01


def returns_of(episodes: Sequence[Episode]) -> np.ndarray:
    return np.array([episode.total_reward for episode in episodes])


def least_gain(episodes: Sequence[Episode], share: float) -> float:
    """Give `share` of an episode's Σ|reward − mean reward|, and never a mere rounding error."""
    rewards = np.concatenate([episode.rewards for episode in episodes])
    varied, size = np.abs(rewards - rewards.mean()).sum(), np.abs(rewards).sum()
    return float(share * varied + _ROUNDING * size) / len(episodes)


def is_clear(gains: np.ndarray, least: float, level: float = _FALSE_GAINS) -> bool:
    """Whether the mean of paired gains passes `least`, and a one-sided t-test at that level."""
    if (freedom := len(gains) - 1) < 1:
        return False
    return gains.mean() > max(least, stdtrit(freedom, 1 - level) * gains.std() / freedom**0.5)


def spared(shorter: Episode, longer: Episode) -> float:
    """Give the costs of the steps of `longer` that `shorter` escaped by ending first."""
    return max(-float(longer.rewards[len(shorter) :].sum()), 0.0)


def count_distinct(episodes: Sequence[Episode]) -> int:
    return len({(episode.states.tobytes(), episode.rewards.tobytes()) for episode in episodes})
