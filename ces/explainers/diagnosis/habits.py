"""Habits: a gain or an offset on one sensor that makes the agent do better.

Corrections race by successive halving on branches of some seeds. The few finalists are then judged
on other seeds, on the stock env.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ces.agents.policy import Policy
from ces.agents.protocol import declare
from ces.core.budget import Budget
from ces.core.episode import Episode
from ces.core.errors import notify
from ces.core.progress import track
from ces.core.records.coverage import Omission
from ces.core.records.diagnosis import Habit, HabitFindings, HabitSearch
from ces.core.seeds import generator
from ces.core.variables import Variable
from ces.engines.access import Access, Controller
from ces.explainers.diagnosis.mending import Correction, corrected, mend
from ces.explainers.diagnosis.returns import least_gain, returns_of
from ces.explainers.diagnosis.rollouts import Rollouts, horizon, replay, shortfall
from ces.sampling.recording import BACKGROUND_SEEDS
from ces.sampling.subject import Subject

GRID = (
    *((gain, 0) for gain in (-1, 0.5, 2)),
    *((1, offset) for offset in (1, -1)),
    *((gain, 0) for gain in (0, 0.25, 4)),
    *((1, offset) for offset in (2, -2, 0.5, -0.5, 4, -4)),
    *((gain, 0) for gain in (0.1, 10, -0.25, -0.5, -2, -4)),
    *((1, offset) for offset in (0.25, -0.25, 8, -8)),
)
"""(gain, offset in standard deviations). A small budget cuts the last ones first."""
LEADERS = 3
_FIELD = (1, 1, 0.6, 0.35, 0.2)
"""The share of the corrections that is still in the race on each seed. The last share repeats."""
_SMALLEST_FIELD = 16
_STEPS = (0.45, 0.2)
_MIXED = 0.9
"""A gain with an offset is harder to read than either alone, so it must win by a margin."""
FALSE_HABITS = 0.025
"""The chance that any finalist is told though it gains nothing."""
CLEAR_GAIN = 0.02
"""The least gain worth telling, as a share of how much an episode's rewards vary."""
_MINOR = 0.4
"""A leader that gains less than this share of the best one's gain is no finalist."""
_CONFIRMING = 0.35
"""The share of the budget that may be kept for the confirming seeds."""


class Sensor(NamedTuple):
    """One state as the agent is usually shown it."""

    state: int
    variable: Variable
    mean: float
    spread: float

    @property
    def pivot(self) -> float:
        """The value that a gain leaves alone: 0, unless the state keeps well clear of it."""
        return self.mean if abs(self.mean) > 2 * self.spread else 0.0

    def grid(self) -> list[Correction]:
        pairs = [(gain, offset * self.spread) for gain, offset in GRID]
        if self.pivot:
            pairs += [(gain, (1 - gain) * self.pivot) for gain in (-1, 0.5, 2, 0, 0.25, 4)]
        if self.variable.kind == "angle":
            pairs += [(1, np.pi), (-1, np.pi)]  # its cosine and sine, or its cosine, flipped
        return [self._rounded(*pair) for pair in pairs]

    def around(self, correction: Correction, step: float) -> list[Correction]:
        """Its neighbours, `step` of the way to the next ones on the grid."""
        _, gain, offset = correction
        nudge = step * max(abs(gain) * self.spread, abs(offset + (gain - 1) * self.pivot)) / 2
        gains = (gain, gain / 2**step, gain * 2**step) if gain else (0, -step / 4, step / 4)
        pairs = [(other, offset) for other in gains]
        pairs += [
            (other, offset + (gain - other) * self.pivot + shift)
            for other, shift in product(gains, (0, -nudge, nudge))
        ]
        return [self._rounded(*pair) for pair in pairs]

    def _rounded(self, gain: float, offset: float) -> Correction:
        """Round to the few figures that are told, so that exactly what is told was played."""
        rounded = float(f"{gain:.3g}")
        offset += (gain - rounded) * self.pivot if offset else 0  # keeps the pivot where it was
        offset = float(self.variable.difference(offset, 0))  # an angle's, the short way round
        decimals = 2 - math.floor(math.log10(self.spread))
        return Correction(self.state, rounded, round(offset, decimals) + 0.0)


