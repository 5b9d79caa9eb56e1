"""Shapley values of the states for the return: our own estimate, in the manner of SVERL.

Beechey, Smith and Şimşek (ICML 2023) hide features in one state, or in all, and draw them from the
states that the policy visits, given the rest. Here one action's are hidden for one frame, they are
drawn without regard to the rest, and the orders of joining are sampled. The score is |φ|.
"""

from collections.abc import Iterator

import numpy as np

from ces.core.edges import ScoredEdge
from ces.explainers.baselines.listing import from_array
from ces.explainers.view import ProblemView

_ORDERS = 32
_HORIZON = 100  # steps past the frame


def sverl(view: ProblemView) -> Iterator[ScoredEdge]:
    actions, states = len(view.actions), len(view.states)
    ends = [min(stop + _HORIZON, view.last_step) for _, stop in view.frames]
    price = sum(
        view.price(start, actions * states, end - start)
        for (start, _), end in zip(view.frames, ends, strict=True)
    )
    orders, values = int(np.clip(view.budget // price, 1, _ORDERS)), []
    for frame in range(len(view.frames)):
        places = view.generator.random((actions, orders, states)).argsort(axis=2)
        # (the action blinded, states joined, order, action, state); the other actions see all.
        masks = np.ones((actions, states + 1, orders, actions, states), bool)
        for action in range(actions):
            masks[action, :, :, action] = places[action] < np.arange(states + 1)[:, None, None]
        returns = view.blind(frame, np.vstack([*masks]), _HORIZON)
        gains = np.diff(returns.reshape(actions, states + 1, orders), axis=1).swapaxes(1, 2)
        values.append(np.take_along_axis(gains, places, axis=2).mean(axis=1))
    return from_array(view, "cause", np.abs(values))
