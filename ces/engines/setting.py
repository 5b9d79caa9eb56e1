"""Decide by trial whether an env's state can really be set."""

from contextlib import suppress

import numpy as np

from ces.core.episode import Episode
from ces.core.errors import InputError, notify
from ces.engines.check import StepCheck, describe_miss, is_sound, replay_steps, set_and_step
from ces.engines.stepping import step_all
from ces.engines.stock import StockSimulator
from ces.envs.custom import Custom
from ces.envs.probing import PROBE_SEED
from ces.envs.world import World

_OTHER_SEEDS = range(PROBE_SEED, PROBE_SEED + 4)


def checked_setter(world: World, episode: Episode) -> StockSimulator | None:
    """Give the stock env if setting its state works. Refuse a user's `set_state` that fails."""
    adapter = world.adapter
    if not (adapter.settable and any(variable.settable for variable in adapter.states)):
        return None
    tolerance, custom = adapter.replay_tolerance, isinstance(adapter.base, Custom)
    stock, replay = _best_setter(world, episode)
    behind = f" behind the wrapper {', '.join(world.wrappers)}" if world.wrappers else ""
    if not is_sound(replay, episode, tolerance):
        miss = describe_miss(replay, episode, tolerance)
        if custom:
            raise InputError(
                f"{miss}. set_state must restore all that the next step depends on, on the "
                f"unwrapped env{behind}, and noise must come from env.np_random. Or leave "
                "set_state out, and CES replays the env from its seed"
            )
        stock.replayer(episode, exact=True)  # which refuses an episode from other physics
        notify(f"the state of {world.id}{behind} can't be set, so it is replayed: once set, {miss}")
        return None
    if custom and replay.misses.max() > tolerance:
        notify(f"{describe_miss(replay, episode, tolerance)}; does set_state miss some state?")
    return stock if not custom or _takes_other_states(stock, episode) else None


def _best_setter(world: World, episode: Episode) -> tuple[StockSimulator, StepCheck]:
    """Wrappers are restored only where that mends a miss, since it costs time on every rollout."""
    tried = [StockSimulator(world)]
    replays = [replay_steps(tried[0], episode)]
    if world.wrappers and replays[0].misses.any():
        tried.append(StockSimulator(world, restore_wrappers=True))
        world.counter.add(len(episode))  # on which the wrappers' states are noted
        with suppress(Exception):  # pickling a wrapper can raise anything
            replays.append(replay_steps(tried[1], episode))
    world.counter.add(sum(len(replay.steps) for replay in replays))
    best = int(np.argmin([replay.misses.sum() for replay in replays]))
    return tried[best], replays[best]


def _takes_other_states(stock: StockSimulator, episode: Episode) -> bool:
    """Set the first states of other episodes, which shows what this one's own steps can't.

    A reset already puts in place a variable that is constant within an episode.
    """
    world, env, adapter = stock.world, stock.world.physics, stock.world.adapter
    own = set_and_step(stock, episode, 0, episode.states[0])
    world.counter.add(1)
    constant = np.ptp(episode.states, axis=0) == 0
    differed = moved = False
    for seed in _OTHER_SEEDS:
        other = adapter.read_rows([env], [world.reset(env, seed)])[0]
        stays = step_all(adapter, [env], episode.actions[:1], 0).states[0] == other
        after = set_and_step(stock, episode, 0, other)
        world.counter.add(2)
        differs = other != episode.states[0]
        skipped = constant & stays & differs & (after == episode.states[0])
        variables = enumerate(adapter.states)
        if names := [v.name for i, v in variables if skipped[[i, *v.members]].any()]:
            raise InputError(
                f"set_state does not set {', '.join(names)}: given a state from the episode with "
                f"seed {seed}, the env keeps the value of seed {episode.seed}. Set it too, or "
                "leave set_state out, and CES replays the env from its seed"
            )
        differed, moved = differed or differs.any(), moved or (after != own).any()
    if differed and not moved:
        notify("no state that set_state is given changes the next step, so the env is replayed")
    return bool(moved or not differed)
