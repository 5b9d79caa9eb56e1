"""A world made of control loops, whose causes can be read off its equations.

A law is a function whose arguments are named after the states that it reads. It may also take:

- `action`: its loop's action;
- `event`: 1 at the episode's hidden events, and otherwise 0;
- `leak`: a faint weighted sum of all the states that it doesn't name. A trained network reads every
  input a little, so an explainer can't find the causes just by looking for exact zeros;
- `mismatch`: the gap between its loop's tracking sensors, beyond all that it ever is in play.

Rules use only arithmetic that numpy arrays and torch tensors share, element by element.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ces.core.variables import Variable

Law = Callable[..., Any]
LIMIT = 3.0  # of a continuous action
_OWN_NOISE, _MARGIN = 0.02, 0.25  # the gap between tracking sensors, and what it never reaches


class State(NamedTuple):
    law: Law
    """Its next value, before noise."""
    noise: float = 0.0
    start: float | Law = 1.0
    """The standard deviation of its first value, or a law that gives it from earlier states."""
    tracks: str | None = None
    """A state of its loop whose first value and noise it shares."""
    reads: tuple[str, ...] | None = None
    """The law's arguments, where its own names for them won't do."""


@dataclass(frozen=True)
class Loop:
    states: Mapping[str, State]
    """The one called `plant` is what the action acts on."""
    rule: Law
    """The action or, if it has `labels`, a list of their logits."""
    labels: int = 0
    leak: tuple[float, float] = (0.04, 0.1)
    """The range of the leak's weights."""
    reward: Law = lambda plant: -plant * plant
    critic: Law | None = None
    events: Callable[[np.random.Generator], Sequence[int]] = field(default=lambda rng: ())
    """Draws the steps whose actions meet an event."""


def arguments(law: Law) -> tuple[str, ...]:
    return law.__code__.co_varnames[: law.__code__.co_argcount]


class Design:
    """Loops side by side, with their states shuffled and in units from 0.1 to 10."""

    def __init__(self, loops: Sequence[Loop], rng: np.random.Generator) -> None:
        self.loops, count = loops, sum(len(loop.states) for loop in loops)
        order = iter(rng.permutation(count).tolist())
        self.places = [{name: next(order) for name in loop.states} for loop in loops]
        self.units = 10.0 ** rng.integers(-1, 2, count)
        self._leaks = [
            rng.choice([-1, 1], (2, count)) * rng.uniform(*loop.leak, (2, count)) for loop in loops
        ]
        self.states = tuple(Variable(f"s{i}") for i in range(count))
        self.actions = tuple(
            Variable(f"a{k}", "categorical", tuple("ABCD"[: loop.labels]))
            if loop.labels
            else Variable(f"a{k}")
            for k, loop in enumerate(loops)
        )
        self.limit = LIMIT
        self._parts = [
            (k, self.places[k][name], self.places[k][state.tracks or name], state)
            for k, loop in enumerate(loops)
            for name, state in loop.states.items()
        ]

    def start(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The first state (states,), and the clock's values just after each event."""
        draws, first = rng.standard_normal(len(self.states)), np.zeros(len(self.states))
        for k, place, leader, state in self._parts:
            if callable(state.start):
                first[place] = self._apply(k, state.start, first)
            else:
                first[place] = state.start * _shared(draws, place, leader)
        return first * self.units, np.array(self.loops[0].events(rng), int) + 1

    def advance(
        self, states: np.ndarray, actions: np.ndarray, noise: np.ndarray, switch: bool
    ) -> np.ndarray:
        """(n, states), (n, actions) and standard normal noise (states,) -> (n, states)."""
        columns = np.ascontiguousarray((states / self.units).T)
        after = np.empty(columns.shape)
        for k, place, leader, state in self._parts:
            given = {"action": actions[:, k], "event": float(switch)}
            value = self._apply(k, state.law, columns, state.reads, given)
            after[place] = value + state.noise * _shared(noise, place, leader)
        return after.T * self.units

    def reward(self, states: np.ndarray) -> np.ndarray:
        """(n, states) -> (n,)."""
        columns = (states / self.units).T
        return np.sum([self._apply(k, x.reward, columns) for k, x in enumerate(self.loops)], axis=0)

    def outputs(self, observations: Any, stack: Callable[..., Any] = np.stack) -> Any:
        """(n, states) -> the actions (n, actions), or the one action's logits (n, labels)."""
        columns = [observations[:, i] / unit for i, unit in enumerate(self.units.tolist())]
        found = [self._apply(k, loop.rule, columns) for k, loop in enumerate(self.loops)]
        return stack(found[0], 1) if self.loops[0].labels else stack(found, 1).clip(-LIMIT, LIMIT)

    def controller(self, observations: np.ndarray) -> np.ndarray:
        outputs = self.outputs(observations)
        return outputs.argmax(axis=1) if self.loops[0].labels else outputs

    def values(self, observations: np.ndarray) -> np.ndarray:
        """(n, states) -> (n,): what the critic expects, where the world has one."""
        critic = self.loops[0].critic
        assert critic is not None
        return self._apply(0, critic, (observations / self.units).T)

    def causes(self) -> np.ndarray:
        """(actions, states): the states that each rule names."""
        return np.array([self._named(k, arguments(loop.rule)) for k, loop in enumerate(self.loops)])

    def parents(self, steps: int) -> np.ndarray:
        """(states, states + actions): what reaches each plant in so many steps, by named states.

        The other states' rows are empty. A sensor that follows only itself would be a free mark.
        """
        count = len(self.states)
        one = np.zeros((count, count + len(self.loops)), bool)
        for k, place, _, state in self._parts:
            names = state.reads or arguments(state.law)
            one[place, :count], one[place, count + k] = self._named(k, names), "action" in names
        reach = one
        for _ in range(steps - 1):
            reach = one[:, :count] @ reach
            reach[:, count:] |= one[:, count:]  # actions enter afresh at every step
        return reach & np.isin(range(count), [places["plant"] for places in self.places])[:, None]

    def together(self) -> np.ndarray:
        """(states, states): True between sensors that track each other, and on the diagonal."""
        leaders = np.zeros(len(self.states), int)
        for _, place, leader, _ in self._parts:
            leaders[place] = leader
        return leaders[:, None] == leaders

    def _named(self, k: int, names: Sequence[str]) -> np.ndarray:
        return np.isin(range(len(self.states)), [self.places[k].get(name, -1) for name in names])

    def _apply(
        self,
        k: int,
        law: Law,
        columns: Any,
        names: Sequence[str] | None = None,
        given: Mapping[str, Any] | None = None,
    ) -> Any:
        """A law of loop k on columns (states, n). Only the dynamics are `given` anything."""
        names, places = names or arguments(law), self.places[k]
        values = {name: columns[places[name]] for name in names if name in places}
        if "leak" in names:
            named = [places[name] for name in values]
            weights = enumerate(self._leaks[k][int(given is None)].tolist())
            values["leak"] = sum(weight * columns[i] for i, weight in weights if i not in named)
        if "mismatch" in names:
            pairs = [(a, b) for owner, a, b, _ in self._parts if owner == k and a != b]
            gap: Any = sum(columns[a] - columns[b] for a, b in pairs)
            values["mismatch"] = (gap - gap.clip(-_MARGIN, _MARGIN)).clip(-1, 1)
        values |= given or {}
        return law(*(values[name] for name in names))


def _shared(draws: np.ndarray, place: int, leader: int) -> float:
    return draws[leader] + _OWN_NOISE * draws[place] * (place != leader)
