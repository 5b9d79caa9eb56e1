"""Families of worlds with known causes, each built on a known failure of some explainers.

In most, a push that depends on some sensors disturbs a plant, and the controller cancels it. So the
same difficulty meets an explainer of the policy and an explainer of the dynamics.

In `gate` and `key`, a few hidden steps decide the return. At every step one of four labels is
right, and the agent picks it. A wrong one always costs a little. The agent's logits and its critic
move with sensors that have no bearing on the events.

Any change to a family is a new benchmark suite.
"""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ces.core.errors import InputError
from ces.core.seeds import generator
from ces.envs.loops import Design, Law, Loop, State, arguments

Rng = np.random.Generator


def squash(x: Any) -> Any:
    return x / (1 + x * x) ** 0.5


def larger(a: Any, b: Any) -> Any:
    return (a + b + abs(a - b)) / 2


def sensors(names: str, keep: float = 0.97, tracks: str | None = None) -> dict[str, State]:
    """Signals of unit variance that follow their own noise, and keep this much at each step."""
    noise = (1 - keep**2) ** 0.5
    return {
        name: State(lambda x: keep * x, noise, tracks=tracks, reads=(name,))
        for name in names.split()
    }


def _gain(rng: Rng) -> float:
    return float(rng.choice([-1, 1]) * rng.uniform(0.8, 1.2))


def _cancelling(rng: Rng, states: dict[str, State], push: Law) -> Loop:
    """`push` reads u and v, and perhaps w."""
    gain, names = _gain(rng), arguments(push)

    def law(plant: Any, action: Any, leak: Any, *read: Any) -> Any:
        return 0.9 * plant + 0.3 * (gain * push(*read) + action + leak)

    rules: dict[int, Law] = {
        2: lambda plant, leak, u, v: leak - 0.6 * plant - gain * push(u, v),
        3: lambda plant, leak, u, v, w: leak - 0.6 * plant - gain * push(u, v, w),
    }
    plant = State(law, 0.55, reads=("plant", "action", "leak", *names))
    return Loop({**states, "plant": plant}, rules[len(names)])


def saturated(rng: Rng) -> list[Loop]:
    """Defeats gradients and small nudges: one sensor's term is at its limit, and one is stairs."""

    def push(u: Any, v: Any) -> Any:
        return 0.6 * ((10 * u).clip(-1, 1) + 1.0 * (v > 0.5) - 1.0 * (v < -0.5))

    return [_cancelling(rng, sensors("u v spare"), push) for _ in range(2)]


def redundant(rng: Rng) -> list[Loop]:
    """Defeats removing one at a time: either of two sensors raises an alarm, and three vote."""

    def median(u: Any, v: Any, w: Any) -> Any:
        return u + v + w - larger(u, larger(v, w)) + larger(-u, larger(-v, -w))

    pair = sensors("u v", tracks="u") | sensors("spare")
    return [
        _cancelling(rng, pair, lambda u, v: squash(4 * larger(u, v))),
        _cancelling(rng, sensors("u v w", tracks="u"), median),
    ]


def joint(rng: Rng) -> list[Loop]:
    """Defeats adding one at a time: two sensors, or three, say nothing unless all are seen."""
    return [
        _cancelling(rng, sensors("u v spare"), lambda u, v: squash(4 * u) * squash(4 * v)),
        _cancelling(
            rng, sensors("u v w"), lambda u, v, w: squash(4 * u) * squash(4 * v) * squash(4 * w)
        ),
    ]


def twins(rng: Rng) -> list[Loop]:
    """Defeats mixing values that never occur together.

    Two idle sensors always agree. Only if they didn't would the rule and the plant react to them,
    as a network does anything at all on inputs unlike those that it was trained on.
    """

    def loop(gain: float) -> Loop:
        plant = State(
            lambda plant, u, action, leak, mismatch: (
                0.9 * plant + 0.3 * (gain * u + action + leak + 2 * mismatch)
            ),
            0.55,
        )
        return Loop(
            sensors("u") | sensors("one other", tracks="one") | {"plant": plant},
            lambda plant, u, leak, mismatch: leak - 0.6 * plant - gain * u + 2 * mismatch,
        )

    return [loop(_gain(rng)) for _ in range(2)]


def chatter(rng: Rng) -> list[Loop]:
    """Defeats looking at single steps: a relay sits on its threshold, where anything flips it."""
    first, second = 0.7 * _gain(rng), 0.7 * _gain(rng)

    def rule(plant: Any, u: Any, v: Any, leak: Any) -> list[Any]:
        gap = first * u + second * v - plant + leak
        return [-gap, gap]

    plant = State(
        lambda plant, action, leak: plant + 0.08 * (2 * action - 1 + leak),
        start=lambda u, v: first * u + second * v,
    )
    return [
        Loop(
            sensors("u v b c d e f", keep=0.999) | {"plant": plant},
            rule,
            labels=2,
            reward=lambda plant, u, v: -((first * u + second * v - plant) ** 2),
        )
    ]


