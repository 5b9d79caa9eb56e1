"""What users bring as an env."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.core.errors import Notice
from ces.core.variables import names_of
from ces.engines import open_access
from ces.envs import open_env
from ces.games.problem import build_problem
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from tests.toys import Tanks, balance, set_tanks, swing_up, valves

ASSETS = str(Path(gym.__file__).parent / "envs" / "mujoco" / "assets")
SMALL = ces.Settings(background=4, background_episodes=1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LunarLanderContinuous-v2", "LunarLanderContinuous-v3"),
        ("Taxi-v3", "Taxi-v4"),
        ("Hopper-v2", "Hopper-v4"),
    ],
)
def test_an_old_id_runs_on_the_current_version(old, new):
    with pytest.warns(Notice, match=f"{old}; running on {new}"):
        assert open_env(old).id == new


def with_space(space):
    env = Tanks()
    env.observation_space = space
    return env


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("CartPol-v1", "Did you mean: `CartPole`"),
        ("not an id", "no Gymnasium id"),
        (42, "an id, a factory"),
        (lambda: "CartPole-v1", "gave a str"),
        (
            with_space(gym.spaces.Box(0, 255, (64, 64, 3), np.uint8)),
            "pictures of Tanks are not finite, or don.t fit",
        ),
        (with_space(gym.spaces.Dict(a=gym.spaces.Text(9))), "'a' is a Text"),
        (with_space(gym.spaces.Discrete(900)), "900 categories"),
        (lambda: gym.make("CartPole-v1", render_mode="human"), "render_mode"),
    ],
)
def test_an_unusable_env_is_refused_with_the_cause(env, message):
    with pytest.raises(ces.InputError, match=message):
        open_env(env)


def test_too_many_variables_are_refused_before_any_step():
    with pytest.raises(ces.InputError, match="3,000 states and the limit is 1,000"):
        open_env(with_space(gym.spaces.Box(0, 1, (3000,))), set_state=set_tanks)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (None, "s0 s1 s2 a0 a1"),
        (["a", "b", "c"], "a b c a0 a1"),
        (["a", "b", "c", "u", "v"], "a b c u v"),
        ({"actions": ["u", "v"]}, "s0 s1 s2 u v"),
    ],
)
def test_variables_take_the_names_given(names, expected):
    adapter = open_env(Tanks, set_state=set_tanks, names=names).adapter
    assert [variable.name for variable in adapter.states + adapter.actions] == expected.split()


@pytest.mark.parametrize("names", [["a", "b"], "abc", ["a", "a", "b"], ["a", "b", "a0"], [1, 2, 3]])
def test_unfit_names_are_refused(names):
    with pytest.raises(ces.InputError, match="names must"):
        open_env(Tanks, set_state=set_tanks, names=names)


def test_a_set_state_that_forgets_a_variable_is_caught_and_the_variable_named():
    def forgetful(env, observation):
        env.state[[0, 2]] = observation[[0, 2]]

    with pytest.raises(ces.InputError, match="does not replay: right comes out"):
        ces.explain(valves, Tanks, set_state=forgetful, names=["left", "right", "gauge"])


def test_a_set_state_that_does_nothing_is_caught():
    with pytest.raises(ces.InputError, match="does not replay"):
        ces.explain(balance, "CartPole-v1", set_state=lambda env, observation: None)


def test_set_state_gets_the_unwrapped_env_and_the_time_limit_does_not_stop_rollouts():
    def set_state(env, observation):
        env.state = observation.astype(float)

    env = gym.make("CartPole-v1", max_episode_steps=12)
    problem = build_problem(
        open_subject(balance, env, set_state=set_state), settings=SMALL.replace(max_frames=1)
    )
    assert [problem.replay_error(0) for _ in range(3)] == pytest.approx([0] * 3, abs=1e-4)


def test_a_noisy_env_replays_with_the_episodes_own_noise():
    problem = build_problem(
        open_subject(valves, lambda: Tanks(noise=0.3), set_state=set_tanks), settings=SMALL
    )
    assert {problem.replay_error(k) for k in range(len(problem.grouping.spans))} == {0}


def edited_pendulum():
    env = gym.make("Pendulum-v1")
    env.unwrapped.m = 3.0
    return env


@pytest.mark.parametrize(
    ("env", "kwargs"),
    [
        ("Pendulum-v1", {"g": 4.0}),
        (edited_pendulum(), None),
        (lambda: gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), -4, 4), None),
    ],
)
def test_changed_physics_reach_the_simulator(env, kwargs):
    problem = build_problem(open_subject(swing_up, env, env_kwargs=kwargs), settings=SMALL)
    assert problem.episode.total_reward != ces.record(swing_up, "Pendulum-v1").total_reward
    assert problem.replay_error(0) < 1e-3


def test_the_compiled_engine_is_refused_for_a_wrapper_that_it_cannot_see():
    env = gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), -4, 4)
    subject = open_subject(swing_up, env)
    with pytest.raises(ces.InputError, match="no compiled engine covers"):
        open_access(subject.world, record_episode(subject, 0), "compiled")


@pytest.mark.parametrize(
    "change", [lambda o: 2 * o, lambda o: o[::-1], lambda o: o.clip(-0.1, 0.1)]
)
def test_behind_a_wrapper_that_changes_observations_the_agents_own_view_is_replayed(change):
    env = gym.wrappers.TransformObservation(gym.make("CartPole-v1"), change, None)
    subject = open_subject(lambda observations: np.zeros(len(observations)), env)
    episode = record_episode(subject, 0)
    assert episode.states[0].tolist() == env.reset(seed=0)[0].tolist()
    assert names_of(episode.state_variables) == ["s0", "s1", "s2", "s3"]
    assert open_access(subject.world, episode).level == "replay"
    assert subject.adapter.outcome(episode) == ("ended", False)


def test_a_robot_with_a_model_of_its_own_is_replayed_under_general_names():
    subject = open_subject(len, "Hopper-v5", {"xml_file": ASSETS + "/walker2d.xml"})
    assert (subject.adapter.settable, subject.adapter.states[0].name) == (False, "s0")
    assert not subject.world.reproducible


def test_an_episode_from_other_physics_or_another_env_is_refused():
    episode = ces.record(swing_up, "Pendulum-v1")
    with pytest.raises(ces.InputError, match="does not replay"):
        ces.explain(swing_up, "Pendulum-v1", episode=episode, env_kwargs={"g": 3.0})
    with pytest.raises(ces.InputError, match="recorded in Pendulum-v1"):
        ces.explain(balance, "CartPole-v1", episode=episode)


WITHOUT = """
import sys
sys.modules.update(Box2D=None, mujoco=None, pygame=None, highway_env=None)
import ces

small = ces.Settings(background=4, background_episodes=1, effects="none")
print(ces.explain("cartpole-poor", settings=small, pictures=False).outcome)
for env in ("Hopper-v5", "highway-fast-v0", "BipedalWalker-v3"):
    try:
        ces.record(len, env)
    except ces.InputError as error:
        print("pip install" in str(error))
"""


def test_a_missing_package_refuses_only_what_needs_it():
    done = subprocess.run([sys.executable, "-c", WITHOUT], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["lost control", "True", "True", "True"], done.stderr
