"""What an explanation examines at each level of access and within a budget, and what it says."""

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.render.text.narrative import tell
from tests.toys import Tanks, edges_of, explain_tanks, set_tanks, valves

SMALL = ces.Settings(
    background=16,
    background_episodes=8,
    bootstrap=10,
    max_frames=3,
    effect_swaps=8,
    redraws=2,
    diagnose=False,
)
OWN_TANKS = {"a0": ["s0"], "a1": ["s1"]}


class Counted(Tanks):
    steps_taken = 0

    def step(self, action):
        Counted.steps_taken += 1
        return super().step(action)


def test_without_set_state_only_the_states_among_parents_are_left_out():
    found = ces.explain(valves, Tanks, settings=SMALL)
    assert (found.access, found.cause_search, found.parent_search) == (
        "replay",
        "closed_loop",
        "actions",
    )
    assert all(frame.causes == OWN_TANKS for frame in found.frames)
    assert found.frames[0].parents == {"s0": ["a0"], "s1": ["a1"], "s2": []}
    assert [frame.effects for frame in found.frames] == [
        frame.effects for frame in explain_tanks().frames
    ]
    assert "--detail full" in str(found) and tell(found, "full").count("set_state") == 1


@pytest.mark.parametrize("preset", ["faithful", "thesis"])
@pytest.mark.parametrize("set_state", [None, set_tanks])
@pytest.mark.parametrize("budget", [1_500, 4_000, 12_000])
def test_the_env_takes_no_more_steps_than_the_budget(preset, set_state, budget):
    Counted.steps_taken, small = 0, ces.Settings.preset(preset, frame_solver="exact", draws=200)
    found = ces.explain(valves, Counted, settings=small, budget=budget, set_state=set_state)
    assert Counted.steps_taken <= found.budget.spent <= found.budget.limit == budget
    assert any(frame.causes for frame in found.frames)
    assert found.omitted


def test_a_small_budget_chooses_causes_without_the_simulator_and_says_how_to_do_better():
    found = explain_tanks(budget=1_500)
    assert found.cause_search == "occlusion"
    assert all(frame.causes == OWN_TANKS for frame in found.frames)
    (lack,) = (omission for omission in found.omitted if "closed loop" in omission.what)
    enough = int(lack.remedy.split()[-1].replace(",", ""))
    assert explain_tanks(budget=enough).cause_search == "closed_loop"


def test_a_budget_that_the_episode_uses_up_is_refused():
    with pytest.raises(ces.InputError, match=r"budget of 30 steps .* raise it to"):
        explain_tanks(budget=30)


def test_a_joint_solver_is_refused_where_no_state_can_be_set():
    with pytest.raises(ces.InputError, match=r"needs full tables.*set_state"):
        ces.explain(valves, Tanks, settings=SMALL.replace(solver="joint"))


def test_the_effect_on_the_return_is_that_of_a_plain_loop():
    found = ces.explain(
        valves,
        Tanks,
        seed=3,
        frames=[4, 10],
        settings=SMALL.replace(background_source="own_episode", background=24, effect_swaps=24),
    )
    recorded, returns = np.array(found.trajectory.actions), []
    for first in range(24):
        env, total = Tanks(), 0
        state, _ = env.reset(seed=3)
        for t in range(24):
            action = recorded[t].copy() if t < 10 else valves(state[None])[0]
            if 4 <= t < 10:
                action[0] = recorded[min(first + t - 4, 23), 0]
            state, reward, *_ = env.step(action)
            total += reward
        returns.append(total)
    effect, idle = (found.frames[0].conduct[name].return_effect for name in found.actions)
    assert effect.change == pytest.approx(found.total_reward - np.mean(returns))
    assert effect.low < effect.change < effect.high
    assert effect.until is None
    assert idle.change == pytest.approx(0)


def test_the_users_own_frames_stand_as_given(tmp_path):
    found = ces.explain("cartpole-good", frames=np.array([60, 100, 120]), settings=SMALL)
    assert found.boundaries == [60, 100, 120]
    assert {start for start, *_ in edges_of(found)} == {60, 100}
    ces.save(found, tmp_path)
    assert ces.load(tmp_path).to_dict() == found.to_dict()


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([5], "two or more"),
        ([9, 3], "rising"),
        ([3, 3], "rising"),
        ([-1, 3], "rising"),
        ([0, 2.5], "whole"),
        ("0,9", "whole"),
        ([0, 25], "has 24 steps"),
    ],
)
def test_frames_that_do_not_fit_are_refused(frames, message):
    with pytest.raises(ces.InputError, match=message):
        ces.explain(valves, Tanks, frames=frames)


def test_a_failure_comes_with_a_rescue_that_holds_on_the_stock_env():
    found = ces.explain(
        "lander-poor", seed=3, settings=SMALL.replace(diagnose=True), pictures=False
    )
    rescue, agent, env = found.diagnosis.rescue, ces.load_agent("lander-poor"), gym.make(found.env)
    state, _ = env.reset(seed=3)
    total, step, over = 0, 0, False
    while not over:
        taken_over = rescue.start <= step < rescue.stop
        action = (
            np.float32(rescue.actions[step - rescue.start]) if taken_over else agent([state])[0]
        )
        state, reward, terminated, truncated, _ = env.step(action)
        total, step, over = total + reward, step + 1, terminated or truncated
    assert found.success is False
    assert total == pytest.approx(rescue.total_reward)
    assert total > found.total_reward + 100


@pytest.mark.parametrize(
    "changes", [{"cause_price": 0.085}, {"cause_search": "subsets"}, {"solver": "whole_graph"}]
)
def test_a_setting_that_names_the_search_of_subsets_selects_it(changes):
    assert explain_tanks(**changes).cause_search == "subsets"
