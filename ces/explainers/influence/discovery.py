"""Find an influence graph by intervening on the simulator, one variable at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from ces.core.episode import Episode
from ces.core.features import column_owners, encode_all, joined, mix
from ces.core.progress import track
from ces.core.seeds import generator
from ces.core.variables import Variable, differences, spreads
from ces.engines.access import Access, Endpoints
from ces.envs.adapter import Adapter
from ces.explainers.influence.choices import Choices
from ces.explainers.influence.graph import InfluenceGraph
from ces.explainers.influence.transitions import Transitions

PROBES = 128
TOLERANCE = 1e-6
"""A state has moved when it differs by this many of its standard deviations."""
_ANCHORS = 4
_REWARD_SHARE = 0.05
_LEAST_RISE = 0.05
"""The share by which the error must rise without a state, for it to count as a parent."""
_EXACT = 1e-9  # of the child's variance: an error below this is rounding


class Interventions(NamedTuple):
    starts: np.ndarray
    """(probes, columns)."""
    ends: np.ndarray
    """(choices, probes, 1 + swapped variables, columns), one step on."""
    legal: np.ndarray
    """(choices, probes): False where the env masks the choice, which was then not tried."""


def discover(
    adapter: Adapter,
    access: Access,
    episode: Episode,
    data: Transitions,
    choices: Choices,
    rewards: tuple[int, ...],
    seed: int = 0,
) -> InfluenceGraph:
    """Where no state can be set, the choices are tried from the episode's own steps."""
    variables, rng = episode.state_variables, generator("discovery", seed)
    if access.level == "set":
        rollout, legal = partial(access.rollout, episode), partial(_legal, adapter, choices)
        trials = swap_trials(rollout, legal, variables, len(episode), data, choices, rng)
    else:
        trials = _branch_trials(access, episode, choices, adapter, rng)
    return graph_from_trials(trials, variables, data, choices, rewards)


def graph_from_trials(
    trials: Interventions,
    variables: tuple[Variable, ...],
    data: Transitions,
    choices: Choices,
    rewards: tuple[int, ...],
) -> InfluenceGraph:
    """A choice labels a child that it moves. A parent is a state whose swap ever moves the child.

    If the trials swapped no state, the parents are inferred from `data`.
    """
    count, size, swapped = len(variables), len(choices), trials.ends.shape[2] > 1
    threshold = TOLERANCE * spreads(variables, np.concatenate([data.states, data.following]))

    def moved(a: np.ndarray, b: np.ndarray, tried: np.ndarray) -> np.ndarray:
        """Two (choices, probes, ..., columns) -> whether any probe tells them apart."""
        gaps = np.abs(differences(variables, a, b)) > threshold
        return np.asarray((gaps.T & tried.T).T.any(axis=1))

    plain, legal = trials.ends[:, :, 0], trials.legal
    if swapped:
        reads = moved(trials.ends[:, :, 1:], plain[:, :, None], legal).transpose(0, 2, 1)
    else:
        reads = np.tile(infer_parents(variables, choices, data), (size, 1, 1))
    # (choice, other choice, child): whether the two ever lead the child to different values.
    apart = np.array([moved(plain, plain[other], legal & legal[other]) for other in range(size)])
    idle = ~moved(plain, trials.starts, legal)
    acts = np.zeros((size, count), bool)
    for child in range(count):
        passive = _passive(apart[:, :, child], idle[:, child])
        acts[:, child] = ~passive
        shared = reads[passive, child].any(axis=0)
        reads[passive, child] = False
        # Keeping its value under some choices needs no edge. Other edges hold under every choice.
        if idle[:, child].all() or not idle[:, child].any():
            reads[:, child] |= shared
    source = "discovered" if swapped else "inferred"
    return InfluenceGraph(variables, choices, reads, acts, rewards, source)


def swap_trials(
    rollout: Callable[[int, np.ndarray, np.ndarray, np.ndarray], Endpoints],
    legal_at: Callable[[np.ndarray], np.ndarray],
    variables: tuple[Variable, ...],
    length: int,
    data: Transitions,
    choices: Choices,
    rng: np.random.Generator,
) -> Interventions:
    """Try each choice from states in `data`, as they are and with each variable swapped.

    The hidden state and the noise are those of a few of the episode's `length` steps.
    """
    starts = _probe_states(data, choices, rng)
    count, legal = len(variables), legal_at(starts)
    # (probe, 1 + swapped variable, columns)
    probes = np.repeat(starts[:, None], 1 + count, axis=1)
    for i in np.flatnonzero([variable.settable for variable in variables]):
        distinct = np.unique(data.states[:, i], return_index=True)[1]
        donors = data.states[rng.choice(distinct, PROBES)]
        probes[:, 1 + i] = mix(variables, np.arange(count) != i, starts, donors)
    within = rng.random((PROBES, len(choices.variables)))
    anchors = np.linspace(0, length, _ANCHORS, endpoint=False).astype(int)

    ends = np.zeros((len(choices), *probes.shape))
    for choice in track(range(len(choices)), "Discovering the graph"):
        plans = choices.actions(np.full(PROBES, choice), within)[:, None]
        for anchor, share in zip(anchors, np.split(np.arange(PROBES), _ANCHORS), strict=True):
            if len(rows := share[legal[choice, share]]):
                batch, plan_of = np.concatenate(probes[rows]), np.repeat(rows, 1 + count)
                end = rollout(int(anchor), batch, plans, plan_of)
                ends[choice, rows] = end.states.reshape(probes[rows].shape)
    return Interventions(starts, ends, legal)


