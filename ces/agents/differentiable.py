"""An agent's network in torch, for explainers that need gradients."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from ces.agents.convolution import LINEAR, STRIDES, Extractor
from ces.agents.network import Network, Normaliser
from ces.agents.spaces import column_sizes, is_image
from ces.core.errors import NoAccess


class Differentiable(torch.nn.Module):
    """(n, ...) raw observations -> (n, actions) in the env's units, or (n, choices) scores.

    Categorical observations may come as codes, or one-hot, which gradients can reach. A Dict's
    parts come as a mapping, or side by side in the order of the agent's space.
    """

    def __init__(
        self, network: Network, normaliser: Normaliser | None, extractor: Extractor | None = None
    ) -> None:
        super().__init__()
        self.network, self.normaliser, self.extractor = network, normaliser, extractor
        layers = []
        for weight, bias in zip(network.weights, network.biases, strict=True):
            linear = torch.nn.utils.skip_init(torch.nn.Linear, *weight.T.shape)
            linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
            layers += [linear, getattr(torch.nn, network.activation)()]
        self.layers = torch.nn.Sequential(*layers[:-1]).requires_grad_(False)

    def forward(self, observations: Any) -> torch.Tensor:
        network, space = self.network, self.network.action_space
        x = self.layers(self._inputs(observations).to(self.layers[0].weight.dtype))
        if not isinstance(space, spaces.Box):
            return x
        low, high = _row(space.low, x), _row(space.high, x)
        if not network.squash:
            return x.clamp(low, high)
        if network.output_limit:
            x = x.clamp(-network.output_limit, network.output_limit)
        return low + 0.5 * (x.tanh() + 1) * (high - low)

    def _inputs(self, observations: Any) -> torch.Tensor:
        space = self.network.observation_space
        if self.extractor:
            return self._features(self.extractor, observations)
        parts = (
            [observations[k] for k in space] if isinstance(observations, dict) else [observations]
        )
        x = torch.cat([part.reshape(len(part), -1) for part in parts], dim=1)
        sizes = column_sizes(space).tolist()
        if x.shape[1] != len(sizes):
            return x
        if statistics := self.normaliser:
            x = x.double()
            x = (x - _row(statistics.mean, x)) / _row(statistics.scale, x)
            x = x.clamp(-_row(statistics.limit, x), _row(statistics.limit, x))
        if not any(sizes):
            return x
        one_hot = torch.nn.functional.one_hot
        blocks = [one_hot(x[:, i].long(), n) if n else x[:, [i]] for i, n in enumerate(sizes)]
        return torch.cat(blocks, dim=1)

    def _features(self, extractor: Extractor, x: torch.Tensor) -> torch.Tensor:
        """`Extractor`, for an observation that is one picture."""
        space, functional = extractor.observation_space, torch.nn.functional
        if isinstance(space, spaces.Dict) or self.normaliser:
            raise NoAccess("gradients need a picture that is neither in a Dict nor normalised")
        x = (x if x.shape[1:] == space.shape else x.movedim(3, 1)).float()
        x = x / 255 if extractor.scales and is_image(space) else x
        if not (own := {name: torch.tensor(a) for name, a in extractor.parameters.items()}):
            return x.flatten(1)
        for layer, stride in STRIDES.items():
            x = functional.conv2d(x, own[f"{layer}weight"], own[f"{layer}bias"], stride).relu()
        return functional.linear(x.flatten(1), own[f"{LINEAR}weight"], own[f"{LINEAR}bias"]).relu()


def _row(values: float | np.ndarray, like: torch.Tensor) -> torch.Tensor:
    return torch.tensor(np.ravel(values), dtype=like.dtype)
