"""Agents with a memory, against a plain Gymnasium loop."""

import numpy as np
import pytest

import ces
from ces.agents.protocol import Agent
from ces.engines import open_access
from ces.sampling.recording import play_episodes, record_episode
from ces.sampling.subject import open_subject
from tests.toys import Tanks, valves


def smoothing(observations, memory):
    """It acts on a running mean, and its first memory has a narrower type than later ones."""
    mean, count = memory or (observations, np.zeros(len(observations), int))
    mean = mean if memory is None else 0.7 * mean.astype(float) + 0.3 * observations
    return valves(mean) + 0.01 * count[:, None], (mean, count + 1)


def remembering(function):
    subject = open_subject(valves, lambda: Tanks(noise=0.1))
    return subject.played_by(Agent("agent", function, remembers=True))


def plain_loop(seed):
    env, memory, actions, over = Tanks(noise=0.1), None, [], False
    observation, _ = env.reset(seed=seed)
    while not over:
        action, memory = smoothing(observation[None], memory)
        actions.append(action[0].astype(env.action_space.dtype))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        over = terminated or truncated
    return np.array(actions)


def test_each_episode_starts_with_no_memory():
    for episode in play_episodes(remembering(smoothing), [3, 4]):
        assert episode.actions == pytest.approx(plain_loop(episode.seed), abs=1e-6)


def test_a_branch_starts_from_the_memory_of_its_step():
    subject = remembering(smoothing)
    episode, starts = record_episode(subject, 3), np.array([9, 0, 4])
    access = open_access(subject.world, episode)
    branches = access.branch(episode, starts, 8, subject.policy.resume(episode, starts))
    for start, states in zip(starts, branches.states, strict=True):
        assert states == pytest.approx(episode.states[start : start + 9], abs=1e-6)
    memory = subject.policy.memories(episode)[starts]
    actions, _ = subject.policy.step(episode.states[starts], memory)
    assert actions == pytest.approx(episode.actions[starts], abs=1e-6)


@pytest.mark.parametrize(
    ("remember", "message"),
    [
        (lambda seen, old: np.zeros((2, len(seen), 3)), "a row for each"),
        (lambda seen, old: seen if old is None else np.hstack([old, seen]), "same shape"),
        (lambda seen, old: {"last": seen}, "an array of numbers"),
        (lambda seen, old: np.zeros((len(seen), 40_000)), "the limit is 262,144"),
    ],
)
def test_a_memory_that_cannot_be_branched_is_refused(remember, message):
    subject = remembering(lambda seen, memory: (valves(seen), remember(seen, memory)))
    with pytest.raises(ces.InputError, match=message):
        record_episode(subject, 0)
