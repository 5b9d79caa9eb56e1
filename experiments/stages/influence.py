"""Action influence models measured: task prediction, discovered graphs and predicted directions."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from ces.benchmark.subjects import benchmark_agent
from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.features import encode_all
from ces.engines import open_access
from ces.envs.blueprints import draw_blueprint
from ces.envs.generated import ENV_ID
from ces.envs.world import World
from ces.explainers.influence.contrast import contrast_plans, simulate, verdicts
from ces.explainers.influence.discovery import discover
from ces.explainers.influence.equations import REGRESSORS
from ces.explainers.influence.graph import InfluenceGraph
from ces.explainers.influence.learning import TRANSITIONS, choices_for, known_graph
from ces.explainers.influence.model import InfluenceModel
from ces.explainers.influence.transitions import Transitions, explore
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject
from experiments import task_prediction as prediction
from experiments.subjects import source_of
from experiments.tables import write_table

SEEDS = range(10_000, 10_010)
DIRECTION_AGENTS = ("cartpole-good", "mountaincar-good")
TASK_AGENTS = (*DIRECTION_AGENTS, "acrobot-good", "taxi-good", "lander-discrete-good")
RECOVERY_SUBJECTS = (
    *DIRECTION_AGENTS,
    *(f"generated-{index}{kind}" for index in range(6) for kind in ("", "-discrete")),
)
HORIZONS = (1, 10)
STEPS_ASKED = 10
CLONE_DEPTH = 12


def tabulate(
    *,
    prediction: list[str],
    recovery: list[str],
    directions: list[str],
    seeds: list[int],
    transitions: int,
    sources: list[Path],
    accuracy: Path,
    graphs: Path,
    contrasts: Path,
) -> None:
    timed = []
    for name in prediction:
        scores, times = task_prediction(
            source_of(name, sources), seeds=seeds, transitions=transitions
        )
        timed.append(scores.merge(times, how="left"))
    write_table(accuracy, pd.concat(timed))
    found = [edge_recovery(source_of(name, sources), seed=seeds[0]) for name in recovery]
    write_table(graphs, pd.concat(found))
    checked = [why_nots(source_of(name, sources), seeds=seeds) for name in directions]
    write_table(contrasts, pd.concat(checked))


@threadpool_limits.wrap(1, "blas")
def task_prediction(
    agent: Any, *, seeds: Iterable[int] = SEEDS, transitions: int = TRANSITIONS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The share of actions predicted in held-out episodes; and CPU times, which vary, apart."""
    subject = open_subject(agent, None)
    episodes = [record_episode(subject, seed) for seed in seeds]
    graph = _built_in(subject.world, episodes[0])
    record = partial(explore, subject, graph.choices, transitions)
    data, own = Transitions.of(record()), Transitions.of(record(exploration=0))
    states, actions, following = Transitions.of(episodes)
    names = {"agent": subject.policy.name, "env": subject.world.id}
    accuracy, times = [], []

    def measure(model: str, rule: str, fit_seconds: float, guess: Callable[[], Any]) -> None:
        guesses, seconds = _timed(guess)
        row = {**names, "model": model, "rule": rule}
        share = float(np.mean(guesses == graph.choices.of(actions)))
        accuracy.append({**row, "accuracy": share, "steps": len(states), "episodes": len(episodes)})
        cost = {"fit_seconds": fit_seconds, "predict_microseconds": 1e6 * seconds / len(states)}
        times.append({**row, **cost})

    for name in REGRESSORS:
        model, seconds = _timed(partial(InfluenceModel.fit, graph, data, name))
        habits, more = _timed(partial(prediction.fit_closed_loop, model, own, name))
        measure(name, "published", seconds, partial(prediction.published, model, states, following))
        measure(
            name, "least error", seconds, partial(prediction.least_error, model, states, following)
        )
        measure(
            name,
            "state only",
            seconds + more,
            partial(prediction.state_only, model, states, habits),
        )

    labels = graph.choices.of(own.actions)
    commonest, seconds = _timed(lambda: np.bincount(labels).argmax())
    measure("majority", "state only", seconds, lambda: np.full(len(states), commonest))
    clone = DecisionTreeClassifier(max_depth=CLONE_DEPTH, random_state=0)
    _, seconds = _timed(lambda: clone.fit(encode_all(graph.states, own.states), labels))
    measure(
        "cloned tree",
        "state only",
        seconds,
        lambda: clone.predict(encode_all(graph.states, states)),
    )
    return pd.DataFrame(accuracy), pd.DataFrame(times)


