"""Sampled actions. Each draw is a function of the episode's seed and the step, and of nothing else.

An intervention therefore meets the same draws as the episode did, and changes an action only
through the distribution. Choices are drawn by the Gumbel-max trick, which keeps a choice unless
another's odds have risen against it.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from scipy.special import ndtri

from ces.agents.network import Network
from ces.core.seeds import generator

_LOG_STD_RANGE = -20, 2  # to which SAC clips


@dataclass(frozen=True, eq=False)
class Sampler:
    """How ``predict(deterministic=False)`` turns a network's outputs into actions."""

    kind: Literal["logits", "epsilon", "gaussian", "gsde"]
    scale: Any = 0.0
    """The share of random actions, or the standard deviations of the noise."""
    head: Network | None = None
    """Gives SAC's log standard deviations, or the last hidden layer, which gSDE's noise scales."""

    def perturb(
        self, space: Any, inputs: np.ndarray, draws: np.ndarray, outputs: np.ndarray
    ) -> np.ndarray:
        """Give noisy outputs (n, outputs), whose best action is the sample. Draws are (n, 2)."""
        if self.kind == "gsde":
            assert self.head is not None
            # One matrix serves a whole episode, as in predict.
            seeds, which = np.unique(draws[:, 0], return_inverse=True)
            shape = len(self.scale), outputs.shape[1]
            noise = np.array(
                [generator("gSDE", seed).normal(size=shape) for seed in seeds.tolist()]
            )
            return outputs + (
                self.head.outputs(inputs)[..., None] * (noise * self.scale)[which]
            ).sum(1)
        chance = uniforms(draws, outputs.shape[1] + 1)
        explore, chance = chance[:, :1], chance[:, 1:]
        if self.kind == "epsilon":
            return np.where(explore < self.scale, chance, outputs)
        if self.kind == "gaussian":
            scale = (
                np.exp(self.head.outputs(inputs).clip(*_LOG_STD_RANGE)) if self.head else self.scale
            )
            return outputs + scale * ndtri(chance)
        if isinstance(space, spaces.MultiBinary):
            return outputs + np.log(chance / (1 - chance))
        return outputs - np.log(-np.log(chance))


def uniforms(draws: np.ndarray, count: int) -> np.ndarray:
    """Hash each row's seed and step (n, 2) into numbers (n, count) between 0 and 1."""
    seeds, steps = np.asarray(draws, np.uint64).T
    keys = _split_mix(_split_mix(seeds) + steps)
    bits = _split_mix(keys[:, None] + np.arange(count, dtype=np.uint64))
    return ((bits >> 12) + 0.5) / 2**52


def _split_mix(words: np.ndarray) -> np.ndarray:
    """SplitMix64's output function, which is fast on whole arrays."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> 31)
