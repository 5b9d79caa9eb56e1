"""Every claim holds of the trajectory, the policy and the simulator."""

from collections import Counter
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.agents.released import manifest
from ces.core.variables import Variable
from ces.explainers.episodic.directions import find_lean
from ces.render.claims.courses import Course, Route, Shares
from ces.render.claims.cycles import find_cycle
from ces.render.claims.evidence import Evidence
from ces.render.claims.reasons import Pull
from ces.sampling.subject import open_subject
from tests.render.checker import Checker, claims_of
from tests.toys import Tanks, explain_tanks, valves

SMALL = ces.Settings(
    background=8, background_episodes=2, bootstrap=0, effect_swaps=4, redraws=2, diagnose=False
)


def checked(agent, seed, budget=60_000):
    """Explain an episode, replay it in a plain loop, and check all that is claimed of it."""
    agent = ces.load_agent(agent)
    explanation = ces.explain(agent, seed=seed, settings=SMALL, pictures=False, budget=budget)
    subject = open_subject(agent, None)
    env = gym.make(explanation.env, **explanation.env_kwargs)
    observations, over = [env.reset(seed=seed)[0]], False
    while not over:
        observation, _, *ends, _ = env.step(agent(np.array(observations[-1:]))[0])
        observations, over = [*observations, observation], any(ends)
    rows = subject.adapter.to_states(np.array(observations))  # with the members of groups
    rows[:, : len(explanation.states)] = explanation.trajectory.states
    np.testing.assert_allclose(subject.adapter.to_observations(rows), observations, atol=1e-4)
    return Checker(explanation, subject.policy, rows).check_all(), len(str(explanation).split("\n"))


@pytest.mark.parametrize(
    ("agent", "kinds"),
    [
        ("lander-poor", {"Pull", "Side", "Arrival", "Extreme", "Worth"}),
        ("cartpole-poor", {"Shares", "Pull", "Course"}),
        ("taxi-good", {"Route", "Switch", "Reads"}),
        ("pendulum-good", {"Course", "Route", "Pull"}),
    ],
)
def test_the_claims_of_a_few_agents_hold(agent, kinds):
    assert kinds <= set(checked(agent, 0, 10_000 if agent == "taxi-good" else 60_000)[0])


@pytest.mark.slow
@pytest.mark.parametrize("agent", manifest())
def test_the_claims_of_every_released_agent_hold_on_ten_unseen_episodes(agent):
    budget = 12_000 if agent.startswith(("hopper", "inverted", "walker", "taxi")) else 60_000
    found, lines = zip(*(checked(agent, seed, budget) for seed in range(500, 510)), strict=True)
    counts = sum(found, Counter())
    print(f"{agent}: {counts.total()} claims, up to {max(lines)} lines; {dict(counts)}")
    assert counts["Pull"] + counts["Switch"] > 0


def test_the_checker_catches_false_claims():
    explanation = explain_tanks(seed=3)
    checker, claims = Checker(explanation, valves), claims_of(explanation)
    checker.check_all()
    pull = next(claim for claim in claims if isinstance(claim, Pull))
    fall = next(c for c in claims if isinstance(c, Course) and c.shape == "falls")
    for false in (
        replace(pull, toward=-pull.toward),
        replace(fall, shape="rises"),
        replace(fall, shape="holds"),
        replace(fall, stop=fall.stop - 1),
    ):
        with pytest.raises(AssertionError):
            checker.check(false)


def test_a_stated_effect_on_the_return_has_the_sign_that_a_plain_loop_finds():
    explanation = explain_tanks(seed=3, effect_swaps=16)
    frame = explanation.frames[0]

    def play(seed, plan=()):
        env, total, taken = Tanks(), 0.0, []
        observation, _ = env.reset(seed=seed)
        for step in range(env.steps):
            action = valves(observation[None])[0]
            action[0] = plan[step] if step < len(plan) else action[0]
            observation, reward, *_ = env.step(action)
            total, taken = total + reward, [*taken, action[0]]
        return total, taken

    elsewhere = [play(seed)[1][seed % 12 :][: frame.stop] for seed in range(100, 160)]
    change = play(3)[0] - np.mean([play(3, plan)[0] for plan in elsewhere])
    effect = frame.conduct["a0"].return_effect
    assert effect.low > 0 and change == pytest.approx(effect.change, rel=0.5)


def test_a_direction_that_holds_in_only_part_of_a_frame_is_not_stated():
    nudges, action = np.linspace(-1, 1, 5)[:, None], Variable("a")
    assert find_lean(action, nudges * np.ones(20), 1.0).higher == 1
    assert find_lean(action, nudges * np.repeat([1, -0.2], [15, 5]), 1.0) is None
    assert find_lean(action, nudges**2 * np.ones(20), 1.0) is None
    assert find_lean(action, np.zeros((5, 20)), 1.0) is None


def test_shares_do_not_alias_with_a_period_of_two(make_explanation):
    explanation = make_explanation(frames=1, length=12, actions=["push"], labels=["left", "right"])
    explanation.trajectory.actions[:] = [[step % 2] for step in range(12)]
    (told,) = {repr(c): c for c in claims_of(explanation) if isinstance(c, Shares | Route)}.values()
    assert (told.shares, told.alternates) == ({"left": 0.5, "right": 0.5}, True)


def test_a_cycle_is_counted_and_noise_is_none(make_explanation, make_gait):
    cycle = find_cycle(Evidence(make_gait()))
    assert cycle.lengths == [30] * 9
    Checker(make_gait(), None).check(cycle)
    noisy = make_explanation(frames=12, length=25)
    noisy.trajectory.actions[:] = np.random.default_rng(1).normal(size=(300, 2)).tolist()
    assert find_cycle(Evidence(noisy)) is None
