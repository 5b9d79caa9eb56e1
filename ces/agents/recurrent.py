"""RecurrentPPO's policy in numpy: LSTM layers in front of the usual network."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.special import expit

from ces.agents.network import Network, linear
from ces.agents.trained import MlpAgent
from ces.envs.spaces import Batch


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RecurrentAgent(MlpAgent):
    """Its `network` reads the last LSTM layer."""

    lstm: Mapping[str, np.ndarray]
    """The parameters under torch's names, such as "weight_ih_l0"."""
    remembers: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        assert self._layers  # Building them checks their weights.

    def __call__(  # type: ignore[override]
        self, observations: Batch, memory: Any = None, *, draws: np.ndarray | None = None
    ) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """Give the actions, and the hidden and cell states, each (n, layers, units)."""
        x = self._inputs(observations)
        shape = 2, len(x), len(self._layers), self.lstm["weight_hh_l0"].shape[1]
        hidden, cell = np.zeros(shape, np.float32) if memory is None else np.array(memory)
        for i, (from_input, from_hidden) in enumerate(self._layers):
            gates = from_input.outputs(x) + from_hidden.outputs(hidden[:, i])
            write, keep, content, show = np.split(gates, 4, axis=1)
            cell[:, i] = expit(keep) * cell[:, i] + expit(write) * np.tanh(content)
            hidden[:, i] = x = expit(show) * np.tanh(cell[:, i])
        return self._decide(x, None, draws), (hidden, cell)

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        layout, arrays = super().contents()
        return layout, arrays | {f"lstm.{name}": array for name, array in sorted(self.lstm.items())}

    @cached_property
    def _layers(self) -> list[tuple[Network, Network]]:
        def gates(side: str, layer: int, space: Any = None) -> Network:
            weight = self.lstm[f"weight_{side}_l{layer}"]
            bias = self.lstm.get(f"bias_{side}_l{layer}", np.zeros(len(weight)))
            return linear(space or spaces.Box(-np.inf, np.inf, weight.shape[1:]), weight, bias)

        own = self.extractor.feature_space if self.extractor else self.observation_space
        count = sum(name.startswith("weight_hh") for name in self.lstm)
        return [(gates("ih", i, None if i else own), gates("hh", i)) for i in range(count)]
