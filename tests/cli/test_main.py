"""What every command shares: its output's encoding, and the exit status of each kind of fault."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parents[1] / "formats/fixtures/audit-1.json"
TANKS = ["tests.toys:valves", "--env", "tests.toys:Tanks", "--env-kwargs", '{"steps": 4}']
SMALL = ["--set-state", "tests.toys:set_tanks", "--background", "4"]
LONG = "x" * 300


def test_names_that_the_output_cannot_encode_are_escaped(command, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    names = ["--names", "水位,débit,c", "--episodes", 1, "--measures", "size"]
    assert command("audit", *TANKS, *SMALL, *names)[0] == 0
    text = stream.buffer.getvalue().decode("cp1252")
    assert r"\u6c34\u4f4d" in text and "débit" in text


@pytest.mark.parametrize(
    "arguments",
    [
        ["explain", "cartpole-good", "--out", LONG],
        ["explain", "cartpole-good", "--episode", LONG],
        ["audit", "cartpole-good", "--out", LONG],
        ["audit", f"{LONG}:policy"],
        ["why", "cartpole-good", "--step", 1, "--out", LONG],
        ["evaluate", "--out", LONG],
        ["frames", LONG],
        ["compare", LONG, FIXTURE],
        ["compare", FIXTURE, FIXTURE, "--rules", LONG],
    ],
    ids=lambda arguments: "-".join(str(word)[:10] for word in arguments),
)
def test_a_path_too_long_is_bad_input(command, arguments):
    status, _, err = command(*arguments)
    assert status == 2 and err.count("error:") == 1 and "choose a shorter path" in err


@pytest.mark.parametrize("name", ["explain", "audit"])
def test_a_folder_that_may_not_be_entered_is_bad_input(command, monkeypatch, name):
    stat = Path.stat

    def refusing(path, **options):  # permissions don't bind root, who may be running the tests
        if "locked" in path.parts[:-1]:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        return stat(path, **options)

    monkeypatch.setattr(Path, "stat", refusing)
    status, _, err = command(name, "cartpole-good", "--out", "locked/out")
    assert status == 2 and "Permission denied; change its permissions" in err


def failing_with(error, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("ces.auditing.gate.compare", fail)


def test_a_missing_package_is_named_with_its_install_command(command, monkeypatch):
    missing = ModuleNotFoundError("No module named 'Box2D.b2'", name="Box2D.b2")
    rewrapped = RuntimeError("Box2D is not installed")
    rewrapped.__cause__ = missing
    for error in missing, rewrapped:
        failing_with(error, monkeypatch)
        status, _, err = command("compare", "a", "b")
        assert status == 2 and err.endswith("pip install box2d\n") and "Traceback" not in err


@pytest.mark.parametrize("error", [KeyError("x"), ModuleNotFoundError("gone", name="ces.gone")])
def test_any_other_fault_is_ours(command, monkeypatch, error):
    failing_with(error, monkeypatch)
    status, _, err = command("compare", "a", "b")
    assert status == 3 and "Traceback" in err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_under_the_output_is_not_our_fault(tmp_path, unbuffered):
    (log := tmp_path / "log.csv").write_text("push\n" + "0\n" * 9 + "1\n" * 9)
    arguments = [sys.executable, "-m", "ces", "frames", log, "--json"]
    with Path("/dev/full").open("w") as full:
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        run = subprocess.run(
            arguments, stdout=full, stderr=subprocess.PIPE, text=True, env=environment
        )
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "cannot write the output: No space left on device" in run.stderr


def test_the_help_on_names_asks_for_no_other_option(command):
    help_text = command("explain", "--help")[1]
    assert "set-state" not in help_text.partition("--names A,B")[2].partition("--statistics")[0]
