"""Habits: a correction to one sensor or action, or a swap of two, that makes the agent do better.

Corrections race by successive halving on branches of some seeds. The few finalists are then judged
on other seeds, on the stock env.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product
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
from ces.envs.adapter import Adapter
from ces.envs.spaces import one_observation, to_values
from ces.explainers.diagnosis.mending import Correction, corrected, corrected_actions, mend
from ces.explainers.diagnosis.returns import count_distinct, least_gain, returns_of, spared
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
_MARGIN = 0.9
"""Anything but one gain or one offset on a sensor is harder to read, so it must win by a margin."""
_CONFIRMING_SEEDS, _FEWEST_CONFIRMING, _CHOOSING_SEEDS = 24, 8, 8
_MOST_SWAPPED = 8
"""Swaps are tried among up to this many variables or choices."""
FALSE_HABITS = 0.025
"""The chance that any finalist is told though it gains nothing."""
CLEAR_GAIN = 0.02
"""The least gain worth telling, as a share of how much an episode's rewards vary."""
_MINOR = 0.4
"""A leader that gains less than this share of the best one's gain is no finalist."""
_CONFIRMING = 0.3
"""The share of the budget that may be kept for the finalists' replays."""


class Sensor(NamedTuple):
    """One state as the agent is usually shown it, or one action as it is usually taken."""

    place: int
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
        gain, offset = correction.gain, correction.offset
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
        return Correction(self.place, rounded, round(offset, decimals) + 0.0)


