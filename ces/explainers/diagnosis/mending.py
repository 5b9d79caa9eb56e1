"""An agent with one correction: a sensor or an action scaled and shifted, or two swapped."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from inspect import Parameter, Signature
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ces.agents.policy import Policy
from ces.agents.protocol import BatchFunction, declare
from ces.agents.trained import TrainedAgent
from ces.core.features import mix
from ces.core.hashing import content_hash
from ces.envs.adapter import Adapter
from ces.envs.spaces import Batch, stack
from ces.explainers.diagnosis.env_comparison.changes import Undoing


class Correction(NamedTuple):
    """gain × value + offset takes the place of one variable, unless `swap` names two to swap."""

    variable: int
    """Counts the states, and then the actions."""
    gain: float = 1.0
    offset: float = 0.0
    swap: int = -1
    """The other variable. For a categorical action, it and `choice` are two of its choices."""
    choice: int = -1

    def changes_actions(self, adapter: Adapter) -> bool:
        return self.variable >= len(adapter.states)

    def shown(self, adapter: Adapter, observations: Batch) -> Batch:
        if self.changes_actions(adapter):
            return observations
        states = adapter.to_states(observations)
        return adapter.to_observations(corrected(adapter, states, np.tile(self, (len(states), 1))))

    def taken(self, adapter: Adapter, actions: np.ndarray) -> np.ndarray:
        """Correct a batch of actions in the env's units."""
        if not self.changes_actions(adapter):
            return actions
        own, table = adapter.to_actions(np.asarray(actions)), np.tile(self, (len(actions), 1))
        return adapter.to_env_actions(corrected_actions(adapter, own, table))

    def key(self, adapter: Adapter) -> list[Any]:
        """Give what tells this correction from any other, for the agent's digest."""
        return [list(self), list((adapter.states + adapter.actions)[self.variable].members)]


def corrected(adapter: Adapter, states: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Give rows (m, states), each with its own `Correction` from the table (m, 5).

    The value is the one that the agent would be shown, so an angle lies between −π and π.
    """
    own = np.arange(len(adapter.states))
    untouched = (table[:, :1] != own) & ((table[:, 3:4] != own) | (table[:, 4:] >= 0))
    return mix(adapter.states, untouched, states, _changed(adapter.as_observed(states), table, own))


def corrected_actions(adapter: Adapter, actions: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Do the same for actions (m, actions), which stay within the env's bounds."""
    own, space = len(adapter.states) + np.arange(actions.shape[1]), adapter.action_space
    if not (table[:, 0] >= own[0]).any():
        return actions
    if isinstance(space, spaces.Box):
        touched = (table[:, :1] == own) | (table[:, 3:4] == own)
        changed = _changed(actions, table, own).clip(space.low.ravel(), space.high.ravel())
        return np.where(touched, changed if space.dtype.kind == "f" else np.rint(changed), actions)
    first, second = table[:, 3:4], table[:, 4:]
    touched = (table[:, :1] == own) & ((actions == first) | (actions == second))
    return np.where(touched, first + second - actions, actions)


def _changed(values: np.ndarray, table: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Scale and shift every column of each row, and swap its two. `own` numbers the columns."""
    changed = table[:, 1:2] * values + table[:, 2:3]
    for row in np.flatnonzero(table[:, 3] >= 0).tolist():
        first, second = int(table[row, 0] - own[0]), int(table[row, 3] - own[0])
        if 0 <= first < len(own):
            changed[row, first], changed[row, second] = values[row, second], values[row, first]
    return changed


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MendedAgent:
    """Maps a batch of raw observations to a batch of actions, or one observation to one action."""

    name: str
    original: BatchFunction
    adapter: Adapter
    correction: Correction | Undoing
    extras: tuple[str, ...]
    """The original's further parameters."""

    def __call__(self, observations: Any, *given: Any, **options: Any) -> Any:
        return self._act(observations, **dict(zip(self.extras, given, strict=False)), **options)

    @property
    def __signature__(self) -> Signature:
        """A function asks for its memory, and for the legal actions, by its parameters' names."""
        names = "observations", *self.extras
        return Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names])

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @property
    def scores(self) -> Callable[[Any], np.ndarray] | None:
        scores = declare(self.original).scores
        if not scores or self.correction.changes_actions(self.adapter):
            return None
        return lambda observations: scores(self.correction.shown(self.adapter, observations))

    def _act(self, observations: Any, **options: Any) -> Any:
        space = self.adapter.observation_space
        options = ({"memory": None} if "memory" in self.extras else {}) | options
        if not _is_single(space, observations):
            answer = self.original(self.correction.shown(self.adapter, observations), **options)
            if "memory" in options:
                return self.correction.taken(self.adapter, answer[0]), answer[1]
            return self.correction.taken(self.adapter, answer)
        if options.get("action_masks") is not None:
            options["action_masks"] = np.array([options["action_masks"]])
        answer = self._act(stack(space, [observations]), **options)
        return (answer[0][0], answer[1]) if "memory" in options else answer[0]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MendedTrainedAgent(MendedAgent, TrainedAgent):
    """It keeps what the original knew of its env."""

    @property
    def digest(self) -> str:
        return content_hash(declare(self.original).digest, self.correction.key(self.adapter))


def mend(policy: Policy, correction: Correction | Undoing) -> MendedAgent:
    agent = policy.agent
    parts: dict[str, Any] = {
        "name": f"{agent.name}, mended",
        "original": agent.act,
        "adapter": policy.adapter,
        "correction": correction,
        "extras": ("memory",) * agent.remembers + ("action_masks",) * agent.masked,
    }
    if agent.trained is None:
        return MendedAgent(**parts)
    known = {field.name: getattr(agent.trained, field.name) for field in fields(TrainedAgent)}
    known["evaluation"] = ()  # those returns were the original's
    return MendedTrainedAgent(**known | parts)


def _is_single(space: Any, given: Any) -> bool:
    """Whether this is one observation as the env gives it, and not a batch."""
    if isinstance(space, spaces.Dict):
        return all(_is_single(part, given[key]) for key, part in space.items())
    if isinstance(space, spaces.Tuple):
        return isinstance(given, tuple)
    return np.shape(given) == space.shape
