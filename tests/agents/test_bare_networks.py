"""ONNX files, TorchScript files and live torch modules, against the libraries that made them."""

import json
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

import ces
from ces.core.errors import InputError, Notice
from tests.toys import Courier


class Whole(nn.Module):
    """As stable-baselines3's guide exports a policy: actions, values and log probabilities."""

    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observation):
        return self.policy(observation, deterministic=True)


class Actor(nn.Module):
    def __init__(self, actor):
        super().__init__()
        self.actor = actor

    def forward(self, observation):
        return self.actor(observation, deterministic=True)


class Formula(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, observation):
        return self.function(observation)


def exported(form, module, example, folder, **options):
    """Give what `ces.load_agent` takes."""
    with warnings.catch_warnings(action="ignore"):
        if form == "torchscript":
            torch.jit.trace(module, example).save(folder / "policy.pt")
            return folder / "policy.pt"
        if form.startswith("onnx"):
            pytest.importorskip("onnxruntime")
            options = {"input_names": ["input"], "opset_version": 17, **options}
            if form == "onnx":
                options["dynamic_axes"] = {name: {0: "batch"} for name in options["input_names"]}
            torch.onnx.export(module, example, folder / "policy.onnx", dynamo=False, **options)
            return folder / "policy.onnx"
    return module


def seen_in(env_id, count=70):
    env = gym.make(env_id)
    return np.array([env.reset(seed=seed)[0] for seed in range(count)])


@pytest.mark.parametrize("form", ["onnx", "onnx of one", "torchscript", "module"])
@pytest.mark.parametrize(
    ("algorithm", "env_id", "part"),
    [
        ("PPO", "LunarLanderContinuous-v3", Whole),
        ("PPO", "Acrobot-v1", Whole),
        ("PPO", "FrozenLake-v1", Whole),
        ("DQN", "LunarLander-v3", lambda policy: policy.q_net.q_net),
        ("SAC", "Pendulum-v1", lambda policy: Actor(policy.actor)),
    ],
)
def test_actions_are_those_of_predict(build, tmp_path, form, algorithm, env_id, part):
    model, seen = build(algorithm, env_id), seen_in(env_id)
    seen = np.arange(70) % 16 if seen.ndim == 1 else seen + np.sin(seen * 1e4)
    source = exported(form, part(model.policy), torch.tensor(seen[:1]), tmp_path)
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", Notice)
        agent = ces.load_agent(source, env=env_id, trust_pickle=form == "torchscript")
    expected = model.predict(seen, deterministic=True)[0]
    assert len(np.unique(expected)) > 1
    np.testing.assert_allclose(agent(seen), expected, atol=1e-5)
    assert agent(seen[40:41]).tolist() == agent(seen)[40:41].tolist()
    assert any("mapped onto" in str(n.message) for n in notices) == (algorithm == "SAC")


def test_an_actor_that_was_exported_with_its_rescaling_is_not_rescaled_again(build):
    model, seen = build("SAC", "Pendulum-v1"), seen_in("Pendulum-v1")
    model.actor.mu.weight.data /= 100  # so that its actions stay within 1 on any real observation
    model.actor.mu.bias.data.zero_()
    agent = ces.load_agent(
        nn.Sequential(Actor(model.actor), Formula(lambda a: 2 * a)), env="Pendulum-v1"
    )
    np.testing.assert_allclose(agent(seen), model.predict(seen, deterministic=True)[0], atol=1e-6)


def balancing():
    layer = nn.Linear(4, 2, bias=False)
    layer.weight.data = torch.tensor([[0, 0, 0, 0], [0, 0, 10, 2.0]])
    return layer


@pytest.mark.parametrize("form", ["onnx of one", "torchscript"])
def test_the_command_explains_an_exported_policy(command, tmp_path, form):
    path = exported(form, balancing(), torch.zeros(1, 4), tmp_path)
    arguments = "why", path, "--env", "CartPole-v1", "--step", 5, "--transitions", 100, "--json"
    status, output, errors = command(*arguments)
    if form == "torchscript":
        assert status == 2 and "--trust-pickle" in errors
        status, output, _ = command(*arguments, "--trust-pickle")
    reliance = json.loads(output)["reliance"]
    assert {name for name, share in reliance.items() if share} <= {"angle", "spin"}
    assert (status, max(reliance.values()) > 0) == (0, True)


def plain_loop(act, env_id):
    env = gym.make(env_id, max_episode_steps=30)
    observation, actions, over = env.reset(seed=0)[0], [], False
    while not over:
        actions.append(act(observation))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        over = terminated or truncated
    return actions


