"""Search for the shortest robust takeover after which the agent itself succeeds.

Branches propose, and only what the stock env has replayed is kept. The search runs in rounds from
few starts to many, so that it has an answer wherever the budget ends.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ces.agents.policy import Policy
from ces.core.budget import Budget
from ces.core.episode import Episode
from ces.core.progress import track
from ces.core.records.coverage import Omission
from ces.core.records.diagnosis import SHIFTS, Difference, Rescue, RescueSearch, Takeover
from ces.core.variables import differences, spreads
from ces.explainers.diagnosis.returns import least_gain
from ces.explainers.diagnosis.rollouts import Ending, Rollouts, replay, shortfall
from ces.explainers.diagnosis.takeovers import Overruler, Overruling, constants, deferring, holding
from ces.sampling.subject import Subject

CLEAR_GAIN = 0.05
"""The least gain in return that counts, as a share of how much the rewards vary."""
ROUNDS = ((4, 2), (8, 2), (16, 1), (64, 1))
"""(starts, n): each round tries every n-th length from that many starts."""
_SHIFTED = 24
"""The proposals of each length, in each round, whose starts are moved."""
_REPLAYED = 4
"""The most proposals that one round puts to the stock env."""
_SLIDES = (1, 2, 4, 8, 16, 32, 64)
_LOOK_AHEAD = 8
"""The steps past the latest rescue that are each tried as a start."""
_LATE_STARTS = 12
_ROUNDING = 5e-4
LONGEST_CONSTANT = 64
_WHAT = "the turning point and a rescue"


@dataclass(eq=False)
class Goal:
    """Success, or where the env names none, a clear gain of at least half the best one seen."""

    episode: Episode
    by_return: bool
    best_return: float = -np.inf

    @property
    def clear_return(self) -> float:
        gain = least_gain([self.episode], CLEAR_GAIN)
        return float(np.nextafter(self.episode.total_reward + gain, np.inf))

    @property
    def needed_return(self) -> float:
        return max((self.episode.total_reward + self.best_return) / 2, self.clear_return)

    def met_by(self, endings: Iterable[Ending]) -> list[bool]:
        needed = self.needed_return
        return [e.total_reward >= needed if self.by_return else bool(e.success) for e in endings]


@dataclass(eq=False)
class Trials:
    """The takeovers that have been tried, and which of them count as rescues."""

    goal: Goal
    endings: dict[Overruling, Ending] = field(default_factory=dict)

    @property
    def rescues(self) -> list[Overruling]:
        met = self.goal.met_by(self.endings.values())
        return [overruling for overruling, saves in zip(self.endings, met, strict=True) if saves]

    @property
    def best(self) -> Overruling | None:
        """The most robust rescue, and of those the shortest."""
        return min(filter(self.robustness_tested, self.rescues), key=self.rank, default=None)

    @property
    def likeliest(self) -> Overruling | None:
        """The same, counting a moved start that was not tried as a failure."""
        return min(self.rescues, key=self.rank, default=None)

    @property
    def latest(self) -> Overruling | None:
        return min(self.rescues, key=self.lateness, default=None)

    @property
    def nearest(self) -> Overruling | None:
        """The takeover with the best return, rescue or not, if that is a clear gain."""
        best = max(self.endings, key=lambda o: self.endings[o].total_reward, default=None)
        return best if best and self.endings[best].total_reward >= self.goal.clear_return else None

    def saves(self, overruling: Overruling) -> bool:
        return overruling in self.endings and self.goal.met_by([self.endings[overruling]])[0]

    def neighbours(self, overruling: Overruling) -> list[Overruling]:
        """The same takeover from the moved starts that lie within the episode."""
        moved = map(overruling.shifted, SHIFTS)
        return [other for other in moved if 0 <= other.start < len(self.goal.episode)]

    def robustness_tested(self, overruling: Overruling) -> bool:
        """Whether it has been tried from all of its moved starts."""
        return all(other in self.endings for other in (overruling, *self.neighbours(overruling)))

    def robustness(self, overruling: Overruling) -> float:
        """A start moved past the episode's end comes too late, and so fails."""
        possible = sum(overruling.start + shift >= 0 for shift in SHIFTS)
        return sum(map(self.saves, self.neighbours(overruling))) / possible

    def rank(self, overruling: Overruling) -> tuple[float, float, float]:
        """Less is better: by robustness, then by length or gain a step, then by gain."""
        gain = self.endings[overruling].total_reward - self.goal.episode.total_reward
        size = -gain / overruling.length if self.goal.by_return else overruling.length
        return -self.robustness(overruling), size, -gain

    def lateness(self, overruling: Overruling) -> tuple[int, int, float]:
        """Less is later, then shorter, then better."""
        return -overruling.start, overruling.length, -self.endings[overruling].total_reward


