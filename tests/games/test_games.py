import numpy as np
import pytest

import ces
from ces.core.errors import Notice
from ces.core.grouping import Grouping
from ces.games.dynamics import DynamicsGame
from ces.games.game import all_masks
from ces.games.problem import build_problem
from ces.games.values import sufficiency
from ces.sampling.subject import open_subject
from tests.toys import Tanks, balance, set_tanks, swing_up, valves

SMALL = ces.Settings(background=6, background_episodes=3)


def tanks(settings=SMALL, agent=valves):
    grouping = Grouping.shared([0, 5, 24], 2)
    return build_problem(
        open_subject(agent, Tanks, set_state=set_tanks), settings=settings, grouping=grouping
    )


@pytest.mark.parametrize("held", ["recorded", "mean"])
def test_the_dynamics_table_equals_a_plain_loop(held):
    problem = tanks(SMALL.replace(frame_actions=held))
    episode, background = problem.episode, problem.background
    values = problem.dynamics_game(1).evaluate(all_masks(5)).values
    for subset, mask in enumerate(all_masks(5)):
        for b, (sample, swaps) in enumerate(
            zip(background.states, background.sequences(19), strict=True)
        ):
            env = Tanks()
            env.reset()
            env.state = np.where(mask[:3], episode.states[5], sample)
            for t in range(19):
                if held == "mean":
                    env.step(np.where(mask[3:], episode.actions[5:].mean(axis=0), swaps[0]))
                else:
                    env.step(np.where(mask[3:], episode.actions[5 + t], swaps[t]))
            assert values[subset, b] == pytest.approx(env.state)


def test_the_policy_table_equals_a_plain_loop():
    problem = tanks()
    values = problem.policy_game(1).evaluate(all_masks(3)).values
    real = problem.episode.states[problem.policy_steps(1, 0)]
    for subset, mask in enumerate(all_masks(3)):
        for b, sample in enumerate(problem.background.states):
            assert values[subset, b] == pytest.approx(
                valves(np.where(mask, real, sample)).T.ravel()
            )


def test_the_thesis_examines_the_step_nearest_the_mean():
    problem = tanks(SMALL.replace(policy_at="nearest_mean"))
    series = problem.episode.actions[5:, 1]
    assert problem.policy_steps(1, 1) == [5 + np.abs(series - series.mean()).argmin()]


def test_rolling_past_the_end_keeps_the_cart_from_causing_the_poles_angle():
    def reach_of_x(roll_past_end):
        settings = SMALL.replace(engine="gymnasium", roll_past_end=roll_past_end)
        problem = build_problem(open_subject(balance, "CartPole-v1"), settings=settings)
        problem.background.pool_states[:, :2] = 2.35, 1.5  # about to leave the track
        with_x, without = sufficiency(problem.dynamics_game(0), all_masks(5)[[0b11101, 0b11100]])
        return abs(with_x[2] - without[2])

    assert reach_of_x(True) == 0 < reach_of_x(False)


def test_tables_are_cached_by_content_and_damage_is_noticed(tmp_path, monkeypatch):
    def table(**changes):
        settings = SMALL.replace(engine="gymnasium", **changes)
        problem = build_problem(
            open_subject(swing_up, "Pendulum-v1"), settings=settings, cache=tmp_path
        )
        return problem.dynamics_game(0).evaluate(all_masks(3)).values.tobytes()

    first = table()
    (path,) = tmp_path.iterdir()
    with monkeypatch.context() as patch:
        patch.delattr(DynamicsGame, "evaluate")
        assert table(parent_price=0.5) == first
    assert table(background_seed=1) != first
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.warns(Notice, match="damaged"):
        assert table() == first
