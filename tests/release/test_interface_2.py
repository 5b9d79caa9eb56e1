"""A program written against the second release keeps working. Wording and tuning may change."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ces
from tests.release import freeze, freeze_2, programs_2
from tests.release.freeze_2 import FIXTURES, TANK
from tests.release.programs_2 import filler, make_env, quitter

RELEASED = json.loads((FIXTURES / "interface.json").read_text())
CASE = ["track", "family", "seed"]
COLUMNS = {"states": ["level", "left", "right"], "actions": ["valve"]}


@pytest.fixture
def write(command, monkeypatch):
    """Runs one of the frozen commands, and holds its folder to the one that the release wrote."""
    monkeypatch.syspath_prepend(freeze.HERE)
    freeze_2.write_inputs(Path())

    def run(name, status=0):
        found, _, errors = command(*freeze_2.arguments(name))
        assert found == status, errors
        assert freeze.lost(RELEASED["outputs"][name], freeze.outline(Path(name))) == []
        return Path(name)

    return run


def play(agent, seed, rescue=None):
    """The return of one episode, in a plain Gymnasium loop."""
    env, total = make_env(), 0
    observation, _ = env.reset(seed=seed)
    for step in range(16):
        action = agent(observation[None])[0]
        if rescue and rescue.start <= step < rescue.stop:
            action = np.float32(rescue.actions[step - rescue.start])
        observation, reward, *_ = env.step(action)
        total += reward
    return total


def test_every_setting_is_still_taken_and_the_thesis_preset_has_its_values():
    today = ces.Settings.preset("thesis").model_dump()
    assert {key: today[key] for key in RELEASED["settings"]} == RELEASED["thesis"]
    assert ces.Settings(**RELEASED["thesis"]).model_dump() == today


@pytest.mark.parametrize("name", ["explanation", "logged", "diagnosis", "reference"])
def test_a_command_writes_the_old_files_with_the_old_keys(write, name):
    write(name)


def test_an_audit_fails_its_rule_and_is_compared(write, command):
    write("audit", status=1)
    write("comparison")
    # The tuning may have moved the scores, but a stored audit still pairs with a new one.
    assert command("compare", FIXTURES / "audit", "audit", "--peer", "audit")[0] in (0, 1)


def test_a_diagnosis_has_a_rescue_that_replays_and_a_habit_that_mends(tmp_path):
    diagnosis = ces.diagnose(quitter, make_env, seed=1, budget=60_000, pictures=False, **TANK)
    assert play(quitter, 1) == pytest.approx(diagnosis.to_dict()["return"])
    assert play(quitter, 1, diagnosis.rescue) == pytest.approx(diagnosis.rescue.total_reward)
    assert diagnosis.rescue.start <= diagnosis.turning_point < 16
    assert diagnosis.habits[0].state == "level"
    assert min(diagnosis.rescue.total_reward, play(diagnosis.mended(), 1)) > play(quitter, 1)
    assert diagnosis.to_dict()["budget"]["spent"] <= 60_000
    table = diagnosis.to_frame()
    assert {"step", "importance", "turning_point", "rescue", "reward", "level"} <= set(table)
    assert len(table) == 16
    assert diagnosis.plot().axes
    ces.save(diagnosis, tmp_path)
    assert ces.load(tmp_path).to_dict() == diagnosis.to_dict()


def test_a_diagnosis_prints_its_json(command, monkeypatch):
    monkeypatch.syspath_prepend(freeze.HERE)
    subject = ["programs_2:filler", "--env", "programs_2:make_env"]
    status, printed, _ = command("diagnose", *subject, "--no-habits", "--json")
    found = json.loads(printed)
    assert (status, found["return"], found["habits"]) == (0, pytest.approx(play(filler, 0)), [])
    assert len(found["importance"]) == 16


def test_a_log_is_read_from_a_file_a_table_and_arrays(tmp_path):
    table = freeze_2.tank_log()
    table.to_csv(tmp_path / "log.csv", index=False)
    arrays = {
        "observations": table[COLUMNS["states"]].to_numpy(),
        "actions": table[["valve"]].to_numpy(),
        "rewards": table["reward"].to_numpy(),
        "terminals": np.arange(64) % 16 == 15,
    }
    np.savez(tmp_path / "log.npz", **arrays)
    sources = [
        (tmp_path / "log.csv", COLUMNS),
        (table, COLUMNS),
        (arrays, {}),
        (tmp_path / "log.npz", {}),
    ]
    for source, columns in sources:
        episodes = ces.read_log(source, **columns)
        assert len(episodes) == 4
        assert np.allclose(episodes[1].states[:16], arrays["observations"][16:32])
        assert np.allclose(episodes[1].actions, arrays["actions"][16:32])
        assert np.allclose(episodes[1].rewards, arrays["rewards"][16:32])
    with pytest.raises(ces.InputError):
        ces.read_log(table, states=["depth"], actions=["valve"])


def test_a_log_is_explained_in_part_and_audited():
    episodes = ces.read_log(freeze_2.tank_log(), **COLUMNS)
    words = {"level": "water level"}
    told = ces.explain(
        filler, episode=episodes[0], others=episodes, frames=[4, 12, 16], words=words
    )
    assert (told.boundaries, told.to_dict()["access"]) == ([4, 12, 16], "log")
    assert set(told.to_frame()["source"]) == {"level"}
    assert {"frame", "kind", "source", "target"} <= set(told.to_frame())
    assert "water level" in str(told)
    assert told.plot(detail="brief").axes
    audit = ces.audit(filler, log=episodes, episodes=2, rules=["valve must depend on level"])
    assert (audit.passed, list(audit.failures)) == (True, [])


def test_the_callback_logs_reliance():
    from stable_baselines3 import A2C

    watch = ces.DependenceCallback(every=20, samples=16, **TANK)
    A2C("MlpPolicy", make_env(), seed=0, device="cpu").learn(40, callback=watch)
    table = watch.to_frame()
    assert {"timesteps", "action", "state", "reliance"} <= set(table)
    assert set(table["timesteps"]) == {20, 40}
    assert (set(table["action"]), set(table["state"])) == ({"valve"}, {"level", "gauges"})
    assert (table["reliance"] >= 0).all()


def test_a_plugin_enters_every_track_and_gets_its_stored_scores(write):
    today, stored = (
        pd.read_csv(folder / "cases.csv").set_index([*CASE, "method"])["value"].to_dict()
        for folder in (write("ranking"), FIXTURES / "ranking")
    )
    assert today == pytest.approx(stored, abs=0.01)


def test_a_ranking_is_a_value_and_a_plugin_may_sit_out():
    entrants = {"mine": programs_2.windows, "shy": programs_2.abstainer}
    options = {"groups": ["gate"], "tracks": ["moments"], "only": ["random"], "seed": 0}
    ranking = ces.evaluate(entrants, suite=2, quick=True, **options)
    table = ranking.to_frame()
    assert {"track", "method", "score", "low", "high", "simulator_steps", "policy_calls"} <= set(
        table
    )
    assert set(table["method"]) == {"mine", "random"}
    assert "needs gradients" in ranking.errors["shy"]
    assert ranking.plot(by_family=True).axes


@pytest.mark.parametrize(
    "group",
    [
        name if name == "idle" else pytest.param(name, marks=pytest.mark.slow)
        for name in dict.fromkeys(family for _, family, _ in RELEASED["suite"])
    ],
)
def test_suite_2_has_its_cases(group, tmp_path):
    ces.evaluate(suite=2, groups=[group], only=["random"], out=tmp_path)
    cases = pd.read_csv(tmp_path / "cases.csv")[CASE].to_numpy().tolist()
    assert sorted(cases) == sorted(case for case in RELEASED["suite"] if case[1] == group)
