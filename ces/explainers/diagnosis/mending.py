"""An agent with one sensor corrected: it is shown gain × value + offset in the value's place."""

from collections.abc import Callable
from dataclasses import dataclass, fields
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
    shown = adapter.to_states(adapter.to_observations(states))
    untouched = corrections[:, :1] != np.arange(len(adapter.states))
    return mix(adapter.states, untouched, states, corrections[:, 1:2] * shown + corrections[:, 2:])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MendedAgent:
    """Maps a batch of raw observations to a batch of actions, or one observation to one action."""

    name: str
    original: BatchFunction
    adapter: Adapter
    correction: Correction

    def __call__(self, observations: Any) -> np.ndarray:
        return self._act(observations)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @property
    def scores(self) -> Callable[[Any], np.ndarray] | None:
        scores = declare(self.original).scores
        return scores and (lambda observations: scores(self._shown(observations)))

    def _act(self, observations: Any, action_masks: Any = None) -> np.ndarray:
        space = self.adapter.observation_space
        if _is_single(space, observations):
            batch = stack(space, [observations])
            return self._act(batch, None if action_masks is None else np.array([action_masks]))[0]
        masks = {} if action_masks is None else {"action_masks": action_masks}
        return self.original(self._shown(observations), **masks)

    def _shown(self, observations: Any) -> Any:
        states = self.adapter.to_states(observations)
        return self.adapter.to_observations(
            corrected(self.adapter, states, np.array([self.correction]))
        )


class MendedMaskedAgent(MendedAgent):
    """A function says by this parameter that it wants the masks of legal actions."""

    def __call__(self, observations: Any, action_masks: Any = None) -> np.ndarray:
        return self._act(observations, action_masks)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MendedTrainedAgent(MendedMaskedAgent, TrainedAgent):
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
    }
    if agent.trained is None:
        return (MendedMaskedAgent if agent.masked else MendedAgent)(**parts)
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
