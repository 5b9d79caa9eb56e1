"""A diagnosis and its JSON form: when it went wrong, what would have saved it, and why."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from ces.core.records.coverage import Omission, Spending
from ces.core.records.env_comparison import EnvComparison
from ces.core.records.opened import Opened
from ces.core.records.record import Record, with_checksum
from ces.core.records.trajectory import Trajectory
from ces.core.records.words import Words, require_fit
from ces.core.variables import Variable

FORMAT = 2
SHIFTS = (-2, -1, 1, 2)
"""The steps by which a rescue's start is moved to measure its robustness."""

ALBUMS = {
    "trajectory": "pictures",
    "rescued": "rescued_pictures",
    "last_chance_run": "last_chance_pictures",
}
"""The field of each episode that a diagnosis holds, and the field of its pictures."""

Return = Annotated[float, Field(alias="return")]
_IF_SET = Field(exclude_if=lambda value: not value)


class Takeover(Record):
    """The agent plays from the seed, `actions` follow from step `start`, and the agent resumes.

    The return and outcome are those of a replay on the stock env.
    """

    start: int
    actions: list[list[int | float]] = Field(min_length=1)
    """One list a step, in the env's units."""
    held: list[float] | None = None
    """The constant action, as a value for each action variable. None for a reference's actions."""
    total_reward: Return
    outcome: str
    success: bool | None = None

    @property
    def stop(self) -> int:
        return self.start + len(self.actions)


class Rescue(Takeover):
    robustness: float | None
    """The share of the starts moved by `SHIFTS` that rescue the episode on the stock env too.

    None where the budget fell short of replaying them.
    """
    chance: float | None = None
    """Its chance on the stock env, from draws that didn't choose it. None in format 1."""
    chance_without: float | None = None
    """The agent's own chance from the same step, under the same draws."""
    replaced: list[list[float]] = []
    """What the agent really did in those steps: for each, a value for each action variable."""


class Chance(Record):
    """Rates of success under fresh noise, or mean returns where there is no notion of success."""

    steps: list[int] = Field(min_length=1)
    alone: list[float]
    """When the agent plays on from each of those steps."""
    helped: list[float]
    """When the best takeover that was found there comes first."""
    draws: list[int]
    """How many replays each step's two figures come from."""
    slip_rate: float = 0.0
    """Where the env has no noise of its own, the share of steps that repeated the last action."""


class Suspect(Record):
    kind: Literal[
        "sensor",
        "actuator",
        "parameter",
        "dynamics",
        "time_limit",
        "reward",
        "sampling",
        "policy",
        "luck",
    ]
    names: list[str] = []
    """States, actions or arguments of the env."""
    how: str | None = None
    share: float | None = None
    """The part of the lost return that it accounts for. None where that has no meaning."""
    interval: tuple[float, float] | None = None
    """The 95% interval of `share`."""
    numbers: dict[str, float] = {}
    """What was fitted or counted, such as a gain; docs/diagnosis.md lists them for each kind."""


class RescueSearch(Record):
    """What was tried, which is all that "none found" speaks of."""

    takeovers: int
    starts: int
    first: int
    """With `last`, the earliest and latest start."""
    last: int
    longest: int
    constants: int
    """How many constant actions were tried; 0 where a reference took over."""
    needed_return: float | None = None
    """Where the env names no success, the least return that counted as a gain."""
    nearest: Takeover | None = None
    """The takeover with the best return under the episode's own noise, if that is no rescue."""
    gains_by_ending: bool = False
    """Whether most of that one's gain is costs that it escaped by ending the episode sooner."""


class Difference(Record):
    """One action during a rescue by the reference, in the states that the rescue passed through."""

    action: str
    agent: float
    """The mean of what the agent would have done, or its commonest category."""
    reference: float
    """The same for the reference."""


class Contrast(Record):
    """The agent beside a better one."""

    agent: str
    total_reward: Return
    """The reference's own return, from the same seed."""
    outcome: str
    steps: tuple[int, int] | None = None
    """The start and stop of the steps in which the two differ decisively: those of the rescue."""
    differences: list[Difference] = []
    """The actions that the reference had to take over. The agent kept the others."""


class Habit(Record):
    """The agent does better when it is shown `gain` × value + `offset` in place of a state."""

    state: str
    gain: float
    offset: float
    return_before: float
    """With `total_reward`, the mean return on the confirming seeds, on the stock env."""
    total_reward: Return
    interval: tuple[float, float]
    """The 95% interval of the paired gain in return."""
    success_before: float | None = None
    """With `success`, the share of those episodes that succeeded."""
    success: float | None = None
    swapped_with: Annotated[str | None, _IF_SET] = None
    """In a `correction`, `state` may be an action, or trade places with this other variable."""
    swapped_choices: Annotated[list[int], _IF_SET] = []
    """Or two choices of a categorical action may."""
    impossible: Annotated[bool, _IF_SET] = False
    """Whether it shows the agent values outside the observation space."""
    gains_by_ending: Annotated[bool, _IF_SET] = False
    """Whether most of its gain is costs that it escapes by ending episodes sooner."""


