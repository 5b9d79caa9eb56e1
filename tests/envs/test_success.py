"""`info["is_success"]` and `success=`, in episodes, branches, kernels, files and the command."""

import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.core.errors import Notice
from ces.engines import open_access
from ces.games.endings import branch_episodes
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from tests.toys import balance

FIXTURES = Path(__file__).parents[1] / "formats" / "fixtures"


class Ledge(gym.Env):
    """The goal is 8 steps to the right and a pit 2 to the left. Every step costs 1."""

    observation_space = gym.spaces.Box(-9, 9, (1,))
    action_space = gym.spaces.Discrete(3)

    def __init__(self, report=np.float32):
        self.report = report

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        return np.float32([0]), {}

    def step(self, action):
        self.x += int(action) - 1
        info = {"x": self.x, "is_success": self.report(self.x == 8)}
        return np.float32([self.x]), -1.0, self.x in (-2, 8), False, info


def ledge(**arguments):
    return gym.wrappers.TimeLimit(Ledge(**arguments), 12)


def walk(observations):
    return np.full(len(observations), 2)


def stop_short(observations):
    return np.where(observations[:, 0] < 7, 2, 1)


def far_enough(observation, reward, terminated, info):
    return info["x"] >= 7


@pytest.mark.parametrize("report", [bool, np.float32, lambda flag: np.array([flag])])
def test_an_agent_that_reached_its_goal_is_not_rescued_into_the_pit(report):
    found = ces.diagnose(walk, ledge(report=report), habits=False, pictures=False)
    assert (found.outcome, found.success, found.rescue) == ("succeeded", True, None)


def test_a_rescue_is_one_that_succeeds_and_not_one_that_ends_the_costs():
    found = ces.diagnose(stop_short, ledge, habits=False, pictures=False)
    assert (found.outcome, found.success, found.rescue.success) == ("timed out", False, True)
    assert found.rescued.states[-1] == [8]


def test_the_users_rule_overrides_the_env_and_is_asked_only_at_last_steps():
    asked = []

    def success(observation, reward, terminated, info):
        asked.append((observation.tolist(), reward, terminated))
        return far_enough(observation, reward, terminated, info)

    assert ces.record(stop_short, ledge, success=success).success is True
    assert asked == [([7], -1, False)]


@pytest.mark.parametrize("success", [None, far_enough])
def test_branches_are_judged_where_the_time_limit_would_end_them(success):
    subject = open_subject(stop_short, ledge, success=success)
    episode = record_episode(subject, 0)
    access = open_access(subject.world, episode)

    def steer(at, rows, states):  # into the pit, to the goal, to the goal too late, or nowhere
        return np.choose(rows, [0, 2, np.where(at < 12, stop_short(states), 2), 1])[:, None]

    starts = np.array([0, 3, 3, 5])
    played = branch_episodes(access, subject.adapter, episode, starts, 12, steer)
    assert [own.success for own in played] == [False, True, bool(success), False]


@pytest.mark.parametrize("groups", [None, {"cart": ["x", "vx"]}])
def test_a_kernels_branches_are_judged_as_the_stock_envs_are(groups):
    def on_the_right(observation, reward, terminated, info):
        return observation[0] > 0 and not terminated

    kwargs, verdicts = {"max_episode_steps": 30}, []
    for engine in ("compiled", "gymnasium"):
        subject = open_subject(balance, "CartPole-v1", kwargs, groups=groups, success=on_the_right)
        episode, starts = record_episode(subject, 1), np.repeat(np.arange(0, 30, 3), 2)
        access = open_access(subject.world, episode, engine)

        def shove(at, rows, states, policy=subject.policy, starts=starts):
            return np.where((at < starts[rows] + 5)[:, None], rows[:, None] % 2, policy(states))

        played = branch_episodes(access, subject.adapter, episode, starts, 30, shove)
        verdicts.append([subject.adapter.outcome(own) for own in played])
    assert verdicts[0] == verdicts[1]
    assert {("stayed balanced", True), ("stayed balanced but failed", False)} <= set(verdicts[0])


def explained(episode, **options):
    settings = ces.Settings.preset("faithful", background=4, background_episodes=2, diagnose=False)
    return ces.explain(stop_short, episode=episode, settings=settings, pictures=False, **options)


def test_a_stored_episode_is_judged_by_the_rule_of_the_present_call(tmp_path):
    ces.save(ces.record(stop_short, ledge, success=far_enough), tmp_path / "episode.npz")
    episode = ces.load(tmp_path / "episode.npz")
    assert episode.success is ces.load(FIXTURES / "episode-3.npz").success is True
    assert explained(episode, env=ledge).success is False
    assert explained(replace(episode, success=None), env=ledge, success=far_enough).success is True
    with pytest.warns(Notice, match="success= that is not given now"):
        assert explained(episode, env=ledge(report=lambda flag: None)).success is None


def test_a_log_is_judged_by_its_last_row():
    episode = replace(ces.record(stop_short, ledge), logged=True, terminated=True, success=None)
    with pytest.warns(Notice, match="no other episode"):
        assert explained(episode, success=lambda seen, *_: seen[0] >= 7).success is True


def test_a_resumed_audit_does_not_keep_the_verdicts_of_another_rule(tmp_path):
    small = ces.Settings.preset("faithful", background=4, background_episodes=2, diagnose=False)
    options = {"episodes": 1, "measures": [], "settings": small, "out": tmp_path}
    for verdict in (True, False):
        audit = ces.audit(
            "cartpole-good",
            env_kwargs={"max_episode_steps": 10},
            success=lambda *_, verdict=verdict: verdict,
            **options,
        )
        assert audit.runs[0].success is verdict


@pytest.mark.parametrize(
    ("success", "message"),
    [
        (True, "success must be a function"),
        (lambda info: True, "must take four arguments"),
        (lambda *last: last[3]["delivered"], "success raised KeyError.*holds 'x', 'is_success'"),
        (lambda *last: last[1], "must give True or False, and it gave -1.0"),
    ],
)
def test_a_faulty_rule_is_named(success, message):
    with pytest.raises(ces.InputError, match=message):
        ces.record(walk, ledge, success=success)


def test_the_command_takes_a_rule(command):
    names = (f"{__name__}:{name}" for name in ("stop_short", "ledge", "far_enough"))
    agent, env, rule = names
    status, output, _ = command("diagnose", agent, "--env", env, "--success", rule, "--json")
    assert (status, json.loads(output)["success"]) == (0, True)
