import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import ces
from ces.engines import open_access
from ces.explainers.diagnosis import find_habits
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from tests.explainers.diagnosis.worlds import Target, play


def guesser(gain=1.0, offset=0.0):
    return lambda observations: gain * observations[:, :1] + offset


@pytest.mark.parametrize(("gain", "offset"), [(-1, 0), (3, 0), (0.3, 0), (1, 1.4), (-2, 0)])
def test_the_first_habit_undoes_a_miscalibration(gain, offset):
    habit = ces.diagnose(guesser(gain, offset), Target).habits[0]
    assert habit.state == "s0" and habit.total_reward > 0.05 * habit.return_before
    assert gain * habit.gain == pytest.approx(1, abs=0.15)
    assert gain * habit.offset + offset == pytest.approx(0, abs=0.2)


def test_the_figures_are_those_of_a_plain_loop_on_seeds_that_did_not_choose():
    agent = guesser(3)
    found = ces.diagnose(agent, Target)
    habit, seeds = found.habits[0], found.habit_search.confirming_seeds
    assert not set(seeds) & set(found.habit_search.choosing_seeds)
    assert all(1_000 <= seed < 10_000 for seed in seeds + found.habit_search.choosing_seeds)

    def by_hand(observations):
        return agent(observations * [habit.gain, 1] + [habit.offset, 0])

    before, after, mended = (
        np.array([play(player, Target(), seed)[0] for seed in seeds])
        for player in (agent, by_hand, found.mended())
    )
    assert [habit.return_before, habit.total_reward] == pytest.approx([before.mean(), after.mean()])
    assert habit.interval == pytest.approx(
        tuple(stats.ttest_rel(after, before).confidence_interval())
    )
    assert mended == pytest.approx(after)


def test_luck_is_seldom_taken_for_a_habit():
    """No correction gains anything here, though the best of them always seems to."""
    subject = open_subject(lambda o: o.sum(axis=1), lambda: Target(steps=1, miss=0, luck=1))
    access = open_access(subject.world, record_episode(subject, 0))
    runs = [find_habits(subject, access, subject.budget(), draw=draw) for draw in range(30)]
    assert sum(bool(run.search.finalists) for run in runs) >= 25
    assert sum(bool(run.habits) for run in runs) <= 2


def test_an_agent_at_its_best_has_none_to_mend():
    found = ces.diagnose(guesser(), Target)
    assert found.habits == [] and "None of the" in str(found)
    with pytest.raises(ces.InputError, match="none was found"):
        found.mended()


def test_an_angle_is_corrected_as_the_agent_is_shown_it():
    good = ces.load_agent("pendulum-good")
    found = ces.diagnose(lambda o: good(o * np.float32([1, -1, 1])), good.env_id, pictures=False)
    assert found.habits[0].state == "angle" and found.habits[0].gain < 0
    env = gym.make(good.env_id)
    assert play(found.mended(), env, 0)[0] > play(good, env, 0)[0] - 150 > found.total_reward


def test_a_group_is_corrected_as_a_whole():
    found = ces.diagnose(guesser(-1), Target, groups={"both": [0, 1]})
    assert found.habits[0].state == "both"
    assert found.mended()(np.array([[2.0, 7.0]])).item() == pytest.approx(2, abs=0.3)


def test_categories_take_no_gain_or_offset():
    found = ces.diagnose("taxi-good", pictures=False)
    assert found.habit_search.states == found.habits == found.suspects == []


class FewStarts(Target):
    def __init__(self, starts):
        super().__init__(steps=12)
        self.starts = starts

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed % self.starts)


def test_an_env_with_one_episode_confirms_no_habit():
    with pytest.warns(UserWarning, match="same episode"):
        found = ces.diagnose(guesser(3), lambda: FewStarts(1), budget=30_000)
    assert (found.habits, found.habit_search.distinct) == ([], 1)
    assert found.habit_search.unconfirmed.state == "s0"


def test_episodes_that_are_alike_count_once_in_the_interval():
    found = ces.diagnose(guesser(3), lambda: FewStarts(12), budget=50_000)
    seeds, env = found.habit_search.confirming_seeds, FewStarts(12)
    assert found.habit_search.distinct == len({seed % 12 for seed in seeds})
    gains = [play(found.mended(), env, s)[0] - play(guesser(3), env, s)[0] for s in seeds]
    as_if_all_differed = np.ptp(stats.ttest_1samp(gains, 0).confidence_interval())
    assert np.ptp(found.habits[0].interval) > 1.4 * as_if_all_differed
