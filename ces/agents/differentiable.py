"""An agent's network in torch, for explainers that need gradients."""

import numpy as np
import torch
from gymnasium import spaces

from ces.agents.network import Network, Normaliser
from ces.agents.spaces import categories


class Differentiable(torch.nn.Module):
    """(n, ...) raw observations -> (n, actions) in the env's units, or (n, choices) scores.

    Categorical observations may come as codes, or one-hot, which gradients can reach.
    """

    def __init__(self, network: Network, normaliser: Normaliser | None) -> None:
        super().__init__()
        self.network, self.normaliser = network, normaliser
        layers = []
        for weight, bias in zip(network.weights, network.biases, strict=True):
            linear = torch.nn.utils.skip_init(torch.nn.Linear, *weight.T.shape)
            linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
            layers += [linear, getattr(torch.nn, network.activation)()]
        self.layers = torch.nn.Sequential(*layers[:-1]).requires_grad_(False)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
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

    def _inputs(self, observations: torch.Tensor) -> torch.Tensor:
        x = observations.reshape(len(observations), -1)
        sizes = categories(self.network.observation_space)
        if sizes is not None and x.shape[1] == len(sizes):
            one_hot = torch.nn.functional.one_hot
            return torch.cat([one_hot(x[:, i].long(), int(n)) for i, n in enumerate(sizes)], dim=1)
        if (statistics := self.normaliser) is None:
            return x
        x = x.double()
        x = (x - _row(statistics.mean, x)) / _row(statistics.scale, x)
        return x.clamp(-statistics.limit, statistics.limit)


def _row(values: np.ndarray, like: torch.Tensor) -> torch.Tensor:
    return torch.tensor(values.ravel(), dtype=like.dtype)
