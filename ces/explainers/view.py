"""What every explainer is given. docs/own-explainer.md promises every public name here.

A view holds copies and a key, and no reference to the env, the agent's code or a world's equations.
"""

import math
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ces.core.edges import ASKED, Kind
from ces.core.episode import Background
from ces.core.errors import InputError
from ces.core.records.regions import PictureRegions
from ces.core.variables import names_of
from ces.engines.access import Branches, Endpoints
from ces.games.game import ALL, Outcomes
from ces.games.overruling import overruled_returns, random_actions
from ces.games.problem import Problem, last_step
from ces.games.rollouts import MaskedRollouts
from ces.sampling.pictures import regions_of

StepController = Callable[[int, np.ndarray, np.ndarray], np.ndarray]
MAX_MASKS = 2**14
"""In one intervention. An exhaustive search of 24 states would otherwise fill the memory."""


class _Key:
    pass


_PROBLEMS: WeakKeyDictionary[_Key, Problem] = WeakKeyDictionary()


class EpisodeView(NamedTuple):
    states: np.ndarray
    """(T + 1, states)."""
    actions: np.ndarray
    """(T, actions)."""
    rewards: np.ndarray
    """(T,)."""


class AgentView:
    """The agent on raw observations, with `scores`, `values` and `module` where it offers them."""

    scores: Callable[[np.ndarray], np.ndarray]
    values: Callable[[np.ndarray], np.ndarray]
    module: Callable[[], Any]

    def __init__(self, key: _Key) -> None:
        self._key = key
        for part in ("scores", "values", "module"):
            if getattr(_PROBLEMS[key].agent, part):
                setattr(self, part, self._caller(part))

    def __call__(self, observations: np.ndarray, **masks: np.ndarray) -> np.ndarray:
        return self._caller("act")(observations, **masks)

    def _caller(self, part: str) -> Callable[..., Any]:
        key = self._key
        return lambda *given, **masks: getattr(_PROBLEMS[key].agent, part)(*given, **masks)


class GameView:
    """The interventions of `ProblemView.intervene`, for all of a frame's targets at once."""

    def __init__(self, key: _Key, kind: Kind, frame: int) -> None:
        self._key, self._place = key, (kind, frame)
        self.layout = deepcopy(_PROBLEMS[key].game(kind, frame).layout)

    def evaluate(self, masks: np.ndarray, samples: slice = ALL) -> Outcomes:
        return _PROBLEMS[self._key].game(*self._place).evaluate(masks, samples)


