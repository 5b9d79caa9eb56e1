"""Choose among the candidate subsets of one frame's games, and measure each edge that is chosen."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from ces.core.edges import Kind
from ces.core.seeds import generator
from ces.explainers.episodic.edges import ChosenEdges, resamples, share_of
from ces.explainers.episodic.screening import Candidates
from ces.explainers.episodic.subset_selection import (
    JointFrame,
    SubsetChoice,
    SubsetScores,
    choose_causes,
    choose_parents,
    union_of,
)
from ces.games.game import Game, to_masks
from ces.games.problem import Problem
from ces.games.values import OBJECTIVES, sufficiency

_HOPELESS = -0.5  # a prediction below this says no more than that the effects don't add up


class SubsetSearch:
    """One frame's candidates for parents, causes or both, to be solved under any resampling."""

    def __init__(
        self, problem: Problem, frame: int, parents: Candidates | None, causes: Candidates | None
    ) -> None:
        self.problem, self.settings = problem, problem.settings
        self.parents, self.causes = parents, causes
        self.rng = generator("sampler", self.settings.sampler_seed, frame)

    def joint(self) -> JointFrame:
        return JointFrame(*next(self._both(resampled=False)), self.settings)

    def solve(self, wanted: list[int], earlier: np.ndarray) -> dict[Kind, ChosenEdges]:
        """`earlier` is that of `JointFrame.solve`."""
        choice, *others = (
            self._choose(parents, causes, wanted, earlier)
            for resampled in (False, True)
            for parents, causes in self._both(resampled=resampled)
        )
        found: dict[Kind, ChosenEdges] = {}
        exact = self.settings.solver != "sampler"
        if self.causes:
            votes = [other.causes for other in others]
            found["cause"] = _measure("cause", self.causes, choice.causes, votes, exact)
        if self.parents:
            votes = [other.parents for other in others]
            found["parent"] = _measure("parent", self.parents, choice.parents, votes, exact)
        return found

    def _choose(
        self, parents: SubsetScores, causes: SubsetScores, wanted: list[int], earlier: np.ndarray
    ) -> SubsetChoice:
        settings, episode = self.settings, self.problem.episode
        if settings.solves_jointly:
            return JointFrame(parents, causes, settings).solve(wanted, earlier)
        states, actions = len(episode.state_variables), len(episode.action_variables)
        # Where parents are not examined, any action may be one.
        chosen, union = {}, (1 << actions) - 1 << states
        if self.parents:
            chosen = choose_parents(parents, wanted, actions, settings, self.rng)
            union = union_of(chosen)
        choice = SubsetChoice(
            chosen, choose_causes(causes, union, states, settings, self.rng) if self.causes else {}
        )
        return _join_all(choice) if settings.join_all else choice

    def _both(self, *, resampled: bool) -> Iterator[tuple[SubsetScores, SubsetScores]]:
        background, insist = self.problem.background, self.settings.explain_every_action
        return zip(
            self._scores(self.parents, resampled, background.state_spread, insist=False),
            self._scores(self.causes, resampled, background.action_spread, insist=insist),
            strict=True,
        )

    def _scores(
        self, candidates: Candidates | None, resampled: bool, spread: np.ndarray, *, insist: bool
    ) -> Iterator[SubsetScores]:
        """With `insist`, an output that varies must take some input."""
        settings = self.settings
        if candidates is None:
            nothing = SubsetScores(np.empty((0, 0)), np.empty(0, int), complete=False)
            yield from repeat(nothing, settings.bootstrap if resampled else 1)
            return
        samples = candidates.evidence.layout.samples
        weights = resamples(samples, settings) if resampled else np.ones((1, samples))
        allowed = candidates.allowed & ~candidates.evidence.constant
        if settings.objective == "sufficiency":
            allowed = allowed & (candidates.subsets[:, None] & candidates.inert == 0)
        for i in range(0, len(weights), 50):  # in slices, to bound memory
            values = OBJECTIVES[settings.objective](candidates.evidence, weights[i : i + 50])
            if candidates.predicted:
                # Where a few wild rollouts sway the measurement, the prediction steadies it.
                values = (values + candidates.predicted(weights[i : i + 50]).clip(_HOPELESS)) / 2
            if settings.objective == "shift" and settings.standardise_shifts:
                values = values / np.where(spread > 0, spread, 1)
            values = np.where(allowed & np.isfinite(values), values, -np.inf)
            values[:, 0] = np.where(insist & np.isfinite(values[:, 1:]).any(axis=1), -np.inf, 0)
            yield from (
                SubsetScores(one, candidates.subsets, candidates.complete) for one in values
            )


def _join_all(choice: SubsetChoice) -> SubsetChoice:
    """Lines 10 to 12 of Algorithm 1 as printed: every parent is joined to every child."""
    return SubsetChoice(
        dict.fromkeys(choice.parents, union_of(choice.parents)),
        dict.fromkeys(choice.causes, union_of(choice.causes)),
    )


def _measure(
    kind: Kind,
    candidates: Candidates,
    chosen: dict[int, int],
    votes: list[dict[int, int]],
    exact: bool,
) -> ChosenEdges:
    """An edge's strength is q(S) − q(S ∖ i)."""
    layout, moves = candidates.game.layout, candidates.moves
    inputs, outputs = len(layout.inputs), len(layout.outputs)
    table = np.array([[one.get(o, 0) for o in range(outputs)] for one in (chosen, *votes)])
    masks = to_masks(table.ravel(), inputs).reshape(-1, outputs, inputs)
    edges, own = np.argwhere(masks[0]).tolist(), table[0].tolist()
    known = dict(zip(candidates.subsets.tolist(), candidates.evidence.q, strict=True))
    # A difference is taken on the same samples, and only what the search never saw is rolled out.
    q = dict(known) if layout.samples == candidates.evidence.layout.samples else {}
    q |= _sufficiencies(candidates.game, {*own, *(own[o] ^ 1 << i for o, i in edges)} - set(q))
    strengths = np.full((outputs, inputs), np.nan)
    for o, i in edges:
        strengths[o, i] = q[own[o]][o] - q[own[o] ^ 1 << i][o]
    return ChosenEdges(
        kind,
        layout.inputs,
        layout.outputs,
        list(chosen),
        masks[0],
        strengths,
        share_of(masks[1:]),
        np.array([known.get(subset, q[subset])[o] for o, subset in enumerate(own)]),
        candidates.evidence.constant,
        exact=exact and candidates.complete,
        dropped=candidates.evidence.dropped,
        order=np.nan_to_num(moves).T,
    )


def _sufficiencies(game: Game, subsets: set[int]) -> dict[int, np.ndarray]:
    """Subset -> q (outputs,)."""
    ordered = sorted(subsets)
    masks = to_masks(np.array(ordered), len(game.layout.inputs))
    return dict(zip(ordered, sufficiency(game, masks), strict=True)) if ordered else {}
