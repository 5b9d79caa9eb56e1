"""Taxi: one observed integer, four categorical variables."""

from typing import Any

import numpy as np

from ces.core.records.words import Words
from ces.core.variables import Variable
from ces.envs.adapter import Adapter

_STANDS = ("red", "green", "yellow", "blue")
_MOVES = ("go south", "go north", "go east", "go west", "pick up", "drop off")
_SIZES = (5, 5, 5, 4)


class Taxi(Adapter):
    env_classes = ["gymnasium.envs.toy_text.taxi.TaxiEnv"]
    states = (
        Variable("row", "categorical", tuple("01234"), meaning="counted from the top"),
        Variable("column", "categorical", tuple("01234"), meaning="counted from the left"),
        Variable("passenger", "categorical", (*(f"at {stand}" for stand in _STANDS), "aboard")),
        Variable("destination", "categorical", _STANDS),
    )
    actions = (Variable("move", "categorical", _MOVES),)
    words = {
        "row": Words(name="row", watch=True),
        "column": Words(name="column", watch=True),
        "passenger": Words(legs=(*["to the passenger"] * 4, "to the destination")),
    }
    influence_graph = "taxi"
    if_terminated, if_truncated = ("delivered the passenger", True), ("timed out", False)
    constants = ("P",)
    budget = 2_000_000

    def to_states(self, observations: np.ndarray) -> np.ndarray:
        return np.column_stack(np.unravel_index(np.ravel(observations), _SIZES)).astype(float)

    def to_observations(self, states: np.ndarray) -> np.ndarray:
        return np.asarray(np.ravel_multi_index(tuple(np.rint(states).astype(int).T), _SIZES))

    def read(self, env: Any, observation: Any) -> np.ndarray:
        return np.array(env.decode(env.s), float)

    def read_hidden(self, env: Any) -> np.ndarray:
        return np.array([env.fickle_step], float)

    def write(self, env: Any, state: np.ndarray, hidden: np.ndarray) -> None:
        env.s = env.encode(*map(round, state))
        env.fickle_step = bool(hidden[0])
