"""A game around any function, for tests."""

import numpy as np

from ces.core.variables import Variable
from ces.games.game import ALL, GameLayout, Outcomes


class FunctionGame:
    def __init__(self, function, x, samples, valid=None):
        self.function, self.x, self.samples, self.valid = function, x, samples, valid
        self.asked = self.rollouts = 0
        outputs = function(x[None]).shape[-1]
        self.layout = GameLayout(
            tuple(Variable(f"i{i}") for i in range(len(x))),
            tuple(Variable(f"o{o}") for o in range(outputs)),
            np.arange(outputs),
            np.ones(len(x), bool),
            len(samples),
        )

    def evaluate(self, masks, samples=ALL):
        self.asked += len(masks)
        self.rollouts += len(masks) * len(self.samples[samples])
        points = np.where(masks[:, None], self.x, self.samples[samples])
        valid = self.valid(points) if self.valid else np.ones(points.shape[:2], bool)
        return Outcomes(self.function(points), valid)
