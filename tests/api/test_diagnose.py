"""`ces.diagnose` and `ces diagnose`, from end to end."""

import json
import pickle
from itertools import count
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import ces
from tests.explainers.diagnosis.worlds import Door, Target, idle, play
from tests.toys import Tanks, valves

FIXTURE = Path(__file__).parents[1] / "formats/fixtures/diagnosis-1.json"


@pytest.fixture(scope="module")
def fall():
    return ces.diagnose("cartpole-poor", seed=3)


def test_the_mended_agent_runs_in_a_plain_loop_and_in_ces(fall):
    mended, habit = pickle.loads(pickle.dumps(fall.mended())), fall.habits[0]
    env, seeds = gym.make("CartPole-v1"), fall.habit_search.confirming_seeds
    assert sum(play(mended, env, seed)[0] for seed in seeds) == round(
        habit.total_reward * len(seeds)
    )
    assert habit.total_reward > 2 * habit.return_before
    assert ces.record(mended, seed=3).total_reward == play(mended, env, 3)[0]
    assert mended.digest != ces.load_agent("cartpole-poor").digest


def test_a_saved_diagnosis_comes_back_whole_and_still_mends(fall, tmp_path):
    ces.save(fall, tmp_path)
    loaded = ces.load(tmp_path)
    assert (
        loaded == fall == pickle.loads(pickle.dumps(fall))
        and loaded.pictures
        and str(loaded) == str(fall)
    )
    assert json.loads((tmp_path / "diagnosis.json").read_text()) == fall.to_dict()
    assert loaded.mended().digest == fall.mended().digest
    with pytest.raises(ces.InputError, match="not the agent that was diagnosed"):
        loaded.mended("cartpole-good")


def test_a_stored_diagnosis_of_a_function_asks_for_it(tmp_path):
    def agent(observations):
        return -observations[:, :1]

    ces.save(ces.diagnose(agent, Target), tmp_path)
    with pytest.raises(ces.InputError, match="pass it"):
        ces.load(tmp_path).mended()
    assert play(ces.load(tmp_path).mended(agent, Target), Target(), 0)[0] == pytest.approx(0)


NUMBER = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)


@pytest.mark.parametrize(
    ("space", "split", "first"),
    [
        (gym.spaces.Dict(a=NUMBER, b=NUMBER), lambda o: {"a": o[:1], "b": o[1:]}, lambda b: b["a"]),
        (gym.spaces.Tuple([NUMBER, NUMBER]), lambda o: (o[:1], o[1:]), lambda b: b[:, :1]),
    ],
)
def test_the_mended_agent_takes_one_observation_of_any_space(space, split, first):
    def env():
        return gym.wrappers.TransformObservation(Target(), split, space)

    mended = ces.diagnose(lambda batch: -first(batch), env, budget=40_000).mended()
    assert mended(split(np.array([2.0, 7.0]))) == pytest.approx([2], abs=0.2)


@pytest.mark.parametrize("lists_members", [True, False], ids=["format 2", "format 1"])
def test_a_stored_diagnosis_with_groups_mends(lists_members, tmp_path):
    def agent(observations):
        return -observations[:, 1:2]

    def env():
        space = gym.spaces.Box(-np.inf, np.inf, (4,), np.float64)
        return gym.wrappers.TransformObservation(Target(), lambda o: o[[1, 0, 1, 1]], space)

    found = ces.diagnose(agent, env, groups={"odd": [1, 3]}, budget=40_000)
    ces.save(found if lists_members else found.model_copy(update={"groups": {}}), tmp_path)
    assert ces.load(tmp_path).mended(agent, env)(np.arange(4.0)) == pytest.approx([1], abs=0.1)


@pytest.mark.parametrize("name", ["diagnosis-1.json", "diagnosis-2.json"])
def test_each_format_opens_whole(name, tmp_path):
    stored = ces.load(FIXTURE.with_name(name))
    assert stored.to_dict() == json.loads(FIXTURE.with_name(name).read_text())
    assert stored.rescue and stored.habit_search and stored.pictures and stored.rescued_pictures
    ces.save(stored, tmp_path)


def test_an_altered_file_is_refused(tmp_path):
    (tmp_path / "diagnosis.json").write_text(FIXTURE.read_text().replace('"seed": ', '"seed": 1'))
    with pytest.raises(ces.InputError, match="altered"):
        ces.load(tmp_path)


def test_the_frame_has_a_row_for_each_step():
    found = ces.diagnose(idle, Door, habits=False, names=["clock", "key"])
    frame, taken_over = found.to_frame(), list(range(found.rescue.start, found.rescue.stop))
    assert frame.clock.tolist() == frame.step.tolist() == list(range(30))
    assert frame.step[frame.rescue].tolist() == taken_over and frame.importance.idxmax() == 17
    assert frame.step[frame.turning_point].tolist() == [18]


def test_the_command_prints_the_json_that_it_writes(command):
    arguments = "diagnose", "mountaincar-poor", "--seed", 1, "--no-habits", "--budget", 60_000
    status, out, _ = command(*arguments, "--reference", "mountaincar-good", "--json", "--out", "o")
    found = json.loads(out)
    assert status == 0 and out == Path("o/diagnosis.json").read_text()
    assert (found["format"], found["success"], found["habits"]) == (2, False, [])
    assert {"start", "actions", "return", "robustness", "chance", "chance_without"} <= set(
        found["rescue"]
    )
    assert [d["action"] for d in found["reference"]["differences"]] == ["push"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--reference", "lander-good"], "another env"),
        (["--reference", "cartpole-god"], "did you mean"),
        (["--budget", "20"], "raise it to"),
        (["--engine", "fast"], "engine"),
    ],
)
def test_bad_input_is_refused(command, options, message):
    status, out, err = command("diagnose", "cartpole-poor", *options)
    assert (status, out) == (2, "") and message in err


@pytest.mark.parametrize("call", [ces.explain, ces.diagnose])
def test_every_step_of_the_env_is_charged_from_its_opening(call, monkeypatch):
    step, taken = Tanks.step, count()
    monkeypatch.setattr(Tanks, "step", lambda env, action: (next(taken), step(env, action))[1])
    found = call(valves, Tanks, budget=1361, pictures=False)
    assert next(taken) <= found.budget.spent <= 1361
