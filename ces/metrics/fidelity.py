"""Fidelity: how the return changes when each action sees only its stated causes.

R_S is the mean return when, in one frame, each action sees only the states S. Frame fidelity is
1 − Σ|R_S − R_all| / Σ|R_none − R_all|, over frames and then episodes. A gain counts as an error
just as a loss does, so errors don't cancel and a poor agent can be measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ces.core.seeds import generator
from ces.games.rollouts import REPEATS, MaskedRollouts
from ces.metrics.reference import Entry, Judge, Readings

CLEAR = 2.0
"""The return gap must be this many times its noise. Noise alone would make it about 0.8 times."""


@dataclass(frozen=True, eq=False)
class FrameFidelity:
    """The terms of one episode. The blinder's pool holds episodes that the method never saw."""

    blinder: MaskedRollouts
    repeats: int = REPEATS

    def errors(self, causes: np.ndarray) -> np.ndarray:
        """Masks (sets, frames, actions, states) -> (sets,): Σ_frames |R_S − R_all|."""
        return np.sum([self.in_frame(k, causes[:, k]) for k in range(causes.shape[1])], axis=0)

    def in_frame(self, frame: int, causes: np.ndarray) -> np.ndarray:
        """Masks (sets, actions, states) -> (sets,): |R_S − R_all|."""
        return np.abs(self._gaps(frame, causes).mean(axis=1))

    def return_gap(self, frames: Sequence[int] | None = None) -> tuple[float, float]:
        """Σ_frames |R_none − R_all|, and its noise: the sum of those terms' standard errors."""
        problem = self.blinder.problem
        episode, frames = problem.episode, frames or range(len(problem.grouping.spans))
        nothing = np.zeros((1, len(episode.action_variables), len(episode.state_variables)), bool)
        gaps = np.concatenate([self._gaps(frame, nothing) for frame in frames])
        noise = gaps.std(axis=1, ddof=1) / np.sqrt(self.repeats)
        return float(np.abs(gaps.mean(axis=1)).sum()), float(noise.sum())

    def _gaps(self, frame: int, causes: np.ndarray) -> np.ndarray:
        """(sets, actions, states) -> (sets, repeats): each branch's return minus R_all."""
        causes = np.concatenate([np.ones_like(causes[:1]), causes])
        returns = self.blinder.returns(frame, causes[:, None].repeat(self.repeats, axis=1))
        return returns[1:] - returns[0]


def frame_fidelity(judge: Judge, entries: Sequence[Entry]) -> list[Readings]:
    """Frame fidelity of the stated causes. It means nothing if its signal is below CLEAR."""
    rated = [entry for entry in entries if entry.answers("cause")]
    if not rated or not judge.known.seeks_reward:
        return [{} for _ in entries]
    terms = FrameFidelity(judge.blinder)
    errors = terms.errors(np.array([entry.answer["cause"].chosen for entry in rated]))
    return_gap, noise = terms.return_gap()
    readings = {
        entry: {
            "frame_fidelity": (return_gap - error, return_gap),
            "frame_fidelity_signal": (return_gap, noise),
        }
        for entry, error in zip(rated, errors.tolist(), strict=True)
    }
    return [readings.get(entry, {}) for entry in entries]


def fidelity(judge: Judge, entries: Sequence[Entry]) -> list[Readings]:
    """Σ_frames (R − R_no causes) over Σ_frames (R_all causes − R_no causes).

    All entries branch together, with the same redrawn states, so their differences are paired.
    """
    rated = [entry for entry in entries if entry.answers("cause")]
    if not rated or not judge.known.seeks_reward:
        return [{} for _ in entries]
    gains = np.zeros(1 + 2 * len(rated))
    for frame in range(len(judge.spans)):
        stated = np.array([entry.answer["cause"].chosen[frame] for entry in rated])[:, None]
        stated = stated.repeat(REPEATS, axis=1)
        tie_breakers = generator("random causes", judge.episode.seed, frame).random(
            stated.shape[1:]
        )
        guessed = tie_breakers.argsort(axis=-1) < stated.sum(axis=-1, keepdims=True)
        nothing = np.zeros_like(stated[:1])
        masks = np.concatenate([nothing, ~nothing, stated, guessed])
        returns = judge.blinder.returns(frame, masks).mean(axis=1)
        gains += returns[1:] - returns[0]
    whole, (own, chance) = float(gains[0]), gains[1:].reshape(2, -1).tolist()
    readings = {
        entry: {"fidelity": (own[i], whole), "fidelity_random": (chance[i], whole)}
        for i, entry in enumerate(rated)
    }
    return [readings.get(entry, {}) for entry in entries]
