"""Check that a simulator reproduces the recorded steps, before the long work starts."""

from typing import NamedTuple

import numpy as np

from ces.core.episode import Episode
from ces.core.variables import differences, spreads
from ces.engines.access import Access, Setter

_STEPS = 32
_FEW = 0.2
_ROUNDING = 8  # units in the last place


class StepCheck(NamedTuple):
    steps: np.ndarray
    """(n,)."""
    replayed: np.ndarray
    """(n, states): the state that each step led to."""
    misses: np.ndarray
    """(n, states): its gap to the record beyond rounding, in the episode's standard deviations."""


def compare(episode: Episode, steps: np.ndarray, replayed: np.ndarray) -> StepCheck:
    """Measure how far the states (n, states) lie from those that the recorded steps (n,) led to."""
    variables = episode.state_variables
    recorded = episode.states[:, : len(variables)]
    single = (recorded.astype(np.float32) == recorded).all(axis=0)
    unit = np.where(single, np.finfo(np.float32).eps, np.finfo(float).eps)
    gaps = np.abs(differences(variables, replayed, recorded[steps + 1]))
    gaps = np.maximum(gaps - _ROUNDING * unit * np.abs(recorded).max(axis=0), 0)
    spread = spreads(variables, recorded)
    return StepCheck(steps, replayed, gaps / np.where(spread > 0, spread, 1))


def set_and_step(
    setter: Setter | Access, episode: Episode, step: int, state: np.ndarray
) -> np.ndarray:
    """Set a state (states,) at a recorded step, take that step's action, and give the next."""
    plan = episode.actions[None, [step]]
    return setter.rollout(episode, step, state[None], plan, np.zeros(1, int)).states[0]


def replay_steps(setter: Setter | Access, episode: Episode) -> StepCheck:
    """Set the state of evenly spaced recorded steps, and take the recorded action in each."""
    steps = np.unique(np.linspace(0, len(episode) - 1, _STEPS).round().astype(int))
    replayed = [set_and_step(setter, episode, t, episode.states[t]) for t in steps.tolist()]
    replay = compare(episode, steps, np.array(replayed))
    return replay._replace(misses=replay.misses * [v.settable for v in episode.state_variables])


def is_sound(replay: StepCheck, episode: Episode, tolerance: float) -> bool:
    """Tell whether few enough steps miss. Each frame's replay error reports those that do."""
    if all(variable.settable for variable in episode.state_variables):
        return bool(np.mean(replay.misses.max(axis=1) > tolerance) <= _FEW)
    # Contacts can't be set, so steps on the ground miss even under a sound adapter.
    return bool((np.median(replay.misses, axis=0) <= tolerance).all())


def describe_miss(replay: StepCheck, episode: Episode, tolerance: float) -> str:
    """Name the variable that misses most, its worst step, and any others that miss."""
    order = np.argsort(-replay.misses.mean(axis=0), kind="stable")
    worst, *others = (i for i in order if replay.misses[:, i].max() > tolerance)
    row = int(replay.misses[:, worst].argmax())
    step, variables = replay.steps[row], episode.state_variables
    text = (
        f"step {step} does not replay: {variables[worst].name} comes out as "
        f"{replay.replayed[row, worst]:.9g}, and {episode.states[step + 1, worst]:.9g} was recorded"
    )
    return text + (f" (also off: {', '.join(variables[i].name for i in others)})" if others else "")