class SuccessiveHalving:
    def __init__(
        self, policy: Policy, seeds: Sequence[Rollouts], sensors: Sequence[Sensor]
    ) -> None:
        self.policy, self.seeds = policy, seeds
        self.sensors = {sensor.state: sensor for sensor in sensors}
        self.gains: dict[Correction, list[float]] = {}
        """The gain in return on each of the first seeds."""
        self.complete = True
        """Whether the budget covered all that the search wanted."""

    def leaders(self, budget: Budget) -> list[Correction]:
        """The best correction of each of the best few states, best first."""
        # Sensor by sensor within each kind of correction, so that a small budget tries them all.
        ranked = [pair for sensor in self.sensors.values() for pair in enumerate(sensor.grid())]
        field = [correction for _, correction in sorted(ranked)]
        leaders = self._race(field, budget.part(0.65))
        for done, step in enumerate(track(_STEPS, "Refining corrections")):
            near = [
                c for leader in leaders for c in self.sensors[leader.state].around(leader, step)
            ]
            leaders = self._race(leaders + near, budget.part(1 / (len(_STEPS) - done))) or leaders
        return leaders

    def score(self, correction: Correction, seeds: int | None = None) -> float:
        gain = float(np.mean(self.gains[correction][:seeds]))
        return gain * _MIXED if correction.is_mixed and gain > 0 else gain

    def _race(self, field: list[Correction], budget: Budget) -> list[Correction]:
        """Successive halving: after each seed, only the best so far go on to the next."""
        field = list(dict.fromkeys(field))
        shares = [_FIELD[min(i, len(_FIELD) - 1)] for i in range(len(self.seeds))]
        sizes = [max(round(share * len(field)), _SMALLEST_FIELD) for share in shares]
        standings: list[Correction] = []
        for seed in track(range(len(sizes)), "Trying corrections"):
            runners = field[: sizes[seed]]
            self._play(runners, seed, budget.part(sizes[seed] / sum(sizes[seed:])))
            finished = [c for c in runners if len(self.gains.get(c, ())) > seed]
            self.complete &= finished == runners
            field = sorted(finished, key=partial(self._place, seed + 1))
            standings = field + standings
        best: dict[int, Correction] = {}
        for correction in standings:
            if self.score(correction) > 0:
                best.setdefault(correction.state, correction)
        return list(best.values())[:LEADERS]

    def _place(self, seeds: int, correction: Correction) -> tuple[float, bool]:
        """Less is better. A sign flip is a strong claim, so it loses a tie."""
        return -self.score(correction, seeds), correction.gain < 0

    def _play(self, runners: list[Correction], seed: int, budget: Budget) -> None:
        rollouts = self.seeds[seed]
        starts = {c: 0 for c in runners if len(self.gains.get(c, ())) == seed}
        controller = partial(self._controller, rollouts.episode)
        for correction, ending in rollouts.run(starts, controller, budget).items():
            gain = ending.total_reward - rollouts.episode.total_reward
            self.gains.setdefault(correction, []).append(gain)

    def _controller(self, episode: Episode, corrections: Sequence[Correction]) -> Controller:
        policy, table = self.policy, np.array(corrections)
        agent = policy.resume(episode, np.zeros(len(table), int))
        return lambda at, rows, states: agent(
            at, rows, corrected(policy.adapter, states, table[rows])
        )


