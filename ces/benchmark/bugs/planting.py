"""Draw a case of the bugs track from its family and seed, and check that its bug costs return."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ces.agents.protocol import BatchFunction
from ces.benchmark.bugs.faults import LONGEST_DELAY, Fault, Faulty, Recipe, Region
from ces.benchmark.bugs.tasks import TASKS, Task, greedy
from ces.core.seeds import generator

CHECK_SEEDS = range(900, 912)
"""The episodes on which a change is judged harmful or harmless."""
_STAGES = (CHECK_SEEDS[:1], CHECK_SEEDS[1:4], CHECK_SEEDS[4:])  # a hopeless change stops early
_TRIES = 200
_UNDOABLE = ("gain", "flip", "offset", "swap")
"""Only these faults are ever set without a working env, since a correction can undo them."""


@dataclass(frozen=True, eq=False)
class BugCase:
    task: Task
    agent: BatchFunction
    kind: str
    """A kind of suspect, or "none"."""
    how: str
    names: tuple[str, ...]
    bug: Recipe
    harmless: Recipe
    working: Recipe
    has_working_env: bool

    @property
    def failing(self) -> Recipe:
        return self.harmless + self.bug

    @property
    def label(self) -> str:
        """The bug and then its variations, as in "sensor gain vx; regional; one env"."""
        harmless = self.harmless.faults or self.harmless.parameters
        variations = {
            "harmless change": harmless,
            "other starts": self.harmless.skipped_draws,
            "regional": any(fault.region for fault in self.bug.faults),
            "one env": not self.has_working_env,
        }
        bug = " ".join(word for word in (self.kind, self.how, *self.names) if word)
        return "; ".join([bug, *(name for name, present in variations.items() if present)])


class Episodes(NamedTuple):
    returns: np.ndarray
    lengths: np.ndarray
    observations: np.ndarray
    """(steps, columns), of all the episodes."""


def build(task: Task, recipe: Recipe) -> gym.Env:
    """The env of a recipe, without its time limit."""
    defaults = {name: parameter.default for name, parameter in task.parameters.items()}
    return Faulty(task.make(**defaults | dict(recipe.parameters)), recipe)


def play(task: Task, recipe: Recipe, agent: BatchFunction, seeds: Iterable[int]) -> Episodes:
    env, returns, lengths, seen = build(task, recipe), [], [], []
    for seed in seeds:
        observation, rewards, over = env.reset(seed=seed)[0], list[Any](), False
        while not over and len(rewards) < (recipe.time_limit or task.time_limit):
            seen.append(observation)
            observation, reward, over, _, _ = env.step(agent(observation[None])[0])
            rewards.append(reward)
        returns.append(sum(rewards))
        lengths.append(len(rewards))
    return Episodes(np.array(returns), np.array(lengths), np.array(seen))


def sampled(agent: Any, rng: np.random.Generator) -> BatchFunction:
    """The agent that draws its action from the softmax of `agent.scores`."""

    def scores(observations: np.ndarray) -> np.ndarray:
        logits = agent.scores(observations)
        return logits + rng.gumbel(size=logits.shape)

    return greedy(scores)


@cache
def _usual(task: Task, agent: int) -> Episodes:
    return play(task, Recipe(), task.agents[agent](), CHECK_SEEDS)


def planned_bug(family: str, seed: int) -> str:
    """Every twenty seeds hold each of the family's bugs, in an order of their own."""
    bugs = [bug for bug, count in TASKS[family].bugs.items() for _ in range(count)]
    block, turn = divmod(seed, len(bugs))
    return bugs[generator("bug order", family, block).permutation(len(bugs))[turn]]


@lru_cache(maxsize=1)  # the ranking at a small budget asks for the same case again
def draw_case(family: str, seed: int) -> BugCase:
    """Changes are drawn until the bug clearly costs return and the others clearly don't."""
    task, rng = TASKS[family], generator("bug", family, seed)
    kind, _, how = planned_bug(family, seed).partition(" ")
    planter = _Planter(task, int(rng.integers(len(task.agents))), rng)
    one_env = kind in ("reward", "sampling") or (
        rng.random() < 0.25 and (how in _UNDOABLE or kind in ("time_limit", "none"))
    )
    if how == "leak":
        planter.rely_on_leak(seed)
    if kind == "sampling":
        agent, bug = planter.needing_samples(), Recipe()
    elif kind == "reward":
        agent, bug = planter.paid_to_fail()
    else:
        agent, bug = planter.agent, planter.harmful(kind, how, regional=rng.random() < 0.3)
    harmless = planter.limit + planter.harmless(kind, bug)
    if not one_env and rng.random() < 0.25:
        harmless += Recipe(skipped_draws=int(rng.integers(1, 9)))
    names = planter.names(kind, how, bug)
    return BugCase(task, agent, kind, how, names, bug, harmless, planter.working, not one_env)


