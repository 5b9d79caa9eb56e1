import itertools

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.core.errors import Notice
from ces.sampling.recording import (
    draw_background,
    make_background,
    play_episodes,
    record_episode,
    record_pool,
)
from ces.sampling.subject import open_subject
from tests.toys import Tanks, balance, set_tanks, swing_up, valves


def test_an_episode_equals_a_plain_gymnasium_loop():
    episode, env = ces.record(swing_up, "Pendulum-v1", seed=3), gym.make("Pendulum-v1")
    observation, rewards = env.reset(seed=3)[0], []
    for _ in range(200):
        observation, reward, *_ = env.step(swing_up(observation[None])[0])
        rewards.append(reward)
    assert episode.rewards.tolist() == rewards
    assert episode.states[-1].tolist() == env.unwrapped.state.tolist()


def test_background_episodes_use_seeds_of_their_own():
    seeds = []

    class Watched(Tanks):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    subject = open_subject(valves, Watched, set_state=set_tanks)
    seeds.clear()
    record_pool(subject, 20, 0)
    assert all(1000 <= seed < 10_000 for seed in seeds)
    avoided, other = seeds[0], open_subject(valves, Watched, set_state=set_tanks)
    record_pool(other, 20, 0, avoid=avoided)
    assert seeds.count(avoided) == 1


def test_a_sequence_holds_its_last_action_and_never_runs_into_the_next_episode():
    pool = record_pool(open_subject(valves, lambda: Tanks(steps=4), set_state=set_tanks), 2, 0)
    assert pool.sequences(4)[2].tolist() == pool.pool_actions[[2, 3, 3, 3]].tolist()


def test_stratified_draws_estimate_the_pools_mean_better_than_uniform_ones():
    pool = record_pool(open_subject(valves, Tanks, set_state=set_tanks), 40, 0)

    def error(sampling):
        settings = ces.Settings(background=32, background_sampling=sampling)
        draws = [draw_background(pool, settings.replace(background_seed=s)) for s in range(20)]
        return np.mean([(draw.states.mean(axis=0) - pool.state_mean) ** 2 for draw in draws])

    assert error("stratified") < error("uniform") / 2


def failing_after(calls, bad):
    count = iter(range(10**6))
    return lambda observations: balance(observations) if next(count) < calls else bad()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError at step 5"),
        (lambda: [np.nan], "NaN or infinite action at step 5"),
        (lambda: [7], "action 7 at step 5"),
        (lambda: [[0.2, 0.8]], r"shape \(1, 2\) at step 5"),
    ],
)
def test_a_faulty_policy_is_named_with_its_step(bad, message):
    with pytest.raises(ces.InputError, match=message):
        ces.record(failing_after(5, bad), "CartPole-v1")


@pytest.mark.parametrize(
    ("fault", "message"), [(np.nan, "NaN or infinity at step 3"), (None, "TypeError at step 3")]
)
def test_a_faulty_env_is_named_with_its_step(fault, message):
    class Faulty(Tanks):
        def step(self, action):
            return super().step(action * fault if self.t == 3 else action)

    with pytest.raises(ces.InputError, match=message):
        ces.record(valves, Faulty, set_state=set_tanks)


def test_an_endless_episode_is_refused_with_the_remedy():
    with pytest.raises(ces.InputError, match=r"10,000 steps.*TimeLimit"):
        ces.record(valves, lambda: Tanks(steps=np.inf), set_state=set_tanks)


@pytest.mark.parametrize(
    ("limit", "lengths"), [(999, [24] * 4), (60, [24, 24, 12]), (48, [24, 24]), (10, [5, 5])]
)
@pytest.mark.parametrize("env", [Tanks, "Pendulum-v1"])
def test_a_limit_takes_fewer_episodes_and_is_what_is_charged(env, limit, lengths):
    agent, kwargs = (valves, {}) if env is Tanks else (swing_up, {"max_episode_steps": 24})
    subject = open_subject(agent, env, kwargs)
    episode, settings = record_episode(subject, 0), ces.Settings(background_episodes=4)
    budget = subject.budget()
    background = make_background(subject, episode, settings, limit=limit)
    assert np.unique(background.last, return_counts=True)[1].tolist() == lengths
    assert (background.episodes, budget.spent) == (len(lengths), sum(lengths))


def test_episodes_side_by_side_equal_those_played_alone_and_can_be_amended():
    subject = open_subject("cartpole-poor")
    alone = [record_episode(subject, seed) for seed in (5, 6)]
    first, pushed, second = play_episodes(
        subject, [5, 5, 6], lambda step, rows, states, actions: actions * (rows != 1)[:, None]
    )
    assert [e.actions.tolist() for e in (first, second)] == [e.actions.tolist() for e in alone]
    assert not pushed.actions.any()


def coin(observations):
    return np.random.default_rng().integers(2, size=len(observations))


def with_a_memory():
    calls = itertools.count()
    return lambda observations: np.full(len(observations), next(calls) % 2)


@pytest.mark.parametrize(
    ("agent", "env"),
    [(coin, "CartPole-v1"), (coin, "Blackjack-v1"), (with_a_memory(), "CartPole-v1")],
)
def test_an_agent_that_does_not_repeat_itself_is_told_of_once(agent, env):
    subject = open_subject(agent, env)
    with pytest.warns(Notice, match="random, keeps a memory") as notices:
        list(map(record_episode, [subject] * 2, range(2)))
    assert len(notices) == 1
