"""What users stored with the second release opens whole."""

import json
import shutil

import numpy as np
import pytest

import ces
from ces.formats.episode import load_background  # only the workflow reads backgrounds
from tests.release import programs_2
from tests.release.freeze_2 import FIXTURES, TANK


@pytest.mark.parametrize(
    ("file", "version", "pictured"),
    [
        ("explanation/explanation.json", 2, True),
        ("logged/explanation.json", 2, False),
        ("audit/episodes/3.json", 2, False),
        ("diagnosis/diagnosis.json", 1, True),
        ("reference/diagnosis.json", 1, True),
    ],
)
def test_a_result_keeps_every_value_and_picture_through_a_save(file, version, pictured, tmp_path):
    result, stored = ces.load(FIXTURES / file), json.loads((FIXTURES / file).read_text())
    assert stored["format"] == version
    assert result.to_dict() == stored
    assert stored["agent"] in str(result)
    assert len(result.to_frame())
    ces.save(result, tmp_path)
    assert ces.load(tmp_path) == result
    assert len(list(tmp_path.glob("*.pictures.npz"))) == pictured
    for path in tmp_path.glob("*.pictures.npz"):
        old, new = np.load((FIXTURES / file).with_name(path.name)), np.load(path)
        assert all(np.array_equal(old[name], new[name]) for name in old if name != "header")


def test_a_stored_diagnosis_has_its_attributes():
    diagnosis = ces.load(FIXTURES / "diagnosis")
    habit = diagnosis.habits[0]
    stored = json.loads((FIXTURES / "diagnosis/diagnosis.json").read_text())
    assert diagnosis.turning_point == stored["turning_point"]
    assert diagnosis.rescue.total_reward == stored["rescue"]["return"]
    assert (habit.gain, habit.offset) == (
        stored["habits"][0]["gain"],
        stored["habits"][0]["offset"],
    )


@pytest.mark.parametrize("file", ["episode.npz", "logged.npz"])
def test_an_episode_opens_saves_and_is_explained(file, tmp_path):
    stored = np.load(FIXTURES / file)
    assert json.loads(stored["header"].tobytes())["format"] == 2
    ces.save(ces.load(FIXTURES / file), tmp_path / file)
    episode = ces.load(tmp_path / file)
    for name in ("states", "actions", "rewards", "hidden", "noise"):
        assert np.array_equal(getattr(episode, name), stored[name])
    if file == "logged.npz":
        told = ces.explain(programs_2.filler, episode=episode, background=8)
    else:
        options = {"episode": episode, "background": 8, "pictures": False, **TANK}
        told = ces.explain(programs_2.quitter, programs_2.make_env, **options)
    assert told.to_dict()["return"] == pytest.approx(stored["rewards"].sum())


def test_a_background_opens():
    background, stored = (
        load_background(FIXTURES / "background.npz"),
        np.load(FIXTURES / "background.npz"),
    )
    assert json.loads(stored["header"].tobytes())["format"] == 2
    assert np.array_equal(background.states, stored["pool_states"][stored["rows"]])
    assert np.array_equal(background.sequences(1)[:, 0], stored["pool_actions"][stored["rows"]])


def test_an_audit_opens_and_gives_the_stored_comparison():
    audit = ces.load(FIXTURES / "audit")
    assert (audit.passed, len(audit.failures)) == (False, 1)
    assert set(audit.to_frame()["state"]) == {"level", "gauges"}
    stored = json.loads((FIXTURES / "comparison/comparison.json").read_text())
    rules, margins = ["valve must depend on level"], {"return": 1}
    today = ces.compare(audit, FIXTURES / "audit", rules=rules, margins=margins).to_dict()
    assert (today["passed"], today["episodes"]) == (stored["passed"], stored["episodes"])
    values = {change["name"]: change["baseline"] for change in today["changes"]}
    for change in stored["changes"]:
        assert values[change["name"]] == pytest.approx(change["baseline"])


def test_a_ledger_still_says_which_files_are_ours_and_which_were_edited(tmp_path):
    folder = shutil.copytree(FIXTURES / "explanation", tmp_path / "out")
    (folder / "explanation.txt").write_text("my notes")
    (folder / "mine.csv").write_text("1")
    logged = ces.load(FIXTURES / "logged")
    ces.save(logged, folder)
    assert ces.load(folder) == logged
    assert not (folder / "explanation.pictures.npz").exists()
    assert [path.name for path in folder.glob("*.edited")] == ["explanation.txt.edited"]
    assert (folder / "mine.csv").exists()
