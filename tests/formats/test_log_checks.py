"""Logs are checked against themselves: each layout gives its true episodes, or says why not."""

import pickle
import zipfile
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ces
from ces.core.errors import InputError, Notice

pytestmark = pytest.mark.filterwarnings(
    "error::ces.core.errors.Notice", "ignore:.*spent on a reset", "ignore:.step. starts over"
)
PLAIN = ["heat", "power", "reward"]
LENGTHS = [7, 11, 8, 6]
NAMES = {"states": ["heat"], "actions": ["power"]}


def played():
    """Four episodes of an oven that nears 200 degrees, each a table with its next states."""
    rng, tables = np.random.default_rng(1), []
    for length, heat in zip(LENGTHS, (120.0, 290.0, 60.0, 330.0), strict=True):
        rows = []
        for step in range(length):
            after = round(heat + 0.08 * (200 - heat) + rng.normal(), 2)
            rows.append((step, heat, (200 - heat) / 100, -abs(after - 200), after, False))
            heat = after
        rows[-1] = (*rows[-1][:-1], True)
        tables.append(pd.DataFrame(rows, columns=["step", *PLAIN, "next_heat", "done"]))
    return tables


EPISODES = played()


def joined(tables, *columns):
    return pd.concat(tables, ignore_index=True)[[*PLAIN, *columns]]


def numbered(name, numbers):
    return [table.assign(**{name: n}) for table, n in zip(EPISODES, numbers, strict=True)]


def in_turn(tables, *columns):
    """The first two episodes in one env and the others in a second, whose rows alternate."""
    envs = [pd.concat(tables[2 * i : 2 * i + 2], ignore_index=True).assign(oven=i) for i in (0, 1)]
    return joined([pd.concat(envs).sort_index(kind="stable")], *columns)


def with_reset_rows(tables, later=False):
    """The spent row bears the number of the episode before it, or of the `later` one."""
    parts = [tables[0]]
    for before, table in pairwise(tables):
        spent = {"heat": before.next_heat.iloc[-1], "next_heat": table.heat[0], "power": 9.0}
        like = table[:1] if later else before[-1:]
        parts += [like.assign(**spent, reward=0.0, done=False), table]
    return parts


def assert_true(episodes, final=None):
    assert sorted(map(len, episodes)) == sorted(LENGTHS)
    for episode in episodes:
        true = EPISODES[LENGTHS.index(len(episode))]
        assert np.array_equal(episode.states[:-1, 0], true.heat)
        assert np.array_equal(episode.actions[:, 0], true.power)
        assert np.array_equal(episode.rewards, true.reward)
        assert not episode.final_state or episode.states[-1, 0] == true.next_heat.iloc[-1]
    assert final is None or sum(episode.final_state for episode in episodes) == final


def read(table, **keywords):
    return ces.read_log(table, **NAMES, **keywords)


@pytest.mark.parametrize(
    "columns", [["done"], ["done", "step"], ["done", "next_heat"], ["episode"], ["episode", "done"]]
)
def test_envs_in_turn_are_refused_with_their_column_and_read_with_it(columns):
    table = in_turn(numbered("episode", [0, 1, 0, 1]), "oven", *columns)
    keys = ["episode", "oven"] if "episode" in columns else ["oven"]
    with pytest.raises(InputError, match=rf"row \d+: .*--log-episodes {','.join(keys)}\)"):
        read(table)
    assert_true(read(table, episodes=keys))


def test_envs_in_turn_with_no_column_get_a_notice():
    table = in_turn([EPISODES[0], EPISODES[0][:0], EPISODES[3], EPISODES[3][:0]])
    with pytest.warns(Notice, match="as if 2 envs took turns"):
        read(table)


@pytest.mark.parametrize("mark", ["done", "step"])
def test_two_runs_whose_numbers_repeat(mark):
    assert_true(read(joined(numbered("episode", [0, 1, 0, 1]), "episode", mark)))


@pytest.mark.parametrize("columns", [[], ["next_heat"]])
def test_two_runs_with_no_flag_are_refused(columns):
    with pytest.raises(InputError, match=r"row 18: .*episodes="):
        read(joined(numbered("episode", [0, 1, 0, 1]), "episode", *columns))


