"""What an entrant of the bugs track is given, and how its answer is read.

The agent and the envs are black boxes. Each holds only a key to what it runs, so no attribute,
closure, copy or pickle of one shows the bug.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.core.errors import InputError
from ces.envs.snapshot import Snapshot

KINDS = (
    "sensor",
    "actuator",
    "parameter",
    "dynamics",
    "time_limit",
    "reward",
    "sampling",
    "policy",
    "luck",
)


@dataclass
class BugProblem:
    """Why does `agent` fail in `env(**env_kwargs)`? docs/bugs.md describes each field."""

    agent: Callable[[np.ndarray], np.ndarray]
    env: Callable[..., gym.Env]
    env_kwargs: dict[str, float]
    works_in: Callable[..., gym.Env] | None
    works_in_kwargs: dict[str, float] | None
    states: list[str]
    actions: list[str]
    budget: int
    call_budget: float
    generator: np.random.Generator
    track: str = "bugs"


class Accusation(NamedTuple):
    kind: str
    names: frozenset[str]


def first_suspect(answer: Any, known_names: Iterable[str]) -> Accusation | None:
    """Check an entrant's suspects, which are dicts or objects with a `kind` and perhaps `names`."""
    if not isinstance(answer, Iterable) or isinstance(answer, str | bytes | Mapping):
        raise InputError(f"it returned {answer!r:.80}; return a list of suspects, or an empty one")
    known, suspects = list(known_names), []
    for suspect in answer:
        fields = suspect if isinstance(suspect, Mapping) else getattr(suspect, "__dict__", {})
        kind, names = fields.get("kind"), fields.get("names", ())
        if kind not in KINDS:
            raise InputError(f"the suspect {suspect!r:.80} needs a kind among {', '.join(KINDS)}")
        if not isinstance(names, list | tuple) or any(name not in known for name in names):
            raise InputError(f"names must be a list among {', '.join(known)}, not {names!r}")
        suspects.append(Accusation(kind, frozenset(names)))
    return suspects[0] if suspects else None


@dataclass(eq=False)
class Usage:
    """What one entrant has used on one case, through any copy of its envs."""

    step_limit: float = math.inf
    call_limit: float = math.inf
    simulator_steps: int = 0
    policy_calls: int = 0
    envs: int = 0
    snapshots: list[Snapshot] = field(default_factory=list)

    @property
    def is_over(self) -> bool:
        return self.simulator_steps > self.step_limit or self.policy_calls > self.call_limit

    def charge(self, steps: int = 0, calls: int = 0) -> None:
        self.simulator_steps += steps
        self.policy_calls += calls
        if self.is_over:
            raise RuntimeError("the budget is spent")


class _Key:
    """Stands for a function or an env, and its `Usage`. A copy of an env's key gets its own env."""

    def __reduce__(self) -> tuple[Any, ...]:
        env, usage = _HIDDEN[self]
        usage.snapshots.append(Snapshot(env, constants=["P"] * hasattr(env.unwrapped, "P")))
        _USAGES[id(usage)] = usage
        return _copy_of, (id(usage), len(usage.snapshots) - 1)


_HIDDEN: WeakKeyDictionary[_Key, tuple[Any, Usage]] = WeakKeyDictionary()
_USAGES: WeakValueDictionary[int, Usage] = WeakValueDictionary()


def _hide(thing: Any, usage: Usage) -> _Key:
    _HIDDEN[key := _Key()] = thing, usage
    return key


def _copy_of(usage: int, snapshot: int) -> _Key:
    return _hide(_USAGES[usage].snapshots[snapshot].spawn(), _USAGES[usage])


class BlackBox(gym.Env):
    """An env that shows its spaces and its behaviour. It can be copied if its simulator can."""

    def __init__(self, env: gym.Env, usage: Usage) -> None:
        self._key, self.action_space = _hide(env, usage), env.action_space
        self.observation_space = space = env.observation_space
        if isinstance(space, spaces.Box):  # a faulty sensor may leave the usual bounds
            self.observation_space = spaces.Box(-np.inf, np.inf, space.shape, space.dtype.type)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._open(steps=0).reset()

    def step(self, action: Any) -> Any:
        return self._open(steps=1).step(action)

    def _open(self, steps: int) -> gym.Env:
        env, usage = _HIDDEN[self._key]
        usage.charge(steps)
        env.unwrapped.np_random = self.np_random  # so that a caller can draw the noise anew
        return env


def hidden_factory(
    build: Callable[[dict[str, float]], gym.Env],
    defaults: Mapping[str, float],
    time_limit: int,
    usage: Usage,
) -> Callable[..., gym.Env]:
    """A factory of black boxes, which takes the arguments that `defaults` names."""
    key, defaults = _hide(build, usage), dict(defaults)

    def make_env(**arguments: float) -> gym.Env:
        if unknown := arguments.keys() - defaults.keys():
            raise TypeError(f"the env takes {', '.join(defaults)}, and not {min(unknown)}")
        build, usage = _HIDDEN[key]
        usage.envs += 1
        return gym.wrappers.TimeLimit(BlackBox(build(defaults | arguments), usage), time_limit)

    return make_env


def hidden_agent(agent: Any, usage: Usage) -> Callable[[np.ndarray], np.ndarray]:
    """The agent as a batch function, with `scores` if it has them."""

    def forward(key: _Key) -> Callable[[np.ndarray], np.ndarray]:
        def agent(observations: np.ndarray) -> np.ndarray:
            function, usage = _HIDDEN[key]
            usage.charge(calls=len(observations))
            return np.array(function(np.asarray(observations)))

        return agent

    act = forward(_hide(agent, usage))
    if hasattr(agent, "scores"):
        vars(act).update(scores=forward(_hide(agent.scores, usage)))
    return act
