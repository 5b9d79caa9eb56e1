"""Agents whose causes are known: generated worlds, Gymnasium's controller, and planted faults."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ces.agents import load_agent
from ces.core.episode import Episode
from ces.envs.blueprints import Blueprint, draw_blueprint
from ces.envs.designs import DESIGNS, Design, draw_design
from ces.envs.generated import ENV_ID, event_steps, true_boundaries
from ces.metrics.truth import Fault, Known
from ces.sampling.subject import Subject, open_subject

BatchAgent = Callable[[np.ndarray], np.ndarray]
_X, _Y, _VX, _VY, _ANGLE, _SPIN = range(6)
_MAIN, _SIDE = range(2)


@dataclass(frozen=True)
class BenchmarkAgent:
    name: str
    agent: BatchAgent
    env: str
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    known: Known | None = None

    def open(self) -> Subject:
        return open_subject(self.agent, self.env, self.env_kwargs)


def heuristic(observations: np.ndarray) -> np.ndarray:
    """Gymnasium's continuous lander controller, for batches. A test holds the two equal."""
    x, y, vx, vy, angle, spin, *legs = np.asarray(observations, float).T
    flying = (legs[0] == 0) & (legs[1] == 0)
    turn = flying * (0.5 * ((0.5 * x + vx).clip(-0.4, 0.4) - angle) - spin)
    hover = flying * 0.5 * (0.55 * np.abs(x) - y) - 0.5 * vy
    return np.stack([20 * hover - 1, -20 * turn], axis=1).clip(-1, 1)


def leaning(agent: BatchAgent, fault: Fault, centre: float, spread: float) -> BatchAgent:
    """The agent with 0.6·tanh((sensor − centre) / spread) added to one action, within ±1."""

    def altered(observations: np.ndarray) -> np.ndarray:
        actions = np.array(agent(observations), float)
        actions[:, fault.action] += 0.6 * np.tanh((observations[:, fault.sensor] - centre) / spread)
        return actions.clip(-1, 1)

    return altered


def ignoring(agent: BatchAgent, fault: Fault) -> BatchAgent:
    """The agent with one action computed as if one sensor were stuck at zero."""

    def altered(observations: np.ndarray) -> np.ndarray:
        stuck = np.array(observations)
        stuck[:, fault.sensor] = 0
        actions = np.array(agent(observations), float)
        actions[:, fault.action] = agent(stuck)[:, fault.action]
        return actions

    return altered


def benchmark_agent(name: str) -> BenchmarkAgent:
    """Find an agent, its env and what is known of them.

    The name is heuristic or generated-K, each also with -leans or -ignores; generated-K-discrete; a
    hard world such as twins-K; or else a released agent, of which nothing is known.
    """
    if found := re.fullmatch(r"heuristic(?:-(leans|ignores))?", name):
        known = Known(_heuristic_causes)
        sound = BenchmarkAgent(name, heuristic, "LunarLanderContinuous-v3", known=known)
        faults = Fault(_SIDE, _VY, leans=True), Fault(_SIDE, _VX, leans=False)
        return _alter(sound, known, found[1], faults, centre=-0.2, spread=0.2)
    if found := re.fullmatch(r"generated-(\d+)(?:-(leans|ignores|discrete))?", name):
        kwargs: dict[str, Any] = {"index": int(found[1]), "discrete": found[2] == "discrete"}
        plan = draw_blueprint(**kwargs)
        known = Known(
            partial(_causes, plan), partial(_parents, plan), true_boundaries, seeks_reward=False
        )
        sound = BenchmarkAgent(name, plan.controller, ENV_ID, kwargs, known)
        if plan.discrete:
            return sound
        faults = Fault(0, plan.distractor, leans=True), Fault(0, plan.twinned, leans=False)
        return _alter(sound, known, found[2], faults, 0.0, 0.6 * plan.units[plan.distractor])
    if found := re.fullmatch(rf"({'|'.join(DESIGNS)})-(\d+)", name):
        kwargs = {"family": found[1], "index": int(found[2])}
        design = draw_design(**kwargs)
        known = Known(
            lambda episode, start, stop: design.causes(),
            lambda episode, start, stop: design.parents(stop - start),
            moments=event_steps,
            together=design.together(),
        )
        return BenchmarkAgent(name, _controller(design), ENV_ID, kwargs, known)
    agent = load_agent(name)
    return BenchmarkAgent(name, agent, str(agent.env_id), agent.env_kwargs)


def _controller(design: Design) -> BatchAgent:
    """The world's agent, with the parts that a trained one would offer."""

    def controller(observations: np.ndarray) -> np.ndarray:
        return design.controller(observations)

    def module() -> Any:
        import torch

        class Rules(torch.nn.Module):
            def forward(self, observations: Any) -> Any:
                return design.outputs(observations, torch.stack)

        return Rules()

    loop = design.loops[0]
    vars(controller).update(
        module=module,
        scores=design.outputs if loop.labels else None,
        values=design.values if loop.critic else None,
    )
    return controller


def _alter(
    sound: BenchmarkAgent,
    known: Known,
    how: str | None,
    faults: tuple[Fault, Fault],
    centre: float,
    spread: float,
) -> BenchmarkAgent:
    lean, ignore = faults
    if how is None:
        return replace(sound, known=replace(known, absent=faults))
    fault = lean if how == "leans" else ignore
    agent = (
        leaning(sound.agent, lean, centre, spread) if fault.leans else ignoring(sound.agent, ignore)
    )
    return replace(sound, agent=agent, known=Known(planted=fault, seeks_reward=known.seeks_reward))


def _heuristic_causes(episode: Episode, start: int, stop: int) -> np.ndarray:
    reads = np.ones((2, 8), bool)
    reads[_MAIN, [_VX, _ANGLE, _SPIN]] = reads[_SIDE, [_Y, _VY]] = False
    return reads


def _causes(plan: Blueprint, episode: Episode, start: int, stop: int) -> np.ndarray:
    return plan.causes(episode.states[start:stop])


def _parents(plan: Blueprint, episode: Episode, start: int, stop: int) -> np.ndarray:
    return plan.parents(stop - start)
