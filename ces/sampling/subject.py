"""An agent in an env, opened and checked once from whatever the user passed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ces.agents import as_agent
from ces.agents.home import home_env
from ces.agents.policy import Policy
from ces.agents.protocol import Agent, declare
from ces.agents.sb3.atari import without_warp
from ces.agents.wrappers import fitted, function_without_stack, without_stack
from ces.core.budget import Budget, StepCounter
from ces.core.episode import Episode
from ces.core.errors import InputError, NoAccess
from ces.core.parallel import core_count
from ces.core.progress import say
from ces.core.records.opened import Opened
from ces.core.settings import MAX_VARIABLES
from ces.envs import EnvSource, Groups, Names, RegionFunction, Success, open_env
from ces.envs.adapter import Adapter
from ces.envs.custom import SetState
from ces.envs.pictures import StackedPictures
from ces.envs.probing import checked
from ces.envs.spaces import width
from ces.envs.world import World
from ces.sampling.screening import screened

_QUICK, _TOO_LONG = 120, 3600  # seconds


@dataclass(frozen=True, eq=False)
class Subject:
    policy: Policy
    live_world: World | None = None
    """None where there are only recorded episodes."""

    @property
    def adapter(self) -> Adapter:
        return self.policy.adapter

    @property
    def world(self) -> World:
        if self.live_world is None:
            raise NoAccess("this needs an env, and there are only recorded episodes")
        return self.live_world

    @property
    def opened(self) -> Opened:
        world, trained = self.live_world, self.policy.agent.trained
        success = self.adapter.success
        return Opened(
            agent=self.policy.name,
            env=world.id if world else None,
            wrappers=world.wrappers if world else [],
            time_limit=world.time_limit if world else None,
            ranking=world.ranking if world else None,
            statistics=trained.statistics if trained else None,
            env_kwargs=world.arguments if world else {},
            sampled=trained.sampled if trained and trained.twin() else None,
            reward_wrappers=world.reward_wrappers if world else [],
            success=success and getattr(success, "__name__", type(success).__name__).strip("<>"),
        )

    def announce(self, budget: int | None = None, *, times: int = 1) -> None:
        """Say what was opened and, for a slow env, how long the work may take.

        `times` is how many budgets the work may spend: one for each episode that it explains.
        An entry point calls this once, before the long work. Time never changes a result, but a
        default budget that would take hours is refused.
        """
        say(str(self.opened))
        if self.live_world is None or self.adapter.settable or not times:
            return
        steps, each = budget or self.adapter.budget, self.adapter.step_seconds
        seconds = steps * each / core_count()
        if seconds < 1.5 * _QUICK:
            return
        pace = f"{self.world.id} takes about {1000 * each:,.1f} ms a step, so a budget of {steps:,}"
        remedy = f"budget={float(f'{steps * _QUICK / seconds:.1g}'):.0f} (--budget)"
        if budget is None and seconds > _TOO_LONG:
            raise InputError(
                f"{pace} steps would take {seconds / 3600:.1f} hours. Choose one: {remedy} takes "
                "about two minutes"
            )
        say(
            f"{pace} steps may take {times * seconds / 60:.0f} minutes; {remedy} would take "
            f"about {times * _QUICK / 60:.0f}, and examine less"
        )

    def budget(self, limit: int | None = None) -> Budget:
        """`limit` steps from now on, or else the env's default."""
        if self.live_world is None:
            return Budget(0, StepCounter())
        return Budget(limit or self.adapter.budget, self.live_world.counter)

    def played_by(self, agent: Agent) -> "Subject":
        return replace(self, policy=Policy(agent, self.adapter))


def open_subject(
    agent: Any,
    env: EnvSource | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
    *,
    episode: Episode | None = None,
    groups: Groups | None = None,
    regions: RegionFunction | None = None,
    success: Success | None = None,
    faulty_sensors: bool = False,
) -> Subject:
    """The env and its arguments are the caller's, or else the episode's, or else the agent's.

    Every entry point passes this gate. It refuses an env that doesn't fit the agent, or whose seed
    doesn't fix the episode.
    """
    if episode is not None and not isinstance(episode, Episode):
        raise InputError("episode must come from ces.record or ces.load; for a number, use seed=")
    opened = declare(function := as_agent(agent))
    trained = opened.trained
    env, env_kwargs = home_env(trained, env, env_kwargs, episode)
    # Groups, set states and a name for each column refer to the stack as the env gives it.
    if trained and not (
        groups or set_state or len(names or ()) >= width(trained.observation_space)
    ):
        trained, env = without_stack(trained, env, env_kwargs)
    if trained:
        trained, env = without_warp(trained, env, env_kwargs)
    opening = partial(
        open_env,
        env_kwargs=env_kwargs,
        set_state=set_state,
        names=names,
        groups=groups,
        regions=regions,
        masked=opened.masked,
        success=success,
        faulty_sensors=faulty_sensors,
    )
    try:
        world = opening(env)
    except StackedPictures as found:
        if trained or opened.remembers:
            raise
        opened, env = function_without_stack(declare(as_agent(function, found.env)), found.env, env)
        world = opening(env)
    else:
        if trained:
            function = fitted(trained, world.env)
            function.check(world.env)
        opened = declare(function if trained else as_agent(function, world.env))
    world = checked(world)
    if len(world.adapter.states + world.adapter.actions) > MAX_VARIABLES:
        world = screened(world, Policy(opened, world.adapter))
    return Subject(Policy(opened, world.adapter), world)