class HabitSearch(Record):
    states: list[str]
    corrections: int
    """How many were tried on the choosing seeds."""
    finalists: int
    """How many of those went on to the confirming seeds."""
    choosing_seeds: list[int]
    confirming_seeds: list[int]
    distinct: Annotated[int | None, _IF_SET] = None
    """How many different episodes the confirming seeds played, where some were alike."""
    unconfirmed: Annotated[Habit | None, _IF_SET] = None
    """Where all were alike, the correction that does best in that one episode."""


class HabitFindings(Record):
    habits: list[Habit] = []
    """Best first."""
    correction: Annotated[Habit | None, _IF_SET] = None
    """A correction to an action, or a swap, where one helps more than every habit."""
    search: HabitSearch | None = None
    """None where nothing could be tried; `omitted` then says why."""
    omitted: list[Omission] = []


class OtherEpisodes(Record):
    """How the agent does on other seeds, which also confirm its habits and suspects."""

    count: int
    distinct: int
    failures: int | None
    """None where the env names no success."""
    total_reward: Return
    """Their mean."""


class Diagnosis(Record):
    format: int = FORMAT
    agent: str
    digest: str | None = None
    """A hash of the agent, where CES loaded it."""
    env: str
    env_kwargs: dict[str, Any] = {}
    seed: int
    total_reward: Return
    outcome: str
    success: bool | None = None
    """None where the env names no success."""
    ending: str | None = None
    """What ended the episode, as a clause. None where that is not known."""
    suspects: list[Suspect] = []
    """Likeliest first. It is empty where none was confirmed."""
    env_comparison: Annotated[EnvComparison | None, _IF_SET] = None
    """None unless the agent was also played in an env in which it works."""
    chance: Chance | None = None
    """None where the episode succeeded, or it was not examined."""
    importance: list[float] = Field(min_length=1)
    """For each step, how far the return moves when the agent is overruled there and resumes."""
    window: int | None = None
    """The steps in a block, which is importance's grain. None where it was not examined."""
    turning_point: int | None = None
    """The last step at which a takeover was found that gains at least half as much as the best."""
    last_chance: Takeover | None = None
    """The takeover that starts at the turning point."""
    rescue: Rescue | None = None
    rescue_search: RescueSearch | None = None
    """None where the episode succeeded, or nothing could be tried."""
    reference: Contrast | None = None
    others: OtherEpisodes | None = None
    habits: list[Habit] = []
    correction: Habit | None = None
    """A correction to an action, or a swap, where one helps more than every habit."""
    habit_search: HabitSearch | None = None
    """None where habits were not examined."""
    omitted: list[Omission] = []
    budget: Spending
    opened: Opened | None = None
    states: list[Variable]
    actions: list[Variable]
    groups: dict[str, list[int]] = {}
    """For each state that is a group, the indices of its members among the env's own states."""
    words: dict[str, Words] = {}
    """Empty inside an explanation, which has its own."""
    trajectory: Trajectory | None = None
    """None inside an explanation, which has its own."""
    rescued: Trajectory | None = None
    last_chance_run: Trajectory | None = None
    """The episode with the last chance in it. None where that is the rescue."""
    pictures: dict[int, bytes] = Field(default={}, exclude=True, repr=False)
    """Step -> an image file's bytes."""
    rescued_pictures: dict[int, bytes] = Field(default={}, exclude=True, repr=False)
    last_chance_pictures: dict[int, bytes] = Field(default={}, exclude=True, repr=False)

    def variable(self, name: str) -> Variable:
        return next(variable for variable in self.states + self.actions if variable.name == name)

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, with a checksum of all the rest."""
        return with_checksum(self)

    def __repr__(self) -> str:
        return f"<Diagnosis of {self.agent} in {self.env}, seed {self.seed}: {self.outcome}>"

    @model_validator(mode="after")
    def _check(self) -> "Diagnosis":
        """Hold what the renderers rely on, so that a damaged file is refused at the door."""
        nearest = self.rescue_search and self.rescue_search.nearest
        takeovers = [takeover for takeover in (self.rescue, self.last_chance, nearest) if takeover]
        if any(not 0 <= takeover.start < len(self.importance) for takeover in takeovers):
            raise ValueError("a takeover starts outside the episode")
        if self.turning_point != (self.last_chance.start if self.last_chance else None):
            raise ValueError("the turning point is not the start of the last chance")
        if any(t.held is not None and len(t.held) != len(self.actions) for t in takeovers):
            raise ValueError("a takeover has the wrong number of actions")
        if (c := self.chance) and not len(c.steps) == len(c.alone) == len(c.helped) == len(c.draws):
            raise ValueError("the chances have different lengths")
        habits = [*self.habits, *filter(None, [self.correction])]
        named = [name for habit in habits for name in (habit.state, habit.swapped_with) if name]
        named += [d.action for d in self.reference.differences] if self.reference else []
        if not set(named) <= {variable.name for variable in self.states + self.actions}:
            raise ValueError("it names an unknown variable")
        require_fit(self.words, self.states + self.actions)
        for played in filter(None, (self.trajectory, self.rescued, self.last_chance_run)):
            steps = len(self.importance if played is self.trajectory else played.rewards)
            if (
                [len(row) for row in played.states] != [len(self.states)] * (steps + 1)
                or [len(row) for row in played.actions] != [len(self.actions)] * steps
                or len(played.rewards) != steps
            ):
                raise ValueError("a trajectory's arrays have the wrong sizes")
        return self
