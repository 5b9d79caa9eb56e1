"""A program written against release 0.1 keeps working, and so does every later name and flag.

Wording and tuning are free to change.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ces
from tests.release import freeze, programs
from tests.release.freeze import FIXTURES
from tests.release.freeze_2 import FIXTURES as FIXTURES_2

RELEASED = json.loads((FIXTURES / "interface.json").read_text())
RELEASES = {"first": RELEASED, "second": json.loads((FIXTURES_2 / "interface.json").read_text())}
HEATER = {"set_state": programs.set_state, "names": ["room", "outdoors", "heat"]}


def each(part):
    """A test case for each entry of this part of each release's interface."""
    return [
        pytest.param(name, old, id=f"{release}-{name}")
        for release, interface in RELEASES.items()
        for name, old in interface[part].items()
    ]


@pytest.fixture
def write(command, monkeypatch):
    """Runs one of the frozen commands, and holds its folder to the one that the release wrote."""
    monkeypatch.syspath_prepend(freeze.HERE)
    Path("log.csv").write_text(freeze.LOG)

    def run(name, *more, status=0):
        found, _, errors = command(*freeze.arguments(name), *more)
        assert found == status, errors
        assert freeze.lost(RELEASED["outputs"][name], freeze.outline(Path(name))) == []
        return Path(name), errors

    return run


def test_a_lost_file_place_or_key_is_noticed():
    old = {"a.json": {"": ["frames"], "/frames": ["start", "stop"]}}
    assert freeze.lost(old, old) == []
    assert freeze.lost(old, {}) == ["a.json"]
    assert freeze.lost(old, {"a.json": {"": ["frames"]}}) == ["a.json/frames"]
    assert freeze.lost(old, {"a.json": {"": ["frames"], "/frames": ["start"]}}) == [
        "a.json/frames/stop"
    ]


@pytest.mark.parametrize("release", RELEASES)
def test_every_name_is_still_exported(release):
    assert set(RELEASES[release]["names"]) <= set(ces.__all__)
    assert all(callable(getattr(ces, name)) for name in RELEASES[release]["names"])


@pytest.mark.parametrize(("name", "old"), each("functions"))
def test_a_function_takes_the_old_arguments_and_needs_no_new_one(name, old):
    new = freeze.parameters(getattr(ces, name))
    assert {key: new[key][0] for key in old} == {key: place for key, (place, _) in old.items()}
    assert all(old.get(key, [0, False])[1] for key, (_, needed) in new.items() if needed)


@pytest.mark.parametrize(("name", "old"), each("flags"))
def test_a_command_takes_the_old_flags(command, name, old):
    assert set(old) <= set(freeze.flags(command(name, "--help")[1]))


@pytest.mark.parametrize("name", ["faithful", "thesis", "why", "frames"])
def test_a_command_writes_the_old_files_with_the_old_keys(write, name):
    write(name)


def test_an_audit_writes_the_old_files_and_the_gate_exits_as_it_did(write, command):
    folder, _ = write("audit")
    Path("rules.txt").write_text("# from the design\n\nHeat must depend on room\n")
    assert command("compare", folder, folder, "--rules", "rules.txt")[0] == 0
    # The tuning may have moved the scores, but a stored audit still pairs with a new one.
    assert command("compare", FIXTURES / "audit", folder, "--margin", "fidelity=inf")[0] in (0, 1)
    assert command("compare", folder, folder, "--rule", "heat must not depend on room")[0] == 1
    assert command("compare", folder, folder, "--rule", "heat is nice")[0] == 2


@pytest.mark.parametrize("suite", [["--suite", "1"], pytest.param([], marks=pytest.mark.slow)])
def test_plugins_get_their_rows_and_a_broken_one_costs_only_its_own(write, suite):
    folder, errors = write("evaluate", *suite, status=2)
    assert "a slip of the user's" in errors
    methods = set(pd.read_csv(folder / "leaderboard.csv")["method"])
    assert {"programs:keep_one", "programs:inspector", "faithful", "thesis"} <= methods
    assert "programs:broken" not in methods


def test_a_plugin_that_counts_on_128_samples_still_gets_them(monkeypatch):
    monkeypatch.syspath_prepend(freeze.HERE)
    from programs import inspector

    options = {"tracks": ["causes"], "groups": ["redundant"], "only": ["random"], "quick": True}
    ranking = ces.evaluate({"mine": inspector}, seed=0, **options)
    assert not ranking.errors and "mine" in set(ranking.to_frame()["method"])


