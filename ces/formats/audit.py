"""An audit's findings: a record for each episode, as ``audit.json`` stores them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from ces.core.errors import InputError
from ces.core.records.coverage import Level, Omission, Spending
from ces.core.records.diagnosis import HabitFindings
from ces.core.records.opened import Opened
from ces.core.records.record import Record
from ces.core.records.words import Words
from ces.formats.foreign import refuse_foreign
from ces.formats.sealed import seal, unseal

FORMAT = 3
Share = Annotated[float, Field(ge=0, le=1)]


class Rescued(Record):
    """A rescue in brief. The episode's explanation holds all of it."""

    action: str
    """What was done in the agent's place, in words."""
    steps: int
    turning_point: int
    total_reward: float = Field(alias="return")


class Sensitivity(Record):
    """What redrawing one state alone does to an action, tried at every step.

    Each field is (actions, states).
    """

    moved: list[list[Share]]
    """The share of steps at which some other value of the state changes the action."""
    swayed: list[list[Share]]
    """The share at which the change is large for most values."""
    step: list[list[int]]
    """The step with the largest change."""


class EpisodeAudit(Record):
    """What an audit found in one episode. Format 1 lacks the fields that have a default."""

    seed: int
    total_reward: float = Field(alias="return")
    steps: int
    outcome: str
    success: bool | None
    """None where the env doesn't say what success is."""
    frames: int
    bad_frames: int
    """Those that replay badly."""
    dependence: list[list[Share]]
    """(actions, states): the share of steps in which the state is a cause of the action."""
    reliance: list[list[Share]]
    """(actions, states): how far redrawing that state alone moves the action."""
    readings: dict[str, tuple[float, float]]
    """Metric -> total and count."""
    access: Level = "set"
    examined: list[Share] | None = None
    """(actions,): the share of steps in which the action's causes were sought."""
    unvaried: list[str] | None = None
    """The states that were the same throughout the episode and its background."""
    omitted: list[Omission] = []
    unmeasured: list[str] = []
    """The metrics that the access level or the budget ruled out."""
    rescue_sought: bool = False
    rescue: Rescued | None = None
    spent: int = 0
    """Simulator steps, for explaining and scoring."""
    sensitivity: Sensitivity | None = None
    """None before format 3, like the digest."""
    digest: str | None = None
    """The same for two episodes with the same states, actions and rewards."""


class Condition(TypedDict):
    """Where the agent fails. The rates are from episodes that did not choose the bounds."""

    bounds: dict[str, list[Any]]
    """Name -> [low, high], with None for an open end; or the values of a choice."""
    failure_rate: Share
    elsewhere: Share
    coverage: Share
    """The share of all the failures that lie within the bounds."""
    episodes: int
    """How many lie within them."""


class Survey(Record):
    """The plain episodes in which conditions were sought."""

    episodes: int
    varied: list[str]
    low_return: float | None
    """With no notion of success, the return below which an episode stands for a failure."""
    failed: list[bool]
    """For each episode of the half that gave the rates, like the `values`."""
    values: dict[str, list[Any]]
    """Only of the names in a condition, like the `kinds` and `choices`."""
    kinds: dict[str, Literal["argument", "info", "state"]]
    choices: list[str]


class Audit(Record):
    format: int = FORMAT
    metric_version: int
    agent: str
    method: str
    env: str
    env_kwargs: dict[str, Any]
    states: list[str] = Field(min_length=1)
    actions: list[str] = Field(min_length=1)
    settings: dict[str, Any]
    measures: list[str]
    opened: Opened | None = None
    budget: Spending | None = None
    words: dict[str, Words] = {}
    rules: list[str] = []
    habits: HabitFindings | None = None
    conditions: list[Condition] = []
    survey: Survey | None = None
    """None where no conditions were sought."""
    agent_fingerprint: str | None = None
    env_fingerprint: list[float] | None = None
    runs: list[EpisodeAudit] = Field(min_length=1)

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    @property
    def digests(self) -> list[object]:
        """For each episode, a value that it shares only with those that are just like it."""
        return [run.digest or run.seed for run in self.runs]

    @property
    def distinct(self) -> int:
        return len(set(self.digests))

    def only(self, kinds: Sequence[object]) -> "Audit":
        """A copy with the first episode of each kind. `kinds` has one for each episode."""
        runs = [self.runs[kinds.index(kind)] for kind in dict.fromkeys(kinds)]
        return self.model_copy(update={"runs": runs})

    def sensitivity(self, field: str) -> np.ndarray:
        """(episodes, actions, states) of one field of `Sensitivity`, or zeros in an old audit."""
        unknown = np.zeros((len(self.actions), len(self.states)), int)
        return np.array([getattr(run.sensitivity, field, unknown) for run in self.runs])

    @property
    def dependence(self) -> np.ndarray:
        """(episodes, actions, states)."""
        return np.array([run.dependence for run in self.runs])

    @property
    def reliance(self) -> np.ndarray:
        """(episodes, actions, states)."""
        return np.array([run.reliance for run in self.runs])

    @property
    def examined(self) -> np.ndarray:
        """(episodes, actions). Format 1 does not say, and counts as all."""
        return np.array([run.examined or [1.0] * len(self.actions) for run in self.runs])

    @property
    def unvaried(self) -> list[str]:
        """The states that no episode could test."""
        return [s for s in self.states if all(s in (run.unvaried or ()) for run in self.runs)]

    @property
    def returns(self) -> np.ndarray:
        """(episodes,)."""
        return np.array([run.total_reward for run in self.runs])

    @property
    def successes(self) -> np.ndarray | None:
        """(episodes,) of 0 and 1, or None where the env names no success."""
        found = [run.success for run in self.runs]
        return None if None in found else np.array(found, float)

    def readings(self) -> pd.DataFrame:
        """One row for each episode and metric."""
        rows = [
            [0, run.seed, metric, total / count, total, count]
            for run in self.runs
            for metric, (total, count) in run.readings.items()
        ]
        return pd.DataFrame(rows, columns=["run", "seed", "metric", "value", "total", "count"])

    def __repr__(self) -> str:
        return f"<Audit of {self.agent} in {self.env}: {len(self.runs)} episodes>"

    @model_validator(mode="after")
    def _check(self) -> "Audit":
        if self.seeds != sorted(set(self.seeds)):
            raise ValueError("the episodes' seeds must rise")
        for run in self.runs:
            widths = [len(self.states)] * len(self.actions)
            tables = run.dependence, run.reliance, *dict(run.sensitivity or ()).values()
            misfit = any(list(map(len, rows)) != widths for rows in tables)
            if misfit or len(run.examined or widths) != len(widths):
                raise ValueError(f"episode {run.seed} does not cover every action and state")
            if not all(count for _, count in run.readings.values()):
                raise ValueError(f"episode {run.seed} has a reading with a count of zero")
        return self


def read_audit(path: Path) -> Audit:
    """`path` is an audit's folder, or its ``audit.json``."""
    file = path / "audit.json" if path.is_dir() else path
    if not file.exists():
        if (path / "episodes").is_dir():
            raise InputError(f"{path} holds an unfinished audit; run its ces audit command again")
        what = "holds no audit.json" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {what}; make an audit with: ces audit AGENT --out DIR")
    refuse_foreign(file, "a result")
    return unseal(file, Audit, FORMAT, "run ces audit again")


def audit_json(audit: Audit) -> str:
    return seal(audit, "runs")