class SuccessiveHalving:
    def __init__(
        self, policy: Policy, seeds: Sequence[Rollouts], sensors: Sequence[Sensor]
    ) -> None:
        self.policy, self.seeds = policy, seeds
        self.sensors = {sensor.place: sensor for sensor in sensors}
        self._shows = any(place < len(policy.adapter.states) for place in self.sensors)
        self.gains: dict[Correction, list[float]] = {}
        """The gain in return on each of the first seeds."""
        self.complete = True
        """Whether the budget covered all that the search wanted."""

    def leaders(self, swaps: Sequence[Correction], budget: Budget) -> list[Correction]:
        """The best correction of each of the best few variables, best first."""
        # Sensor by sensor within each kind of correction, so that a small budget tries them all.
        ranked = [pair for sensor in self.sensors.values() for pair in enumerate(sensor.grid())]
        ranked += [(4, swap) for swap in swaps]
        field = [correction for _, correction in sorted(ranked)]
        leaders = self._race(field, budget.part(0.65))
        for done, step in enumerate(track(_STEPS, "Refining corrections")):
            scaled = [leader for leader in leaders if leader.swap < 0]
            near = [c for one in scaled for c in self.sensors[one.variable].around(one, step)]
            leaders = self._race(leaders + near, budget.part(1 / (len(_STEPS) - done))) or leaders
        return leaders

    def score(self, correction: Correction, seeds: int | None = None) -> float:
        gain = float(np.mean(self.gains[correction][:seeds]))
        is_plain = correction.gain == 1 or correction.offset == 0
        is_plain &= _is_on_one_sensor(correction, self.policy.adapter)
        return gain if is_plain or gain < 0 else gain * _MARGIN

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
                best.setdefault(correction.variable, correction)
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
            escaped = ending.spared if ending.success is False else 0  # failing sooner is no help
            self.gains.setdefault(correction, []).append(gain - escaped)

    def _controller(self, episode: Episode, corrections: Sequence[Correction]) -> Controller:
        adapter, table = self.policy.adapter, np.array(corrections)
        agent = self.policy.resume(episode, np.zeros(len(table), int))

        def controller(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
            shown = corrected(adapter, states, table[rows]) if self._shows else states
            return corrected_actions(adapter, agent(at, rows, shown), table[rows])

        return controller


def play_others(subject: Subject, budget: Budget, draw: int = 0) -> list[Episode]:
    """Play the confirming seeds: 8 to 24 as the budget allows, or none."""
    seeds, episodes = _seeds(draw)[_CHOOSING_SEEDS:][:_CONFIRMING_SEEDS], list[Episode]()
    while len(episodes) < len(seeds):
        # The first episode shows about how long the others may last.
        count = budget.left // _limit(subject, episodes, budget) if episodes else 1
        wave = seeds[len(episodes) :][:count]
        if not (played := wave and replay(subject, wave, budget)):
            break
        episodes += played
    return episodes if len(episodes) >= _FEWEST_CONFIRMING else []


def find_habits(
    subject: Subject,
    access: Access,
    budget: Budget,
    *,
    draw: int = 0,
    before: Sequence[Episode] = (),
    beyond_sensors: bool = False,
) -> HabitFindings:
    """Give the habits, best first. `access` may have been opened on any episode of the subject.

    Another `draw` takes other background seeds, and `before` is what `play_others` gave for it.
    With `beyond_sensors`, actions are corrected too, and pairs are swapped.
    """
    adapter, unaffordable = subject.adapter, HabitFindings(omitted=[shortfall("habits")])
    variables = adapter.states + (adapter.actions if beyond_sensors and not adapter.masked else ())
    numbers = [i for i, v in enumerate(variables) if v.kind != "categorical" and not v.thing]
    swaps = list(_swaps(adapter, variables, numbers)) if beyond_sensors else []
    if not numbers and not swaps:
        kind = "a thing in a picture" if adapter.pictured else "a category"
        why = f"every state is {kind}, which takes no gain or offset"
        return HabitFindings(omitted=[Omission(what="habits", why=why)])
    if not (before := before or play_others(subject, budget.part(0.15), draw)):
        return unaffordable
    limit = _limit(subject, before, budget)
    each_seed = min(100, len(GRID) * len(numbers) + len(swaps) + _SMALLEST_FIELD) * limit
    choosing = _seeds(draw)[: np.clip(budget.left // each_seed, 2, _CHOOSING_SEEDS)]
    if not (episodes := replay(subject, choosing, budget, detailed=True)):
        return unaffordable

    rollouts = [
        Rollouts(access, adapter, episode, max(limit, len(episode))) for episode in episodes
    ]
    race = SuccessiveHalving(subject.policy, rollouts, _sensors(adapter, numbers, episodes))
    most = int(np.clip(_CONFIRMING * budget.left / (len(before) * limit), 1, LEADERS))
    reserve = most * len(before) * limit
    leaders = race.leaders(swaps, budget.part(1 - reserve / max(budget.left, reserve)))
    best = max(map(race.score, leaders), default=0)
    least = max(least_gain(episodes, CLEAR_GAIN), _MINOR * best)
    finalists = [leader for leader in leaders if race.score(leader) > least][:most]
    if (found := _confirmed(subject, finalists, before, budget)) is None or not race.gains:
        return unaffordable

    def merit(c: Correction) -> float:
        margin = 1 if _is_on_one_sensor(c, adapter) else _MARGIN
        return margin * (found[c].total_reward - found[c].return_before)

    ranked, distinct = sorted(found, key=merit, reverse=True), count_distinct(before)
    tried = sorted({correction.variable for correction in race.gains})
    search = HabitSearch(
        states=[variables[i].name for i in tried if i < len(adapter.states)],
        corrections=len(race.gains),
        finalists=len(finalists),
        choosing_seeds=choosing,
        confirming_seeds=[episode.seed for episode in before] if finalists else [],
        distinct=distinct if distinct < len(before) else None,
        unconfirmed=found[ranked[0]] if ranked and distinct == 1 else None,
    )
    if distinct == 1:
        notify("every seed plays the same episode, so no habit can be confirmed on another")
        ranked = []
    is_whole = (len(choosing), len(before), most) == (_CHOOSING_SEEDS, _CONFIRMING_SEEDS, LEADERS)
    what = f"habits beyond {search.corrections} corrections on up to {len(choosing)} seeds"
    return HabitFindings(
        habits=[found[c] for c in ranked if _is_on_one_sensor(c, adapter)],
        correction=next((found[c] for c in ranked[:1] if not _is_on_one_sensor(c, adapter)), None),
        search=search,
        omitted=[] if race.complete and is_whole else [shortfall(what)],
    )


def correction_of(habit: Habit, variables: Sequence[Variable]) -> Correction:
    """Give the correction that a habit tells. `variables` are the states and then the actions."""
    names = [variable.name for variable in variables]
    place = names.index(habit.state)
    swap = [names.index(habit.swapped_with)] if habit.swapped_with else habit.swapped_choices
    return Correction(place, habit.gain, habit.offset, *swap)


def _seeds(draw: int) -> list[int]:
    return generator("habits", draw).permutation(BACKGROUND_SEEDS).tolist()


def _limit(subject: Subject, episodes: Sequence[Episode], budget: Budget) -> int:
    return horizon(subject, episodes, budget.part(1 / 4))  # habits need many more branches


def _is_on_one_sensor(correction: Correction, adapter: Adapter) -> bool:
    return correction.variable < len(adapter.states) and correction.swap < 0


def _swaps(
    adapter: Adapter, variables: Sequence[Variable], numbers: list[int]
) -> Iterator[Correction]:
    """Pair the states that are single numbers, such actions, and each action's choices."""
    single, first = [i for i in numbers if not variables[i].members], len(adapter.states)
    for alike in ([i for i in single if i < first], [i for i in single if i >= first]):
        if len(alike) <= _MOST_SWAPPED:
            yield from (Correction(a, swap=b) for a, b in combinations(alike, 2))
    for i, action in enumerate(variables[first:], first):
        if len(action.labels) <= _MOST_SWAPPED:
            yield from (Correction(i, 1, 0, *two) for two in combinations(range(action.width), 2))


def _sensors(adapter: Adapter, numbers: list[int], episodes: Sequence[Episode]) -> list[Sensor]:
    states = adapter.as_observed(np.concatenate([episode.states for episode in episodes]))
    actions = np.concatenate([episode.actions for episode in episodes])
    columns, sensors = [*states.T[: len(adapter.states)], *actions.T], []
    for i in numbers:
        variable = (adapter.states + adapter.actions)[i]
        mean = float(variable.mean(columns[i]))
        sensors.append(
            Sensor(i, variable, mean, variable.spread(columns[i]) or abs(mean) / 4 or 0.25)
        )
    return sensors


def _confirmed(
    subject: Subject, finalists: Sequence[Correction], before: Sequence[Episode], budget: Budget
) -> dict[Correction, Habit] | None:
    """Give the finalists whose paired gain is clear, or None if the budget ran out.

    Each gets a one-sided t-test at `FALSE_HABITS` / finalists, in which episodes that are alike
    count once. The others that were tried need no allowance: these seeds had no part in the choice.
    """
    adapter, habits = subject.adapter, dict[Correction, Habit]()
    variables, freedom = adapter.states + adapter.actions, max(count_distinct(before) - 1, 1)
    for finalist in finalists:
        mended = subject.played_by(declare(mend(subject.policy, finalist)))
        if not (after := replay(mended, [episode.seed for episode in before], budget)):
            return habits or None
        gains = returns_of(after) - returns_of(before)
        gain, error = gains.mean(), gains.std() / np.sqrt(freedom)
        plain, strict = stdtrit(freedom, [0.975, 1 - FALSE_HABITS / len(finalists)])
        rates = _success(adapter, before), _success(adapter, after)
        pairs = zip(after, before, strict=True)
        escaped = sum(spared(a, b) for a, b in pairs if not adapter.outcome(a)[1])
        by_ending = bool(escaped >= gains.sum() / 2)
        fails_more = rates[0] is not None and (by_ending or (rates[1] or 0) < rates[0])
        if gain > max(strict * error, least_gain(before, CLEAR_GAIN)) and not fails_more:
            is_choice = finalist.choice >= 0
            habits[finalist] = Habit(
                state=variables[finalist.variable].name,
                gain=finalist.gain,
                offset=finalist.offset,
                swapped_with=variables[finalist.swap].name
                if finalist.swap >= 0 and not is_choice
                else None,
                swapped_choices=[finalist.swap, finalist.choice] if is_choice else [],
                return_before=returns_of(before).mean(),
                total_reward=returns_of(after).mean(),
                interval=(gain - plain * error, gain + plain * error),
                success_before=None if rates == (None, None) else rates[0] or 0,
                success=None if rates == (None, None) else rates[1] or 0,
                impossible=_leaves_space(adapter, finalist, after),
                gains_by_ending=by_ending,
            )
    return habits


def _leaves_space(adapter: Adapter, correction: Correction, episodes: Sequence[Episode]) -> bool:
    """Whether the correction shows observations that the env's own space rules out."""
    if correction.variable >= len(adapter.states):
        return False
    states, space = np.concatenate([e.states for e in episodes]), adapter.observation_space
    real = adapter.to_observations(states[:: len(states) // 200 + 1])
    inside = [
        sum(space.contains(one_observation(space, row)) for row in to_values(space, batch))
        for batch in (real, correction.shown(adapter, real))
    ]
    return inside[1] < 0.95 * inside[0]


def _success(adapter: Adapter, episodes: Sequence[Episode]) -> float | None:
    verdicts = [adapter.outcome(episode)[1] for episode in episodes]
    return None if set(verdicts) == {None} else verdicts.count(True) / len(verdicts)
