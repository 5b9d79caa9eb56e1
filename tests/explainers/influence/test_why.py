"""`ces.why` and `ces why`, from end to end."""

import json

import gymnasium as gym
import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

import ces
from ces.cli import app
from tests.explainers.diagnosis.worlds import play
from tests.toys import Tanks

QUICK = {"transitions": 400, "regressor": "linear"}


def replayed(agent, env_id, step, action=None):
    """The observation after `step` in stock Gymnasium, with another action there if given."""
    agent, env = ces.load_agent(agent), gym.make(env_id)
    observation, _ = env.reset(seed=0)
    for t in range(step + 1):
        chosen = agent([observation])[0] if t < step or action is None else action
        observation = env.step(chosen)[0]
    return observation


def check_cartpole(agent):
    arguments = ["why", str(agent), "--env", "CartPole-v1", "--seed", "0", "--step", "20", "--json"]
    facts = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert facts["format"] == 2 and {facts["action"], facts["foil"]} == {"push left", "push right"}
    for side, action in (("action", None), ("foil", int(facts["values"]["foil"][0]))):
        real = replayed(agent, "CartPole-v1", 20, action)
        assert facts["simulated"][side] == pytest.approx(real, abs=1e-6)
        assert facts["predicted"][side] == pytest.approx(real, abs=0.01)
    assert facts["right"] == [None, True, None, True]
    assert facts["later"]["right"] == [True] * 4
    assert facts["why"]["routes"] == [["vx", "x"], ["spin", "angle"]]


def test_cartpole_step_20():
    check_cartpole("cartpole-good")


def test_the_zoos_cartpole_step_20(zoo):
    check_cartpole(zoo / "dqn/CartPole-v1_1")


def test_a_continuous_foil_is_checked_on_the_real_lander():
    facts = ces.why("lander-good", step=60, foil="side left", **QUICK).to_dict()
    (main, _), foil = facts["values"]["action"], facts["values"]["foil"]
    assert foil == [main, -0.75]
    real = replayed("lander-good", "LunarLanderContinuous-v3", 60, np.float32(foil))
    assert facts["simulated"]["foil"] == pytest.approx(real, abs=1e-6)


def test_other_physics_get_a_discovered_graph():
    facts = ces.why("cartpole-good", step=0, env_kwargs={"sutton_barto_reward": True}, **QUICK)
    assert facts.to_dict()["graph"]["source"] == "discovered"


def test_a_file_without_edges_names_the_bins_of_a_discovered_graph(tmp_path):
    path = tmp_path / "bins.yaml"
    path.write_text("rewards: x\nbins: {push: {names: [back, on], cuts: [0]}}")
    env, agent = "MountainCarContinuous-v0", lambda observations: np.full(len(observations), 0.9)
    facts = ces.why(agent, env, step=3, graph=path, **QUICK).to_dict()
    assert (facts["action"], facts["foil"]) == ("push on", "push back")
    assert facts["why"]["heads"] == ["x", "vx"] and facts["right"] == [True, True]


def test_a_saved_graph_gives_the_same_answer(tmp_path):
    first = ces.why("pendulum-good", step=5, **QUICK)
    first.save(tmp_path)
    again = ces.why("pendulum-good", step=5, graph=tmp_path / "why.yaml", **QUICK).to_dict()
    facts = json.loads((tmp_path / "why.json").read_text())
    assert (facts["graph"].pop("source"), again["graph"].pop("source")) == (
        "discovered",
        "why.yaml",
    )
    assert facts == again
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")


class Slide(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (3,), float)
    action_space = gym.spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([*self.np_random.uniform(-0.3, 0.3, 2), 7.0])
        return self.state.copy(), {}

    def step(self, action):
        x, v, constant = self.state
        self.state = np.array([x + 0.1 * v, v + 0.2 * (action - 1.5), constant])
        return self.state.copy(), -abs(self.state[0]), abs(self.state[0]) > 1, False, {}