@pytest.mark.parametrize("mark", ["done", "seed", "step"])
def test_no_mark_falls_inside_an_episode(mark, tmp_path):
    tables = [t.assign(seed=i) for i, t in enumerate(numbered("episode", [0, 0, 1, 2]))]
    joined(tables, "episode", mark).to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(InputError, match=rf"line 9: '{mark}' .*episodes="):
        read(tmp_path / "log.csv")


@pytest.mark.parametrize("name", ["trial", "Versuch"])
def test_an_episode_column_of_any_name_is_found(name):
    table = joined(numbered(name, "abcd"), name)
    with pytest.raises(InputError, match=rf"episodes=\['{name}'\]"):
        read(table)
    assert_true(read(table, episodes=name))
    assert len(read(table, episodes=[])) == 1


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize("columns", [[], ["next_heat"], ["episode"], ["episode", "next_heat"]])
def test_rows_that_were_spent_on_a_reset_are_no_steps(columns, later):
    table = joined(with_reset_rows(numbered("episode", range(4)), later), "done", *columns)
    assert_true(read(table), final=3 + ("next_heat" in columns))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", ["CartPole-v1", "FrozenLake-v1"])
@pytest.mark.parametrize("following", [True, False])
def test_a_real_vector_env(env_id, mode, following):
    envs = gym.make_vec(env_id, 3, "sync", vector_kwargs={"autoreset_mode": mode})
    envs = gym.wrappers.vector.RecordEpisodeStatistics(envs) if mode == "NextStep" else envs
    seen, rng, rows = envs.reset(seed=0)[0], np.random.default_rng(0), []
    lengths, counts = [], np.zeros(3, int)
    for _ in range(120):
        actions = rng.integers(2, size=3) + (env_id == "FrozenLake-v1")
        after, rewards, ends, _, info = envs.step(actions)
        rows += zip(range(3), seen, actions, rewards, after, ends, strict=True)
        counts = info["episode"]["l"] if "episode" in info else counts + 1
        lengths += counts[ends].tolist()
        seen, counts = after, counts * ~ends
    table = pd.DataFrame(
        rows, columns=["lane", "obs", "action", "reward", "next_obs", "terminated"]
    )
    episodes = ces.read_log(table.drop(columns=["next_obs"] * (not following)), episodes=["lane"])
    ended = [episode for episode in episodes if episode.terminated]
    if following or env_id == "CartPole-v1":
        with pytest.raises((InputError, Notice), match="--log-episodes lane"):
            ces.read_log(table.drop(columns=["next_obs"] * (not following)))
    assert sorted(map(len, ended)) == sorted(lengths)
    assert sum(not e.final_state for e in ended) in (
        range(4) if mode == "NextStep" else [len(ended)]
    )


def test_a_qlearning_dataset_is_split_where_its_rows_do_not_join():
    table = joined(EPISODES, "next_heat").assign(terminals=False)
    table.loc[6, ["terminals", "next_heat"]] = True, EPISODES[1].heat[0]
    with pytest.warns(Notice, match="2 place.*first at row 18"):
        episodes = read(table)
    assert_true(episodes)
    assert [episode.final_state for episode in episodes] == [False, True, True, True]


@pytest.mark.parametrize("junk", [0.0, 5.0])
def test_the_last_row_of_rlds_is_the_final_state(junk):
    parts = []
    for table in EPISODES:
        last = table[-1:].assign(heat=table.next_heat, power=junk, reward=junk, is_last=True)
        parts += [
            table.assign(is_first=table.step == 0, is_last=False),
            last.assign(is_first=False),
        ]
    assert_true(read(joined(parts, "is_first", "is_last")), final=4)


@pytest.mark.parametrize("marks", [{"episode": range(7)}, {"done": True}, {"step": 0}])
def test_episodes_of_one_step(marks):
    assert list(map(len, read(EPISODES[0][PLAIN].assign(**marks)))) == [1] * 7


