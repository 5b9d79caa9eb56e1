"""Zips that are hostile, custom, unsuitable or damaged."""

import base64
import contextlib
import io
import pickle
import shutil
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from ces.agents import as_agent, load_agent
from ces.agents.sb3.pickles import read_weights
from ces.core.errors import InputError, Notice

OBSERVATIONS = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)


class Marker:
    """Unpickling this creates an empty file."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_the_marker_shows_when_a_pickle_runs(tmp_path):
    pickle.loads(pickle.dumps(Marker(tmp_path / "ran"))).close()
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("trust", [False, True])
def test_pickled_fields_never_run(rewrite, cartpole_zip, tmp_path, trust):
    def plant(data):
        payload = base64.b64encode(pickle.dumps(Marker(tmp_path / "ran"))).decode()
        for field in data.values():
            if isinstance(field, dict) and ":serialized:" in field:
                field[":serialized:"] = payload

    (tmp_path / "a.zip").write_bytes(rewrite(plant))
    agent = load_agent(tmp_path / "a.zip", trust_pickle=trust)
    assert agent.digest == load_agent(cartpole_zip).digest
    assert not (tmp_path / "ran").exists()


def test_a_call_among_the_weights_never_runs(rewrite, tmp_path):
    torch.save({"action_net.weight": Marker(tmp_path / "ran")}, buffer := io.BytesIO())
    (tmp_path / "a.zip").write_bytes(rewrite(members={"policy.pth": buffer.getvalue()}))
    with pytest.raises(InputError, match="holds more than weights"):
        load_agent(tmp_path / "a.zip")
    assert not (tmp_path / "ran").exists()


def test_a_call_among_the_statistics_never_runs(normalised, tmp_path):
    normalised.save(tmp_path / "a.zip")
    (tmp_path / "vecnormalize.pkl").write_bytes(pickle.dumps(Marker(tmp_path / "ran")))
    with pytest.raises(InputError, match="holds no VecNormalize statistics"):
        load_agent(tmp_path / "a.zip")
    assert not (tmp_path / "ran").exists()


def test_a_custom_policy_needs_trust(build, tmp_path):
    class Sines(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 4)

        def forward(self, observations):
            return torch.sin(3 * observations)

    model = build("PPO", "CartPole-v1", policy_kwargs={"features_extractor_class": Sines})
    model.save(tmp_path / "a.zip")
    with pytest.raises(InputError, match=r"Sines.*--trust-pickle"):
        load_agent(tmp_path / "a.zip")
    expected, _ = model.predict(OBSERVATIONS, deterministic=True)
    for agent in (load_agent(tmp_path / "a.zip", trust_pickle=True), as_agent(model)):
        assert np.array_equal(agent(OBSERVATIONS), expected)


def test_other_policy_classes_are_refused(rewrite, tmp_path):
    content = rewrite(lambda data: data["policy_class"].update(__module__="__main__"))
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(InputError, match="uses a custom policy class"):
        load_agent(tmp_path / "a.zip")


def resaved(cartpole_zip, change=lambda name, tensor: (name, tensor), **options):
    with zipfile.ZipFile(cartpole_zip) as archive:
        weights = torch.load(io.BytesIO(archive.read("policy.pth")))
    torch.save(dict(change(*item) for item in weights.items()), buffer := io.BytesIO(), **options)
    return {"policy.pth": buffer.getvalue()}


def as_view(name, tensor):
    """The same numbers, at an offset and with other strides."""
    return name, torch.stack([tensor.t() * 0, tensor.t()], dim=-1)[..., 1].t()


@pytest.mark.parametrize(
    "how",
    [
        {"_use_new_zipfile_serialization": False},
        {"change": lambda name, tensor: (f"_orig_mod.{name}", tensor)},
        {"change": lambda name, tensor: (name.replace("_net.", "_net._orig_mod."), tensor)},
        {"change": lambda name, tensor: (f"module.{name}", tensor.double())},
        {"change": as_view},
    ],
    ids=["old torch", "compiled", "compiled in parts", "parallel and double", "views"],
)
def test_weights_load_however_torch_saved_them(cartpole_zip, rewrite, tmp_path, how):
    (tmp_path / "a.zip").write_bytes(rewrite(members=resaved(cartpole_zip, **how)))
    assert load_agent(tmp_path / "a.zip").digest == load_agent(cartpole_zip).digest


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_read_as_torch_reads_it(dtype):
    tensor = torch.randn(3, 5, generator=torch.Generator().manual_seed(0)).to(dtype)
    torch.save({"w": tensor}, buffer := io.BytesIO())
    assert np.array_equal(read_weights(buffer.getvalue())["w"], tensor.float())


def test_a_zip_loads_unpacked_packed_again_and_beside_its_logs(cartpole_zip, tmp_path):
    shutil.unpack_archive(cartpole_zip, tmp_path / "download/ppo")
    again = shutil.make_archive(tmp_path / "again", "zip", tmp_path / "download")
    (tmp_path / "again").mkdir()
    for source in (tmp_path / "download/ppo", again, tmp_path / "again"):
        assert load_agent(source).digest == load_agent(cartpole_zip).digest


def test_files_that_cannot_be_matched_name_the_cause(build, tmp_path):
    model = build("PPO", "CartPole-v1")
    model.policy.save(tmp_path / "policy.pt")
    model.save(tmp_path / "excluded.zip", exclude=["action_space"])
    model.policy.mlp_extractor.policy_net.append(torch.nn.LayerNorm(64))
    model.save(tmp_path / "changed.zip")
    for name, cause in [
        ("policy.pt", "policy.save wrote it"),
        ("excluded.zip", "lacks action_space"),
        ("changed.zip", "policy_net.4.weight, which is in no plain linear layer"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_agent(tmp_path / name)


def test_nan_weights_are_refused(build):
    model = build("PPO", "Pendulum-v1")
    model.policy.action_net.bias.data[0] = np.nan
    with pytest.raises(InputError, match="actions would be NaN"):
        as_agent(model)


def test_an_agent_for_another_env_is_refused(cartpole_zip, build):
    with pytest.raises(InputError, match="observations are 4 numbers, and those of Acrobot-v1"):
        load_agent(cartpole_zip, env="Acrobot-v1")
    with pytest.raises(InputError, match="its actions are"):
        load_agent("lander-good", env="LunarLander-v3")
    rescaled = gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), np.float32(-1), np.float32(1))
    with pytest.raises(InputError, match=r"from \(-2\) to \(2\)"):
        as_agent(build("PPO", "Pendulum-v1")).check(rescaled)


def test_equal_spaces_do_not_make_two_stock_envs_one(build):
    agent = as_agent(build("PPO", "CartPole-v1"))
    impostor = gym.make("MountainCar-v0").unwrapped
    impostor.observation_space, impostor.action_space = agent.observation_space, agent.action_space
    with pytest.raises(InputError, match="it is for CartPole-v1"):
        agent.check(impostor)
    variant = gym.make("LunarLander-v3", continuous=True)
    assert load_agent("lander-good", env=variant).name == "lander-good"


def test_old_ids_run_on_the_current_version(build, tmp_path):
    build("DQN", "Taxi-v4").save(tmp_path / "taxi")
    with pytest.warns(Notice, match="Taxi-v4"):
        assert load_agent(tmp_path / "taxi", env="Taxi-v3").env_id == "Taxi-v4"


def test_a_live_model_knows_its_env(build):
    agent = as_agent(build("PPO", gym.make("LunarLanderContinuous-v3", gravity=-5.0)))
    assert (agent.env_id, agent.env_kwargs) == ("LunarLanderContinuous-v3", {"gravity": -5.0})


def test_a_missing_agent_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean lander-good"):
        load_agent("Lander_good")


@given(st.data())
def test_damaged_bytes_are_refused_or_harmless(cartpole_zip, data):
    content = bytearray(cartpole_zip.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    length = data.draw(st.sampled_from([1, 50, len(content)]))
    content[place : place + length] = data.draw(st.binary(max_size=1))
    (path := cartpole_zip.with_name("damaged.zip")).write_bytes(content)
    with contextlib.suppress(InputError):
        assert load_agent(path).digest == load_agent(cartpole_zip).digest


JUNK = st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.lists(st.integers(-1, 9))
PLACES = [
    *[(key,) for key in ("policy_class", "policy_kwargs", "observation_space", "action_space")],
    ("policy_class", "__module__"),
    ("policy_kwargs", "activation_fn"),
    ("observation_space", ":type:"),
    ("observation_space", "_shape"),
    ("action_space", ":type:"),
    ("action_space", "n"),
]


@settings(max_examples=150)
@given(st.sampled_from(PLACES), JUNK)
def test_damaged_json_is_refused_or_harmless(cartpole_zip, rewrite, place, junk):
    def edit(data):
        (data[place[0]] if len(place) == 2 else data)[place[-1]] = junk

    (path := cartpole_zip.with_name("damaged.zip")).write_bytes(rewrite(edit))
    with contextlib.suppress(InputError):
        actions = load_agent(path)(OBSERVATIONS)
        assert np.array_equal(actions, load_agent(cartpole_zip)(OBSERVATIONS))
