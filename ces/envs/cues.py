"""Generated corridors in which a light, seen early, tells which way to turn at the far end.

Each world's agent has a memory, and the causes of its turn are known together with their steps.
"""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.core.errors import InputError
from ces.core.records.words import Words
from ces.core.seeds import generator
from ces.core.variables import Variable
from ces.envs.custom import Observed

ENV_ID = "CueCorridor-v0"
LIGHTS = ("red", "green", "blue", "white")
FORWARD, LEFT, RIGHT = range(3)
KINDS = ("fixed", "wandering", "noisy", "paired", "lit")
"""How the cue shows. World `index` is of the kind `index % 5`.

fixed: a light is ±1 at one step, and otherwise 0. wandering: that step differs between episodes.
noisy: the light takes random values at all other steps. paired: the product of two fixed cues
decides. lit: the light is 1 or stays 0, so that seeing nothing is a cue too.
"""
_MOVES = ("go forward", "turn left", "turn right")
_COLOURS = np.array([(214, 69, 65), (60, 170, 90), (66, 110, 220), (250, 250, 250)])


@dataclass(frozen=True)
class Corridor:
    kind: str
    length: int
    flashes: dict[str, int]
    """Each light that flashes, and its step. The last light of a world only drifts."""
    cues: tuple[str, ...]
    """The lights that decide. The other flashes are decoys."""

    def agent(self, observations: Any, memory: Any) -> tuple[np.ndarray, Any]:
        """Walk forward, note the cues, and turn by them at the junction."""
        lights = np.hstack([observations[name] for name in self.cues])
        steps, noted = memory or (np.zeros((len(lights), 1)), np.zeros(lights.shape))
        due = steps == [self.flashes[name] for name in self.cues]
        noted = np.where(np.abs(lights) > 0.5 if self.kind == "wandering" else due, lights, noted)
        turn = np.where(noted.prod(axis=1) > 0, RIGHT, LEFT)
        return np.where(observations["junction"][:, 0] > 0.5, turn, FORWARD), (steps + 1, noted)


def draw_corridor(index: int) -> Corridor:
    rng, kind = generator("corridor", index), KINDS[index % len(KINDS)]
    length = int(rng.integers(12, 61)) if index else 12
    lights = rng.permutation(LIGHTS)[:3].tolist()
    flashes = dict(zip(lights, rng.integers(0, 2 * length // 3, 3).tolist(), strict=True))
    return Corridor(kind, length, flashes, tuple(lights[: 1 + (kind == "paired")]))


class CueCorridor(gym.Env):
    """The walk takes `corridor.length` steps whatever the agent does. Its last action is scored."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(self, index: int = 0, render_mode: str | None = None) -> None:
        if type(index) is not int or index < 0:
            raise InputError(f"a corridor's index is a whole number from 0, not {index!r}")
        self.corridor, self.render_mode = draw_corridor(index), render_mode
        sensors = [(name, spaces.Box(-1, 1, (1,))) for name in (*LIGHTS, "junction")]
        self.observation_space = spaces.Dict(sensors)
        self.action_space = spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """The info's `seen` gives the step at which each cue shows in this episode."""
        super().reset(seed=seed)
        corridor, rng, count = self.corridor, self.np_random, self.corridor.length + 1
        self.lights = {name: np.tanh(rng.normal(0, 0.2, count).cumsum()) for name in LIGHTS}
        steps, signs = dict(corridor.flashes), {}
        for name in corridor.flashes:
            if corridor.kind == "wandering":
                steps[name] = int(rng.integers(2 * corridor.length // 3))
            signs[name] = rng.choice([0 if corridor.kind == "lit" else -1, 1])
            self.lights[name] = rng.uniform(-1, 1, count) * (corridor.kind == "noisy")
            self.lights[name][steps[name]] = signs[name]
        self.goal = RIGHT if np.prod([signs[name] for name in corridor.cues]) > 0 else LEFT
        self.clock, self.turn = 0, FORWARD
        return self._observe(), {"seen": {name: steps[name] for name in corridor.cues}}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.clock += 1
        if self.clock < self.corridor.length:  # a turn in the corridor bumps into the wall
            return self._observe(), -0.05 * (action != FORWARD), False, False, {}
        self.turn, won = int(action), bool(action == self.goal)
        return self._observe(), 1.0 if won else -1.0, True, False, {"is_success": won}

    def render(self) -> Any:
        """Draw the corridor from above, with a bar for each light: up for +1 and down for −1."""
        picture = np.full((160, 320, 3), 40, np.uint8)
        picture[95:125, 10:310] = picture[70:150, 280:310] = 170
        x = 15 + 270 * min(self.clock, self.corridor.length - 1) // (self.corridor.length - 1)
        y = 100 + {FORWARD: 0, LEFT: -25, RIGHT: 25}[self.turn]
        picture[y : y + 20, x : x + 20] = 240, 170, 30
        for place, (name, colour) in enumerate(zip(LIGHTS, _COLOURS, strict=True)):
            top, bottom = sorted((40, 40 - round(30 * self.lights[name][self.clock])))
            picture[top - 1 : bottom + 1, 20 + 45 * place : 50 + 45 * place] = colour
        return picture

    def _observe(self) -> dict[str, np.ndarray]:
        values = {name: series[self.clock] for name, series in self.lights.items()}
        values["junction"] = self.clock == self.corridor.length - 1
        return {name: np.array([value], np.float32) for name, value in values.items()}


class CorridorAdapter(Observed):
    env_classes = [f"{__name__}.CueCorridor"]
    words = {
        name: Words(
            name=f"{name} light",
            low=f"the {name} light being down",
            high=f"the {name} light being up",
            middle=0,
        )
        for name in LIGHTS
    } | {"junction": Words(name="junction"), "move": Words(labels=_MOVES)}

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.states = (
            *map(Variable, LIGHTS),
            Variable("junction", "categorical", ("ahead", "reached")),
        )
        self.actions = (Variable("move", "categorical", _MOVES),)


if ENV_ID not in gym.registry:
    gym.register(ENV_ID, entry_point=f"{__name__}:CueCorridor")
