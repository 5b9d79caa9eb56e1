import os
import signal
import subprocess
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils import EzPickle

import ces
from ces.core import parallel
from ces.core.errors import Notice
from ces.engines import open_access, replay, workers
from ces.engines.stock import StockSimulator
from ces.sampling import playing
from ces.sampling.recording import record_episode, record_pool
from ces.sampling.subject import open_subject
from tests.engines.test_stock import STATES, Brittle, roll
from tests.toys import Tanks, valves


@pytest.fixture
def shared(monkeypatch):
    """Calls a function alone, then with every job shared, and gives both results."""

    def both(work):
        monkeypatch.setattr(workers, "core_count", lambda: 1)
        alone, sizes, call = work(), [], workers.WorkerPool.call
        monkeypatch.setattr(
            workers.WorkerPool, "call", lambda *job: sizes.append(len(job[2])) or call(*job)
        )
        eager(monkeypatch)
        together = work()
        assert max(sizes) == 2
        return alone, together

    return both


def eager(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_TO_START", 0)
    monkeypatch.setattr(workers, "_SECONDS_TO_SHARE", 0)
    monkeypatch.setattr(replay, "_EXCHANGE_SECONDS", -1)
    monkeypatch.setattr(playing, "_SHARED_ROUND", 0)
    monkeypatch.setattr(workers, "core_count", lambda: 2)


def test_rollouts_have_the_same_bytes_on_two_cores(shared):
    alone, together = shared(lambda: roll(Tanks(noise=0.2), STATES).states)
    assert alone.tobytes() == together.tobytes()


def test_branches_and_their_charge_are_the_same_on_two_cores(shared):
    def work():
        subject = open_subject("cartpole-poor", gym.make("CartPole-v1", max_episode_steps=30))
        episode = record_episode(subject, 0)
        access = open_access(subject.world, episode, "replay")

        def controller(step, rows, states):  # its answer depends on its whole batch
            return (states[:, 2:3] > np.median(states[:, 2])) ^ (rows[:, None] % 3 == 0)

        branches = access.branch(episode, np.full(9, 4), 26, controller)
        assert len(set(branches.lengths)) > 1
        return [part.tobytes() for part in branches], subject.world.counter.total

    alone, together = shared(work)
    assert alone == together


def test_the_users_rule_of_success_judges_in_workers_too(shared):
    def work():
        subject = open_subject(valves, Tanks, success=lambda seen, *_: seen[0] > 0)
        episode = record_episode(subject, 0)
        access = open_access(subject.world, episode)
        fill = np.array([[5, 0], [5, 0], [-5, 0], [-5, 0]])
        return access.branch(episode, np.full(4, 4), 20, lambda at, rows, _: fill[rows]).successes

    assert [own.tolist() for own in shared(work)] == [[True, True, False, False]] * 2


def test_a_background_has_the_same_bytes_on_two_cores(shared):
    alone, together = shared(lambda: record_pool(open_subject("cartpole-poor"), 5, 0))
    assert alone.pool_states.tobytes() == together.pool_states.tobytes()
    assert alone.last.tolist() == together.last.tolist()


@pytest.mark.parametrize("row", [4, 5])
def test_a_fault_in_either_process_is_told_and_leaves_the_workers_usable(monkeypatch, row):
    eager(monkeypatch)
    states = np.column_stack([np.arange(8.0), np.zeros(8), 99.0 * (np.arange(8) == row)])
    with pytest.raises(ces.InputError, match="OverflowError at step 2"):
        roll(Brittle, states)
    assert roll(Tanks, states, 1).states[:, 0] == pytest.approx(0.98 * states[:, 0] + 0.1)


class Forgetful(Tanks, EzPickle):
    """Like the lander, a copy of it only reruns the constructor."""

    def __init__(self):
        Tanks.__init__(self)
        EzPickle.__init__(self)


@pytest.mark.parametrize("kind", ["loses its edits", "cannot be pickled"])
def test_an_env_that_copies_badly_stays_in_this_process(monkeypatch, kind):
    eager(monkeypatch)
    env = Forgetful() if kind == "loses its edits" else Tanks()
    env.gain, env.lock = 0.5, threading.Lock()
    with pytest.warns(Notice, match="using one core"):
        ends = roll(env, STATES, steps=1)
    assert ends.states[:, 0] == pytest.approx(0.98 * STATES[:, 0] + 0.5)


def test_a_branching_copy_that_lost_its_edits_is_not_used(monkeypatch):
    eager(monkeypatch)
    env = Forgetful()
    env.gain = 0.5
    subject = open_subject(valves, env)
    episode = record_episode(subject, 0)
    with pytest.warns(Notice, match="a copy does not replay"):
        branches = StockSimulator(subject.world).branch(
            episode, np.full(4, 2), np.full(4, 3), lambda at, rows, states: valves(states), None
        )
    assert branches.states.tolist() == [episode.states[2:6].tolist()] * 4


SCRIPT = """
import os, time
from ces.engines.workers import Worker

def own_id():
    return os.getpid()

worker = Worker()
worker.send(own_id)
print(worker.receive(), flush=True)
worker.send(lambda: time.sleep(600))
time.sleep(600)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_busy_worker_of_a_script_with_no_main_guard_ends_when_its_parent_is_killed(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        worker = int(parent.stdout.readline())
        parent.kill()
        # The worker shares this pipe, which therefore ends only once it has gone.
        reader = threading.Thread(target=parent.stdout.read)
        reader.start()
        reader.join(30)
        if survived := reader.is_alive():
            os.kill(worker, signal.SIGKILL)
    assert worker != parent.pid
    assert not survived


def test_one_core_holds_until_the_outermost_block_ends(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 4)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    with parallel.one_core():
        with parallel.one_core():
            assert parallel.core_count() == 1
        assert parallel.core_count() == 1
    assert parallel.core_count() == 3
