"""An influence graph with its learned structural equations."""

from dataclasses import dataclass

import numpy as np

from ces.core.features import columns_of, joined
from ces.core.progress import track
from ces.core.variables import spreads
from ces.explainers.influence.equations import Equation
from ces.explainers.influence.graph import InfluenceGraph
from ces.explainers.influence.transitions import Transitions

MIN_SAMPLES = 20


@dataclass(frozen=True, eq=False)
class InfluenceModel:
    graph: InfluenceGraph
    equations: list[dict[int, Equation]]
    """[choice][child]. A child without one keeps its value."""
    samples: np.ndarray
    """(choices,): the transitions seen of each."""
    spread: np.ndarray
    """(states,): their standard deviations in those transitions."""

    @classmethod
    def fit(cls, graph: InfluenceGraph, data: Transitions, regressor: str) -> "InfluenceModel":
        """One equation for each child and each choice that labels it, and one for the rest."""
        choices, taken = graph.choices, graph.choices.of(data.actions)
        variables, rows = joined(graph.states, choices.variables, data.states, data.actions)
        # Within a bin an action still varies, so its value is a parent too.
        amounts = [len(graph.states) + i for i in choices.continuous]
        equations: list[dict[int, Equation]] = [{} for _ in range(len(choices))]
        for child in track(range(len(graph.states)), "Learning the equations"):
            acts, following = (
                graph.acts[:, child],
                data.following[:, columns_of(graph.states, child)],
            )
            for group in (*np.flatnonzero(acts)[:, None], np.flatnonzero(~acts)):
                if not (seen := np.isin(taken, group)).any():
                    continue
                parents = np.flatnonzero(graph.reads[group[0], child]).tolist()
                if acts[group[0]] or parents:
                    inputs = tuple(parents + amounts if acts[group[0]] else parents)
                    equation = Equation.fit(
                        variables, child, inputs, rows[seen], following[seen], regressor
                    )
                    for choice in group:
                        equations[choice][child] = equation
        samples = np.bincount(taken, minlength=len(choices))
        return cls(graph, equations, samples, spreads(graph.states, data.states))

    @property
    def scarce(self) -> dict[str, int]:
        """The choices with too few samples to trust their equations, and how many they had."""
        counts = zip(self.graph.choices.names, self.samples.tolist(), strict=True)
        return {name: count for name, count in counts if count < MIN_SAMPLES}

    def predict(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """(n, columns), (n, actions) -> the next states (n, columns)."""
        variables, taken = self.graph.states, self.graph.choices.of(actions)
        _, rows = joined(variables, self.graph.choices.variables, states, actions)
        following = np.array(states, float)
        for choice in np.unique(taken):
            own = np.flatnonzero(taken == choice)
            for child, equation in self.equations[choice].items():
                values = equation(rows[own])
                following[own[:, None], columns_of(variables, child)] = values
                following[own, child] = values.mean(axis=1)
        return following

    def unroll(self, states: np.ndarray, plans: np.ndarray) -> np.ndarray:
        """(n, states), (n, steps, actions) -> (n, steps + 1, states): each step feeds the next."""
        path = [states]
        for step in range(plans.shape[1]):
            path.append(self.predict(path[-1], plans[:, step]))
        return np.stack(path, axis=1)
