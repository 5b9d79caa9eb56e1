"""Discovered graphs against graphs derived from the dynamics."""

import gymnasium as gym
import numpy as np
import pytest

import ces
from ces.core.settings import Settings
from ces.engines import open_access
from ces.envs.blueprints import draw_blueprint
from ces.envs.generated import ENV_ID
from ces.explainers.baselines.influence import influence
from ces.explainers.influence.discovery import discover, reward_nodes
from ces.explainers.influence.learning import choices_for, known_graph, learn
from ces.explainers.influence.transitions import Transitions, explore
from ces.explainers.view import ProblemView
from ces.games.problem import build_problem
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from tests.toys import Tanks, set_tanks, valves


def discovered(agent, env=None, kwargs=None, engine="gymnasium"):
    subject = open_subject(agent, env, kwargs)
    episode = record_episode(subject, 0)
    choices = choices_for(subject.world, episode, None)
    episodes = explore(subject, choices, 600)
    simulator = open_access(subject.world, episode, engine)
    data, rewards = Transitions.of(episodes), reward_nodes(episodes)
    graph = discover(subject.adapter, simulator, episode, data, choices, rewards)
    return graph, known_graph(subject.world, episode)


@pytest.mark.parametrize(
    "agent", ["cartpole-poor", "mountaincar-good", "acrobot-good", "taxi-good"]
)
def test_the_built_in_graphs_are_what_the_simulator_shows(agent):
    found, derived = discovered(agent)
    assert np.array_equal(found.acts, derived.acts)
    assert np.array_equal(found.reads, derived.reads)


@pytest.mark.parametrize(("index", "discrete"), [(0, True), (1, True), (2, False)])
def test_a_generated_worlds_graph_and_reward_nodes_are_found(index, discrete):
    plan = draw_blueprint(index, discrete)
    found, _ = discovered(plan.controller, ENV_ID, {"index": index, "discrete": discrete})
    assert np.array_equal(found.adjacency[:, :7], plan.parents()[:, :7])
    assert np.array_equal(found.adjacency[:, 7], plan.parents()[:, 7:].any(axis=1))
    assert set(found.rewards) & set(plan.core[:2]) and plan.distractor not in found.rewards


@pytest.mark.parametrize(("agent", "missed"), [("cartpole-poor", 1), ("taxi-good", 3)])
def test_with_no_state_set_the_actions_edges_are_found_and_no_false_parent(agent, missed):
    """Inference misses a faint term, and Taxi's walls and pick-ups, which matter in few states."""
    found, derived = discovered(agent, engine="replay")
    assert found.source == "inferred"
    assert np.array_equal(found.acts, derived.acts)
    ours, truth = found.reads.any(axis=0), derived.reads.any(axis=0)
    assert not (ours & ~truth).any()
    assert (truth & ~ours).sum() <= missed


@pytest.mark.parametrize("set_state", [set_tanks, None])
def test_a_group_is_one_node_whose_members_each_follow_their_equation(set_state):
    subject = open_subject(valves, Tanks, set_state=set_state, groups={"pair": [1, 2]})
    episode = record_episode(subject, 0)
    access = open_access(subject.world, episode)
    model = learn(subject, access, episode, None, regressor="linear", transitions=600)
    assert model.graph.adjacency.tolist() == [[True, False, True], [False, True, True]]
    path = model.unroll(episode.states[:1], episode.actions[None])[0]
    assert path == pytest.approx(episode.states, abs=1e-4)


def test_a_masked_action_is_never_played():
    class Stairs(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.floor = 0
            return 0, {}

        def action_masks(self):
            return np.array([self.floor > 0, self.floor < 3])

        def step(self, action):
            assert self.action_masks()[action]
            self.floor += 1 if action else -1
            return self.floor, float(self.floor), False, False, {}

    def climb(floors, action_masks):
        return (floors < 2).astype(int)

    env = gym.wrappers.TimeLimit(Stairs(), 12)
    answer = ces.why(climb, env, step=1, transitions=200)
    assert answer.to_dict()["predicted"] == {"action": [2], "foil": [0]}
    assert answer.to_dict()["later"]["steps"] == 1  # the recorded step down would leave floor 0


WITH_GRAPHS = ["CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Taxi-v4"]


@pytest.mark.parametrize("env", [*WITH_GRAPHS, "LunarLander-v3", "LunarLanderContinuous-v3"])
def test_every_built_in_graph_fits_its_env(env):
    subject = open_subject(lambda _: np.zeros((1, *subject.world.env.action_space.shape)), env)
    assert known_graph(subject.world, record_episode(subject, 0)).source == "built-in"


def test_the_explainer_names_only_parents_that_exist():
    settings = Settings.preset("faithful", background=8, background_episodes=4, engine="gymnasium")
    problem = build_problem(open_subject("cartpole-poor", None), settings=settings)
    edges = influence(ProblemView(problem))
    assert {frame for frame, *_ in edges} == set(range(len(problem.grouping.spans)))
    into_angle = {source for _, source, target, _ in edges if target == "angle"}
    assert into_angle == {"angle", "spin", "push"}