def faint(rng: Rng) -> list[Loop]:
    """Defeats open-loop methods: feedback fainter than the noise holds an unstable plant steady."""
    gain = 0.7 * _gain(rng)
    plant = State(lambda plant, u, action: 1.05 * plant + 0.5 * (gain * u + action))
    return [
        Loop(
            sensors("u") | sensors("b c d e f g", keep=0.0) | {"plant": plant},
            lambda plant, u, leak: leak - 0.16 * plant - gain * u,
            leak=(0.18, 0.26),
        )
    ]


def idle(rng: Rng) -> list[Loop]:
    """Defeats closed-loop methods: a sensor sets the action's size, and only its sign acts."""

    def loop(gain: float) -> Loop:
        plant = State(
            lambda plant, u, action: 0.9 * plant + 0.2 * (np.sign(action) - np.sign(gain * u)), 0.4
        )
        return Loop(
            sensors("u v spare") | {"plant": plant},
            lambda u, v, leak: squash(2 * (gain * u + leak)) * (1.5 + 1.3 * squash(2 * v)),
        )

    return [loop(_gain(rng)) for _ in range(2)]


def crowded(rng: Rng) -> list[Loop]:
    """Defeats exhaustive search and short horizons: 24 states, and actions that arrive late."""

    def loop(first: float, second: float) -> Loop:
        line = ["action", *(f"pipe{i}" for i in range(6))]
        pipe = {b: State(lambda x: x, start=0.7, reads=(a,)) for a, b in pairwise(line)}
        plant = State(
            lambda plant, pipe5, u, v, leak: (
                0.9 * plant + 0.15 * (first * u + second * v + pipe5 + leak)
            ),
            0.3,
        )
        return Loop(
            sensors("u v b c d") | pipe | {"plant": plant},
            lambda u, v, leak: leak - first * u - second * v,
        )

    return [loop(0.6 * _gain(rng), 0.35 * _gain(rng)) for _ in range(2)]


def _logits(u: Any, v: Any) -> list[Any]:
    return [u, -u, v, -v]


def _wrong(u: Any, v: Any, action: Any) -> Any:
    return 1.0 * (action != np.argmax(_logits(u, v), axis=0))


def _shared_states() -> dict[str, State]:
    def jolt(u: Any, v: Any, spare: Any, action: Any) -> Any:
        return 0.15 * np.minimum(abs(spare), 2) * _wrong(u, v, action)

    return sensors("u v spare luck", keep=0.9) | {"jolt": State(jolt, start=0.0)}


def gate(rng: Rng) -> list[Loop]:
    """Defeats value gaps, "the last steps" and coarse windows: three single steps can do damage."""
    damage = State(
        lambda plant, u, v, action, event: 0.6 * plant + event * _wrong(u, v, action), start=0.0
    )
    return [
        Loop(
            _shared_states() | {"plant": damage},
            _logits,
            labels=4,
            reward=lambda plant, jolt, luck: 0.3 * luck - jolt - 2 * plant,
            critic=lambda plant, luck: 2.7 * luck - 3 * plant,
            events=lambda rng: np.sort(rng.choice(44, 3, replace=False)).tolist(),
        )
    ]


def key(rng: Rng) -> list[Loop]:
    """Defeats overruling one step at a time: any of three steps picks up a key, which pays late."""
    held = State(
        lambda plant, u, v, action, event: np.maximum(plant, event * (1 - _wrong(u, v, action))),
        start=0.0,
    )
    clock = State(lambda clock: clock + 1 / 48, start=0.0)
    return [
        Loop(
            _shared_states() | {"clock": clock, "plant": held},
            _logits,
            labels=4,
            reward=lambda plant, jolt, luck, clock: 0.3 * luck - jolt + 10 * plant * (clock > 0.99),
            critic=lambda luck: 2.7 * luck + 10,  # this agent never misses the key
            events=lambda rng: (rng.integers(40) + np.arange(3)).tolist(),
        )
    ]


_CONTROLS = (saturated, redundant, joint, twins, chatter, faint, idle, crowded)
DESIGNS = {family.__name__: family for family in (*_CONTROLS, gate, key)}


@lru_cache
def draw_design(family: str, index: int) -> Design:
    """World number `index` of a family, with its own gains, leaks, units and order of states."""
    if family not in DESIGNS:
        raise InputError(f"unknown family of worlds {family!r}; choose from {', '.join(DESIGNS)}")
    rng = generator("designed world", family, index)
    return Design(DESIGNS[family](rng), rng)
