"""`ces.why`: one decision explained, contrasted with another, and checked."""

import copy
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ces.agents.policy import Policy
from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.engines import open_access
from ces.envs import EnvSource, Groups, Names, Success
from ces.envs.custom import SetState
from ces.explainers.influence.answer import answer
from ces.explainers.influence.choices import Choices
from ces.explainers.influence.contrast import contrast_plans, payoff, reliance, simulate
from ces.explainers.influence.equations import require_regressor
from ces.explainers.influence.graph_file import graph_yaml
from ces.explainers.influence.learning import TRANSITIONS, choices_for, is_stock, known_graph, learn
from ces.explainers.influence.model import InfluenceModel
from ces.formats.folder import write_output
from ces.games.overruling import legal
from ces.render.text.why import tell
from ces.sampling.recording import record_episode
from ces.sampling.subject import open_subject

MAX_HORIZON = 1000
MAX_TRANSITIONS = 200_000


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    _facts: dict[str, Any]
    _model: InfluenceModel

    def __str__(self) -> str:
        return self.text()

    def text(self, *, complete: bool = False) -> str:
        """The minimal explanation, or the whole chain with its equations; then the contrast."""
        return tell(self._facts, self._model.graph.states, complete)

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._facts)

    def to_json(self) -> str:
        return json.dumps(self._facts, indent=1, allow_nan=False) + "\n"

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write why.json, why.txt, why.png, and the graph as why.yaml."""
        from ces.render.figures.influence import draw_influence
        from ces.render.figures.style import figure_bytes

        contents: dict[str, bytes | str] = {
            "json": self.to_json(),
            "txt": self.text(complete=True) + "\n",
            "png": figure_bytes(draw_influence(self._facts, self._model.graph.states)),
            "yaml": graph_yaml(self._model.graph),
        }
        write_output(folder, "why", {f"why.{kind}": file for kind, file in contents.items()})


def why(
    agent: Any,
    env: EnvSource | None = None,
    *,
    step: int,
    foil: str | int | None = None,
    seed: int = 0,
    graph: str | os.PathLike[str] | None = None,
    discover: bool = False,
    regressor: str = "auto",
    horizon: int = 10,
    transitions: int = TRANSITIONS,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
    groups: Groups | None = None,
    success: Success | None = None,
) -> Answer:
    """Why the agent acted as it did at one step, and why not otherwise. ``print`` the result.

    Args:
        agent: From `ces.load_agent`, a live stable-baselines3 model, or any batch callable.
        env: A Gymnasium id, a factory or an instance. By default, the env that the agent names.
        step: The decision, counted from 0.
        foil: The other action, by name or number. By default the agent's runner-up.
        seed: Plays the episode ``env.reset(seed=seed)``.
        graph: A YAML file. By default the env's built-in graph, or else a discovered one.
        discover: Find the edges in the simulator even where there is a graph.
        regressor: "linear", "tree", "mlp", or "auto" to choose for each equation.
        horizon: How many steps to follow the chain for.
        transitions: How many steps to learn the equations from.
        env_kwargs: Arguments for the id or the factory.
        set_state: Lets the edges of an env that CES doesn't know be found by setting its states:
            ``set_state(env.unwrapped, observation)``.
        names: Names for the states, optionally followed by those of the actions.
        groups: Observation columns that are one variable, such as ``{"lidar": range(14, 24)}``.
        success: Judges an episode by its last step, as for `ces.explain`.
    """
    require_regressor(regressor)
    _require_count("horizon", horizon, 1, MAX_HORIZON)
    _require_count("transitions", transitions, 1, MAX_TRANSITIONS)
    subject = open_subject(agent, env, env_kwargs, set_state, names, groups=groups, success=success)
    if subject.adapter.pictured:
        raise InputError("an action influence model needs states, not pictures; use ces explain")
    subject.announce(times=0)
    world, policy = subject.world, subject.policy
    episode = record_episode(subject, seed)
    _require_count(f"step, in the episode with seed {seed},", step, 0, len(episode) - 1)
    known = known_graph(world, episode, None if graph is None else Path(graph))
    choices = choices_for(world, episode, known)
    other = _foil(choices, policy, episode, step, foil)
    # The stock env replays the episode from its seed, so the check is exact even at a touchdown.
    access = open_access(world, episode, "gymnasium")

    with threadpool_limits(1, "blas"):  # threads would add in another order
        model = learn(
            subject,
            access,
            episode,
            known,
            rediscover=discover or (graph is None and not is_stock(world)),
            regressor=regressor,
            transitions=transitions,
        )
        plans = contrast_plans(
            episode, step, choices.instead(episode.actions[step], other), horizon
        )
        heading = {
            "title": f"{policy.name} in {world.id}, seed {seed}, step {step}",
            "agent": policy.name,
            "env": world.id,
            "env_kwargs": world.kwargs,
            "seed": episode.seed,
            "step": int(step),
            "regressor": regressor,
            "opened": subject.opened.model_dump(mode="json"),
            "access": access.level,
        }
        real = simulate(subject.adapter, access, episode, step, plans)
        facts = answer(model, episode.states[step], plans, int(horizon), real, heading)
        facts["reliance"] = reliance(subject, episode, step, transitions)
    return Answer(facts | payoff(subject, episode, step, plans[1, 0]), model)


def _require_count(name: str, value: Any, least: int, most: int) -> None:
    if type(value) is bool or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")


def _foil(
    choices: Choices, policy: Policy, episode: Episode, step: int, wanted: str | int | None
) -> int:
    """Of the choices that fit the wish, the one that changes least; then the agent's favourite."""
    made = choices.of(episode.actions)
    fits = np.arange(len(choices)) != made[step]
    if wanted is not None:
        fits = choices.matching(str(wanted))
    if fits[made[step]] or not fits.any():
        raise InputError(
            f"the agent did choose {choices.names[made[step]]} at step {step}; "
            "name another action, or none to get its runner-up"
        )
    allowed = legal(policy.adapter, episode.states[[step] * len(choices)], choices.table)
    if not (fits := fits & allowed.all(axis=1)).any():
        raise InputError(
            f"{wanted or 'any other action'} is illegal at step {step}; name another action or step"
        )
    liking = np.bincount(made, minlength=len(choices))
    if policy.agent.scores and len(choices.variables) == 1:
        scores = policy.agent.scores(policy.adapter.to_observations(episode.states[[step]]))[0]
        liking = scores if len(scores) == len(choices) else liking
    changes = (choices.table != choices.table[made[step]]).sum(axis=1)
    return int(min(np.flatnonzero(fits), key=lambda choice: (changes[choice], -liking[choice])))