class ProblemView:
    """Every array is a copy, so nothing that an explainer does to it reaches another row."""

    def __init__(
        self, problem: Problem, track: str = "stored", call_budget: float = math.inf
    ) -> None:
        episode, self._key = problem.episode, _Key()
        _PROBLEMS[self._key] = problem
        self.env, self.track = episode.env, track
        self.is_stock = problem.world.is_bare and not problem.world.kwargs
        self.state_variables = episode.state_variables
        self.action_variables = episode.action_variables
        self.states = names_of(episode.state_variables)
        self.actions = names_of(episode.action_variables)
        self.targets = [
            name
            for kind in ASKED[track]
            for name in (self.actions if kind == "cause" else self.states)
        ]
        self.kinds = {v.name: v.kind for v in episode.state_variables + episode.action_variables}
        self.frames = problem.grouping.spans
        stop = self.frames[-1][1]  # an explainer may take it that the frames cover the episode
        parts = episode.states[: stop + 1], episode.actions[:stop], episode.rewards[:stop]
        self.episode = EpisodeView(*map(np.array, parts))
        self.background = np.array(problem.background.states)
        self.agent = AgentView(self._key)
        self.generator = problem.generator
        self.budget = problem.subject.budget(problem.settings.budget).limit
        self.call_budget = call_budget
        self.last_step = last_step(problem)
        self._last: dict[tuple[Any, ...], Outcomes] = {}

    @cached_property
    def pool(self) -> Background:
        """All the steps of the episodes that `background` was drawn from."""
        return deepcopy(problem_of(self).background)

    def policy_steps(self, frame: int, action: int) -> list[int]:
        """The steps of a frame at which an intervention examines this action."""
        return problem_of(self).policy_steps(frame, action)

    def game(self, kind: Kind, frame: int) -> GameView:
        if kind not in ASKED[self.track]:
            raise InputError(f"the track {self.track} has no game of the kind {kind!r}")
        return GameView(self._key, kind, frame)

    def policy(self, states: ArrayLike, *, step: int | None = None) -> np.ndarray:
        """(n, states) -> (n, actions). A category is its index.

        An agent that remembers or samples needs `step`, and has the memory and draws of that step.
        """
        problem = problem_of(self)
        if step is not None:
            return problem.policy.at(problem.episode, step, self._rows(states))
        if problem.policy.has_memory:
            raise NotImplementedError("the agent remembers or samples, so policy needs a step")
        return problem.policy(self._rows(states))

    def observations(self, states: ArrayLike) -> np.ndarray:
        """(n, states) -> (n, ...), as `agent` takes them."""
        return problem_of(self).adapter.to_observations(self._rows(states))

    def regions(self, step: int) -> dict[str, np.ndarray]:
        """Each thing's mask (H, W) in the picture of a step. Empty if there are no pictures."""
        return {name: mask for found in self._regions for name, mask in found.at(step).items()}

    @cached_property
    def _regions(self) -> list[PictureRegions]:
        problem = _PROBLEMS[self._key]
        return regions_of(problem.adapter, problem.episode)

    def inputs(self, target: str) -> list[str]:
        """What an edge into this action or state may come from."""
        if target not in self.kinds:
            raise InputError(f"{target!r} is not among {', '.join(self.kinds)}")
        return [*self.states, *(() if target in self.actions else self.actions)]

    def intervene(self, frame: int, target: str, keep: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """keep (m, inputs), True where an input has its real value and False where it is redrawn.

        Returns the target (m, background, columns), and which of those are valid (m, background).
        A target that the track doesn't score is not simulated, and comes back as a constant.
        """
        masks = _batch("keep", keep, bool, len(self.inputs(target)))
        if frame not in range(len(self.frames)):
            raise InputError(f"frame must be an index from 0 to {len(self.frames) - 1}")
        if len(masks) > MAX_MASKS:
            raise NotImplementedError(f"an intervention takes at most {MAX_MASKS:,} subsets")
        if target not in self.targets:
            shape = len(masks), len(problem_of(self).background)
            return np.zeros((*shape, 1)), np.ones(shape, bool)
        game = problem_of(self).game("cause" if target in self.actions else "parent", frame)
        # One rollout answers for all of a frame's targets, which are usually asked for in turn.
        if (question := (frame, masks.shape, masks.tobytes())) not in self._last:
            self._last = {question: game.evaluate(masks)}
        values, valid = self._last[question]
        own = game.layout.owners == names_of(game.layout.outputs).index(target)
        return values[..., own], valid.copy()

    def branch(
        self, start: int, count: int, controller: StepController, steps: int | None = None
    ) -> Branches:
        """Play `count` branches from a recorded step, to the end or for at most `steps` steps.

        `controller(step, rows, states)` gives the actions (m, actions) of the branches `rows` (m,).
        """
        problem = problem_of(self)
        if start not in range(len(problem.episode)):
            raise InputError(f"start must be a step from 0 to {len(problem.episode) - 1}")
        if count < 1 or (steps is not None and steps < 1):
            raise InputError("count and steps must be 1 or more")

        def checked(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
            given = controller(int(at[0]), rows.copy(), states.copy())
            actions = _batch("the controller's actions", given, float, len(self.actions))
            if len(actions) != len(rows) or not np.isfinite(actions).all():
                raise InputError(f"the controller must give {len(rows)} rows of finite actions")
            return actions

        left = self.last_step - start
        return problem.access.branch(
            problem.episode, np.full(count, start), min(steps or left, left), checked
        )

    def price(self, start: int, count: int, steps: int) -> int:
        """The most simulator steps that `branch` can charge for these branches."""
        return problem_of(self).access.price(start, count, steps)

    def blind(self, frame: int, keep: np.ndarray, horizon: int) -> np.ndarray:
        """keep (sets, repeats, actions, states) -> (sets, repeats): returns from the frame's start.

        In the frame, the states that an action doesn't keep are redrawn from the pool at each step.
        """
        problem = problem_of(self)
        return MaskedRollouts(problem, problem.background, horizon).returns(frame, keep)

    def overrule(self, steps: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Masks (sets, T) and actions (draws, T, actions) -> the change in return (sets, draws)."""
        return overruled_returns(problem_of(self), steps, actions)

    def rollout(
        self, start: int, states: np.ndarray, plans: np.ndarray, plan_of: np.ndarray
    ) -> Endpoints:
        """Set `states[i]` at step `start`, and play the actions `plans[plan_of[i]]` from there."""
        if "parent" not in ASKED[self.track]:
            raise NotImplementedError("states can be set only where parents are scored")
        problem = problem_of(self)
        return problem.access.rollout(problem.episode, start, states, plans, plan_of)

    def random_actions(self, draws: int) -> np.ndarray:
        """(draws, T, actions), uniform over the action space."""
        problem = problem_of(self)
        return random_actions(problem.adapter, problem.episode, draws, self.generator)

    def _rows(self, states: ArrayLike) -> np.ndarray:
        return _batch("states", states, float, problem_of(self).episode.states.shape[1])


Explainer = Callable[[ProblemView], Any]
"""Our presets, the baselines and a stranger's function alike. It scores edges, or steps."""


def problem_of(view: ProblemView) -> Problem:
    """The whole problem. No baseline calls this."""
    return _PROBLEMS[view._key]


def _batch(name: str, given: ArrayLike, dtype: type, width: int) -> np.ndarray:
    batch: np.ndarray = np.array(given, dtype)
    if batch.ndim != 2 or batch.shape[1] != width or not len(batch):
        raise InputError(f"{name} must have the shape (n, {width}), not {batch.shape}")
    return batch
