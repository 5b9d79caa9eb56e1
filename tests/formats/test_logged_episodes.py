"""`ces.read_log`, on the same episodes in each form that they are kept in."""

import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ces
from ces.core.errors import InputError
from tests.datasets import record_minari

LENGTHS = [4, 2, 3]
_rng = np.random.default_rng(0)
STATES = [_rng.normal(size=(n + 1, 2)).round(3) for n in LENGTHS]
ACTIONS = [_rng.normal(size=(n, 1)).round(3) for n in LENGTHS]
REWARDS = [_rng.normal(size=n).round(3) for n in LENGTHS]
NAMES = {"states": ["flow", "level"], "actions": ["valve"]}


def frame(final=False, arriving=False):
    """The file has the states in another order than the agent."""
    rows = []
    for i, n in enumerate(LENGTHS):
        actions = [*ACTIONS[i][:, 0], None]
        rewards = [None, *REWARDS[i]] if arriving else [*REWARDS[i], None]
        for t in range(n + final):
            flow, level = STATES[i][t]
            rows.append((f"run {9 - i}", t, level, flow, actions[t], rewards[t], t == n - 1))
    return pd.DataFrame(rows, columns=["episode", "t", "level", "flow", "valve", "reward", "done"])


def d4rl(**changes):
    ends = np.cumsum(LENGTHS) - 1
    return {
        "observations": np.concatenate([states[:-1] for states in STATES]),
        "actions": np.concatenate(ACTIONS),
        "rewards": np.concatenate(REWARDS),
        "terminals": np.isin(np.arange(9), ends[:1]),
        "timeouts": np.isin(np.arange(9), ends[1:]),
    } | changes


def assert_whole(episodes, final):
    for episode, states, actions, rewards in zip(episodes, STATES, ACTIONS, REWARDS, strict=True):
        assert np.array_equal(
            episode.states[: len(actions) + final], states[: len(actions) + final]
        )
        assert np.array_equal(episode.actions, actions) and np.array_equal(episode.rewards, rewards)
        assert (episode.final_state, episode.logged, episode.seeded) == (final, True, False)


@pytest.mark.parametrize("form", [{}, {"final": True}, {"final": True, "arriving": True}])
@pytest.mark.parametrize("mark", ["episode", "done", "t"])
@pytest.mark.filterwarnings("ignore:'t' starts over")
def test_tables(tmp_path, form, mark):
    table = frame(**form).drop(columns=list({"episode", "done", "t"} - {mark}))
    table.to_csv(tmp_path / "log.csv", index=False, sep=";", decimal=",")
    for source in (table, tmp_path / "log.csv"):
        assert_whole(ces.read_log(source, **NAMES), "final" in form)


def test_interleaved_episodes_an_index_and_cells_that_hold_vectors():
    table = frame().sort_values("t", kind="stable").set_index(["episode", "t"])
    table["obs"] = list(table[["flow", "level"]].to_numpy())
    assert_whole(ces.read_log(table, actions=["valve"]), final=False)


@pytest.mark.parametrize(
    ("changes", "final"),
    [
        ({}, False),
        ({"next_observations": np.concatenate([states[1:] for states in STATES])}, True),
        ({"observations": np.concatenate(STATES)}, True),
        ({"infos": np.array([{}] * 9), "action_log_probs": np.zeros(9)}, False),
    ],
)
def test_d4rl_arrays(tmp_path, changes, final):
    np.savez(tmp_path / "log.npz", **d4rl(**changes))
    for source in (tmp_path / "log.npz", d4rl(**changes)):
        assert_whole(episodes := ces.read_log(source), final)
        assert [episode.terminated for episode in episodes] == [True, False, False]


def test_an_episode_with_words_a_seed_and_no_rewards_is_saved_and_loaded(tmp_path):
    (tmp_path / "log.csv").write_text(f"seed,x,move\n{2**63 + 1},0.5,right\n,0.25,none\n")
    (episode,) = ces.read_log(tmp_path / "log.csv", states="x", actions="move")
    ces.save(episode, tmp_path / "episode.npz")
    loaded = ces.load(tmp_path / "episode.npz")
    assert (loaded.digest, loaded.seed, loaded.seeded) == (episode.digest, 2**63 + 1, True)
    assert loaded.action_variables[0].labels == ("none", "right")
    assert np.isnan(loaded.total_reward) and not loaded.final_state


def test_a_state_is_not_taken_for_a_mark_of_episodes():
    table = pd.DataFrame({"T": [20, 21, 20, 19], "done": [0, 1, 0, 0], "heat": 1.0})
    assert list(map(len, ces.read_log(table, states=["T", "done"], actions=["heat"]))) == [4]


def spoiled(row, column, value):
    table = frame()
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("source", "names", "message"),
    [
        (spoiled(1, "valve", None), NAMES, "row 1: the column 'valve'"),
        (spoiled(3, "valve", None), NAMES, "row 3: there is a reward and no action"),
        (spoiled(5, "flow", np.inf), NAMES, "row 5: the column 'flow'"),
        (spoiled(2, "reward", None), NAMES, "row 2: the column 'reward'"),
        (spoiled(2, "t", 0), NAMES, "row 2: 't' starts over"),
        (frame(), {}, "name them with states="),
        (frame(), NAMES | {"states": ["flow", "height"]}, "no column 'height'"),
        (frame()[:0], NAMES, "no rows"),
        (d4rl(observations=np.zeros((7, 2))), {}, "7 rows of states for 9 of actions"),
        (d4rl(observations=np.zeros((9, 8, 8, 3))), {}, r"holds float64 \(9, 8, 8, 3\)"),
        ("absent.csv", NAMES, "cannot read"),
        ("absent/data-v0", {}, "neither a file nor a Minari dataset"),
        (3, {}, "is no log"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(source, names, message, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    with pytest.raises(InputError, match=message):
        ces.read_log(source, **names)


def test_only_a_minari_dataset_needs_minari(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    assert len(ces.read_log(d4rl())) == 3
    with pytest.raises(InputError, match="pip install"):
        ces.read_log(tmp_path)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Blackjack-v1"])
def test_a_minari_dataset(monkeypatch, tmp_path, env_id):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = record_minari(env_id, lambda observation: 1, seeds=[4, 2**63 + 5])
    env = gym.make(env_id)
    for source in (dataset, dataset.id, tmp_path / dataset.id):
        episodes = ces.read_log(source)
        assert episodes[0].seed == 4 and len(episodes) == 2
        for episode in episodes:
            states = [env.reset(seed=episode.seed)[0], *(env.step(1)[0] for _ in episode.actions)]
            assert np.array_equal(episode.states, states)
            assert (episode.env, episode.terminated, episode.final_state) == (env_id, True, True)