@pytest.mark.parametrize(
    "head",
    [
        nn.Dropout(0.9),
        Formula(torch.argmax),  # which takes no batch
        Formula(lambda logits: torch.distributions.Categorical(logits=logits)),
        Formula(lambda logits: {"value": logits.sum(-1), "action": logits.argmax(-1)}),
        Formula(lambda logits: (logits.sum(-1), logits)),
    ],
)
def test_a_live_module_is_played_as_in_evaluation_and_left_as_it_is(head):
    module = nn.Sequential(balancing(), head).train()
    episode = ces.record(module, "CartPole-v1", env_kwargs={"max_episode_steps": 30})
    expected = plain_loop(lambda seen: int(10 * seen[2] + 2 * seen[3] > 0), "CartPole-v1")
    assert episode.actions[:, 0].tolist() == expected
    assert module.training


def test_a_module_that_takes_arrays_stays_a_plain_function():
    module = Formula(lambda seen: 9 * np.asarray(seen)[:, 2:])  # far past the bounds
    episode = ces.record(module, "Pendulum-v1")
    assert np.abs(episode.actions).max() > 2


@pytest.mark.parametrize("first", [nn.Embedding(16, 4), nn.Linear(16, 4)])
def test_a_discrete_observation_comes_as_a_code_or_one_hot(first):
    cells = np.arange(16)
    inputs = torch.tensor(cells) if isinstance(first, nn.Embedding) else torch.eye(16)
    agent = ces.load_agent(first, env="FrozenLake-v1")
    assert agent(cells).tolist() == first(inputs).argmax(1).tolist()


def test_a_picture_goes_in_with_its_channels_first(build, tmp_path):
    (env := gym.Env()).observation_space = gym.spaces.Box(0, 255, (36, 40, 3), np.uint8)
    env.action_space = gym.spaces.Box(-99, 99, (2,))
    model = build("PPO", env, policy="CnnPolicy")
    path = exported("onnx of one", Whole(model.policy), torch.zeros(1, 3, 36, 40), tmp_path)
    seen = np.random.default_rng(0).integers(256, size=(5, 36, 40, 3), dtype=np.uint8)
    expected = model.predict(seen, deterministic=True)[0]
    np.testing.assert_allclose(ces.load_agent(path, env=env)(seen), expected, 1e-3, 1e-3)


def test_a_file_of_another_kind_is_named(tmp_path):
    (tmp_path / "run.csv").write_text("x,action\n0,1\n")
    with pytest.raises(InputError, match="seems to be a text table, and not an agent"):
        ces.load_agent(tmp_path / "run.csv")


def test_a_dicts_parts_go_to_the_inputs_of_their_names(tmp_path):
    class Steer(nn.Module):
        def forward(self, place, goal):
            return torch.tanh(goal - place[:, :1])

    example = torch.zeros(1, 2), torch.zeros(1, 1)
    path = exported("onnx", Steer(), example, tmp_path, input_names=["place", "goal"])
    seen = {"place": np.eye(2), "goal": np.zeros((2, 1)), "laden": np.zeros(2, int)}
    np.testing.assert_allclose(ces.load_agent(path, env=Courier)(seen), [[np.tanh(-1)], [0]], 1e-6)


def test_named_statistics_are_applied(normalised, tmp_path):
    normalised.get_vec_normalize_env().save(tmp_path / "vecnormalize.pkl")
    path = exported("onnx", Whole(normalised.policy), torch.zeros(1, 3), tmp_path)
    with pytest.warns(Notice, match="vecnormalize.pkl are not applied"):
        ces.load_agent(path, env="Pendulum-v1")
    agent = ces.load_agent(path, env="Pendulum-v1", statistics=tmp_path / "vecnormalize.pkl")
    seen = seen_in("Pendulum-v1")
    shown = normalised.get_vec_normalize_env().normalize_obs(seen)
    np.testing.assert_allclose(agent(seen), normalised.predict(shown, deterministic=True)[0], 1e-4)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Linear(3, 2), "doesn't take the env's observations, which are 4 numbers"),
        (nn.Linear(4, 3), "gives 3 number.* actions are a choice among 2"),
        (nn.Linear(4, 1), "gives 1 number"),
        (nn.GRUCell(4, 2), "is recurrent; call it from a function"),
        (Formula(lambda seen: torch.rand_like(seen)[:, :2]), "samples its actions"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(module, message):
    with pytest.raises(InputError, match=message):
        ces.record(module, "CartPole-v1")


def test_a_damaged_onnx_file_is_refused(tmp_path):
    pytest.importorskip("onnxruntime")
    (tmp_path / "policy.ONNX").write_bytes(b"no graph")
    with pytest.raises(InputError, match="onnxruntime can't load"):
        ces.load_agent(tmp_path / "policy.ONNX")
