"""A weighted ridge regression of the action on which states were kept and which redrawn.

The kernel is LIME's for tables: exp(−d² / 2w²), with w = 0.75 √states.
"""

from collections.abc import Iterator

import numpy as np

from ces.core.edges import ScoredEdge
from ces.core.features import mix
from ces.explainers.baselines.listing import from_steps
from ces.explainers.view import ProblemView

_SAMPLES = 512


def lime(view: ProblemView) -> Iterator[ScoredEdge]:
    samples, rng = view.background, view.generator
    variables, width = view.state_variables, len(view.states)

    def scores(step: int) -> np.ndarray:
        kept = rng.random((_SAMPLES, width)) < 0.5
        others = samples[rng.integers(len(samples), size=_SAMPLES)]
        actions = view.policy(mix(variables, kept, view.episode.states[step], others))
        weights = np.exp(-(~kept).sum(axis=1) / (2 * 0.75**2 * width))
        centred = kept - np.average(kept, axis=0, weights=weights)
        weighted = centred.T * weights
        solver = np.linalg.solve(weighted @ centred + np.eye(width), weighted)
        return np.column_stack(
            [
                np.abs(solver @ variable.encode(actions[:, a])).sum(axis=1)
                for a, variable in enumerate(view.action_variables)
            ]
        )

    return from_steps(view, scores)
