from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.cli.options import groups_of
from ces.core.features import assign, mix
from ces.core.variables import names_of
from ces.engines import open_access
from ces.envs import open_env
from ces.formats.episode import load_background, save_background
from ces.formats.files import read_arrays
from ces.sampling.recording import record_episode, record_pool
from ces.sampling.subject import open_subject
from tests.toys import Tanks, balance, set_tanks, valves

FIXTURES = Path(__file__).parents[1] / "formats" / "fixtures"


def grouped_tanks():
    return open_subject(
        valves, lambda: Tanks(steps=4), set_state=set_tanks, groups={"ends": [2, 0]}
    )


def test_a_group_is_one_variable_whose_columns_are_redrawn_together():
    subject = grouped_tanks()
    rows, plain = record_episode(subject, 0).states, ces.record(valves, Tanks(steps=4)).states
    variables = subject.adapter.states
    assert names_of(variables) == ["ends", "s1"]
    assert rows[:, 0] == pytest.approx(plain[:, [0, 2]].mean(axis=1))
    mixed = mix(variables, np.array([False, True]), rows[[0]], rows[[3]])
    assert subject.adapter.to_observations(mixed).tolist() == [
        [plain[3, 0], plain[0, 1], plain[3, 2]]
    ]


def test_a_group_of_flags_that_is_moved_still_gives_flags():
    adapter = open_env("LunarLander-v3", groups={"legs": ["left_leg", "right_leg"]}).adapter
    rows = adapter.to_states(np.array([[0, 0, 0, 0, 0, 0, 0, 1.0]]))
    assert adapter.to_observations(assign(adapter.states, rows, 6, 1.7))[0, 6:].tolist() == [1, 1]


@pytest.mark.parametrize("engine", ["compiled", "gymnasium"])
def test_engines_give_the_same_numbers_with_groups_as_without(engine):
    def run(groups):
        subject = open_subject(balance, "CartPole-v1", {"max_episode_steps": 12}, groups=groups)
        episode, plain = record_episode(subject, 0), subject.adapter.to_observations
        access = open_access(subject.world, episode, engine)
        ends = access.rollout(episode, 2, episode.states, episode.actions[None], np.zeros(13, int))
        branches = access.branch(
            episode, np.full(1, 2), 6, lambda step, rows, states: subject.policy(states)
        )
        return plain(ends.states).tolist(), plain(branches.states[0]).tolist()

    assert run({"speeds": [1, 3]}) == run(None)


@pytest.mark.parametrize(
    ("env", "groups", "expected"),
    [
        ("BipedalWalker-v3", None, ["foot2", "lidar"]),
        ("BipedalWalker-v3", {"near": range(14, 19), "far": slice(19, 24)}, ["near", "far"]),
        ("BipedalWalker-v3", {"leg2": np.arange(9, 14)}, ["leg2", "lidar"]),
        ("Ant-v5", None, ["ankle4_rate", "contact_forces"]),
    ],
)
def test_the_envs_own_groups_stay_unless_the_users_cut_across_them(env, groups, expected):
    assert names_of(open_env(env, groups=groups).adapter.states)[-2:] == expected


@pytest.mark.parametrize("names", [["a", "b", "c"], ["a", "pair"], ["a", "pair", "a0", "a1"]])
def test_names_are_for_the_columns_or_for_the_variables(names):
    adapter = open_env(Tanks, names=names, groups={"pair": [1, 2]}).adapter
    assert names_of(adapter.states + adapter.actions) == ["a", "pair", "a0", "a1"]


@pytest.mark.parametrize(
    ("env", "groups", "message"),
    [
        (Tanks, [0, 1], "groups must look like"),
        (Tanks, {"g": []}, "is empty"),
        (Tanks, {"g": [0, 3]}, "only columns 0 to 2"),
        (Tanks, {"g": [-1]}, "only columns 0 to 2"),
        (Tanks, {"g": [0.5]}, "neither a column's number"),
        (Tanks, {"g": "0-1"}, "neither a column's number"),
        (Tanks, {"g": [0, 1], "h": [1, 2]}, "s1 is in groups twice"),
        (Tanks, {"s0": [1, 2]}, "two variables are called 's0'"),
        (Tanks, {"": [1, 2]}, "non-empty string"),
        ("Pendulum-v1", {"g": [0, 1]}, "by name, from angle, spin"),
    ],
)
def test_unfit_groups_are_refused(env, groups, message):
    with pytest.raises(ces.InputError, match=message):
        open_env(env, groups=groups)


def test_the_flag_takes_spans_columns_and_names():
    assert groups_of(["a=1-3, 7", "b=x,vx"]) == {"a": [1, 2, 3, 7], "b": ["x", "vx"]}
    with pytest.raises(ces.InputError, match="NAME=14-23"):
        groups_of(["1-3"])


class Fenced(gym.Wrapper):
    def action_masks(self):
        return [self.unwrapped.state[2] < 0.02, True]


def test_a_mask_stays_with_the_step_that_it_was_computed_for():
    world = open_env(Fenced(gym.make("CartPole-v1")), masked=True)
    adapter, env = world.adapter, world.env
    rows = [adapter.read_rows([env], [env.reset(seed=0)[0]])[0]]
    rows += [adapter.read_rows([env], [env.step(0)[0]])[0] for _ in range(8)]
    first, last = rows[0], rows[-1]
    assert adapter.to_masks(np.array([first, last])).tolist() == [[True, True], [False, True]]
    assert adapter.to_masks(mix(adapter.states, np.zeros(4, bool), last, first)).tolist() == [0, 1]


def test_format_2_holds_groups_and_what_has_none_stays_format_1(tmp_path):
    subject = grouped_tanks()
    episode, stored = record_episode(subject, 0), ces.load(FIXTURES / "episode-2.npz")
    assert stored.state_variables == episode.state_variables
    assert stored.states == pytest.approx(episode.states)
    pool = load_background(FIXTURES / "background-2.npz")
    assert pool.pool_states == pytest.approx(record_pool(subject, 2, 0).pool_states)

    save_background(pool, tmp_path / "pool.npz")
    assert read_arrays(tmp_path / "pool.npz", "background", 2)[0]["format"] == 2
    ces.save(ces.record(valves, Tanks), tmp_path / "plain.npz")
    assert read_arrays(tmp_path / "plain.npz", "episode", 2)[0]["format"] == 1
    ces.save(replace(episode, states=episode.states[:, :3]), tmp_path / "short.npz")
    with pytest.raises(ces.InputError, match="damaged"):
        ces.load(tmp_path / "short.npz")
