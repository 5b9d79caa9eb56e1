"""Frame fidelity, against a plain loop on the env."""

import numpy as np
from pytest import approx

from ces.core.seeds import generator
from ces.games.rollouts import MaskedRollouts
from ces.metrics.fidelity import CLEAR, FrameFidelity
from tests.cases import TRUE_CAUSES, WRONG_CAUSES, read, tanks
from tests.toys import Tanks, valves


def blinded_by_hand(pool, frame, sees):
    """The episode's mean return when the first valve sees only the states marked in `sees`."""
    draws = generator("fidelity", 0, frame).integers(len(pool.pool_states), size=(8, 4))
    returns = np.zeros(8)
    for repeat, others in enumerate(pool.pool_states[draws]):
        env = Tanks(8)
        state, _ = env.reset(seed=0)
        for step in range(8):
            action = valves(state[None])[0]
            if step // 4 == frame:
                action[0] = valves(np.where(sees, state, others[step % 4])[None])[0, 0]
            state, reward, *_ = env.step(action)
            returns[repeat] += reward
    return returns.mean()


def test_its_terms_are_those_of_a_plain_loop():
    problem, pool = tanks()
    causes = np.ones((1, 2, 2, 3), bool)
    causes[:, :, 0, 0] = False
    whole = problem.episode.total_reward
    expected = sum(abs(blinded_by_hand(pool, frame, [0, 1, 1]) - whole) for frame in range(2))
    terms = FrameFidelity(MaskedRollouts(problem, pool))
    assert terms.errors(causes) == approx([expected]) and terms.return_gap()[0] == approx(expected)


def test_a_set_is_rolled_out_once():
    problem, pool = tanks()
    terms, causes = FrameFidelity(MaskedRollouts(problem, pool)), np.eye(2, 3, dtype=bool)[None]
    terms.in_frame(0, causes)
    spent = problem.world.counter.total
    terms.in_frame(0, causes)
    assert problem.world.counter.total == spent


def test_true_causes_score_one_and_wrong_ones_zero():
    true, wrong = read("frame_fidelity", TRUE_CAUSES, WRONG_CAUSES)
    assert (true["frame_fidelity"], wrong["frame_fidelity"]) == approx((1, 0))
    assert true["frame_fidelity_signal"] > CLEAR


def test_an_agent_that_blinding_helps_is_measured_all_the_same():
    def poor(observations):
        return observations[:, :2]

    problem, pool = tanks(poor)
    terms = FrameFidelity(MaskedRollouts(problem, pool))
    true = np.tile(np.eye(2, 3, dtype=bool), (1, 2, 1, 1))
    assert terms.errors(true) == approx([0])
    assert terms.errors(~true)[0] == approx(terms.return_gap()[0]) and terms.return_gap()[0] > 0.1
