"""From an agent and its env to a graph and its equations."""

from pathlib import Path

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.variables import Variable
from ces.engines.access import Access
from ces.envs.world import World
from ces.explainers.influence.choices import Choices
from ces.explainers.influence.discovery import discover, reward_nodes
from ces.explainers.influence.graph import InfluenceGraph
from ces.explainers.influence.graph_file import GRAPHS, Bounds, make_choices, read_graph
from ces.explainers.influence.model import InfluenceModel
from ces.explainers.influence.transitions import Transitions, explore
from ces.sampling.subject import Subject

TRANSITIONS = 5000


def known_graph(world: World, episode: Episode, path: Path | None = None) -> InfluenceGraph | None:
    """The graph in a file, or else the built-in one if the env has its usual variables."""
    adapter, bounds = world.adapter, _bounds(world, episode)
    if path is not None:
        return read_graph(path, adapter.states, adapter.actions, bounds)
    return built_in_graph(adapter.influence_graph, adapter.states, adapter.actions, bounds)


def built_in_graph(
    name: str | None, states: tuple[Variable, ...], actions: tuple[Variable, ...], bounds: Bounds
) -> InfluenceGraph | None:
    if name is None:
        return None
    try:
        return read_graph(GRAPHS / f"{name}.yaml", states, actions, bounds)
    except InputError:  # the user has renamed its variables, or changed its actions
        return None


def is_stock(world: World) -> bool:
    """Whether a built-in graph was derived from these very dynamics."""
    return world.is_bare and not world.kwargs


def choices_for(world: World, episode: Episode, graph: InfluenceGraph | None) -> Choices:
    if graph is not None:
        return graph.choices
    return make_choices(world.adapter.actions, _bounds(world, episode), {})


def learn(
    subject: Subject,
    access: Access,
    episode: Episode,
    graph: InfluenceGraph | None,
    *,
    rediscover: bool = False,
    regressor: str = "auto",
    transitions: int = TRANSITIONS,
    seed: int = 0,
) -> InfluenceModel:
    """Learn from other episodes than this one. To `rediscover` keeps the bins and reward nodes."""
    choices = choices_for(subject.world, episode, graph)
    episodes = explore(subject, choices, transitions, seed=seed, avoid=episode.seed)
    data = Transitions.of(episodes)
    if graph is None or rediscover or not graph.adjacency.any():
        rewards = graph.rewards if graph else reward_nodes(episodes)
        graph = discover(subject.adapter, access, episode, data, choices, rewards, seed)
    return InfluenceModel.fit(graph, data, regressor)


def _bounds(world: World, episode: Episode) -> Bounds:
    """Each continuous action's range."""
    ranges = zip(world.adapter.actions, *world.adapter.action_bounds(episode), strict=True)
    return {v.name: (float(low), float(high)) for v, low, high in ranges if v.kind != "categorical"}
