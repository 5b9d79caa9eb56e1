"""Are the causes of agents that see pictures the things that they read?

``python -m experiments.studies.pictures [FIRST_SEED [WORLDS]]`` scores the things that CES
finds in generated worlds. `pong` is the public agent of Greydanus et al., for ``ces explain``.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ces
from ces.envs.things_world import ThingsWorld
from experiments.command import run_command

_QUICK = ces.Settings(
    background=32, background_episodes=8, max_frames=2, budget=20_000, diagnose=False
)


def score_world(seed: int) -> dict[str, Any]:
    """How many of the things that are read were found, and the precision and recall of causes."""
    world = ThingsWorld(seed)
    found = ces.explain(world.agent, world, seed=seed, settings=_QUICK, pictures=False)
    pictures = [world.reset(seed=seed)[0], *(world.step(a)[0] for (a,) in found.trajectory.actions)]
    truth = world.masks(
        np.moveaxis(np.array(pictures), 1, 3 if world.layout == "channels_first" else 1)
    )
    masks = [found.regions(step) for step in range(len(pictures))]
    # A variable is a true thing only if it has exactly that thing's pixels at every step.
    read = np.array(
        [
            any(np.array_equal([own[name] for own in masks], truth[true]) for true in world.read)
            for name in found.states
        ]
    )
    chosen = np.array([[name in f.causes["a0"] for name in found.states] for f in found.frames])
    return {
        "layout": world.layout,
        "found": read.sum() / len(world.read),
        "precision": (chosen & read).sum() / chosen.sum(),
        "recall": (chosen & read).sum(axis=1).mean() / len(world.read),
    }


def main(first_seed: str = "500", worlds: str = "8") -> None:
    seeds = range(int(first_seed), int(first_seed) + int(worlds))
    table = pd.DataFrame(map(score_world, seeds), seeds)
    print(table.round(2).to_markdown())
    print(table.drop(columns="layout").agg(["mean", "sem"]).round(2).to_markdown())


def pong(pictures: np.ndarray, memory: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The agent of greydanus/baby-a3c for Pong-v4, from ``pong.pt`` in the folder `CES_ATARI`."""
    import torch
    from torch.nn import functional

    weights, field = _pong_weights(), torch.tensor(pictures[:, 35:195])
    x = (field[..., 0].float() + field[..., 1] + field[..., 2])[:, None]
    low, high = x.amin((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
    x = (functional.interpolate(x, (80, 80), mode="bilinear", antialias=True) - low) / (
        high - low
    ).clamp(1)
    for layer in ("conv1", "conv2", "conv3", "conv4"):
        x = functional.elu(
            functional.conv2d(x, weights[f"{layer}.weight"], weights[f"{layer}.bias"], 2, 1)
        )
    state = torch.zeros(len(x), 256) if memory is None else torch.tensor(memory)
    gates = (weights[f"gru.{name}"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
    state = torch.gru_cell(x.flatten(1), state, *gates)
    logits = functional.linear(state, weights["actor_linear.weight"], weights["actor_linear.bias"])
    return logits.argmax(1).numpy(), state.numpy()


@cache
def _pong_weights() -> dict[str, Any]:
    import torch

    return torch.load(Path(os.environ["CES_ATARI"], "pong.pt"), weights_only=True)


if __name__ == "__main__":
    run_command(main)
