from itertools import pairwise

import numpy as np
import pytest

from ces.core.settings import Settings
from ces.explainers.episodic import solve
from ces.games.game import all_masks
from ces.games.problem import build_problem
from ces.games.values import shift
from ces.sampling.subject import open_subject
from experiments.ablation.readings import in_contact, reread
from experiments.ablation.shapes import action_fit, describe, shared_edges
from experiments.ablation.variants import Reading


@pytest.fixture(scope="module")
def problem():
    settings = Settings.preset("thesis", frame_solver="exact", background=8, background_episodes=2)
    return build_problem(open_subject("lander-good", None), settings=settings.replace(draws=10))


def test_the_buffers_mean_replaces_the_expectation(problem):
    game = reread(problem, Reading(expectation="buffer")).dynamics_game(0)
    everything = np.ones((1, 10), bool)
    height = game.evaluate(everything).values[0, 0, 1]
    expected = abs(height - problem.background.pool_states[:, 1].mean())
    assert shift(game, everything)[0, 1] == pytest.approx(expected)


def test_each_subset_has_samples_of_its_own_in_any_batch(problem):
    game, masks = reread(problem, Reading(samples_per_subset=3)).policy_game(0), all_masks(8)
    valid = game.evaluate(masks).valid
    assert valid.sum(axis=1).tolist() == [8] + [3] * 255
    assert len(np.unique(valid, axis=0)) > 20
    assert np.array_equal(game.evaluate(masks[[77, 5]]).valid, valid[[77, 5]])


def test_the_background_reaches_the_share_in_contact(problem):
    many = build_problem(
        open_subject("lander-good", None), settings=problem.settings.replace(background=4000)
    )
    background = reread(many, Reading(contact_share=0.44)).background
    assert in_contact(background)[background.rows].mean() == pytest.approx(0.44, abs=0.03)


def test_noisy_actions_stay_within_their_bounds(problem):
    actions = reread(problem, Reading(action_noise=0.5)).background.pool_actions
    assert np.abs(actions).max() == 1
    assert 0.3 < (actions - problem.background.pool_actions).std() < 0.5


def test_the_fit_is_the_share_of_variance_that_the_pieces_tell(problem):
    told = solve(problem)
    errors = [
        1
        - sum(np.var(series[a:b]) * (b - a) for a, b in pairwise(own))
        / (np.var(series) * len(series))
        for series, own in zip(problem.episode.actions.T, problem.grouping.own, strict=True)
    ]
    assert action_fit(told) == pytest.approx(np.mean(errors))


def test_the_counts_follow_the_causes_and_edges(problem):
    told = solve(problem)
    first, *rest = told.frames
    bare = [frame.model_copy(update={"causes": {}, "edges": []}) for frame in rest]

    def with_causes(*causes):
        edges = [first.edges[0].model_copy(update={"source": cause}) for cause in causes]
        frame = first.model_copy(update={"causes": {"main": list(causes)}, "edges": edges})
        return told.model_copy(update={"frames": [frame, *bare]})

    found = {row["metric"]: row["value"] for row in describe(with_causes("x", "y"), problem)}
    assert found["explained_frames"] == 1 / len(told.frames) < 1
    assert (found["causes_when_explained"], found["like_the_figures"]) == (2, 0)
    both, either = shared_edges(with_causes("x", "y"), with_causes("y", "vy"))
    assert (both, either) == (first.stop, 3 * first.stop)
