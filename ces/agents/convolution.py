"""What stable-baselines3 does to a picture before its MLP: the division by 255, and NatureCNN."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.lib.stride_tricks import sliding_window_view

from ces.agents.spaces import is_image
from ces.core.errors import InputError
from ces.envs.spaces import to_batch

STRIDES = {"cnn.0.": 4, "cnn.2.": 2, "cnn.4.": 1}
LINEAR = "linear.0."
_CHUNK = 16  # pictures in flight, whose windows are copied out for each layer


@dataclass(frozen=True, eq=False)
class Extractor:
    """Maps an observation's columns to those of the MLP, with each picture's features in its place.

    Each picture gets matrix products of its own, so its result doesn't depend on the batch.
    """

    observation_space: Any
    parameters: Mapping[str, np.ndarray]
    """Under their names within the policy's features extractor."""
    scales: bool
    """Whether pictures of bytes are divided by 255."""

    def __post_init__(self) -> None:
        if not all(np.isfinite(array).all() for array in self.parameters.values()):
            raise InputError("the agent's weights hold NaN or infinity; use an earlier checkpoint")
        known = {
            f"{prefix}{layer}{part}"
            for prefix in self.parts
            for layer in (*STRIDES, LINEAR)
            for part in ("weight", "bias")
        }
        if strange := sorted(set(self.parameters) - known):
            raise InputError(
                f"the policy's features extractor holds {strange[0]}, which NatureCNN doesn't; "
                "pass a function that calls the model's predict"
            )

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The spaces of the observation's parts, by the prefix of their parameters."""
        space = self.observation_space
        if not isinstance(space, spaces.Dict):
            return {"": space}
        return {f"extractors.{key}.": part for key, part in space.items()}

    @cached_property
    def feature_space(self) -> spaces.Dict:
        """The MLP's input. A Dict made from pairs keeps their order."""
        biases = {prefix: self.parameters.get(f"{prefix}{LINEAR}bias") for prefix in self.parts}
        return spaces.Dict(
            [
                (prefix, part if bias is None else spaces.Box(0, np.inf, bias.shape))
                for (prefix, part), bias in zip(self.parts.items(), biases.values(), strict=True)
            ]
        )

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """(n, columns) -> (n, features)."""
        starts = range(0, len(columns), _CHUNK)
        return np.concatenate([self._features(columns[i : i + _CHUNK]) for i in starts])

    def _features(self, columns: np.ndarray) -> np.ndarray:
        found = []
        for prefix, x in to_batch(self._whole, columns).items():
            x = x.astype(np.float32)
            if self.scales and is_image(self.parts[prefix]):
                x /= 255
            if f"{prefix}{LINEAR}bias" in self.parameters:
                x = self._convolved(prefix, x)
            found.append(x.reshape(len(x), -1))
        return np.hstack(found)

    @cached_property
    def _whole(self) -> spaces.Dict:
        return spaces.Dict(list(self.parts.items()))

    def _convolved(self, prefix: str, x: np.ndarray) -> np.ndarray:
        """(n, C, H, W) -> (n, features, 1)."""
        for layer, stride in STRIDES.items():
            kernel = self.parameters[f"{prefix}{layer}weight"].shape[2:]
            windows = sliding_window_view(x, kernel, axis=(2, 3))[:, :, ::stride, ::stride]
            size = windows.shape[2:4]
            patches = windows.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), -1, size[0] * size[1])
            x = self._layer(prefix + layer, patches).reshape(len(x), -1, *size)
        return self._layer(prefix + LINEAR, x.reshape(len(x), -1, 1))

    def _layer(self, name: str, x: np.ndarray) -> np.ndarray:
        """(n, inputs, places) -> (n, outputs, places), after a ReLU."""
        weight, bias = self.parameters[f"{name}weight"], self.parameters[f"{name}bias"]
        return np.maximum(weight.reshape(len(weight), -1) @ x + bias[:, None], 0)
