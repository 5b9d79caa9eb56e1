"""Output folders: ours is replaced whole, and the user's is never lost."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ces import InputError
from ces.core.errors import Notice
from ces.formats.folder import open_output, require_output, write_output
from ces.formats.journal import Journal

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.filterwarnings("error::ces.core.errors.Notice")


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def visible(folder):
    return {name: text for name, text in contents(folder).items() if name[0] != "."}


RUNS = st.dictionaries(st.sampled_from(["a", "b", "deep/c", "deep/d"]), st.text("xy"), min_size=1)


@given(st.lists(RUNS, min_size=1, max_size=3))
def test_a_folder_ends_as_if_only_the_last_run_had_written(tmp_path_factory, runs):
    used, fresh = (tmp_path_factory.mktemp("out") for _ in range(2))
    for folder in used, fresh:
        (folder / "notes").write_text("mine")
        write_output(folder, "other", {"z": "another kind's"})
    for files in runs:
        write_output(used, "test", files)
    write_output(fresh, "test", runs[-1])
    assert contents(used) == contents(fresh)
    assert visible(used) == {"notes": "mine", "z": "another kind's", **runs[-1]}


@pytest.mark.parametrize("place", ["scores.csv", "episodes"])
def test_a_file_in_the_way_is_refused_before_the_work_and_at_the_write(tmp_path, place):
    (tmp_path / place).write_text("mine")
    files = {"audit.json": "{}", "scores.csv": "ours", "episodes/0.json": "{}"}
    for attempt in require_output, write_output:
        with pytest.raises(InputError, match=f"{place}.*name another"):
            attempt(tmp_path, "audit", files)
    assert contents(tmp_path) == {place: "mine"}


def test_edited_files_are_kept_whether_they_are_replaced_or_stale(tmp_path):
    write_output(tmp_path, "test", {"a": "1", "b": "1"})
    (tmp_path / "a.edited").write_text("earlier")
    for name in "ab":
        (tmp_path / name).write_text("edited")
    with pytest.warns(Notice, match="changed after CES wrote it") as notices:
        write_output(tmp_path, "test", {"a": "2"})
    kept = {"a.edited": "earlier", "a.edited2": "edited", "b.edited": "edited"}
    assert visible(tmp_path) == {"a": "2", **kept} and len(notices) == 2


def test_a_folder_without_a_ledger_is_known_by_what_its_files_hold(tmp_path):
    explanation = (FIXTURES / "explanation-1.json").read_text()
    mine = {"episodes/best.json": explanation, "episodes/8.json": "[]", "summary.json": "{}"}
    ours = {
        "audit.json": (FIXTURES / "audit-1.json").read_text(),
        "scores.csv": "seed,metric,value,total,count\n",
        "episodes/7.json": explanation,
    }
    (tmp_path / "episodes").mkdir()
    for name, text in (mine | ours).items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"summary\.json"):
        require_output(tmp_path, "audit", ["audit.json", "summary.json"])
    with pytest.warns(Notice, match="no list of checksums"):
        write_output(tmp_path, "audit", {"audit.json": "new"})
    assert visible(tmp_path) == {**mine, "audit.json": "new"}


def test_a_ledger_cannot_name_a_file_outside_its_folder(tmp_path):
    write_output(tmp_path / "out", "test", {"a": "same"})
    (tmp_path / "outside").write_text("same")
    ledger = json.loads((tmp_path / "out/.ces-test").read_text())
    ledger["files"] |= dict.fromkeys(["../outside", f"{tmp_path}/outside"], ledger["files"]["a"])
    (tmp_path / "out/.ces-test").write_text(json.dumps(ledger))
    write_output(tmp_path / "out", "test", {"b": ""})
    assert (tmp_path / "outside").exists() and not (tmp_path / "out/a").exists()


def test_pieces_come_back_only_under_their_key_and_with_their_files(tmp_path):
    with open_output(tmp_path, "test") as output:
        for piece in "abc":
            Journal(output, {piece: "key"}).keep(piece, [piece], {piece: "text"})
    (tmp_path / "c").unlink()
    with open_output(tmp_path, "test") as output:
        assert Journal(output, {"a": "key", "b": "other", "c": "key"}).kept == {"a": ["a"]}
        output.write({"total": ""})
    assert visible(tmp_path) == {"a": "text", "total": ""}


def test_two_runs_cannot_share_a_folder_and_a_refusal_leaves_none(tmp_path):
    with open_output(tmp_path / "new/out", "test"), pytest.raises(InputError, match="another run"):
        write_output(tmp_path / "new/out", "test", {"a": ""})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["x" * 300, "new/" + "x" * 300, "/".join(["x" * 200] * 30)])
def test_a_path_too_long_is_bad_input(tmp_path, name):
    with pytest.raises(InputError, match="too long; choose a shorter path"):
        require_output(tmp_path / name, "test", ["a"])
    assert not list(tmp_path.iterdir())
