"""An audit keeps its work, and takes it up again only for the same inputs."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ces
from ces.auditing.episodes import Examiner
from ces.engines.workers import WorkerPool
from tests.auditing.audits import QUICK
from tests.toys import Tanks, set_tanks, valves

ROOT = Path(__file__).parents[2]


class Fragile(Tanks):
    """Breaks, or kills its process, on the seed that the environment variable names."""

    def __init__(self):
        super().__init__(steps=6)

    def reset(self, *, seed=None, options=None):
        if os.environ.get("KILL_AT") == str(seed):
            os.kill(os.getpid(), signal.SIGKILL)
        if os.environ.get("BREAK_AT") == str(seed):
            raise RuntimeError("the pump jammed")
        return super().reset(seed=seed)


def run(out, agent=valves, env=Fragile, **changes):
    options = {"set_state": set_tanks, "settings": QUICK, "episodes": 4, "seed": 4}
    options |= {"measures": ["size"]}
    return ces.audit(agent, env, out=out, **options | changes)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def examined(monkeypatch):
    """The seeds that were explained and scored."""
    seeds, examine = [], Examiner.examine
    monkeypatch.setattr(Examiner, "examine", lambda self, s: seeds.append(s) or examine(self, s))
    return seeds


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """A folder whose audit stopped at its last episode."""
    with monkeypatch.context() as patch:
        patch.setenv("BREAK_AT", "7")
        with pytest.raises(ces.InputError, match=r"at seed 7: .*pump jammed.*keeps 3 episodes"):
            run(tmp_path / "broken")
    return tmp_path / "broken"


def test_a_killed_audit_resumes_to_the_bytes_of_an_unbroken_one(tmp_path, examined):
    script = f"import tests.auditing.test_resuming as t; t.run({str(tmp_path / 'killed')!r})"
    child = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"KILL_AT": "7"}
    )
    assert child.returncode == -signal.SIGKILL
    assert ces.load(tmp_path / "killed/episodes/6.json").seed == 6
    with pytest.raises(ces.InputError, match="unfinished"):
        ces.compare(tmp_path / "killed", tmp_path / "killed")
    run(tmp_path / "killed")
    assert examined == [4, 7]  # the first is the check that the user's code is as it was
    run(tmp_path / "whole")
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


def named_alike(function):
    function.__name__ = "valves"
    return function


def other_gain():
    env = Fragile()
    env.gain = 0.2
    return env


CHANGES = {
    "agent": {"agent": named_alike(lambda observations: 0.9 * valves(observations))},
    "env": {"env": other_gain},
    "settings": {"settings": QUICK.replace(background_seed=1)},
    "measures": {"measures": ["replay"]},
    "names": {"names": ["a", "b", "c"]},
    "no set_state": {"set_state": None},
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_nothing_is_kept_from_other_inputs(broken, tmp_path, change):
    run(broken, episodes=2, **change)
    run(tmp_path / "whole", episodes=2, **change)
    assert contents(broken) == contents(tmp_path / "whole")


def test_an_agent_that_differs_only_in_states_that_it_never_meets_starts_over(
    tmp_path, examined, monkeypatch
):
    class Twinned(Fragile):
        """The gauge always shows the first tank's level."""

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.state[2] = self.state[0]
            return self.state.copy(), {}

        def step(self, action):
            _, *rest = super().step(action)
            self.state[2] = self.state[0]
            return self.state.copy(), *rest

    monkeypatch.setenv("BREAK_AT", "6")
    with pytest.raises(ces.InputError):
        run(tmp_path, env=Twinned, set_state=None)
    monkeypatch.delenv("BREAK_AT")
    found = run(tmp_path, named_alike(lambda seen: -seen[:, [2, 1]]), Twinned, set_state=None)
    assert examined[3:] == [4, 5, 6, 7] and "a0: s2 100%" in str(found)


def test_a_damaged_episode_is_done_again(broken, examined):
    (broken / "episodes/5.json").write_text("{")
    with pytest.warns(UserWarning, match=r"5\.json\.edited"):
        run(broken)
    assert examined == [4, 5, 7] and ces.load(broken / "episodes/5.json").seed == 5


def test_only_a_hash_lets_a_finished_audit_be_extended(tmp_path, examined):
    released = {"agent": "cartpole-poor", "env": None, "set_state": None}
    for folder, subject, expected in ("own", {}, [4, 4, 5]), ("released", released, [4, 5]):
        examined.clear()
        for episodes in 1, 2:
            run(tmp_path / folder, episodes=episodes, **subject)
        assert examined == expected
    run(tmp_path / "whole", episodes=2, **released)
    assert contents(tmp_path / "released") == contents(tmp_path / "whole")


def test_cores_that_share_the_episodes_write_the_same_bytes(tmp_path, monkeypatch):
    released = {"agent": "cartpole-poor", "env": None, "set_state": None}
    waves, call = [], WorkerPool.call
    monkeypatch.setattr(WorkerPool, "call", lambda *a: waves.append(a[1]) or call(*a))
    for name in "NUMBA_NUM_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    for cores in 1, 2:
        monkeypatch.setattr("ces.core.parallel.cpu_count", lambda cores=cores: cores)
        run(tmp_path / str(cores), **released)
    assert waves.count("do") >= 2 and contents(tmp_path / "1") == contents(tmp_path / "2")


def test_a_fault_of_our_own_names_the_seed_too(tmp_path, monkeypatch):
    monkeypatch.setattr(Examiner, "examine", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError, match="stopped at seed 4"):
        run(tmp_path)


def test_the_users_file_survives_and_a_longer_audit_is_replaced_whole(tmp_path):
    for name in "used", "whole":
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes.txt").write_text("mine")
    (tmp_path / "used/scores.csv").write_text("mine")
    with pytest.raises(ces.InputError, match=r"would overwrite .*scores\.csv"):
        ces.audit("nobody.zip", out=tmp_path / "used")
    (tmp_path / "used/scores.csv").unlink()
    run(tmp_path / "used", episodes=3)
    for name in "used", "whole":
        run(tmp_path / name, episodes=1)
    assert contents(tmp_path / "used") == contents(tmp_path / "whole")