def _branch_trials(
    access: Access,
    episode: Episode,
    choices: Choices,
    adapter: Adapter,
    rng: np.random.Generator,
) -> Interventions:
    """Evenly spaced steps, as far into the episode as a quarter of the budget reaches."""
    steps = np.unique(np.linspace(0, len(episode) - 1, PROBES).astype(int))
    prices = np.cumsum([access.price(step, len(choices), 1) for step in steps.tolist()])
    steps = steps[: max(1, np.sum(prices <= adapter.budget // 4))]
    starts = episode.states[steps]
    legal = _legal(adapter, choices, starts)
    ends = np.zeros((len(choices), len(steps), 1, starts.shape[1]))
    for probe, step in enumerate(track(steps.tolist(), "Trying each action")):
        tried = np.flatnonzero(legal[:, probe])
        actions = choices.actions(tried, rng.random(len(choices.variables)))
        branches = access.branch(episode, np.full(len(tried), step), 1, partial(_play, actions))
        ends[tried, probe] = branches.states[:, 1:]
    return Interventions(starts, ends, legal)


def _play(actions: np.ndarray, at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
    return actions[rows]


def _legal(adapter: Adapter, choices: Choices, starts: np.ndarray) -> np.ndarray:
    masks = adapter.to_masks(starts)
    return np.ones((len(choices), len(starts)), bool) if masks is None else choices.legal(masks).T


def _passive(apart: np.ndarray, idle: np.ndarray) -> np.ndarray:
    """(choices,) bool: those that leave a child as it is, or else the largest set that agree."""
    if idle.any():
        return idle
    largest = ~apart[apart.sum(axis=1).argmin()]
    return largest & (largest.sum() > 1)


def _probe_states(data: Transitions, choices: Choices, rng: np.random.Generator) -> np.ndarray:
    """(PROBES, states), evenly from where each choice was made: a pick-up works in few places."""
    taken = choices.of(data.actions)
    weights = 1 / np.bincount(taken)[taken]
    return data.states[rng.choice(len(taken), PROBES, p=weights / weights.sum())]


def reward_nodes(episodes: Sequence[Episode]) -> tuple[int, ...]:
    """The states that a small tree uses to predict the reward or the ending; else all of them."""
    data, variables = Transitions.of(episodes), episodes[0].state_variables
    everything, rows = joined(variables, episodes[0].action_variables, data.following, data.actions)
    inputs = encode_all(everything, rows)
    rewards = np.concatenate([episode.rewards for episode in episodes])
    endings = np.concatenate([[0] * (len(e) - 1) + [e.terminated] for e in episodes])
    used = np.zeros(len(everything), bool)
    for target in (rewards, endings):
        tree = DecisionTreeRegressor(max_depth=6, random_state=0).fit(inputs, target)
        used |= np.bincount(column_owners(everything), tree.feature_importances_) >= _REWARD_SHARE
    return tuple(np.flatnonzero(used[: len(variables)]).tolist() or range(len(variables)))


def infer_parents(states: Sequence[Variable], choices: Choices, data: Transitions) -> np.ndarray:
    """(child, parent) bool, by backward elimination.

    Each child's next value is regressed on all states and actions and their squares. The state that
    is missed least is dropped, for as long as that hardly raises the squared error. This finds
    what predicts the child, which a state that merely moves with a true parent may do too.
    """
    variables, rows = joined(states, choices.variables, data.states, data.actions)
    inputs, owners = _standard(encode_all(variables, rows)), np.tile(column_owners(variables), 2)
    inputs = np.hstack([inputs, _standard(inputs**2)])
    outputs, gram = encode_all(states, data.following), inputs.T @ inputs / len(inputs)
    parents = np.ones((len(states), len(variables)), bool)
    for child, (variable, kept) in enumerate(zip(states, parents, strict=True)):
        targets, optional = outputs[:, column_owners(states) == child], list(range(len(states)))
        if variable.kind == "angle":  # its step is nearly linear, and its cosine is not
            targets = variable.difference(data.following[:, [child]], data.states[:, [child]])
            optional.remove(child)
        targets = _standard(targets)
        moments, total = inputs.T @ targets / len(inputs), (targets**2).mean(axis=0).sum()
        while optional:
            masks = [kept & (np.arange(len(kept)) != i) for i in (-1, *optional)]
            now, *without = (total - _explained(gram, moments, mask[owners]) for mask in masks)
            if min(without) > (1 + _LEAST_RISE) * now + _EXACT:
                break
            kept[optional.pop(int(np.argmin(without)))] = False
    return parents[:, : len(states)]


def _explained(gram: np.ndarray, moments: np.ndarray, used: np.ndarray) -> float:
    """mᵀ G⁻¹ m: the variance that the used columns explain. The ridge is for one-hot blocks."""
    block = gram[np.ix_(used, used)] + _EXACT / 10 * np.eye(used.sum())
    return float((moments[used] * np.linalg.solve(block, moments[used])).sum())


def _standard(columns: np.ndarray) -> np.ndarray:
    spread = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), np.inf)
    return (columns - columns.mean(axis=0)) / spread
