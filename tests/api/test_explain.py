"""Whole explanations of systems whose causes are known."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ces
from ces.core.errors import Notice
from ces.formats.explanation import explanation_json
from ces.games.problem import build_problem
from ces.sampling.subject import open_subject
from tests.toys import Tanks, drive, edges_of, explain_tanks, set_tanks, valves

few = settings(max_examples=6)
seeds = st.integers(0, 999)
TRUE_EDGES = {("s0", "a0"), ("s1", "a1"), ("a0", "s0"), ("a1", "s1")}
TRUE_EDGES |= {("s0", "s0"), ("s1", "s1"), ("s2", "s2")}


@pytest.mark.parametrize(
    "changes", [{}, {"solver": "joint"}, {"solver": "whole_graph"}, {"search": "screened"}]
)
def test_every_solver_finds_the_true_causes(changes):
    explanation = explain_tanks(**changes)
    assert all(frame.causes == {"a0": ["s0"], "a1": ["s1"]} for frame in explanation.frames)
    assert {edge[1:] for edge in edges_of(explanation)} == TRUE_EDGES
    assert explanation.exact == ("search" not in changes)


@few
@given(seeds, st.sampled_from([0, 0.1]))
def test_no_edge_comes_from_an_input_that_is_never_read(seed, price):
    def together(observations):
        left, right, _ = observations.T
        return np.column_stack([np.sin(4 * left * right), np.sign(left * right)])

    prices = {"cause_price": price, "parent_price": price, "price_step": 0, "node_price": 0}
    found = explain_tanks(together, seed=seed, **prices)
    assert {edge[1:] for edge in edges_of(found)} <= TRUE_EDGES | {("s0", "a1"), ("s1", "a0")}
    assert all(causes for frame in found.frames for causes in frame.causes.values())


@few
@given(seeds, st.tuples(*[st.sampled_from([1e-7, 0.3048, 1, 1e6])] * 3))
def test_no_edge_changes_with_a_variables_unit(seed, units):
    def mixing(observations):
        return np.tanh(observations @ [[-1, 0.4], [0.5, -1], [0.3, 0]])

    scaled = explain_tanks(lambda o: mixing(o / units), lambda: Tanks(units=units), seed=seed)
    assert edges_of(scaled) == edges_of(explain_tanks(mixing, seed=seed))


@few
@given(seeds, st.sampled_from(["sampler", "exact"]))
def test_every_node_of_a_thesis_graph_reaches_a_final_state(seed, solver):
    explanation = explain_tanks(preset="thesis", seed=seed, solver=solver, frame_penalty=0.01)
    reaching = set(explanation.states)
    for frame in reversed(explanation.frames):
        assert set(frame.parents) == reaching
        sources = {source for found in frame.parents.values() for source in found}
        assert set(frame.causes) == sources & set(explanation.actions)
        reaching = sources - set(frame.causes) | {s for c in frame.causes.values() for s in c}


@pytest.mark.parametrize("preset", ["faithful", "thesis"])
def test_the_same_seed_gives_the_same_bytes(preset):
    first, again, other = (
        explanation_json(explain_tanks(preset=preset, background_seed=seed)) for seed in (0, 0, 1)
    )
    assert first == again != other


def test_the_thread_count_changes_no_byte(monkeypatch):
    def on(threads):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        small = ces.Settings(background=32, background_episodes=2)
        return explanation_json(ces.explain("lander-good", settings=small, pictures=False))

    assert on("2") == on("1")


def test_the_json_keeps_its_contract():
    data = json.loads(json.dumps(explain_tanks().to_dict(), allow_nan=False))
    assert (data["format"], data["method"], data["seed"], data["exact"]) == (3, "faithful", 0, True)
    assert (data["states"], data["actions"]) == (["s0", "s1", "s2"], ["a0", "a1"])
    assert data["return"] == ces.record(valves, Tanks, set_state=set_tanks).total_reward
    assert {"start", "stop", "causes", "parents", "replay_error"} <= set(data["frames"][0])
    assert (data["frames"][0]["start"], data["frames"][-1]["stop"]) == (0, 24)


def test_a_sole_cause_has_full_strength_and_confidence_and_the_right_direction():
    explanation = explain_tanks()
    edge = next(edge for edge in explanation.frames[0].edges if edge.target == "a0")
    assert (edge.strength, edge.confidence, edge.weak) == (pytest.approx(1), 1, False)
    assert edge.direction.action == pytest.approx(-edge.direction.value)
    assert edge.direction.action_instead == pytest.approx(-edge.direction.instead)


def test_effects_have_the_sign_and_size_of_the_closed_form():
    explanation = explain_tanks(seed=3, max_frames=1, effect_swaps=16)
    small = ces.Settings(**explanation.settings)
    problem = build_problem(
        open_subject(valves, Tanks, set_state=set_tanks), seed=3, settings=small
    )
    extra = problem.episode.actions - problem.background.sequences(24).mean(axis=0)
    changes = 0.1 * 0.98 ** np.arange(24)[::-1] @ extra
    effects = {(e.action, e.state): e.change for e in explanation.frames[0].effects}
    assert effects == pytest.approx({("a0", "s0"): changes[0], ("a1", "s1"): changes[1]})


def test_a_constant_policy_has_no_causes():
    explanation = explain_tanks(lambda observations: np.full((len(observations), 2), 0.3))
    (frame,) = explanation.frames
    assert frame.causes == {"a0": [], "a1": []}
    assert "It keeps a0 at 0.30 (it was never seen to do anything else)." in str(explanation)


def test_a_variable_that_never_moves_is_constant_and_causes_nothing():
    class Stuck(Tanks):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.state[2] = 0
            return self.state.copy(), {}

    explanation = explain_tanks(lambda o: -o[:, :2] + o[:, 2:], Stuck)
    assert explanation.frames[-1].parents["s2"] == []
    assert "s2" in explanation.frames[-1].constant
    assert not any(source == "s2" for _, source, _ in edges_of(explanation))


@pytest.mark.parametrize("preset", ["faithful", "thesis"])
def test_a_one_step_episode_is_explained(preset):
    class Sudden(Tanks):
        def step(self, action):
            return *super().step(action)[:2], True, False, {}

    (frame,) = explain_tanks(env=Sudden, preset=preset).frames
    assert (frame.start, frame.stop, frame.dropped, frame.replay_error) == (0, 1, 0, 0)
    assert any(state in found for state, found in frame.parents.items())


def test_an_action_that_does_nothing_is_explained_and_marked():
    class Disconnected(Tanks):
        def step(self, action):
            return super().step(action * [1, 0])

    explanation = explain_tanks(env=Disconnected)
    for frame in explanation.frames:
        assert frame.causes["a1"] == ["s1"]
        assert not frame.conduct["a1"].on_path
    assert "no path to the outcome" not in str(explanation)


def test_taxi_reads_in_categories():
    small = ces.Settings(background=16, background_episodes=8)
    explanation = ces.explain(drive, "Taxi-v4", settings=small, pictures=False)
    assert explanation.frames[-1].parents["destination"] == ["destination"]
    assert "the passenger is aboard" in " ".join(str(explanation).split())


def test_a_random_agent_gets_a_warning():
    rng = np.random.default_rng(0)
    with pytest.warns(Notice, match="with another action"):
        explain_tanks(lambda o: rng.normal(valves(o)))


def test_a_solver_that_needs_full_tables_is_refused_before_the_work():
    with pytest.raises(ces.InputError, match="needs full tables"):
        explain_tanks(lambda observations: 1 / 0, solver="joint", search="screened")