class RescueFinder:
    def __init__(
        self, subject: Subject, overruler: Overruler, variants: int, lengths: Sequence[int]
    ) -> None:
        self.subject, self.overruler, self.variants, self.lengths = (
            subject,
            overruler,
            variants,
            lengths,
        )
        self.episode, self.limit = overruler.rollouts.episode, overruler.rollouts.limit
        self.goal = Goal(self.episode, by_return=subject.adapter.outcome(self.episode)[1] is None)
        self.proposed, self.confirmed = Trials(self.goal), Trials(self.goal)
        self.replays: dict[Overruling, Episode] = {}
        self.complete = True
        """Whether the budget covered all that the search wanted."""

    def search(self, budget: Budget) -> None:
        reserve = (1 + len(SHIFTS)) * self.limit  # enough to replay one rescue from all its starts
        searching = budget.part(1 - reserve / max(budget.left, 2 * reserve))
        survey = searching.part(0.7)
        for count, every in track(ROUNDS, "Looking for a rescue"):
            grid = self._grid(self._starts(count), self.lengths[every - 1 :: every])
            self._propose(self._worth_trying(grid), survey.part(0.8))
            self._test_robustness(searching.part(0.4))
        self._shorten(searching.part(0.5))
        self._postpone(searching)
        self._confirm_latest(budget if self.confirmed.best else searching)
        if not self.confirmed.best:
            self._confirm_any(budget)

    def confirm(self, overrulings: Iterable[Overruling], budget: Budget) -> None:
        """Replay them on the stock env, all or none."""
        if not (wanted := [o for o in overrulings if o not in self.replays]):
            return
        seeds = [self.episode.seed] * len(wanted)
        episodes = replay(self.subject, seeds, budget, self.overruler.amend(wanted))
        self.complete &= bool(episodes)
        for overruling, episode in zip(wanted, episodes, strict=False):
            self.replays[overruling] = episode
            self.confirmed.endings[overruling] = Ending.of(self.subject.adapter, episode)

    def _starts(self, count: int) -> list[int]:
        """Evenly spread for a timeout, and otherwise closer together towards the end."""
        steps, power = len(self.episode), 2 if self.episode.terminated else 1
        if steps <= count:
            return list(range(steps))
        before_end = np.ceil(steps * (np.arange(1, count + 1) / count) ** power).astype(int)
        return sorted(set((steps - before_end).tolist()))

    def _grid(self, starts: Iterable[int], lengths: Sequence[int]) -> list[Overruling]:
        return [
            Overruling(start, min(length, self.limit - start), variant)
            for start in starts
            for length in lengths
            for variant in range(self.variants)
        ]

    def _worth_trying(self, overrulings: list[Overruling]) -> list[Overruling]:
        """Once there is a fully robust rescue, only shorter or later ones are worth trying."""
        best, latest = self.confirmed.best, self.proposed.latest
        if self.goal.by_return or not best or not latest or self.confirmed.robustness(best) < 1:
            return overrulings
        return [o for o in overrulings if o.length < best.length or o.start > latest.start]

    def _propose(self, overrulings: Iterable[Overruling], budget: Budget) -> None:
        wanted = {o: None for o in overrulings if o not in self.proposed.endings}
        endings = self.overruler.endings(list(wanted), budget)
        self.complete &= len(endings) == len(wanted)
        self.proposed.endings |= endings
        returns = [ending.total_reward for ending in endings.values()]
        self.goal.best_return = max([self.goal.best_return, *returns])

    def _test_robustness(self, budget: Budget) -> None:
        """Variant the starts of the promising proposals, and replay those that come out best."""
        proposed, bar = self.proposed, self._rank_to_beat()
        hopeful = [o for o in proposed.rescues if (-1.0, proposed.rank(o)[1]) < bar]
        fresh = [o for o in hopeful if not proposed.robustness_tested(o)]
        fresh.sort(key=lambda o: (o.length, -proposed.endings[o].total_reward))
        lengths = groupby(fresh, attrgetter("length"))
        shifted = [o for _, alike in lengths for o in islice(alike, _SHIFTED)]
        self._propose((n for o in shifted for n in proposed.neighbours(o)), budget.part(0.7))

        unconfirmed = [o for o in hopeful if not self.confirmed.robustness_tested(o)]
        for overruling in sorted(unconfirmed, key=proposed.rank)[:_REPLAYED]:
            if proposed.rank(overruling)[:2] < self._rank_to_beat():
                self.confirm([overruling, *proposed.neighbours(overruling)], budget)

    def _rank_to_beat(self) -> tuple[float, ...]:
        """The rank to beat. A better return alone isn't worth a replay."""
        best = self.confirmed.best
        return self.confirmed.rank(best)[:2] if best else (np.inf,)

    def _shorten(self, budget: Budget) -> None:
        """Try the first, middle and last part of the best rescue, for as long as that helps."""
        tried = None
        while (best := self.confirmed.best) and best != tried:
            start, length, variant = tried = best
            shorter = sorted({length * eighths // 8 for eighths in (4, 5, 6, 7)} - {0})
            parts = [
                Overruling(start + (length - part) * place // 2, part, variant)
                for part in shorter
                for place in range(3)
            ]
            self._propose((o for o in parts if o.start < len(self.episode)), budget.part(0.3))
            self._test_robustness(budget)

    def _postpone(self, budget: Budget) -> None:
        """Slide the latest rescue later. Where that fails, try every start just after it."""
        searching, tried = budget.part(0.75), None
        while (latest := self.proposed.latest) and latest != tried:
            tried, later = latest, range(1, len(self.episode) - latest.start)
            self._propose((latest.shifted(n) for n in _SLIDES if n in later), searching)
            if self.proposed.latest == latest:
                starts = [latest.start + steps for steps in later[:_LOOK_AHEAD]]
                self._propose(self._grid(starts, self.lengths), searching.part(0.6))

    def _confirm_any(self, budget: Budget) -> None:
        """With no rescue confirmed so far, replay the likeliest one, or else the nearest miss."""
        if takeover := self.confirmed.likeliest or self.proposed.likeliest or self.proposed.nearest:
            self.confirm([takeover], budget)
            if self.confirmed.saves(takeover):
                self.confirm(self.confirmed.neighbours(takeover), budget)

    def _confirm_latest(self, budget: Budget) -> None:
        """Replay two proposals from each late start, until one holds."""
        rescues = sorted(self.proposed.rescues, key=self.proposed.lateness)
        for start, alike in islice(groupby(rescues, attrgetter("start")), _LATE_STARTS):
            if (known := self.confirmed.latest) and known.start >= start:
                return
            self.confirm(islice(alike, 2), budget)


class Divergence(NamedTuple):
    steps: tuple[int, int]
    differences: list[Difference]


def find_divergence(finder: RescueFinder, rescue: Overruling, budget: Budget) -> Divergence:
    """Hand each action back to the agent, the least different first, while the rescue holds."""
    variables = finder.episode.action_variables
    theirs, own = _choices(finder, rescue)
    scale = spreads(variables, np.vstack([finder.episode.actions, theirs]))
    gaps = np.abs(differences(variables, theirs, own)).mean(axis=0) / np.where(scale, scale, 1)
    decisive = list(range(len(variables)))
    for action in np.argsort(gaps, kind="stable").tolist():
        if len(decisive) > 1:
            narrower = rescue._replace(variant=rescue.variant | 1 << action)
            finder.confirm([narrower], budget)
            if finder.confirmed.saves(narrower):
                rescue = narrower
                decisive.remove(action)

    theirs, own = _choices(finder, rescue)
    apart = np.abs(differences(variables, theirs, own))[:, decisive].sum(axis=1)
    first, last = np.flatnonzero(apart >= _ROUNDING * apart.max())[[0, -1]].tolist()
    window = slice(first, last + 1)
    found = [
        Difference(
            action=variables[action].name,
            agent=float(variables[action].mean(own[window, action])),
            reference=float(variables[action].mean(theirs[window, action])),
        )
        for action in decisive
    ]
    return Divergence((rescue.start + first, rescue.start + last + 1), found)


def _choices(finder: RescueFinder, overruling: Overruling) -> tuple[np.ndarray, np.ndarray]:
    """Two (length, actions): what was done in the takeover, and what the agent would have done."""
    played = finder.replays[overruling]
    steps = slice(overruling.start, min(overruling.start + overruling.length, len(played)))
    return played.actions[steps], finder.subject.policy.answers(played)[steps]


class RescueResult(NamedTuple):
    omitted: list[Omission]
    search: RescueSearch | None = None
    rescue: Rescue | None = None
    last_chance: Takeover | None = None
    rescued: Episode | None = None
    divergence: Divergence | None = None


def find_rescue(
    subject: Subject, rollouts: Rollouts, budget: Budget, reference: Policy | None
) -> RescueResult:
    episode = rollouts.episode
    again = replay(subject, [episode.seed], budget)
    if not again:
        return RescueResult([shortfall(_WHAT)])
    allowed = _ROUNDING * np.subtract(*subject.adapter.action_bounds(episode)[::-1])
    if len(again[0]) != len(episode) or (abs(again[0].actions - episode.actions) > allowed).any():
        why = "the agent, played from this seed, does not repeat the episode"
        remedy = "use a deterministic agent, and an episode that it played"
        return RescueResult([Omission(what=_WHAT, why=why, remedy=remedy)])

    table = None
    if reference:
        substitute = deferring(reference)
    else:
        substitute = holding(table := constants(subject.adapter, episode))
    longest = rollouts.limit if reference else min(LONGEST_CONSTANT, rollouts.limit)
    lengths = [2**power for power in range((longest - 1).bit_length() + 1)]
    overruler = Overruler(rollouts, subject.policy, substitute)
    finder = RescueFinder(subject, overruler, 1 if table is None else len(table), lengths)
    finder.search(budget.part(0.9) if reference else budget)
    if not (tried := list(finder.proposed.endings)):
        return RescueResult([shortfall(_WHAT)])

    confirmed = finder.confirmed
    best, latest = confirmed.best or confirmed.likeliest, confirmed.latest
    nearest = None if best else confirmed.nearest
    starts = {overruling.start for overruling in tried}
    search = RescueSearch(
        takeovers=len(tried),
        starts=len(starts),
        first=min(starts),
        last=max(starts),
        longest=max(overruling.length for overruling in tried),
        constants=0 if reference else len({overruling.variant for overruling in tried}),
        needed_return=finder.goal.needed_return if finder.goal.by_return else None,
        nearest=nearest and _takeover(finder, nearest, table),
    )
    omitted = [] if finder.complete else [shortfall(f"takeovers beyond the {len(tried):,} tried")]
    if best is None or latest is None:
        return RescueResult(omitted, search)
    robustness = confirmed.robustness(best) if confirmed.robustness_tested(best) else None
    rescue = Rescue(**dict(_takeover(finder, best, table)), robustness=robustness)
    last_chance = _takeover(finder, latest, table)
    divergence = find_divergence(finder, best, budget) if reference else None
    return RescueResult(omitted, search, rescue, last_chance, finder.replays[best], divergence)


def _takeover(finder: RescueFinder, overruling: Overruling, table: np.ndarray | None) -> Takeover:
    adapter, played = finder.subject.adapter, finder.replays[overruling]
    actions = adapter.to_env_actions(played.actions[overruling.start :][: overruling.length])
    outcome, success = adapter.outcome(played)
    return Takeover(
        start=overruling.start,
        actions=actions.reshape(len(actions), -1).tolist(),
        held=None if table is None else table[overruling.variant].tolist(),
        total_reward=played.total_reward,
        outcome=outcome,
        success=success,
    )