class _Planter:
    """Draws changes to one task's env, and judges them by one agent's return."""

    def __init__(self, task: Task, agent: int, rng: np.random.Generator) -> None:
        self.task, self.rng, self.agent = task, rng, task.agents[agent]()
        self.usual, self.limit, self.working = _usual(task, agent), Recipe(), Recipe()
        if "time_limit" in task.bugs:  # the limits always differ, so that this alone tells nothing
            limits = task.time_limit * rng.uniform(1, [1.5, 3])
            self.limit, self.working = (Recipe(time_limit=int(limit)) for limit in limits)
        env: Any = build(task, Recipe())
        self.observation_space, self.action_space = env.observation_space, env.action_space

    def rely_on_leak(self, seed: int) -> None:
        assert self.task.special_agent
        self.agent, self.working = self.task.special_agent(seed), Recipe({"foresight": True})
        self.usual = play(self.task, self.working, self.agent, CHECK_SEEDS)

    def needing_samples(self) -> BatchFunction:
        def draw(attempt: int) -> BatchFunction:
            assert self.task.special_agent
            return self.task.special_agent(int(self.rng.integers(2**32)))

        def gains(agent: BatchFunction) -> bool:
            both = sampled(agent, self.rng), agent
            better, worse = (play(self.task, self.limit, a, CHECK_SEEDS).returns for a in both)
            return self._is_clear(better - worse)

        return _first(draw, gains)

    def paid_to_fail(self) -> tuple[BatchFunction, Recipe]:
        """An agent that ends its episodes early, and a cost for each step that makes this pay."""
        good: Any = self.agent
        if isinstance(self.action_space, spaces.Discrete):
            quitter = greedy(lambda observations: -good.scores(observations))
        else:
            low = self.action_space.low

            def quitter(observations: np.ndarray) -> np.ndarray:
                return low + 0.2 * (good(observations) - low)

        short = play(self.task, Recipe(), quitter, CHECK_SEEDS)
        lost, saved = self.usual.returns - short.returns, self.usual.lengths - short.lengths
        return quitter, Recipe(step_cost=lost.sum() / saved.sum() * self.rng.uniform(1.5, 3))

    def harmful(self, kind: str, how: str, *, regional: bool) -> Recipe:
        if kind == "none" or how == "leak":
            return Recipe()

        def draw(attempt: int) -> Recipe:
            if kind in ("sensor", "actuator"):
                # Some faults cost too little wherever they are confined.
                region = self._region() if regional and attempt < 20 else None
                return Recipe(faults=(replace(self._fault(kind, how), region=region),))
            if kind == "time_limit":
                share = self.rng.uniform(0.4, 0.8)
                return Recipe(time_limit=int(share * self.usual.lengths.mean()))
            return self._parameters(1, hidden=kind == "dynamics")

        return _first(draw, self._is_harmful)

    def harmless(self, kind: str, bug: Recipe) -> Recipe:
        """Changes beside the bug. Where any of the env's arguments differ, two of them do."""
        if kind in ("reward", "sampling") or self.working.parameters:
            return Recipe()
        change = self.rng.choice(["parameter", "fault", "nothing"], p=[0.3, 0.35, 0.35])
        if kind == "parameter" or (kind == "none" and change == "nothing"):
            change = "parameter"
        if change == "nothing":
            return Recipe()
        faults = [name.split() for name in self.task.bugs if " " in name and "leak" not in name]

        def draw(attempt: int) -> Recipe:
            # An agent that needs all its sensors has no harmless fault.
            if change == "fault" and attempt < 12:
                return Recipe(faults=(self._fault(*faults[self.rng.integers(len(faults))]),))
            count = 2 - (kind == "parameter")
            return self._parameters(count, besides=bug.parameters, reach=0.9**attempt)

        def fits(recipe: Recipe) -> bool:
            culprits = set(self.names(kind, "", bug))
            shares_name = any(culprits & set(self._names_of(fault)) for fault in recipe.faults)
            if shares_name or not self._is_harmless(recipe):
                return False
            return kind == "none" or self._is_harmful(recipe + bug)

        return _first(draw, fits)

    def names(self, kind: str, how: str, bug: Recipe) -> tuple[str, ...]:
        if how == "leak":
            return ("milk_forecast",)
        if kind == "parameter":
            return tuple(bug.parameters)
        return self._names_of(bug.faults[0]) if bug.faults else ()

    def _names_of(self, fault: Fault) -> tuple[str, ...]:
        if fault.kind == "actuator" and isinstance(self.action_space, spaces.Discrete):
            return self.task.actions
        names = self.task.states if fault.kind == "sensor" else self.task.actions
        return tuple(names[column] for column in fault.columns)

    def _fault(self, kind: Any, how: str) -> Fault:
        rng, space = self.rng, self.observation_space if kind == "sensor" else self.action_space
        count = len(self.task.states if kind == "sensor" else self.task.actions)
        if how == "swap":
            if isinstance(space, spaces.Discrete):
                count = int(space.n)
            elif isinstance(space, spaces.MultiDiscrete):
                count = int(np.sum(space.nvec == space.nvec[0]))  # those with the same categories
            return Fault(kind, how, tuple(sorted(rng.choice(count, 2, replace=False).tolist())))
        column, sign = int(rng.integers(count)), rng.choice([-1, 1])
        if how == "delay":
            size = np.rint(self._between(1, LONGEST_DELAY))
        elif how == "gain":
            size = self._between(1.2, 60 if kind == "sensor" else 10) ** sign
        elif how == "stuck":
            size = rng.choice([0, rng.choice(self.usual.observations[:, column])])
        elif isinstance(space, spaces.MultiDiscrete):
            size = sign if how == "offset" else self._between(0.02, 0.9)
        else:
            spread = self.usual.observations[:, column].std()
            size = spread * self._between(0.5, 40) * (sign if how == "offset" else 1)
        return Fault(kind, how, (column,), float(size))

    def _region(self) -> Region:
        """A region that holds at most 40% of the agent's usual steps."""
        column, sign = int(self.rng.integers(len(self.task.states))), int(self.rng.choice([-1, 1]))
        threshold = np.quantile(self.usual.observations[:, column], 0.5 + 0.1 * sign)
        return Region(column, sign, float(threshold))

    def _parameters(
        self, count: int, *, hidden: bool = False, besides: Iterable[str] = (), reach: float = 1.0
    ) -> Recipe:
        """Draw some parameters, and move each the share `reach` of the way to its drawn value."""
        known = self.task.parameters
        names = [name for name, p in known.items() if p.hidden == hidden and name not in besides]
        values = {}
        for name in self.rng.choice(names, count, replace=False).tolist():
            default, low, high, _ = known[name]
            drawn = np.sign(low) * self._between(*sorted([abs(low), abs(high)]))
            values[name] = float(f"{default + reach * (drawn - default):.4g}")
        return Recipe(values)

    def _between(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def _losses(self, recipe: Recipe) -> Iterator[np.ndarray]:
        """The return lost in each episode so far, after each stage."""
        returns = np.zeros(0)
        for seeds in _STAGES:
            played = play(self.task, self.limit + recipe, self.agent, seeds)
            returns = np.append(returns, played.returns)
            yield self.usual.returns[: len(returns)] - returns

    def _is_harmful(self, recipe: Recipe) -> bool:
        for losses in self._losses(recipe):
            if losses.mean() < self.task.clear_loss * min(len(losses) / 4, 1):
                return False
        return self._is_clear(losses)

    def _is_harmless(self, recipe: Recipe) -> bool:
        """The bound on the mean loss narrows, as more episodes are played, to its final value."""
        most = self.task.clear_loss / 5 * np.sqrt(len(CHECK_SEEDS))
        return all(abs(x.mean()) <= most / np.sqrt(len(x)) for x in self._losses(recipe))

    def _is_clear(self, losses: np.ndarray) -> bool:
        error = losses.std(ddof=1) / np.sqrt(len(losses))
        return bool(losses.mean() >= max(self.task.clear_loss, 4 * error))


def _first(draw: Callable[[int], Any], accept: Callable[[Any], bool]) -> Any:
    for attempt in range(_TRIES):
        if accept(drawn := draw(attempt)):
            return drawn
    raise RuntimeError(f"none of {_TRIES} changes had the effect on the return that it should")
