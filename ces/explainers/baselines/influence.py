"""An action influence model as an explainer of parents, for the leaderboard."""

import gymnasium as gym
import numpy as np

from ces.core.features import mix
from ces.core.seeds import generator
from ces.core.variables import differences
from ces.envs import open_env
from ces.explainers.influence.choices import Choices
from ces.explainers.influence.discovery import graph_from_trials, swap_trials
from ces.explainers.influence.learning import TRANSITIONS, built_in_graph
from ces.explainers.influence.model import InfluenceModel
from ces.explainers.influence.transitions import Transitions
from ces.explainers.view import ProblemView

_SAMPLES = 32


def influence(view: ProblemView) -> list[tuple[int, str, str, float]]:
    """(frame, source, target state, score): how far the learned equations, unrolled over the frame,
    move the target when the source alone comes from the background, in standard deviations.
    """
    if any(view.kinds[action] != "categorical" for action in view.actions):
        raise NotImplementedError("action influence models need discrete actions")
    if view.episode.states.shape[1] != len(view.states):
        raise NotImplementedError("action influence models need one column for each state")
    episode, background, model = view.episode, view.pool, _fit(view)
    targets, sources = view.states, view.states + view.actions
    donors = background.states[:_SAMPLES]
    # (1 + sources, 1, sources): row 0 swaps nothing.
    swapped = np.eye(1 + len(sources), len(sources), -1, dtype=bool)[:, None]
    scale = np.where(model.spread > 0, model.spread, np.inf)
    edges = []
    for frame, (start, stop) in enumerate(view.frames):
        states = mix(
            view.state_variables, ~swapped[..., : len(targets)], episode.states[start], donors
        )
        plans = np.where(
            swapped[..., None, len(targets) :],
            background.sequences(stop - start)[:_SAMPLES],
            episode.actions[start:stop],
        )
        ends = model.unroll(np.concatenate(states), np.concatenate(plans))[:, -1]
        ends = ends.reshape(states.shape)
        gaps = differences(view.state_variables, ends[1:], ends[:1]) / scale
        scores = np.sqrt(np.mean(gaps**2, axis=1))
        edges += [
            (frame, sources[source], targets[target], float(scores[source, target]))
            for source, target in np.argwhere(scores > 1e-9)
        ]
    return edges


def _fit(view: ProblemView) -> InfluenceModel:
    """Learn from the background's episodes. A graph that isn't built in is found by trial."""
    variables, episode, pool = view.state_variables, view.episode, view.pool
    rows = np.flatnonzero(pool.last > np.arange(len(pool.last)))[:TRANSITIONS]
    data = Transitions(pool.pool_states[rows], pool.pool_actions[rows], pool.pool_states[rows + 1])
    if not len(rows):
        data = Transitions(episode.states[:-1], episode.actions, episode.states[1:])
    is_known = view.is_stock and view.env in gym.registry
    name = open_env(view.env).adapter.influence_graph if is_known else None
    if (graph := built_in_graph(name, variables, view.action_variables, {})) is None:
        choices, rng = Choices(view.action_variables, {}), generator("discovery", 0)

        def legal(states: np.ndarray) -> np.ndarray:
            return np.ones((len(choices), len(states)), bool)

        length = len(episode.actions)
        trials = swap_trials(view.rollout, legal, variables, length, data, choices, rng)
        graph = graph_from_trials(trials, variables, data, choices, tuple(range(len(variables))))
    return InfluenceModel.fit(graph, data, "auto")
