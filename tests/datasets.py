"""Minari datasets, recorded for a test."""

import warnings
from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest


def record_minari(env_id, policy, seeds):
    """Of a policy that takes one observation. Set MINARI_DATASETS_PATH first.

    Minari's own DataCollector needs jax, so the buffers are filled here.
    """
    minari = pytest.importorskip("minari")
    env, buffers = gym.make(env_id), []
    for seed in seeds:
        seen, steps = [deepcopy(env.reset(seed=seed)[0])], []
        while not steps or not any(steps[-1][2:]):
            action = policy(seen[-1])
            observation, *answer, _ = env.step(action)
            seen.append(deepcopy(observation))
            steps.append((action, *answer))
        names = "actions", "rewards", "terminations", "truncations"
        arrays = dict(zip(names, map(np.array, zip(*steps, strict=True)), strict=True))
        buffers.append(
            minari.data_collector.EpisodeBuffer(seed=seed, observations=_batch(seen), **arrays)
        )
    with warnings.catch_warnings(action="ignore"):  # it asks for an author and the like
        return minari.create_dataset_from_buffers("test/played-v0", buffers, env=env)


def _batch(items):
    if isinstance(items[0], dict):
        return {key: _batch([item[key] for item in items]) for key in items[0]}
    if isinstance(items[0], tuple):
        return tuple(map(_batch, zip(*items, strict=True)))
    return np.array(items)
