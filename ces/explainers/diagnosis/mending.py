"""An agent with one sensor corrected: it is shown gain × value + offset in the value's place."""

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
from ces.envs.spaces import stack


class Correction(NamedTuple):
    state: int
    gain: float = 1.0
    offset: float = 0.0

    @property
    def is_mixed(self) -> bool:
        return self.gain != 1 and self.offset != 0


def corrected(adapter: Adapter, states: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    """Rows (m, states), each with its correction: (m, 3) or (1, 3), laid out as `Correction`.

    The value is the one that the agent would be shown, so an angle lies between −π and π.
    """
    shown = adapter.as_observed(states)
    untouched = corrections[:, :1] != np.arange(len(adapter.states))
    return mix(adapter.states, untouched, states, corrections[:, 1:2] * shown + corrections[:, 2:])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MendedAgent:
    """Maps a batch of raw observations to a batch of actions, or one observation to one action."""

    name: str
    original: BatchFunction
    adapter: Adapter
    correction: Correction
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
        return scores and (lambda observations: scores(self._shown(observations)))

    def _act(self, observations: Any, **options: Any) -> Any:
        space = self.adapter.observation_space
        options = ({"memory": None} if "memory" in self.extras else {}) | options
        if not _is_single(space, observations):
            return self.original(self._shown(observations), **options)
        if options.get("action_masks") is not None:
            options["action_masks"] = np.array([options["action_masks"]])
        answer = self._act(stack(space, [observations]), **options)
        return (answer[0][0], answer[1]) if "memory" in options else answer[0]

    def _shown(self, observations: Any) -> Any:
        states = self.adapter.to_states(observations)
        return self.adapter.to_observations(
            corrected(self.adapter, states, np.array([self.correction]))
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MendedTrainedAgent(MendedAgent, TrainedAgent):
    """It keeps what the original knew of its env."""

    @property
    def digest(self) -> str:
        members = self.adapter.states[self.correction.state].members
        return content_hash(declare(self.original).digest, list(self.correction), list(members))


def mend(policy: Policy, correction: Correction) -> MendedAgent:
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
