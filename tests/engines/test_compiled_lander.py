"""The compiled lander, with stock Gymnasium as its oracle."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.envs.box2d import lunar_lander

from ces.engines import open_access
from ces.engines.compiled import compile_for
from ces.engines.lander import parts
from ces.engines.stock import StockSimulator
from ces.games.dynamics import DynamicsGame
from ces.games.game import all_masks
from ces.sampling.recording import record_episode, record_pool
from ces.sampling.subject import open_subject
from tests.landers import fall, open_lander, replay, stray, touchdown

WINDY = {"enable_wind": True, "wind_power": 10.0, "gravity": -7.0}


@pytest.fixture(scope="module")
def landing():
    subject = open_lander()
    return subject.world, record_episode(subject, 1), record_pool(subject, 6, 0)


def table(simulator, episode, start, stop, background):
    """(256, 8): each subset's mean end state over its valid samples, in standard deviations."""
    real, swaps = episode.actions[start:stop], background.sequences(stop - start)
    game = DynamicsGame(
        simulator, episode, start, background, real, swaps, past_end=False, drop_invalid=True
    )
    masks = np.ones((256, 10), bool)
    masks[:, game.layout.live] = all_masks(8)
    values, valid = game.evaluate(masks)
    means = (values * valid[..., None]).sum(axis=1) / valid.sum(axis=1, keepdims=True)
    return means[:, [0, 1, 2, 3, 4, 5, 7, 9]] / background.state_spread


@pytest.mark.parametrize("frame", ["start", "fall", "approach", "touchdown", "bounce", "rest"])
def test_engines_differ_less_than_two_background_draws_do(landing, frame):
    world, episode, pool = landing
    contact = touchdown(episode)
    start = {
        "start": 0,
        "fall": 50,
        "approach": contact - 30,
        "touchdown": contact - 5,
        "bounce": contact + 5,
        "rest": len(episode) - 12,
    }[frame]
    rng, span = np.random.default_rng(0), (episode, start, start + 12)
    same, other = (replace(pool, rows=rng.choice(pool.rows, 16)) for _ in range(2))
    compiled = table(compile_for(world), *span, same)
    engines = np.sqrt(np.mean((compiled - table(StockSimulator(world), *span, same)) ** 2, axis=0))
    draws = np.sqrt(np.mean((compiled - table(compile_for(world), *span, other)) ** 2, axis=0))
    assert (engines <= draws).all()  # for every variable
    assert np.linalg.norm(engines) < 0.2 * np.linalg.norm(draws)


@pytest.mark.parametrize(
    ("pilot", "kwargs"),
    [(None, {}), (None, WINDY), (None, {"continuous": False}), (fall, {}), (stray, WINDY)],
    ids=["landing", "wind", "discrete", "crash", "off screen"],
)
def test_recorded_frames_replay(pilot, kwargs):
    subject = open_lander(pilot, **kwargs)
    simulator = compile_for(subject.world)
    for seed in range(3):
        episode = record_episode(subject, seed)
        misses = [replay(simulator, episode, t, t + 25) for t in range(0, len(episode), 10)]
        assert np.median(misses) < 0.001
        if pilot is None:
            assert (
                replay(simulator, episode, touchdown(episode) - 5, touchdown(episode) + 20) < 0.05
            )


def test_a_crash_ends_with_the_velocities_after_impact():
    subject = open_lander(fall)
    episodes = [record_episode(subject, seed) for seed in range(20)]
    misses = [replay(compile_for(subject.world), e, len(e) - 10, len(e)) for e in episodes]
    assert np.quantile(misses, 0.75) < 0.05


@pytest.mark.parametrize("pilot", [None, fall, stray])
def test_a_branch_ends_when_and_as_the_episode_did(pilot):
    subject = open_lander(pilot)
    episode = record_episode(subject, 1)
    for start in (20, len(episode) - 10):  # at rest, the second inherits a running sleep timer
        steps = len(episode) - start
        branches = compile_for(subject.world).branch(
            episode,
            np.array([start]),
            np.array([steps + 3]),
            lambda at, *_: episode.actions[at],
            None,
        )
        assert branches.lengths.tolist() == [steps]
        assert branches.rewards[0] == pytest.approx([*episode.rewards[start:], 0, 0, 0], abs=0.05)
        assert (branches.states[0, steps:] == branches.states[0, -1]).all()


def test_starts_in_and_under_the_ground_fare_as_on_stock(landing):
    world, episode, _ = landing
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (300, 8)) * [1.05, 0.4, 1, 1, 2, 1, 0, 0]
    job = episode, 50, states, episode.actions[None, 50:55], np.zeros(len(states), int)
    ours, stock = compile_for(world).rollout(*job), StockSimulator(world).rollout(*job)
    assert 0.1 < stock.valid.mean() < 0.9
    assert (ours.valid == stock.valid).mean() > 0.97
    assert np.quantile(np.abs(ours.states - stock.states)[stock.valid].max(axis=1), 0.8) < 0.01


def test_the_measurements_are_box2ds(landing):
    hull, leg, _ = landing[0].env.unwrapped.drawlist
    centre = hull.localCenter.y
    ours = parts.HULL_CENTRE, parts.HULL_MASS, parts.HULL_INERTIA, parts.LEG_MASS, parts.LEG_INERTIA
    theirs = centre, hull.mass, hull.inertia - hull.mass * centre**2, leg.mass, leg.inertia
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_a_stronger_engine_is_left_to_the_stock_simulator(landing, monkeypatch):
    monkeypatch.setattr(lunar_lander, "MAIN_ENGINE_POWER", 20.0)
    assert compile_for(landing[0]) is None


def test_fresh_draws_are_those_of_the_stock_env():
    subject = open_subject("lander-good")
    episode, starts, noise = record_episode(subject, 1), np.array([5, 9, 5]), np.array([3, 3, 4])
    job = episode, starts, 30, lambda at, *_: episode.actions[at]
    kernel, stock = (open_access(subject.world, episode, name) for name in ("compiled", "replay"))
    fresh = kernel.branch(*job, noise).states
    assert np.abs(fresh - stock.branch(*job, noise).states).max() < 1e-3
    assert np.abs(fresh - kernel.branch(*job).states).max() > 1e-2
