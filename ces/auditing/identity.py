"""Fingerprints of an audit's agent and env, by which the gate knows which of them has changed."""

from contextlib import suppress
from copy import deepcopy

import numpy as np

from ces.core.errors import InputError
from ces.core.hashing import content_hash
from ces.envs.spaces import stack
from ces.formats.audit import Audit
from ces.sampling.recording import play_episodes
from ces.sampling.subject import Subject

_OBSERVATIONS, _STEPS = 256, 12


def agent_fingerprint(subject: Subject) -> str | None:
    """A hash of its weights, or else of its answers to fixed observations if those vary."""
    policy, adapter = subject.policy, subject.adapter
    if policy.digest:
        return policy.digest[:16]
    if policy.has_memory:
        return None
    space = deepcopy(adapter.observation_space)
    space.seed(0)
    with suppress(InputError):  # It may refuse observations that its env never gives.
        batch = stack(space, [space.sample() for _ in range(_OBSERVATIONS)])
        answers = policy(adapter.to_states(batch))
        return content_hash(answers)[:16] if np.ptp(answers, axis=0).any() else None
    return None


def env_fingerprint(subject: Subject, seed: int) -> list[float] | None:
    """The states and the return after a few steps of fixed actions from this seed."""
    if subject.live_world is None or subject.adapter.masked:
        return None
    space = deepcopy(subject.adapter.action_space)
    space.seed(0)
    actions = subject.adapter.to_actions(np.array([space.sample() for _ in range(_STEPS)]))
    with suppress(InputError):
        (played,) = play_episodes(subject, [seed], lambda step, *_: actions[[step]], steps=_STEPS)
        states = played.states[:, : len(played.state_variables)]
        return [*np.abs(states).sum(axis=0).tolist(), float(np.abs(played.rewards).sum())]
    return None


def same_agent(old: Audit, new: Audit) -> bool:
    return old.agent_fingerprint is not None and old.agent_fingerprint == new.agent_fingerprint


def envs_differ(old: Audit, new: Audit) -> bool:
    """Whether the fixed actions led elsewhere, or one agent earned other returns from its seeds.

    The tolerances allow for another processor's rounding.
    """
    ours, theirs = old.env_fingerprint, new.env_fingerprint
    if ours and theirs and not np.allclose(ours, theirs, 1e-4, 0):
        return True
    played = old.runs[0].access != "log" and new.runs[0].access != "log"
    gap = np.abs(old.returns - new.returns).max()
    return played and same_agent(old, new) and bool(gap > 0.1 * np.ptp(old.returns))
