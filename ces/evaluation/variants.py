"""Altered problems on which a method is run again: another background, weights or input."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ces.episode import Background, Episode
from ces.evaluation.answers import Kind
from ces.evaluation.judge import FRESH_SEED
from ces.interventions.game import Game
from ces.policy import Policy
from ces.problem import Problem
from ces.recording import draw_background, make_background
from ces.seeding import generator

NUDGES = ("nudge 1", "nudge 2", "nudge 3")
_NUDGE = 0.05  # standard deviations of the background


@dataclass(frozen=True, eq=False)
class Borrower(Problem):
    """A problem that takes games from another where they are the same, tables and all."""

    lend: Callable[[Kind, int], Game | None] = field(kw_only=True)

    @cached_property
    def generator(self) -> np.random.Generator:
        # Each variant has its own draws, or a method that only guesses would seem stable.
        names = self.episode.digest, self.settings.background_seed, self.policy.name
        return generator("explainer", *names)

    def policy_game(self, frame: int) -> Game:
        return self.lend("cause", frame) or super().policy_game(frame)

    def dynamics_game(self, frame: int) -> Game:
        return self.lend("parent", frame) or super().dynamics_game(frame)


def borrow(problem: Problem, lend: Callable[[Kind, int], Game | None], **changes: Any) -> Problem:
    parts = {part.name: getattr(problem, part.name) for part in fields(Problem) if part.init}
    return Borrower(**{**parts, **changes}, lend=lend)


def game_of(problem: Problem, kind: Kind, frame: int) -> Game:
    return problem.policy_game(frame) if kind == "cause" else problem.dynamics_game(frame)


def make_variants(
    problem: Problem, fresh: Background, measures: Iterable[str]
) -> dict[str, Problem]:
    """The variants that these measures need, and that this agent and env allow."""

    def same_dynamics(kind: Kind, frame: int) -> Game | None:
        return problem.dynamics_game(frame) if kind == "parent" else None

    variants: dict[str, Problem] = {}
    if "stability" in measures:
        variants["background"] = independent(problem, fresh)
    if "randomisation" in measures and hasattr(problem.agent, "redrawn"):
        agent = problem.agent.redrawn(generator("weights", problem.episode.seed))
        variants["weights"] = borrow(
            problem, same_dynamics, policy=Policy(agent, problem.world), cache=None
        )
    if "xrl" in measures and is_discrete(problem.episode):
        for name in NUDGES:
            episode = nudged(problem.episode, fresh, name)
            if not np.array_equal(episode.states, problem.episode.states):
                variants[name] = borrow(problem, same_dynamics, episode=episode, cache=None)
    return variants


def independent(problem: Problem, fresh: Background) -> Problem:
    """The problem on a background of other episodes, drawn by the method's own rule."""
    settings = problem.settings
    settings = settings.replace(background_seed=settings.background_seed + FRESH_SEED + 1)
    source = settings.background_source, settings.background_episodes
    if source == ("other_episodes", len(np.unique(fresh.last))):
        background = draw_background(fresh, settings)  # saves recording a third pool
    else:
        background = make_background(problem.world, problem.policy, problem.episode, settings)
    return replace(problem, background=background, settings=settings)


def nudged(episode: Episode, fresh: Background, name: str) -> Episode:
    """The episode with a little noise on every state that is not a category."""
    scale = fresh.state_spread * [v.kind != "categorical" for v in episode.state_variables]
    noise = generator(name, episode.seed).standard_normal(episode.states.shape)
    return replace(episode, states=episode.states + _NUDGE * scale * noise)


def is_discrete(episode: Episode) -> bool:
    return [variable.kind for variable in episode.action_variables] == ["categorical"]
