"""An env that breaks Gymnasium's interface or its own spaces is told the real cause."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import ces

PLAIN = spaces.Box(-9, 9, (2,))


class Faulty(gym.Env):
    """From step 9 on, it gives `answer` for the action `trigger`."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, answer, trigger):
        self.observation_space, self.answer, self.trigger = space, answer, trigger
        self.usual = spaces.unflatten(space, np.eye(spaces.flatdim(space))[0])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.usual, {}

    def step(self, action):
        self.t += 1
        if self.t > 9 and action == self.trigger:
            return self.answer()
        return self.usual, -float(action), False, self.t == 12, {}


def seeing(observation):
    return lambda: (observation, 0.0, True, False, {})


@pytest.mark.parametrize("trigger", [0, 1], ids=["on the path", "off the path"])
@pytest.mark.parametrize(
    ("space", "answer", "message"),
    [
        (PLAIN, lambda: (np.zeros(2), np.ones(2), True, False, {}), "reward must be one number"),
        (PLAIN, lambda: (np.zeros(2), 0, np.ones(2), False, {}), "terminated must be one flag"),
        (PLAIN, lambda: (np.zeros(2), 0, True, {}), "four values of the old gym"),
        (PLAIN, lambda: None, "this one gave a NoneType"),
        (PLAIN, lambda: [][0], r"env raised IndexError.*action np.int64.*Discrete\(2\), allows"),
        (PLAIN, seeing(np.zeros(3)), r"has shape \(3,\), and the space declares \(2,\)"),
        (PLAIN, seeing("done"), "it is 'done', which is no array of numbers"),
        (spaces.Discrete(3), seeing(3), r"it is 3, which the declared Discrete\(3\) lacks"),
        (spaces.Box(0, 9, (1,), int), seeing([0.5]), "holds 0.5, which the declared int64"),
        (spaces.Dict(place=PLAIN), seeing({"spot": 0}), "lacks the part 'place'"),
    ],
)
def test_the_real_cause_is_named(space, answer, message, trigger):
    def idle(seen):
        return np.zeros(len(seen["place"] if isinstance(seen, dict) else seen))

    with pytest.raises(ces.InputError, match=message):
        ces.diagnose(idle, Faulty(space, answer, trigger), habits=False, pictures=False)


def test_what_is_no_gymnasium_env_is_told_what_to_pass():
    with pytest.raises(ces.InputError, match="is vectorised; pass what builds one"):
        ces.record("cartpole-good", gym.make_vec("CartPole-v1", 2))
    with pytest.raises(ces.InputError, match=r"observation_space must be one of .* missing"):
        ces.record("cartpole-good", gym.Env())
