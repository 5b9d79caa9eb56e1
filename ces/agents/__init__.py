"""Trained agents as batch functions: raw observations in, actions in the env's units out."""

import os
from contextlib import nullcontext
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym

from ces.agents.bare_network import BareNetwork
from ces.agents.home import home_env
from ces.agents.protocol import BatchFunction
from ces.agents.released import load_released, manifest, read_exported
from ces.agents.runtimes import (
    OnnxRuntime,
    TorchRuntime,
    is_torch_module,
    is_torchscript,
    read_torchscript,
)
from ces.agents.sb3.atari import without_warp
from ces.agents.sb3.live import read_model
from ces.agents.sb3.runs import read_run
from ces.agents.sb3.vec_normalize import StatisticsFile, TrainingClues, mention_unused, with_given
from ces.agents.trained import MlpAgent, TrainedAgent
from ces.agents.wrappers import fitted
from ces.core.errors import InputError
from ces.envs import instantiate
from ces.formats.foreign import refuse_foreign

__all__ = ["MlpAgent", "as_agent", "load_agent", "manifest"]


def load_agent(
    source: Any,
    *,
    env: Any = None,
    trust_pickle: bool = False,
    statistics: str | os.PathLike[str] | Literal[False] | None = None,
    deterministic: bool = True,
) -> Any:
    """Load an agent that maps (batch, ...) raw observations to actions.

    Args:
        source: A released name; the path of a stable-baselines3 zip, a Zoo run folder, an
            exported agent, or an ONNX or TorchScript file; or a live model or torch module.
        env: An id, a factory or an instance. An agent that does not fit it is refused.
        trust_pickle: Lets the file's code run, if it is TorchScript or has a custom policy class.
        statistics: The file that ``VecNormalize.save`` wrote, or False if observations were not
            normalised. By default the statistics are looked for.
        deterministic: With False, actions are sampled, and an episode's seed fixes the draws.
    """
    choice: StatisticsFile = False if statistics is False else None
    if isinstance(statistics, str | os.PathLike):
        choice = Path(statistics).expanduser()
    elif statistics is not choice:
        raise InputError(f"statistics must be a file's path, False or None, not {statistics!r}")
    if isinstance(source, str | os.PathLike):
        agent = _open(os.fspath(source), trust_pickle, choice)
    elif _is_model(source):
        agent = read_model(source, choice)
    elif is_torch_module(source):
        agent = BareNetwork(type(source).__name__, TorchRuntime(source), choice, source)
    else:
        raise InputError(
            f"load_agent takes a path, a released name, a model or a torch module, and not a "
            f"{type(source).__name__}; a function can be passed to ces.explain as it is"
        )
    if not deterministic:
        agent = _sampled(agent)
    return agent if env is None else _bind(agent, env)


def as_agent(thing: Any, env: gym.Env | None = None) -> BatchFunction:
    """Load a name, a path, a model or a module, or take a callable. `env` fits a bare network."""
    if isinstance(thing, str | os.PathLike) or _is_model(thing) or is_torch_module(thing):
        thing = load_agent(thing)
    if isinstance(thing, BareNetwork) and env is not None:
        return thing.fitted(env)
    if not callable(thing):
        raise InputError(
            f"a {type(thing).__name__} is no agent; pass a path, a released name, a "
            "stable-baselines3 model, or a function from a batch of observations to actions"
        )
    return thing


def _sampled(agent: TrainedAgent | BareNetwork) -> TrainedAgent:
    if isinstance(agent, BareNetwork) or (twin := agent.twin()) is None:
        raise InputError(
            f"{agent.name} can't sample its actions, since CES has no distribution of them. TD3, "
            "DDPG and ARS have none, and an exported agent or a custom policy doesn't give it"
        )
    return twin


def _is_model(thing: Any) -> bool:
    return hasattr(thing, "predict") and hasattr(thing, "observation_space")


def _open(
    source: str, trust_pickle: bool, statistics: StatisticsFile
) -> TrainedAgent | BareNetwork:
    # Names come first: a results folder called lander-good must not hide the agent.
    if source in manifest():
        agent = load_released(source)
    elif (path := _locate(source)).suffix == ".npz":
        agent = read_exported(path)
    elif (is_onnx := path.suffix.lower() == ".onnx") or is_torchscript(path):
        if statistics is None:  # They may be a part of the network already.
            mention_unused(path, None, None)
        runtime = OnnxRuntime(path) if is_onnx else read_torchscript(path, trust_pickle)
        return BareNetwork(path.stem, runtime, statistics)
    else:
        return read_run(path, trust_pickle, statistics)
    return agent if statistics is None else with_given(agent, statistics, TrainingClues())


def _locate(source: str) -> Path:
    path = Path(source).expanduser()
    zipped = Path(f"{path}.zip")  # as model.save("ppo") writes it, perhaps beside a folder of logs
    if not os.path.lexists(path) or (
        path.is_dir() and zipped.is_file() and not any(path.glob("*.zip"))
    ):
        path = zipped
    if not source or not os.path.lexists(path):
        near = get_close_matches(source.lower(), manifest(), n=1, cutoff=0.8)
        hint = f"did you mean {near[0]}?" if near else f"released: {', '.join(manifest())}"
        raise InputError(f"{source!r} is neither a file nor a released agent; {hint}")
    refuse_foreign(path, "an agent")
    return path


def _bind(agent: Any, env: Any) -> Any:
    """Fit the agent to the env and check it there. An id becomes the agent's own."""
    source, kwargs = home_env(agent if isinstance(agent, TrainedAgent) else None, env, None)
    if isinstance(agent, TrainedAgent):
        warped, coloured = without_warp(agent, source, kwargs)
        if (
            warped is not agent
        ):  # `open_subject` splits the wrapper again, so the agent stays whole.
            warped.check(instantiate(coloured, dict(kwargs or {}))[1])
            return replace(agent, env_id=source, own_env=None) if isinstance(source, str) else agent
    name, instance, _, _ = instantiate(source, dict(kwargs or {}))
    with nullcontext() if instance is source else instance:
        if not isinstance(agent := as_agent(agent, instance), TrainedAgent):
            return agent
        agent = fitted(agent, instance)
        agent.check(instance)
    if not isinstance(source, str):
        return agent
    env_id = source if ":" in source else name  # MODULE:ID must still import its module
    return replace(agent, env_id=env_id, env_kwargs=dict(kwargs or {}), own_env=None)
