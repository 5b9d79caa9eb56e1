"""A live model is played in its own env, which is left as it was."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import ces
from ces.core.errors import InputError, Notice
from ces.sampling.subject import open_subject


def play(model, env, seed=0):
    """The rewards of a plain Gymnasium loop."""
    observation, rewards, over = env.reset(seed=seed)[0], [], False
    while not over:
        action, _ = model.predict(observation, deterministic=True)
        observation, reward, terminated, truncated, _ = env.step(action[()])
        rewards.append(reward)
        over = terminated or truncated
    return rewards


def pendulum(**kwargs):
    return gym.make("Pendulum-v1", **{"max_episode_steps": 25, **kwargs})


def edited(env, **attributes):
    vars(env.unwrapped).update(attributes)
    return env


def heavy_hopper():
    env = gym.make("Hopper-v5", max_episode_steps=10)
    env.unwrapped.model.body_mass[:] *= 3
    return env


def peeking():
    env = pendulum()
    return wrappers.TransformReward(env, lambda reward: env.unwrapped.state[1])


def generous_lake():
    env = gym.make("FrozenLake-v1", max_episode_steps=5)
    env.unwrapped.P[0] = {action: [(1.0, 0, 1.0, False)] for action in range(4)}
    return env


def light_walker():
    env = gym.make("BipedalWalker-v3", max_episode_steps=25)
    env.unwrapped.world.gravity = (0, -3)
    return env


def fussy_hopper():
    return edited(gym.make("Hopper-v5", max_episode_steps=25), _healthy_z_range=(1.24, 2))


OWN = {
    "box2d gravity": light_walker,
    "healthy range": fussy_hopper,
    "class constant": lambda: edited(gym.make("Acrobot-v1", max_episode_steps=25), dt=0.01),
    "edited table": generous_lake,
    "peeking": peeking,
    "rescaled observations": lambda: wrappers.RescaleObservation(
        pendulum(), np.float32(0), np.float32(1)
    ),
    "longer": lambda: pendulum(max_episode_steps=230),
    "second limit": lambda: wrappers.TimeLimit(gym.make("Pendulum-v1"), 30),
    "transformed": lambda: wrappers.TransformObservation(pendulum(), lambda o: -o, None),
    "rescaled": lambda: wrappers.RescaleAction(pendulum(), np.float32(0), np.float32(1)),
    "rewarded": lambda: wrappers.TransformReward(pendulum(), lambda r: r + 1),
    "edited": lambda: edited(pendulum(), m=3.0),
    "edited lander": lambda: edited(gym.make("LunarLander-v3", max_episode_steps=25), gravity=-3.0),
    "edited hopper": heavy_hopper,
    "unregistered": lambda: wrappers.TimeLimit(type(pendulum().unwrapped)(g=3.0), 20),
}


@pytest.mark.parametrize("case", OWN)
def test_the_models_own_env_is_played(build, case):
    model = build("PPO", OWN[case]())
    expected = play(model, OWN[case]())
    episode = ces.record(model)
    np.testing.assert_allclose(episode.rewards, expected, rtol=1e-3, atol=1e-3)
    assert ces.load_agent(model).own_env or case in ("longer", "second limit")


@pytest.mark.parametrize(
    "env_id", ["CartPole-v1", "LunarLander-v3", "Taxi-v4", "Hopper-v5", "BipedalWalker-v3"]
)
def test_a_used_stock_env_is_known_by_its_id(build, env_id):
    agent = ces.load_agent(build("A2C", env_id).learn(20))
    assert (agent.own_env, agent.env_id, agent.env_kwargs) == (None, env_id, {})


def test_running_statistics_are_frozen_and_the_users_env_is_untouched(build, tmp_path):
    normalising = wrappers.NormalizeObservation(pendulum())
    env = Monitor(normalising, str(tmp_path / "monitor.csv"))
    model = build("PPO", env, n_steps=64, n_epochs=1).learn(64)

    def state():
        kept = normalising.obs_rms, normalising.update_running_mean, env.unwrapped.state
        return pickle.dumps(kept), (tmp_path / "monitor.csv").read_bytes()

    before = state()
    episodes = [ces.record(model, own) for own in (None, env, model.get_env())]
    assert state() == before
    normalising.update_running_mean = False
    expected = play(model, normalising)
    for episode in episodes:
        np.testing.assert_allclose(episode.rewards, expected, rtol=1e-3)


def test_a_stored_episode_is_opened_in_the_models_own_env(build):
    model = build("PPO", OWN["transformed"]())
    assert open_subject(model, episode=ces.record(model)).world.wrappers == ["TransformObservation"]


def test_a_named_env_that_lacks_a_wrapper_is_refused_or_noticed(build):
    with pytest.raises(InputError, match="wrapper TransformObservation, which Pendulum-v1 lacks"):
        ces.record(build("PPO", OWN["transformed"]()), "Pendulum-v1")
    with pytest.warns(Notice, match="wrapper TransformReward"):
        assert ces.record(build("PPO", OWN["rewarded"]()), "Pendulum-v1").rewards.max() <= 0


def test_an_env_that_cannot_be_copied_is_refused_by_its_wrapper(build):
    class Connected(gym.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.feed = (line for line in "")

    with pytest.raises(InputError, match="behind Connected, can't be copied"):
        ces.record(build("PPO", Connected(pendulum())))


def test_an_env_in_another_process(build):
    envs = SubprocVecEnv([lambda: gym.make("Pendulum-v1", max_episode_steps=25)], "spawn")
    model = build("PPO", envs)
    assert len(ces.record(model)) == 25 and ces.load_agent(model).own_env is None
    envs.env_method("set_wrapper_attr", "m", 3.0)
    expected = play(model, edited(pendulum(), m=3.0))
    np.testing.assert_allclose(ces.record(model).rewards, expected, rtol=1e-3)
    envs.close()
    with pytest.raises(InputError, match=r"SubprocVecEnv is closed.*pass env="):
        ces.record(model)
    assert len(ces.record(model, pendulum)) == 25


@pytest.mark.slow
def test_a_wrapper_in_another_process_is_named_and_its_worker_lives(build):
    def make():
        return gym.wrappers.TransformObservation(gym.make("Pendulum-v1"), lambda o: -o, None)

    envs = SubprocVecEnv([make], "spawn")
    with pytest.raises(InputError, match="behind TransformObservation"):
        ces.record(build("PPO", envs))
    assert envs.reset().shape == (1, 3)
    envs.close()


SEEN = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)


def swap_activation(model):
    model.policy.mlp_extractor.policy_net[1] = torch.nn.ReLU()


def insert_layer(model):
    model.policy.mlp_extractor.policy_net.append(torch.nn.LayerNorm(64))


def hook(model):
    model.policy.action_net.register_forward_hook(lambda layer, inputs, output: -output)


def patch_predict(model):
    predict = model.predict
    model.predict = lambda seen, **options: (predict(seen, **options)[0] / 2, None)


@pytest.mark.parametrize("change", [swap_activation, insert_layer, hook, patch_predict])
def test_a_model_that_was_changed_by_hand_acts_as_its_own_predict(build, change):
    change(model := build("PPO", pendulum()))
    with pytest.warns(Notice, match="changed after it was built"):
        agent = ces.load_agent(model)
    assert model.policy.training
    np.testing.assert_allclose(agent(SEEN), model.predict(SEEN, deterministic=True)[0], atol=1e-5)


def test_two_layers_of_statistics_are_both_applied(build):
    inner = VecNormalize(DummyVecEnv([pendulum]), clip_obs=1.0)
    model = build("PPO", outer := VecNormalize(inner), n_steps=64, n_epochs=1).learn(64)
    expected = model.predict(outer.normalize_obs(inner.normalize_obs(SEEN)), deterministic=True)[0]
    np.testing.assert_allclose(ces.load_agent(model)(SEEN), expected, atol=1e-5)


def test_statistics_that_were_swapped_by_hand_are_the_ones_applied(build):
    model = build("PPO", VecNormalize(DummyVecEnv([pendulum])), n_steps=64, n_epochs=1).learn(64)
    model.env = VecNormalize(DummyVecEnv([pendulum]))
    model.env.obs_rms.update(3 + SEEN)
    expected = model.predict(model.env.normalize_obs(SEEN), deterministic=True)[0]
    np.testing.assert_allclose(ces.load_agent(model)(SEEN), expected, atol=1e-5)


def test_a_bare_policy_gets_a_notice_unless_its_statistics_are_settled(normalised, recwarn):
    with pytest.warns(Notice, match="bare policy doesn't show whether .* VecNormalize"):
        ces.load_agent(normalised.policy)
    ces.load_agent(normalised.policy, statistics=False)
    assert not [warning for warning in recwarn if warning.category is Notice]


def test_what_was_opened_tells_of_arguments_sampling_rewards_and_success(build):
    model = build("PPO", wrappers.NormalizeReward(pendulum(g=5.0)))
    assert open_subject(model, success=lambda *_: True).opened.caveats == [
        "the env has g=5.0",
        "actions are deterministic, not sampled as in training",
        "rewards are those behind NormalizeReward",
        "success is judged by lambda",
    ]
    small = ces.Settings.preset("faithful", background=4, background_episodes=2, diagnose=False)
    text = str(ces.explain(model, settings=small, pictures=False))
    assert all(word in text for word in ("g=5.0", "deterministic", "NormalizeReward"))
    assert not open_subject(lambda seen: seen[:, :1], "Pendulum-v1").opened.caveats
