from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.envs.box2d import lunar_lander

from ces.auditing.scoring import score
from ces.benchmark.subjects import benchmark_agent, heuristic
from ces.explainers.episodic import solve
from tests.cases import posed, values

STATES, OTHERS = np.random.default_rng(0).normal(0, 0.1, (2, 500, 8))
STATES[:, 6:], OTHERS[:, 6:] = STATES[:, 6:] > 0.1, OTHERS[:, 6:] > 0.1


def reads(agent):
    changed = [agent(np.where(one, OTHERS, STATES)) != agent(STATES) for one in np.eye(8)]
    return np.any(changed, axis=1).T


def test_the_batch_controller_is_gymnasiums():
    env = SimpleNamespace(unwrapped=SimpleNamespace(continuous=True))
    for states in STATES, STATES * [10, 10, 10, 1, 10, 1, 1, 1]:
        expected = [lunar_lander.heuristic(env, state) for state in states]
        np.testing.assert_allclose(heuristic(states), expected, atol=1e-12)


def test_its_stated_causes_are_what_it_reads():
    assert (benchmark_agent("heuristic").known.causes(None, 0, 1) == reads(heuristic)).all()


@pytest.mark.parametrize("how", ["leans", "ignores"])
def test_a_fault_changes_one_dependence_and_no_other(how):
    subject = benchmark_agent(f"heuristic-{how}")
    fault = subject.known.planted
    assert np.argwhere(reads(subject.agent) != reads(heuristic)).tolist() == [[*fault[:2]]]
    assert reads(subject.agent)[fault[:2]] == fault.leans == (how == "leans")


@pytest.mark.parametrize("name", ["generated-0-leans", "generated-0-ignores"])
def test_planted_faults_show(name):
    problem, fresh, known = posed(name)
    rows = score(solve(problem), problem, fresh=fresh, measures=["faults"], known=known)
    assert values(rows) == {"fault_detection": 1}
