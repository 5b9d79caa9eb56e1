from pathlib import Path

import numpy as np
import pytest

from ces.agents import load_agent, manifest, released
from ces.core.errors import InputError
from ces.formats.files import pack_arrays
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject

GOOD = [name for name in manifest() if name.replace("good", "poor") in set(manifest()) - {name}]


def test_every_file_is_in_the_manifest_with_its_hash():
    assert {path.stem for path in released.PRETRAINED.glob("*.npz")} == set(manifest())
    for name, record in manifest().items():
        agent = load_agent(name)
        assert (agent.name, agent.env_id, agent.digest) == (name, record["env"], record["hash"])


@pytest.mark.parametrize("good", GOOD)
def test_a_good_agent_plays_better_than_its_poor_one(good):
    means = []
    for name in (good, good.replace("good", "poor")):
        subject, record = open_subject(name), manifest()[name]
        means.append(np.mean([record_episode(subject, s).total_reward for s in range(6)]))
        assert abs(means[-1] - record["return"]) <= 1.5 * record["return_sd"] + 5
    assert means[0] > means[1]


@pytest.mark.parametrize("suffix", ["", "-1", "-2"])
def test_the_landers_are_good_and_poor_as_defined(suffix):
    good, poor = (manifest()[f"lander-{kind}{suffix}"] for kind in ("good", "poor"))
    assert good["return"] >= 200 and good["episodes"] == 100
    assert poor["return"] < 0 and None not in poor["first_landings"]


def test_other_weights_under_a_released_name_are_refused(monkeypatch, tmp_path):
    manifest()
    (tmp_path / "lander-good.npz").write_bytes(released.export(load_agent("lander-poor")))
    monkeypatch.setattr(released, "PRETRAINED", tmp_path)
    with pytest.raises(InputError, match="not the released ones"):
        load_agent("lander-good")


def test_format_1_still_opens():
    """One layer, 2·a − b + 0.5, on inputs that are halved."""
    agent = load_agent(Path(__file__).parent / "fixtures/agent-1.npz")
    assert agent([[1.0, 2.0], [8.0, 0.0]]).tolist() == [[0.5], [1.0]]


@pytest.mark.parametrize(("version", "cause"), [(1, "damaged"), (99, "upgrade CES")])
def test_incomplete_and_newer_exports_are_refused(tmp_path, version, cause):
    (tmp_path / "a.npz").write_bytes(pack_arrays("agent", version, {}, {}))
    with pytest.raises(InputError, match=cause):
        load_agent(tmp_path / "a.npz")
