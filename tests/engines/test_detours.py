"""Envs whose copies follow the agent's path exactly, and go wrong once they leave it."""

import random
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.engines import open_access
from ces.engines.replay import Copies
from ces.envs.copying import copy_env
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject

STEPS = 24
CRACKS = [0]


class Ice(gym.Env):
    """The agent always glides. Stamping, at step `late` or after, cracks the ice for good."""

    observation_space = gym.spaces.Box(0, STEPS, (1,))
    action_space = gym.spaces.Discrete(2)
    late = 10  # past the few steps that are tried when an env is opened

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.mend()
        return np.float32([0]), {}

    def step(self, action):
        if action and self.t >= self.late:
            self.crack()
        self.t += 1
        return np.float32([self.t]), 1.0 - self.cracks(), False, self.t == STEPS, {}


class Closure(Ice):
    def __init__(self):
        self.mend = lambda: setattr(self, "count", 0)
        self.crack = lambda env=self: setattr(env, "count", env.count + 1)
        self.cracks = lambda: self.count


class OnClass(Ice):
    marks: ClassVar = []

    def mend(self):
        self.marks.clear()

    def crack(self):
        self.marks.append(1)

    def cracks(self):
        return len(self.marks)


class InModule(Ice):
    def mend(self):
        CRACKS[0] = 0

    def crack(self):
        CRACKS[0] += 1

    def cracks(self):
        return CRACKS[0]


class Large(Ice):
    def mend(self):
        self.sheet = np.zeros(1_000_000)

    def crack(self):
        self.sheet[-1] += 1

    def cracks(self):
        return self.sheet[-1]


class Unseeded(Large):
    def crack(self):
        self.sheet[-1] += np.random.default_rng().random()


class Global(Large):
    def crack(self):
        self.sheet[-1] += random.random()


def rarely(kind):
    """Only one sequence of six actions cracks it, which no detour takes."""

    class Rare(kind):
        def reset(self, **arguments):
            self.taken = []
            return super().reset(**arguments)

        def step(self, action):
            self.taken.append(int(action))
            return super().step(self.taken[-STEPS // 2 :] == [0] * 6 + [1, 1, 0, 1, 1, 1])

    return Rare


def plain_loop(kind, plan):
    env = kind()
    env.reset(seed=0)
    return [env.step(action)[1] for action in plan]


def branched(kind):
    """Give the access, some plans, and the rewards that their branches get."""
    subject = open_subject(lambda seen: np.zeros(len(seen)), kind)
    episode = record_episode(subject, 0)
    access, plans = open_access(subject.world, episode), np.zeros((4, STEPS), int)
    plans[0, 12:18], plans[2, 20] = [1, 1, 0, 1, 1, 1], 1
    branches = access.branch(
        episode, np.full(4, 5), STEPS - 5, lambda at, rows, _: plans[rows, at, None]
    )
    return access.brancher.replayer(episode).starts, plans, branches.rewards.tolist()


@pytest.mark.parametrize(
    ("kind", "copied"),
    [
        *((kind, True) for kind in (Closure, rarely(Closure), Large, rarely(Large))),
        *((kind, False) for kind in (OnClass, rarely(OnClass), InModule)),
    ],
)
def test_branches_off_the_path_are_what_a_plain_loop_gives(kind, copied):
    starts, plans, rewards = branched(kind)
    assert rewards == [plain_loop(kind, plan)[5:] for plan in plans]
    assert isinstance(starts, Copies) == copied


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Unseeded, "once it leaves the agent's path.*the reward came out in two ways at step 1."),
        (Global, "once it leaves the agent's path"),
        (rarely(Global), "drew from the global np.random or random at step 17"),
        (rarely(InModule), r"changed \S*CRACKS at step 17"),
    ],
)
def test_what_no_copy_or_replay_can_repeat_is_refused(kind, message):
    with pytest.raises(ces.InputError, match=message):
        branched(kind)


def test_a_return_that_no_loop_would_give_is_not_stated():
    class Lottery(Ice):
        """Only stamping at steps 12 to 15, and at no other, wins an unseeded prize."""

        def mend(self):
            self.stamps, self.late = [], 0

        def crack(self):
            self.stamps.append(self.t)

        def cracks(self):
            return -np.random.default_rng().random() if self.stamps == [12, 13, 14, 15] else 1

    with pytest.raises(ces.InputError, match=r"once it leaves the agent's path.*at step 15"):
        ces.diagnose(lambda seen: np.zeros(len(seen)), Lottery, habits=False, pictures=False)


def test_a_live_models_copy_leaves_a_closure_over_the_original_behind():
    (original := Closure()).reset(seed=0)
    twin = copy_env(original)
    twin.crack()
    assert (twin.cracks(), original.cracks()) == (1, 0)
