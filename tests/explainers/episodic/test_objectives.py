import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ces import Settings
from ces.explainers.episodic.screening import find_candidates
from ces.games.game import all_masks
from ces.games.values import CoalitionValues, shift, sufficiency
from ces.thesis.backward import expected_union, g, h
from tests.explainers.episodic.games import FunctionGame

seeds = st.integers(0, 2**32)
THESIS = Settings.preset("thesis")


def random_game(seed, scale=1.0):
    """Two outputs of four inputs, the last of which is ignored."""
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(3, 2))
    return FunctionGame(
        lambda p: scale * np.tanh(p[..., :3] @ weights),
        rng.normal(size=4),
        rng.normal(size=(16, 4)),
    )


@given(seeds)
def test_the_empty_and_full_subsets_have_their_defined_values(seed):
    game = random_game(seed)
    v, q = shift(game, all_masks(4)), sufficiency(game, all_masks(4))
    assert v[0].tolist() == q[0].tolist() == [0, 0]
    assert v[-1] == pytest.approx(abs(game.function(game.x) - game.function(game.samples).mean(0)))
    assert q[-1].tolist() == [1, 1]


@given(seeds)
def test_an_ignored_input_changes_no_value(seed):
    for objective in (shift, sufficiency):
        values = objective(random_game(seed), all_masks(4))
        assert values[:8] == pytest.approx(values[8:])


@given(seeds, st.sampled_from([1e-9, 1e-3, -7, 1e9]))
def test_sufficiency_has_no_unit(seed, scale):
    plain, scaled = (sufficiency(random_game(seed, s), all_masks(4)) for s in (1, scale))
    assert scaled == pytest.approx(plain, abs=1e-9)


@given(seeds)
def test_the_shift_of_a_linear_function_has_a_closed_form(seed):
    rng = np.random.default_rng(seed)
    weights, x, samples = rng.normal(size=(4, 1)), rng.normal(size=4), rng.normal(size=(9, 4))
    parts = weights[:, 0] * (x - samples.mean(axis=0))
    v = shift(FunctionGame(lambda p: p @ weights, x, samples), all_masks(4))
    assert v[:, 0] == pytest.approx(np.sign(parts.sum()) * all_masks(4) @ parts)


def test_weights_equal_repeating_samples():
    game, counts = random_game(0), np.arange(16) % 3
    repeated = FunctionGame(game.function, game.x, game.samples.repeat(counts, axis=0))
    weighted = CoalitionValues(game, all_masks(4)).sufficiency(counts[None].astype(float))[0]
    assert weighted == pytest.approx(sufficiency(repeated, all_masks(4)))


def test_invalid_samples_are_dropped_and_a_subset_with_none_has_no_score():
    samples = np.array([[1.0, 1], [3, 1], [99, 1]])
    game = FunctionGame(
        lambda p: p[..., :1],
        np.zeros(2),
        samples,
        valid=lambda p: (p[..., 0] < 50) & ((p[..., 1] > 0) | (p[..., 0] == 0)),
    )
    assert shift(game, all_masks(2))[:, 0] == pytest.approx([0, 2, np.nan, 2], nan_ok=True)


def test_rounding_noise_is_no_variation():
    game = random_game(0)
    still = FunctionGame(lambda p: 5 + 1e-7 * p[..., :1], game.x, game.samples)
    assert CoalitionValues(still, all_masks(4)).constant.all()


@given(st.integers(0, 6), st.integers(0, 20))
def test_g_and_h_are_positive_and_falling(actions, states):
    assert h(states, THESIS) > h(states + 1, THESIS) > 0
    if actions + states:
        here = g(actions, states, THESIS)
        assert here > g(actions + 1, states, THESIS) > 0
        assert here > g(actions, states + 1, THESIS) > 0
    else:
        assert g(actions, states, THESIS) == 0


@given(st.integers(1, 8), st.integers(0, 8), st.integers(1, 6))
def test_the_appendix_formula_matches_simulation(pool, size, draws):
    size = min(size, pool)
    members = np.random.default_rng(0).random((4000, draws, pool)).argsort(axis=-1) < size
    simulated = members.any(axis=1).sum(axis=1).mean()
    assert expected_union(size, pool, draws) == pytest.approx(simulated, abs=0.07)


def wide_game():
    """Thirty inputs. Output 0 adds two of them; output 1 needs two together."""
    rng = np.random.default_rng(1)
    return FunctionGame(
        lambda p: np.stack([p[..., 3] + p[..., 17], p[..., 5] * p[..., 29], p.sum(-1)], -1),
        np.full(30, 1.5),
        rng.normal(size=(32, 30)),
    )


def test_screening_keeps_the_inputs_that_matter_and_no_others():
    candidates = find_candidates(wide_game(), [0, 1], Settings())
    widest = [candidates.subsets[candidates.allowed[:, o]].max() for o in (0, 1)]
    assert widest == [1 << 3 | 1 << 17, 1 << 5 | 1 << 29]
    assert not candidates.complete


def test_screening_keeps_to_its_budget():
    game = wide_game()
    find_candidates(game, [0, 1, 2], Settings(subset_budget=20))
    assert game.asked <= 2 * 31 + 20 + 1
