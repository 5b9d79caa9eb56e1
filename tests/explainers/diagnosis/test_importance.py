import numpy as np
import pytest
from gymnasium import spaces

import ces
from ces.explainers.diagnosis.importance import score_steps
from ces.games.problem import build_problem
from ces.sampling.subject import open_subject
from tests.explainers.diagnosis.worlds import Door, idle


class Toll(Door):
    """200 steps, of which those in `tolls` charge for each unit of action."""

    observation_space = spaces.Box(0, 200, (1,), np.float32)

    def __init__(self, tolls):
        super().__init__(spaces.Box(0, 1, (1,), np.float64))
        self.tolls = tolls

    def step(self, action):
        reward = -self.tolls.get(self.t, 0) * action[0]
        self.t += 1
        return np.float32([self.t]), reward, False, self.t == 200, {}


def still(observations):
    return np.zeros((len(observations), 1))


def importance(agent, env, **options):
    return np.array(ces.diagnose(agent, env, habits=False, **options).importance)


def test_a_step_that_alone_moves_the_return_has_the_mean_move_and_far_ones_have_none():
    found = importance(idle, lambda: Door(window=[17]))
    # Half of the draws turn the key. Windows of 1, 2 and 4 steps spread that over its neighbours.
    shares = [max(0, 1 - abs(t - 17) / width) for t in range(30) for width in (1, 2, 4)]
    assert found == pytest.approx(5 * np.reshape(shares, (30, 3)).mean(axis=1))


def test_steps_that_matter_only_together_are_found():
    def busy(observations):
        return idle(observations) + 1

    assert sorted(importance(busy, Door).argsort()[-3:]) == [16, 17, 18]


def test_wide_windows_are_narrowed_to_the_steps_that_matter():
    tolls = {3: 8.0, 101: 2.0, 198: 4.0}
    problem = build_problem(
        open_subject(still, lambda: Toll(tolls)),
        settings=ces.Settings(background=2, background_episodes=2, budget=10**6),
    )
    found = score_steps(problem)
    for step, toll in tolls.items():
        assert found[max(step - 20, 0) : step + 20].argmax() == min(step, 20)
        # A uniform action has a mean of a half, and eight even draws miss it by under a sixteenth.
        assert found[step] == pytest.approx(toll / 2, rel=1 / 8)


def test_a_success_has_importance_and_nothing_to_rescue():
    found = ces.diagnose("taxi-good", habits=False, pictures=False)
    assert found.success and min(found.importance) > 0
    assert (found.turning_point, found.rescue, found.rescue_search) == (None, None, None)


def test_the_explanation_of_a_success_measures_importance_in_wider_windows():
    whole = ces.diagnose("mountaincar-good", habits=False)
    brief = ces.explain("mountaincar-good", background=8, pictures=False).diagnosis
    assert whole.success and brief.window > whole.window and not brief.omitted
    assert np.corrcoef(brief.importance, whole.importance)[0, 1] > 0.7
