import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from minigrid.wrappers import FlatObsWrapper, ImgObsWrapper

import ces
from ces.core.variables import names_of
from ces.engines import open_access
from ces.envs.spaces import from_values, one_observation, space_variables, stack, to_values
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from tests.toys import Tanks

NUMBER, PAIR = spaces.Box(-1, 1, (1,)), spaces.Box(-1, 1, (2,))
SPACES = [
    (spaces.Box(-1, 1, (2, 2)), "s0_0 s0_1 s1_0 s1_1"),
    (spaces.Box(-9, 9, (), np.int32), "s0"),
    (spaces.Tuple([spaces.Discrete(3, start=-1), PAIR]), "s0 s1 s2"),
    (spaces.Dict({"b": NUMBER, "a": spaces.MultiBinary(2)}), "a_0 a_1 b"),
    (spaces.Dict(z=spaces.MultiDiscrete([2, 3], start=[5, 1]), y=spaces.Discrete(2)), "z_0 z_1 y"),
    (
        spaces.Dict(arm=spaces.Dict(tip=PAIR), hand=spaces.Tuple([spaces.Discrete(2), NUMBER])),
        "arm_tip_0 arm_tip_1 hand_0 hand_1",
    ),
]


@pytest.mark.parametrize(("space", "names"), SPACES)
def test_observations_become_named_columns_and_come_back_whole(space, names):
    space.seed(0)
    samples, variables = (
        [space.sample() for _ in range(5)],
        space_variables(space, "s", "observation"),
    )
    batch = stack(space, samples)
    values = to_values(space, batch)
    assert sorted(names_of(variables)) == sorted(names.split())
    assert values.shape == (5, len(variables))
    assert all(0 <= x < v.width for v, x in zip(variables, values[0], strict=True) if v.labels)
    assert data_equivalence(from_values(space, values), batch, exact=True)
    again = one_observation(space, values[0])
    assert spaces.flatten(space, again).tolist() == spaces.flatten(space, samples[0]).tolist()


def test_a_function_gets_a_column_for_each_part_of_a_tuple():
    seen = []
    ces.record(lambda hands: seen.append(hands) or [0] * len(hands), "Blackjack-v1", seed=4)
    assert seen[0].tolist() == [list(gym.make("Blackjack-v1").reset(seed=4)[0])]


def test_an_integer_box_gets_whole_numbers():
    class Counting(Tanks):
        def step(self, action):
            assert self.action_space.contains(action)
            return super().step(action)

    env = Counting()
    env.action_space = spaces.Box(-5, 5, (2,), np.int64)
    episode = ces.record(lambda observations: np.full((len(observations), 2), [0.6, -1.4]), env)
    assert episode.actions.tolist() == [[1, -1]] * 24


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [(lambda env: env, "'mission' is a MissionSpace"), (FlatObsWrapper, "limit is 1,000.*groups=")],
)
def test_minigrid_is_refused_with_the_remedy(wrapper, message):
    with pytest.raises(ces.InputError, match=message):
        ces.record(len, wrapper(gym.make("MiniGrid-Empty-5x5-v0")))


def test_minigrids_view_can_be_played_in_groups():

    def ahead(views):
        return np.where(views[:, 3, 5, 0] == 2, 1, 2)  # turn right at a wall

    groups = {f"strip{i}": range(21 * i, 21 * i + 21) for i in range(7)}
    subject = open_subject(ahead, ImgObsWrapper(gym.make("MiniGrid-Empty-5x5-v0")), groups=groups)
    episode = record_episode(subject, 0)
    access = open_access(subject.world, episode)
    branches = access.branch(
        episode, np.full(2, 1), 9, lambda step, rows, states: subject.policy(states)
    )
    assert branches.rewards.sum(axis=1).tolist() == [episode.total_reward] * 2
    assert episode.total_reward > 0.9
