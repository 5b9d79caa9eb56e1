"""Carry out a `Reading`: a guess at the thesis's unpublished code that no setting expresses."""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from ces.core.episode import Background
from ces.core.errors import InputError
from ces.core.features import encode_all
from ces.core.seeds import generator
from ces.games.game import ALL, Game, Outcomes, to_subsets
from ces.games.problem import Problem
from experiments.ablation.variants import Reading


def reread(problem: Problem, reading: Reading) -> Problem:
    if reading == Reading():
        return problem
    background, rng = problem.background, generator("reading", problem.settings.background_seed)
    if reading.contact_share is not None:
        background = _with_contact_share(background, reading.contact_share, rng)
    if reading.action_noise:
        space, actions = problem.adapter.action_space, background.pool_actions
        noisy = actions + rng.normal(0, reading.action_noise, actions.shape)
        background = replace(background, pool_actions=noisy.clip(space.low, space.high))
    parts = {f.name: getattr(problem, f.name) for f in fields(Problem) if f.init}
    return _Reread(**{**parts, "background": background}, reading=reading)


def in_contact(background: Background) -> np.ndarray:
    """(N,): whether any flag that the simulator works out itself, such as a leg's, is up."""
    flags = [not variable.settable for variable in background.state_variables]
    return np.asarray(background.pool_states[:, flags].any(axis=1))


def _with_contact_share(pool: Background, share: float, rng: np.random.Generator) -> Background:
    touching = in_contact(pool)
    if touching.all() or not touching.any():
        raise InputError("contact_share needs a background with steps both in and out of contact")
    weights = np.where(touching, share / touching.sum(), (1 - share) / (~touching).sum())
    return replace(pool, rows=rng.choice(len(touching), len(pool), p=weights))


@dataclass(frozen=True, eq=False)
class _Reread(Problem):
    reading: Reading = field(default_factory=Reading)

    def policy_game(self, frame: int) -> Game:
        # The policy's mean output on the buffer is the buffer's mean action under either reading.
        return self._thinned(super().policy_game(frame), "policy", frame)

    def dynamics_game(self, frame: int) -> Game:
        game = self._thinned(super().dynamics_game(frame), "dynamics", frame)
        if self.reading.expectation == "rollouts":
            return game
        states = encode_all(self.background.state_variables, self.background.pool_states)
        return FixedExpectation(game, states.mean(axis=0))

    def _thinned(self, game: Game, kind: str, frame: int) -> Game:
        count = self.reading.samples_per_subset
        return game if count is None else OwnSamples(game, count, f"{kind} {frame}")


class FixedExpectation:
    """A game whose empty subset, from which E f(X) is read, gives `mean` (columns,)."""

    def __init__(self, game: Game, mean: np.ndarray) -> None:
        self.game, self.layout, self.mean = game, game.layout, mean

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        values, valid = self.game.evaluate(masks, samples)
        empty = to_subsets(masks[:, self.layout.live]) == 0
        return Outcomes(np.where(empty[:, None, None], self.mean, values), valid | empty[:, None])


class OwnSamples:
    """A game in which each subset sees `count` samples of its own. E f(X) keeps them all."""

    def __init__(self, game: Game, count: int, name: str) -> None:
        self.game, self.layout, self.count, self.name = game, game.layout, count, name

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        values, valid = self.game.evaluate(masks, samples)
        kept = [
            generator("own samples", self.name, subset).permutation(self.layout.samples)
            < (self.count if subset else self.layout.samples)
            for subset in to_subsets(masks[:, self.layout.live]).tolist()
        ]
        return Outcomes(values, valid & np.array(kept)[:, samples])
