"""Captum's integrated gradients of each action or its score, from the mean observation."""

from collections.abc import Iterator

import numpy as np

from ces.core.edges import ScoredEdge
from ces.core.features import assign
from ces.explainers.baselines.listing import from_steps
from ces.explainers.view import ProblemView

_PATH_POINTS = 32


def integrated_gradients(view: ProblemView) -> Iterator[ScoredEdge]:
    if not hasattr(view.agent, "module"):
        raise NotImplementedError("the agent offers no torch module")
    episode, samples = view.episode, view.observations(view.background)
    if not isinstance(samples, np.ndarray) or samples.dtype.kind != "f":
        raise NotImplementedError("the observation is a code or a dict, which has no gradient")
    import torch
    from captum.attr import IntegratedGradients

    # A state owns the observation columns that move with it, as an angle owns its cosine and sine.
    width, zero = len(view.states), np.zeros(episode.states.shape[1])
    moved = [assign(view.state_variables, zero, i, 1) for i in range(width)]
    probes = view.observations(np.vstack([zero, *moved]))
    owns = (probes[1:] != probes[0]).reshape(width, -1)
    actions = range(episode.actions.shape[1])
    frames = range(len(view.frames))
    steps = sorted({step for k in frames for a in actions for step in view.policy_steps(k, a)})
    points = torch.tensor(view.observations(episode.states[steps]), dtype=torch.float32)
    origin = torch.tensor(samples.mean(axis=0, keepdims=True), dtype=torch.float32)
    method, found, first = IntegratedGradients(view.agent.module()), [], 0
    for a, variable in enumerate(view.action_variables):
        chosen = episode.actions[steps, a].astype(int) * (variable.kind == "categorical")
        values = method.attribute(points, origin, (first + chosen).tolist(), n_steps=_PATH_POINTS)
        found.append(np.abs(values.detach().numpy().reshape(len(steps), -1) @ owns.T))
        first += variable.width
    return from_steps(view, dict(zip(steps, np.stack(found, axis=-1), strict=True)).__getitem__)
