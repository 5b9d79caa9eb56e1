"""Saliency maps, in our own implementations. A thing scores the saliency of its pixels.

Both need an agent that sees one picture, has no memory and gives scores for its choices.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy

from ces.core.edges import ScoredEdge
from ces.envs.pictures.camera import has_channels_first
from ces.explainers.baselines.listing import from_steps
from ces.explainers.view import ProblemView

_SIDE, _STRIDE, _MASK, _BLUR = 80, 5, 5.0, 3.0
"""Greydanus et al.'s settings, in pixels of their pictures. They are scaled to ours."""


def blur(view: ProblemView) -> Iterator[ScoredEdge]:
    """Greydanus et al. (ICML 2018): ½‖π(I) − π(I blurred around a point)‖², over the logits π."""

    def saliency(picture: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        height, width, _ = picture.shape
        scale = np.sqrt(height * width) / _SIDE
        stride = max(1, round(_STRIDE * scale))
        blurred = scipy.ndimage.gaussian_filter(picture, _BLUR * scale, axes=(0, 1))
        down, across = (
            np.exp(
                -0.5 * ((np.arange(0, n, stride)[:, None] - np.arange(n)) / (_MASK * scale)) ** 2
            )
            for n in (height, width)
        )
        real, grid = view.agent.scores(ask(picture[None])), []
        for row in down:
            masks = (row[:, None] * across[:, None, :])[..., None]
            moved = view.agent.scores(ask(picture + masks * (blurred - picture))) - real
            grid.append(0.5 * (moved**2).sum(axis=1))
        return scipy.ndimage.map_coordinates(
            grid, np.indices((height, width)) / stride, order=1, mode="nearest"
        )

    return _by_thing(view, ["scores"], saliency, np.mean)


def gradient_saliency(view: ProblemView) -> Iterator[ScoredEdge]:
    """Simonyan et al. (2014): the chosen action's gradient, in each pixel's strongest channel."""
    import torch

    def saliency(picture: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        given = torch.tensor(ask(picture[None]), dtype=torch.float32, requires_grad=True)
        scores = view.agent.module()(given)[0]
        (gradient,) = torch.autograd.grad(scores.max() - scores.mean(), given)
        return _upright(gradient[0].abs().numpy()).max(axis=2)

    return _by_thing(view, ["scores", "module"], saliency, np.sum)


def _by_thing(
    view: ProblemView, parts: list[str], saliency: Callable, pool: Callable
) -> Iterator[ScoredEdge]:
    first = view.observations(view.episode.states[:1])
    has_parts = all(getattr(view.agent, part, None) for part in parts)
    if not (view.regions(0) and isinstance(first, np.ndarray) and has_parts):
        raise NotImplementedError(f"it needs an agent on one picture, with {' and '.join(parts)}")

    def as_observed(pictures: np.ndarray) -> np.ndarray:
        """(n, H, W, C) -> the env's order of axes. They stay floats, so that no blur is lost."""
        moved = np.moveaxis(pictures, 3, 1) if has_channels_first(first.shape[1:]) else pictures
        return moved.reshape(-1, *first.shape[1:])

    def scores(step: int) -> np.ndarray:
        picture = _upright(view.observations(view.episode.states[[step]])[0]).astype(np.float32)
        found, masks = saliency(picture, as_observed), view.regions(step).values()
        return np.outer(
            [pool(found[mask]) if mask.any() else 0 for mask in masks], np.ones(len(view.actions))
        )

    return from_steps(view, scores)


def _upright(picture: np.ndarray) -> np.ndarray:
    return (
        np.moveaxis(picture, 0, 2) if has_channels_first(picture.shape) else np.atleast_3d(picture)
    )