def test_bad_input_is_an_input_error_and_exits_with_2(command):
    assert command("explain", "no-such-agent")[0] == 2
    assert command("explain", "pendulum-good", "--set", "no_such_setting=1")[0] == 2
    with pytest.raises(ces.InputError):
        ces.Settings(no_such_setting=1)


def test_an_own_env_is_recorded_explained_saved_and_loaded(tmp_path):
    episode = ces.record(programs.thermostat, programs.make_env, seed=2, **HEATER)
    ces.save(episode, tmp_path / "episode.npz")
    told = ces.explain(
        programs.thermostat,
        programs.make_env(),
        episode=ces.load(tmp_path / "episode.npz"),
        settings=ces.Settings(solver="whole_graph", background_episodes=4),
        engine="gymnasium",
        background=8,
        pictures=False,
        **HEATER,
    )
    assert {cause for frame in told.frames for cause in frame.causes["heat"]} == {"room"}
    assert (told.seed, told.boundaries[-1]) == (2, 20)
    assert "room" in str(told)
    ces.save(told, tmp_path / "out", detail="brief")
    assert ces.load(tmp_path / "out").to_dict() == told.to_dict()


def test_an_audit_and_its_comparison_are_values():
    options = {"episodes": 2, "measures": ["size"], "background": 8, **HEATER}
    audit = ces.audit(programs.thermostat, programs.make_env, **options)
    assert "heat" in str(audit)
    kept = ces.compare(audit, audit, margins={"stability": 0.05})
    broken = ces.compare(audit, audit, rules=["heat must not depend on room"])
    assert (bool(kept), kept.passed, len(kept.failures)) == (True, True, 0)
    assert (bool(broken), broken.passed, len(broken.failures)) == (False, False, 1)


def test_an_answer_is_text_and_data():
    answer = ces.why("cartpole-good", step=20, foil="push left", transitions=200, horizon=3)
    assert "push left" in str(answer)
    assert answer.text(complete=True) != answer.text()
    assert (answer.to_dict()["foil"], answer.to_dict()["horizon"]) == ("push left", 3)


def test_a_series_is_segmented():
    assert ces.segment([0, 0, 0, 2, 2, 2, 2], penalty=1.0, max_frames=8) == [0, 3, 7]


def test_a_loaded_agent_has_its_attributes():
    agent = ces.load_agent("cartpole-good", env="CartPole-v1")
    seen = np.random.default_rng(0).normal(0, 0.1, (16, 4)).astype(np.float32)
    assert (agent.name, agent.env_id, agent.env_kwargs) == ("cartpole-good", "CartPole-v1", {})
    assert agent(seen).tolist() == agent.scores(seen).argmax(axis=1).tolist()
    assert agent.redrawn(np.random.default_rng(0)).digest != agent.digest
    assert list(agent.module().parameters()) or list(agent.module().buffers())
    agent.check(gym.make("CartPole-v1"))
    with pytest.raises(ces.InputError):
        agent.check(gym.make("Pendulum-v1"))


@pytest.mark.parametrize("release", RELEASES)
def test_every_make_target_is_still_there(release):
    assert set(RELEASES[release]["make"]) <= set(freeze.make_targets())


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("ces.influence.starcraft", []),
        ("experiments.bench", ["--markdown"]),
        ("experiments.targets", ["--episodes", "--set", "--agent", "--all-metrics"]),
    ],
)
def test_a_documented_module_runs(module, words):
    command = [sys.executable, "-m", module, *(["--help"] if words else [])]
    env = os.environ | {"PYTHONPATH": str(freeze.ROOT)}
    printed = subprocess.check_output(command, cwd=freeze.ROOT, env=env, text=True)
    assert printed
    assert set(words) <= set(freeze.flags(printed))


@pytest.mark.parametrize(
    "module",
    [
        "experiments.store",
        "experiments.stages.influence",
        "experiments.studies.causes",
        "experiments.studies.diagnosis",
        "experiments.studies.gate",
    ],
)
def test_a_documented_module_that_is_too_slow_to_run_here_is_still_a_program(module):
    assert '__name__ == "__main__"' in Path(find_spec(module).origin).read_text()