def edge_recovery(agent: str, *, seed: int = SEEDS[0]) -> pd.DataFrame:
    """A discovered graph's edges, from states and from the action, against the one-step dynamics.

    The truth is a generated world's own equations, or else the built-in graph.
    """
    subject = benchmark_agent(agent).open()
    episode = record_episode(subject, seed)
    if subject.world.id == ENV_ID:
        name, plan = agent, draw_blueprint(**subject.world.kwargs)
        states, actions = np.split(plan.parents(), [len(plan.units)], axis=1)
        truth = np.column_stack([states, actions.any(axis=1)])
    else:
        name, truth = subject.policy.name, _built_in(subject.world, episode).adjacency
    choices = choices_for(subject.world, episode, None)
    data = Transitions.of(explore(subject, choices, TRANSITIONS))
    simulator = open_access(subject.world, episode, "gymnasium")
    found = discover(subject.adapter, simulator, episode, data, choices, rewards=()).adjacency
    hits = (found & truth).sum()
    row = {
        "subject": name,
        "env": subject.world.id,
        "true": truth.sum(),
        "found": found.sum(),
        "precision": hits / max(found.sum(), 1),
        "recall": hits / truth.sum(),
        "f1": 2 * hits / (found.sum() + truth.sum()),
    }
    return pd.DataFrame([row])


@threadpool_limits.wrap(1, "blas")
def why_nots(agent: Any, *, seeds: Iterable[int] = SEEDS) -> pd.DataFrame:
    """Of the variables that a foil really changes, the share whose direction is predicted.

    Every other action is asked about at evenly spaced steps of each episode. A question counts at
    a horizon only if both of its episodes last that long.
    """
    subject = open_subject(agent, None)
    episodes = [record_episode(subject, seed) for seed in seeds]
    graph = _built_in(subject.world, episodes[0])
    data = Transitions.of(explore(subject, graph.choices, TRANSITIONS))
    simulator = open_access(subject.world, episodes[0], "gymnasium")
    models = {name: InfluenceModel.fit(graph, data, name) for name in ("auto", *REGRESSORS)}
    rows = []
    for episode in episodes:
        for step in np.unique(np.arange(STEPS_ASKED) * len(episode) // STEPS_ASKED).tolist():
            taken = graph.choices.of(episode.actions[[step]])
            for choice in np.delete(np.arange(len(graph.choices)), taken).tolist():
                foil = graph.choices.instead(episode.actions[step], choice)
                plans = contrast_plans(episode, step, foil, max(HORIZONS))
                real = simulate(subject.adapter, simulator, episode, step, plans).states
                for name, model in models.items():
                    predicted = model.unroll(real[:, 0], plans)
                    for t in (t for t in HORIZONS if t < real.shape[1]):
                        marks = verdicts(model, predicted[:, t], real[:, t])
                        rows.append((name, t, len(marks) - marks.count(None), marks.count(True), 1))
    table = pd.DataFrame(rows, columns=["model", "horizon", "differing", "right", "questions"])
    table = table.groupby(["model", "horizon"], as_index=False, sort=False).sum()
    table = table.assign(
        agent=subject.policy.name, env=subject.world.id, share=table["right"] / table["differing"]
    )
    return table[["agent", "env", "model", "horizon", "differing", "right", "share", "questions"]]


def _built_in(world: World, episode: Episode) -> InfluenceGraph:
    if (graph := known_graph(world, episode)) is None:
        raise InputError(f"{world.id} has no built-in influence graph to measure")
    return graph


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


if __name__ == "__main__":
    for table in (
        pd.concat(map(edge_recovery, RECOVERY_SUBJECTS)),
        pd.concat(map(why_nots, DIRECTION_AGENTS)),
        pd.concat(pd.merge(*task_prediction(agent)) for agent in TASK_AGENTS),
    ):
        print(table.round(3).to_string(index=False), end="\n\n")
