"""Screen an observation of many columns down to those that move the agent's actions."""

from dataclasses import replace

import numpy as np

from ces.agents.policy import Policy
from ces.core.errors import InputError
from ces.core.features import encode_all, mix
from ces.core.progress import track
from ces.core.seeds import generator
from ces.core.settings import MAX_VARIABLES
from ces.engines.stepping import step_all
from ces.envs.grouping import with_group
from ces.envs.probing import PROBE_SEED
from ces.envs.words import OTHERS
from ces.envs.world import World, active_layers

MOST_KEPT = 24
_LEAST = 0.01  # of the best score; a column below this joins the others
_STEPS, _LONGEST = 1_000, 250  # of all episodes that are played, and of one
_ASKED = 400  # steps at which an agent with no memory is asked about every column


def screened(world: World, policy: Policy) -> World:
    """The world with the columns that matter least as one group, and every variable's score."""
    adapter = world.adapter
    room = MAX_VARIABLES - len(adapter.actions) - sum(bool(v.members) for v in adapter.states) - 1
    if room < 1:
        raise InputError(
            f"{world.id} has too many actions and groups: with its states, the limit is "
            f"{MAX_VARIABLES} variables"
        )
    scores = score_variables(policy, _play(world, policy))
    order = np.argsort(-scores, kind="stable").tolist()
    columns = [i for i in order if not adapter.states[i].members]
    kept = [i for i in columns[: min(room, MOST_KEPT)] if scores[i] > _LEAST * scores.max()]
    others = sorted(set(columns) - set(kept))
    grouped = with_group(adapter, OTHERS, others, f"the {len(others)} other columns")
    ranking = {adapter.states[i].name: float(scores[i]) for i in order}
    return replace(world, adapter=grouped, ranking=ranking)


def score_variables(policy: Policy, episodes: dict[int, np.ndarray]) -> np.ndarray:
    """(variables,): how far the actions move when one variable alone is redrawn at every step.

    `episodes` maps seeds to states (T, columns). A score is the mean over the actions of
    E‖a(redrawn) − a‖² / (2 Var a), which is about 1 for an action's only input.
    """
    states, actions, rng = policy.adapter.states, policy.adapter.actions, generator("screening")
    pool = np.concatenate(list(episodes.values()))
    keep = ~np.eye(len(states) + 1, len(states), dtype=bool)  # the last row is the real one
    stride = 1 if policy.has_memory else -(-len(pool) // _ASKED)
    moves, taken = 0.0, []
    for seed, rows in track(episodes.items(), "Screening the columns"):
        memory = policy.first_memory([seed] * len(keep))
        for step in range(int(rng.integers(min(stride, len(rows)))), len(rows), stride):
            seen = mix(states, keep, rows[step], pool[rng.integers(len(pool))])
            answers, memory = policy.step(seen, memory, step)
            encoded = encode_all(actions, answers)
            moves += (encoded[:-1] - encoded[-1]) ** 2
            taken.append(encoded[-1])
    starts = np.cumsum([0, *(action.width for action in actions[:-1])])
    moved = np.add.reduceat(moves / len(taken), starts, axis=1)
    variance = np.add.reduceat(np.var(taken, axis=0), starts)
    return (moved / np.where(variance > 0, 2 * variance, 1)).mean(axis=1)


def _play(world: World, policy: Policy) -> dict[int, np.ndarray]:
    """The states (T, columns) of the first steps of some background episodes, by their seeds."""
    adapter, episodes, left = world.adapter, dict[int, np.ndarray](), _STEPS
    while left:
        seed, env = PROBE_SEED + len(episodes), active_layers(world.instance())[0]
        rows = [adapter.read_rows([env], [world.reset(env, seed)])]
        memory = policy.first_memory([seed])
        for t in range(min(left, _LONGEST, world.time_limit or _LONGEST)):
            actions, memory = policy.step(rows[-1], memory, t)
            step = step_all(adapter, [env], actions, t)
            rows.append(step.states)
            if step.terminated[0] or step.truncated[0]:
                break
        episodes[seed], left = np.concatenate(rows[:-1]), left - len(rows) + 1
    world.counter.add(_STEPS)
    return episodes
