"""The diagnosis that users get: the value, the ways to show it, and the mended agent."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PrivateAttr

from ces.agents import manifest
from ces.agents.policy import Policy
from ces.core.errors import InputError
from ces.core.features import row_layout
from ces.core.records import diagnosis as values
from ces.core.variables import names_of
from ces.envs import EnvSource
from ces.envs.grouping import regroup
from ces.explainers.diagnosis.env_comparison import undoing_of
from ces.explainers.diagnosis.env_comparison.changes import Undoing
from ces.explainers.diagnosis.habits import correction_of
from ces.explainers.diagnosis.mending import Correction, MendedAgent, mend
from ces.formats.diagnosis import load_diagnosis, stored_diagnosis
from ces.render.pages.diagnosis import diagnosis_page
from ces.render.pages.notebook import embed
from ces.render.text.diagnosis import headline, tell_diagnosis
from ces.sampling.subject import open_subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Diagnosis(values.Diagnosis):
    """``print`` it to read it, or pass it to `ces.save`. A notebook shows its page."""

    _policy: Policy | None = PrivateAttr(default=None)

    def __str__(self) -> str:
        return tell_diagnosis(self)

    def __eq__(self, other: object) -> bool:
        """A stored diagnosis equals the one that was saved, though it holds no agent."""
        return isinstance(other, values.Diagnosis) and dict(self) == dict(other)

    def __getstate__(self) -> dict[Any, Any]:
        """It is pickled without the agent, which may not allow that."""
        return super().__getstate__() | {"__pydantic_private__": {"_policy": None}}

    def _repr_html_(self) -> str:
        return embed(diagnosis_page(self), headline(self))

    def mended(self, agent: Any = None, env: EnvSource | None = None) -> MendedAgent:
        """The agent with the first suspect undone, or else with the correction that helps most.

        A diagnosis from `ces.load` holds no agent, so pass that unless it is a released one, and
        the env too unless it has an id.
        """
        correction: Correction | Undoing | None = undoing_of(self.env_comparison)
        if not correction and (habit := self.correction or next(iter(self.habits), None)):
            correction = correction_of(habit, self.states + self.actions)
        if not correction:
            cause = "none was found" if self.habit_search else "habits were not examined"
            raise InputError(f"there is no habit to mend, since {cause}")
        policy = self._policy if agent is None and self._policy else self._reopened(agent, env)
        return mend(policy, correction)

    def to_frame(self) -> "DataFrame":
        """A row for each step: its importance and reward, the states and the actions."""
        from pandas import DataFrame, concat

        steps = range(len(self.importance))
        overruled = range(self.rescue.start, self.rescue.stop) if self.rescue else ()
        columns: dict[str, Any] = {
            "step": steps,
            "importance": self.importance,
            "turning_point": [step == self.turning_point for step in steps],
            "rescue": [step in overruled for step in steps],
        }
        if (played := self.trajectory) is None:
            return DataFrame(columns)
        parts = [
            DataFrame(columns | {"reward": played.rewards}),
            DataFrame(played.states[:-1], columns=names_of(self.states)),
            DataFrame(played.actions, columns=names_of(self.actions)),
        ]
        return concat(parts, axis=1)

    def plot(self) -> "Figure":
        # Matplotlib takes a second to import, which only drawing should pay.
        from ces.render.figures.diagnosis import diagnosis_figure
        from ces.render.figures.style import lend_fonts

        return lend_fonts(diagnosis_figure(self))

    def _reopened(self, agent: Any, env: EnvSource | None) -> Policy:
        if agent is None and self.agent not in manifest():
            raise InputError("a stored diagnosis holds no agent; pass it, as in mended(agent)")
        source, kwargs = (self.env, self.env_kwargs) if env is None else (env, None)
        policy = open_subject(self.agent if agent is None else agent, source, kwargs).policy
        if self.digest and policy.digest != self.digest:
            raise InputError(f"{policy.name} is not the agent that was diagnosed; pass that one")
        base = policy.adapter.base
        if row_layout(policy.adapter.states) != row_layout(self.states) or self.groups:
            groups = self._groups(names_of(base.states))
            policy = Policy(policy.agent, regroup(base, groups, masked=policy.agent.masked))
        if row_layout(policy.adapter.states) != row_layout(self.states):
            raise InputError("this env's states are not those that were diagnosed; diagnose again")
        return policy

    def _groups(self, names: list[str]) -> dict[str, list[str]]:
        """Format 1 lists no members, but a lone group holds the states that it doesn't name."""
        if len(lone := [v.name for v in self.states if v.members]) == 1 and not self.groups:
            return {lone[0]: [name for name in names if name not in names_of(self.states)]}
        return {
            group: [name for i, name in enumerate(names) if i in members]
            for group, members in self.groups.items()
        }


def presented(diagnosis: values.Diagnosis, policy: Policy | None = None) -> Diagnosis:
    result = Diagnosis.model_construct(diagnosis.model_fields_set, **dict(diagnosis))
    result._policy = policy
    return result


def read_diagnosis(path: Path) -> Diagnosis:
    return presented(load_diagnosis(path))


def diagnosis_files(diagnosis: values.Diagnosis) -> dict[str, bytes | str]:
    """File name -> content."""
    from ces.render.figures.diagnosis import diagnosis_figure
    from ces.render.figures.style import figure_bytes

    return {
        "diagnosis.txt": tell_diagnosis(diagnosis) + "\n",
        "diagnosis.png": figure_bytes(diagnosis_figure(diagnosis)),
        "diagnosis.html": diagnosis_page(diagnosis),
        **stored_diagnosis(diagnosis),
    }