@pytest.mark.parametrize("mark", ["step", "next_heat", "done", "time", "date"])
def test_the_newest_row_first_is_refused(mark):
    table = joined(EPISODES, "step", "next_heat", "done").assign(time=np.arange(32) / 4)
    table["date"] = [f"2024-03-01T10:{minute:02}" for minute in range(32)]
    with pytest.raises(InputError, match="newest row"):
        read(table[[*PLAIN, mark]][::-1])


def test_a_flag_on_first_rows_is_refused():
    table = joined(EPISODES, "done")
    with pytest.raises(InputError, match="call it episode_start"):
        read(table.assign(done=np.roll(table.done, 1)))


@pytest.mark.parametrize("columns", [["done"], ["episode"], ["next_heat", "done"]])
@pytest.mark.parametrize(
    ("rows", "message"), [([0, 1, 3], "skips"), ([0, 1, 1, 2, 3], "stands still")]
)
def test_a_lost_or_repeated_row_is_refused(columns, rows, message):
    table = joined(numbered("episode", range(4)), "step", *columns)
    with pytest.raises(InputError, match=f"row 2: 'step' {message}"):
        read(table.loc[[*rows, *range(4, 32)]])


def test_shuffled_transitions_are_refused():
    with pytest.raises(InputError, match="not the next state of the row before"):
        read(joined(EPISODES, "next_heat", "done").sample(frac=1, random_state=0))


def test_columns_that_were_guessed_are_told():
    table = joined(EPISODES, "done").rename(columns={"heat": "obs_0", "power": "action_0"})
    with pytest.warns(Notice, match="took .*_0 for the .*, and not (state_value|action_logprob)"):
        assert_true(ces.read_log(table.assign(state_value=1.5, action_logprob=-0.5)))
    with pytest.raises(InputError, match="which columns are the states"):
        ces.read_log(table.assign(state_0=1.5))


@given(st.integers(0, 400), st.sampled_from([1e-9, 1.0, 1e9]), st.sampled_from([0, 1e3]))
def test_a_sound_log_passes_in_silence_in_any_units(seed, scale, shift):
    """It has columns that cycle, that follow a state, and that change once in each episode."""
    rng, tables = np.random.default_rng(seed), []
    for episode in range(5):
        steps = np.arange(rng.integers(15, 40))
        level, demand = rng.normal(size=(2, len(steps)))
        level = 5 * rng.normal() + level.cumsum()
        columns = {"level": level, "demand": demand + 3 * (steps % 7 > 4)}
        others = {"weekday": steps % 7, "busy": demand > 0, "phase": steps > 9, "order": -level}
        ends = {"episode": episode} if seed % 2 else {"done": steps == steps[-1]}
        scaled = {name: (values + shift) * scale for name, values in columns.items()}
        tables.append(pd.DataFrame(scaled | others | ends))
    episodes = ces.read_log(pd.concat(tables), states=["level", "demand"], actions=["order"])
    assert list(map(len, episodes)) == list(map(len, tables))


def test_a_column_says_which_episodes_succeeded():
    table = joined(EPISODES, "done")[:-1]
    episodes = read(table.assign(is_success=table.index == 6))
    assert [episode.success for episode in episodes] == [True, False, False, None]


def zipped(path, member):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, "")


@pytest.mark.parametrize(
    ("write", "seems"),
    [
        (lambda path: path.write_bytes(b"PAR1\x15\x04"), "Parquet"),
        (lambda path: path.write_bytes(b"\x89HDF\r\n\x1a\n"), "HDF5"),
        (lambda path: path.write_bytes(pickle.dumps({"obs": [1]})), "pickle"),
        (lambda path: path.write_text('{"obs": [1, 2], "action": 1}\n' * 3), "another tool's JSON"),
        (lambda path: path.write_text('#{"t_start": 1.5}\nr,l,t\n1,2,3\n'), "Monitor file"),
        (lambda path: zipped(path, "policy.pth"), "stable-baselines3 model"),
        (lambda path: zipped(path, "xl/workbook.xml"), "Excel"),
    ],
)
@pytest.mark.parametrize("opener", [ces.read_log, ces.load])
def test_another_tools_file_is_named(tmp_path, write, seems, opener):
    write(tmp_path / "file")
    with pytest.raises(InputError, match=f"seems to be .*{seems}.*; "):
        opener(tmp_path / "file")
