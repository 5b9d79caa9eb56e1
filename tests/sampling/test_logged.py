"""The way in for logs: their variables, their background, and the rise to an env."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ces
from ces.core.errors import InputError, Notice
from ces.core.variables import names_of
from ces.sampling.logged import open_logged
from tests.datasets import record_minari
from tests.toys import deliver

pytestmark = pytest.mark.filterwarnings("error::ces.core.errors.Notice")
SETTINGS = ces.Settings(background=16)
CART = ["p", "v", "a", "w"]


def balance(observations):
    return (observations[:, 2] + 0.3 * observations[:, 3] > 0).astype(int)


def logged(env_id, agent, states, actions, *, noise=0.0, **kwargs):
    """Three episodes of a plain Gymnasium loop, a row a step."""
    env, rng, rows = gym.make(env_id, max_episode_steps=40, **kwargs), np.random.default_rng(0), []
    for seed in range(3):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            action = agent(observation[None])[0]
            action = action + rng.normal(0, noise, action.shape) if noise else action
            after, reward, terminated, truncated, _ = env.step(action)
            rows.append([seed, seed, *observation, *np.ravel(action), reward])
            observation, over = after, terminated or truncated
    return pd.DataFrame(rows, columns=["episode", "seed", *states, *actions, "reward"])


def opened(agent, table, states, actions, env=None, **keywords):
    log = ces.read_log(table, states=states, actions=actions)
    return open_logged(agent, env, episode=log[1], others=log, settings=SETTINGS, **keywords)


@pytest.fixture(scope="module")
def cart():
    return logged("CartPole-v1", balance, CART, ["push"])


@pytest.fixture(scope="module")
def swing():
    return logged("Pendulum-v1", ces.load_agent("pendulum-good"), ["c", "s", "w"], ["u"])


def test_a_function_gets_the_logs_names_and_the_others_as_background(cart):
    subject, episode, background, omitted, _ = opened(balance, cart, CART, ["push"])
    assert subject.live_world is None and omitted == []
    assert names_of(episode.state_variables) == CART
    assert episode.action_variables[0].labels == ("0", "1")
    assert np.array_equal(background.pool_states, cart[cart.episode != 1][CART])
    assert subject.adapter.outcome(episode) == ("ended", None)


def test_an_agent_that_knows_its_env_gets_that_envs_variables(swing):
    subject, episode, *_ = opened("pendulum-good", swing, ["c", "s", "w"], ["u"])
    own = swing[swing.episode == 1]
    assert subject.live_world is None and names_of(episode.state_variables) == ["angle", "spin"]
    np.testing.assert_allclose(episode.states[:-1, 0], np.arctan2(own.s, own.c), atol=1e-6)


def test_columns_that_bear_the_envs_names_may_come_in_any_order(swing):
    table = swing.assign(Angle=np.arctan2(swing.s, swing.c), spin=swing.w)
    by_name = opened("pendulum-good", table, ["spin", "Angle"], ["u"]).episode
    in_order = opened("pendulum-good", table, ["c", "s", "w"], ["u"]).episode
    np.testing.assert_allclose(by_name.states, in_order.states, atol=1e-5)


def test_columns_in_another_order_are_refused_with_the_right_one():
    states, agent = list("abcdefgh"), ces.load_agent("lander-good")
    table = logged("LunarLanderContinuous-v3", agent, states, ["m", "n"])
    with pytest.raises(InputError, match=r"--states a,b,c,d,e,f,.,. --actions m,n"):
        opened(agent, table, list("abdcefgh"), ["n", "m"])
    with pytest.raises(InputError, match=r"observes 8 number.*has 7"):
        opened(agent, table, states[1:], ["m", "n"])


def test_exploration_noise_is_reported():
    table = logged("Pendulum-v1", ces.load_agent("pendulum-good"), "csw", "u", noise=0.5)
    with pytest.warns(Notice, match="does not reproduce the logged action"):
        (omission,) = opened("pendulum-good", table, list("csw"), ["u"]).omitted
    assert "of 40 steps" in omission.why


def test_words_are_matched_to_the_agents_choices(cart):
    """The alphabet has them the other way round."""
    table = cart.assign(push=np.where(cart.push, "east", "west"))
    with pytest.warns(Notice, match="east is 1, west is 0"):
        _, episode, _, omitted, _ = opened(balance, table, CART, ["push"])
    assert episode.action_variables[0].labels == ("west", "east") and omitted == []
    assert np.array_equal(episode.actions[:, 0], cart[cart.episode == 1].push)


def test_a_function_may_answer_in_the_logs_words(cart):
    table = cart.assign(push=np.where(cart.push, "east", "west"))
    episode = opened(lambda o: np.where(balance(o), "east", "west"), table, CART, ["push"]).episode
    words = [episode.action_variables[0].describe(code) for code in episode.actions[:, 0]]
    assert words == list(table[table.episode == 1].push)


def test_a_rounded_log_with_seeds_rises_to_its_env(swing):
    subject, episode, background, omitted, _ = opened(
        "pendulum-good", swing.round(3), list("csw"), ["u"], "Pendulum-v1"
    )
    assert subject.live_world and not episode.logged and omitted == []
    assert episode.total_reward == pytest.approx(swing[swing.episode == 1].reward.sum(), rel=1e-3)
    assert background.episodes == 2


@pytest.mark.parametrize(
    ("change", "kwargs", "why"),
    [
        (lambda table: table.drop(columns="seed"), {}, "doesn't give the episode's seed"),
        (lambda table: table.assign(seed=7), {}, "departs from the log at step 0"),
        (lambda table: table, {"g": 5.0}, "departs from the log at step 1"),
    ],
)
def test_a_log_that_the_env_does_not_replay_stays_a_log(swing, change, kwargs, why):
    with pytest.warns(Notice, match=why):
        subject, episode, _, omitted, _ = opened(
            "pendulum-good", change(swing), list("csw"), ["u"], "Pendulum-v1", env_kwargs=kwargs
        )
    assert subject.live_world is None and episode.logged and why in omitted[0].why


def test_one_episode_is_its_own_background_with_a_notice(cart):
    (episode,) = ces.read_log(cart[cart.episode == 0], states=CART, actions=["push"])
    with pytest.warns(Notice, match="no other episode"):
        opening = open_logged(balance, episode=episode, others=[episode], settings=SETTINGS)
    assert np.array_equal(opening.background.pool_states, episode.states[:-1])


def test_recorded_episodes_serve_as_a_log():
    log = [ces.record("taxi-good", seed=seed) for seed in range(3)]
    opening = open_logged("taxi-good", episode=log[0], others=log, settings=SETTINGS)
    assert opening.subject.live_world is None and opening.omitted == []
    assert np.array_equal(opening.episode.states, log[0].states)


def test_a_minari_dataset_names_its_env_and_rises(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    agent = ces.load_agent("taxi-good")
    log = ces.read_log(record_minari("Taxi-v4", lambda o: agent([o])[0], seeds=range(3)))
    for env in (None, "Taxi-v4"):
        opening = open_logged(
            lambda o: agent(o), env, episode=log[2], others=log, settings=SETTINGS
        )
        assert np.array_equal(opening.episode.states, ces.record(agent, seed=2).states)
        assert bool(opening.subject.live_world) == bool(env)
        assert opening.subject.adapter.outcome(opening.episode)[1] is True


def test_an_env_that_clips_its_observations_still_replays():
    def jerk(observations):
        return np.full((len(observations), 3), -1, np.float32)

    names, kwargs = list("abcdefghijk"), {"terminate_when_unhealthy": False}
    table = logged("Hopper-v5", jerk, names, "xyz", **kwargs)
    assert (table[table.episode == 1][names].abs() == 10).any(axis=None)
    assert opened(
        jerk, table, names, list("xyz"), "Hopper-v5", env_kwargs=kwargs
    ).subject.live_world


UNITS = st.tuples(st.sampled_from([1e-9, 1.0, 1e6]), st.sampled_from([0.0, 1e3]))


@given(UNITS, UNITS, st.sampled_from([0.9, -1.0, 0.0]))
def test_a_wrong_agent_passes_for_a_logs_in_no_units(of_states, of_actions, gain):
    def agent(gain):
        def act(observations):
            level = observations / of_states[0] - of_states[1]
            return of_actions[0] * (gain * np.tanh(level) + of_actions[1])

        return act

    levels = np.random.default_rng(0).normal(size=(90, 1))
    seen = of_states[0] * (levels + of_states[1])
    table = pd.DataFrame({"x": seen[:, 0], "u": agent(1)(seen)[:, 0], "ep": np.arange(90) // 30})
    assert opened(agent(1), table, ["x"], ["u"]).omitted == []
    with pytest.warns(Notice, match="does not reproduce"):
        assert opened(agent(gain), table, ["x"], ["u"]).omitted


def test_a_steep_agent_passes_for_its_own_rounded_log():
    level = np.random.default_rng(0).normal(0, 0.02, 90)
    table = pd.DataFrame({"x": level, "u": 50 * level, "ep": np.arange(90) // 30}).round(2)
    assert opened(lambda observations: 50 * observations, table, ["x"], ["u"]).omitted == []


@pytest.mark.parametrize("limit", [200, 40])
def test_a_log_that_stops_before_its_env_has_no_known_ending(swing, limit):
    subject, episode, *_ = opened(
        "pendulum-good",
        swing,
        list("csw"),
        ["u"],
        "Pendulum-v1",
        env_kwargs={"max_episode_steps": limit},
    )
    assert ("log stopped" in subject.adapter.outcome(episode)[0]) == (limit == 200)


def test_dict_observations_need_no_env_and_a_datasets_time_limit_is_kept(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    spec = gym.envs.registration.EnvSpec("Courier-v0", "tests.toys:Courier", max_episode_steps=20)
    monkeypatch.setitem(gym.registry, spec.id, replace(spec, max_episode_steps=9))
    dataset = record_minari(spec.id, lambda o: np.tanh(o["goal"] - o["place"][:1]), range(3))
    gym.registry[spec.id] = spec
    assert ces.read_log(dataset)[0].env_kwargs == {"max_episode_steps": 9}
    del gym.registry[spec.id]
    log = ces.read_log(dataset)
    ces.save(log[0], tmp_path / "episode.npz")
    episode = ces.load(tmp_path / "episode.npz")
    opening = open_logged(deliver, episode=episode, others=log, settings=SETTINGS)
    assert opening.omitted == [] and "place_1" in names_of(opening.episode.state_variables)


def test_a_mapping_may_hold_dict_observations_and_say_what_succeeded():
    rng = np.random.default_rng(0)
    seen = {"place": rng.normal(size=(40, 2)), "goal": rng.normal(size=(40, 1))}
    marks = {"episode": np.arange(40) // 20, "is_success": np.arange(40) == 19}
    log = ces.read_log({"obs": seen, "actions": deliver(seen), **marks})
    subject, episode, _, omitted, _ = open_logged(
        deliver, episode=log[0], others=log, settings=SETTINGS
    )
    assert omitted == [] and subject.adapter.outcome(episode) == ("succeeded", True)