def test_ones_own_env_with_a_constant_policy_and_odd_names(tmp_path):
    result = ces.why(
        lambda observations: np.ones(len(observations)),
        Slide,
        step=2,
        foil=2,
        set_state=lambda env, observation: setattr(env, "state", np.array(observation)),
        names=[r"$\x$", "on: 1", "still"],
        **QUICK,
    )
    facts = result.to_dict()
    assert facts["why"]["routes"][0] == ["on: 1", r"$\x$"]
    assert facts["predicted"]["foil"] == pytest.approx(facts["simulated"]["foil"])
    assert "on: 1′ = on: 1 + 0.1, under 2" in result.text(complete=True)
    result.save(tmp_path)


def test_the_last_step_has_one_step_to_compare():
    last = len(ces.record("cartpole-poor")) - 1
    assert ces.why("cartpole-poor", step=last, **QUICK).to_dict()["later"]["steps"] == 1


def test_the_same_bytes_on_any_thread_count():
    answers = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            answers.add(ces.why("mountaincar-good", step=9, transitions=300).to_json())
    assert len(answers) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 500}, "from 0 to 499"),
        ({"step": -1}, "from 0 to 499"),
        ({"foil": "jump"}, "one of: push left, push right"),
        ({"regressor": "forest"}, "linear, tree, mlp"),
        ({"horizon": 0}, "horizon must be"),
        ({"graph": "missing.yaml"}, "cannot read missing.yaml"),
    ],
)
def test_bad_questions_are_refused(options, message):
    with pytest.raises(ces.InputError, match=message):
        ces.why("cartpole-good", **{"step": 0} | options)


def test_the_action_taken_is_no_foil():
    taken = int(ces.record("cartpole-good").actions[3, 0])
    with pytest.raises(ces.InputError, match="did choose"):
        ces.why("cartpole-good", step=3, foil=taken)


def test_the_better_action_is_the_one_that_a_plain_loop_finds():
    facts = ces.why("cartpole-poor", step=60, **QUICK).to_dict()
    agent, env = ces.load_agent("cartpole-poor"), gym.make("CartPole-v1")
    returns = {
        side: play(agent, env, 0, 60, [facts["values"][side]])[0] for side in facts["values"]
    }
    assert facts["returns"] == returns and len(set(returns.values())) == 2
    assert facts["better"] == max(returns, key=returns.get) and not facts["reward_only"]


class Tip(Slide):
    """The action is paid for, and moves nothing."""

    def step(self, action):
        self.state = self.state + 0.3
        return self.state.copy(), -float(action), self.state[0] > 3, False, {}


def test_an_action_that_moves_only_the_reward_is_told_without_set_state():
    result = ces.why(lambda observations: np.full(len(observations), 2), Tip, step=1, **QUICK)
    facts = result.to_dict()
    assert (facts["access"], facts["better"], facts["reward_only"]) == ("replay", "foil", True)
    assert facts["rewards"] == {"action": -2, "foil": -1}
    assert facts["returns"]["foil"] == facts["returns"]["action"] + 1
    assert "moves that reward directly" in str(result) and "No reward node" not in str(result)


def test_the_state_that_the_agent_reads_is_named_and_no_error_of_the_equations_is_a_reason():
    def by_the_gauge(observations):
        return observations[:, [2, 2]] * [1, 0]

    names = ["left", "right", "gauge"]
    answer = ces.why(by_the_gauge, lambda: Tanks(noise=0.05), step=5, names=names, **QUICK)
    facts, text = answer.to_dict(), str(answer)
    assert facts["reliance"] == {"left": 0, "right": 0, "gauge": 1}
    assert "The agent chose it by gauge" in text
    moved = np.subtract(*facts["values"].values()) != 0  # each valve fills only its own tank
    assert set(facts["contrast"]["differs"]) <= set(np.array(names[:2])[moved])
    assert not any(f"{name} would" in text for name in [*np.array(names[:2])[~moved], "gauge"])
