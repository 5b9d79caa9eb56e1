import os
import subprocess
import sys
from pathlib import Path

import pytest

from ces.core.errors import Notice, notify
from ces.engines import workers as module
from ces.engines.workers import assistant, beside


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(module, "core_count", lambda: 2)


def test_a_job_runs_in_the_assistant_and_here_once_that_has_left():
    with assistant(int):
        there = beside(os.getpid)()
    assert there != os.getpid() == beside(os.getpid)()
    assert not Path(f"/proc/{there}").exists()


def test_a_notice_a_failure_and_a_death_there_are_made_good_here():
    here = os.getpid()
    with assistant(int):
        with pytest.warns(Notice, match="mind this"):
            assert beside(lambda: notify("mind this") or os.getpid())() == here
        with pytest.raises(ZeroDivisionError):
            beside(lambda: 1 / 0)()
        for _ in range(2):
            assert beside(lambda: os.getpid() == here or os._exit(1))() is True


def test_the_command_writes_the_same_files_with_an_assistant_as_on_one_core(tmp_path):
    def files(cores):
        out = tmp_path / cores
        arguments = ["explain", "mountaincar-good", "--background", "8", "--out", out]
        env = os.environ | {"NUMBA_NUM_THREADS": cores}
        command = [sys.executable, "-m", "ces", *arguments]
        subprocess.run(command, env=env, check=True, timeout=300)
        return {path.name: path.read_bytes() for path in out.glob("explanation.*")}

    alone = files("1")
    assert len(alone) == 5 and files("2") == alone