class _SampleSizes(NamedTuple):
    choosing: int
    confirming: int
    """`choosing` and `confirming` are numbers of seeds."""
    finalists: int

    @classmethod
    def within(cls, budget: Budget, limit: int) -> "_SampleSizes | None":
        """For episodes of up to `limit` steps. Choosing takes about a hundred of them a seed."""
        episodes = int(_CONFIRMING * budget.left / limit)
        confirming = min(episodes // 2, FULL.confirming)
        if confirming < LEAST.confirming:
            return None
        choosing = int(np.clip(budget.left // (100 * limit), LEAST.choosing, FULL.choosing))
        return cls(choosing, confirming, min(episodes // confirming - 1, FULL.finalists))


FULL, LEAST = _SampleSizes(8, 24, LEADERS), _SampleSizes(2, 8, 1)


def find_habits(
    subject: Subject, access: Access, budget: Budget, *, draw: int = 0
) -> HabitFindings:
    """Habits, best first. `access` may have been opened on any of the subject's episodes.

    Another `draw` takes other background seeds.
    """
    if all(variable.kind == "categorical" or variable.thing for variable in subject.adapter.states):
        kind = "a thing in a picture" if subject.adapter.pictured else "a category"
        why = f"every state is {kind}, which takes no gain or offset"
        return HabitFindings(omitted=[Omission(what="habits", why=why)])
    seeds = generator("habits", draw).permutation(BACKGROUND_SEEDS).tolist()
    unaffordable = HabitFindings(omitted=[shortfall("habits")])
    first = replay(subject, seeds[:1], budget)
    if not first or not (sizes := _SampleSizes.within(budget, _limit(subject, first, budget))):
        return unaffordable
    choosing, others = seeds[: sizes.choosing], seeds[sizes.choosing :]
    if not (episodes := replay(subject, choosing, budget, detailed=True)):
        return unaffordable

    limit = _limit(subject, episodes, budget)
    rollouts = [Rollouts(access, subject.adapter, episode, limit) for episode in episodes]
    race = SuccessiveHalving(subject.policy, rollouts, _sensors(subject, episodes))
    reserve = (1 + sizes.finalists) * sizes.confirming * limit
    leaders = race.leaders(budget.part(1 - reserve / max(budget.left, reserve)))
    best = max(map(race.score, leaders), default=0)
    least = max(least_gain(episodes, CLEAR_GAIN), _MINOR * best)
    finalists = [leader for leader in leaders if race.score(leader) > least][: sizes.finalists]

    confirming = others[: sizes.confirming] if finalists else []
    if (found := _confirmed(subject, finalists, confirming, budget)) is None or not race.gains:
        return unaffordable
    habits, distinct = found
    if distinct == 1:
        notify("every seed plays the same episode, so no habit can be confirmed on another")
    search = HabitSearch(
        states=[subject.adapter.states[i].name for i in sorted({c.state for c in race.gains})],
        corrections=len(race.gains),
        finalists=len(finalists),
        choosing_seeds=choosing,
        confirming_seeds=confirming,
        distinct=distinct if distinct < len(confirming) else None,
        unconfirmed=habits[0] if habits and distinct == 1 else None,
    )
    what = f"habits beyond {search.corrections} corrections on up to {len(choosing)} seeds"
    omitted = [] if race.complete and sizes == FULL else [shortfall(what)]
    return HabitFindings(habits=habits if distinct > 1 else [], search=search, omitted=omitted)


def _limit(subject: Subject, episodes: Sequence[Episode], budget: Budget) -> int:
    return horizon(subject, episodes, budget.part(1 / 4))  # habits need many more branches


def _sensors(subject: Subject, episodes: Sequence[Episode]) -> list[Sensor]:
    adapter, sensors = subject.adapter, []
    states = np.concatenate([episode.states for episode in episodes])
    shown = adapter.as_observed(states)
    for i, variable in enumerate(adapter.states):
        if variable.kind != "categorical" and not variable.thing:
            mean = float(variable.mean(shown[:, i]))
            spread = variable.spread(shown[:, i]) or abs(mean) / 4 or 0.25
            sensors.append(Sensor(i, variable, mean, spread))
    return sensors


def _confirmed(
    subject: Subject, finalists: Sequence[Correction], seeds: Sequence[int], budget: Budget
) -> tuple[list[Habit], int] | None:
    """Give the finalists whose paired gain is clear, and the number of distinct episodes.

    Episodes that are alike count once in the test. The answer is None if the budget ran out.

    Each gets a one-sided t-test at `FALSE_HABITS` / finalists. The others that were tried need no
    allowance, since these seeds had no part in the choice.
    """
    if not finalists:
        return [], 0
    if not (before := replay(subject, seeds, budget)):
        return None
    returns_before, habits = returns_of(before), list[Habit]()
    distinct = len({(episode.states.tobytes(), episode.rewards.tobytes()) for episode in before})
    for finalist in finalists:
        mended = subject.played_by(declare(mend(subject.policy, finalist)))
        if not (after := replay(mended, seeds, budget)):
            return (habits, distinct) if habits else None
        gains, freedom = returns_of(after) - returns_before, max(distinct - 1, 1)
        gain, error = gains.mean(), gains.std() / np.sqrt(freedom)
        plain, strict = stdtrit(freedom, [0.975, 1 - FALSE_HABITS / len(finalists)])
        if gain > max(strict * error, least_gain(before, CLEAR_GAIN)):
            habit = Habit(
                state=subject.adapter.states[finalist.state].name,
                gain=finalist.gain,
                offset=finalist.offset,
                return_before=returns_before.mean(),
                total_reward=returns_of(after).mean(),
                interval=(gain - plain * error, gain + plain * error),
                success_before=_success(subject, before),
                success=_success(subject, after),
            )
            habits.append(habit)
    return sorted(habits, key=lambda habit: -habit.total_reward), distinct


def _success(subject: Subject, episodes: Sequence[Episode]) -> float | None:
    successes = [subject.adapter.outcome(episode)[1] for episode in episodes]
    return None if None in successes else successes.count(True) / len(successes)
