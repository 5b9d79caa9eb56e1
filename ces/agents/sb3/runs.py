"""A training run on disk: the zip, and the env, wrappers and statistics recorded around it."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import yaml

from ces.agents.sb3.archive import is_unpacked, read_zip
from ces.agents.sb3.vec_normalize import StatisticsFile, TrainingClues, with_found, with_given
from ces.agents.trained import TrainedAgent
from ces.agents.wrappers import behind_vec_frame_stack
from ces.core.errors import InputError
from ces.envs.copying import LOGGERS
from ces.formats.files import read_file


class _InertLoader(yaml.SafeLoader):
    """Reads the Zoo's Python tags as the plain data beneath them."""


def _untagged(loader: yaml.SafeLoader, tag: str, node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.ScalarNode):
        return node.value or tag.partition(":")[2]
    items = loader.construct_sequence(node, deep=True)
    return dict(*items) if tag.endswith("OrderedDict") else items


_InertLoader.add_multi_constructor("tag:yaml.org,2002:python/", _untagged)


def read_run(path: Path, trust_pickle: bool, statistics: StatisticsFile) -> TrainedAgent:
    """A zip, or the folder that holds one."""
    model = _find_zip(path) if path.is_dir() and not is_unpacked(path) else path
    agent, clues = read_zip(model, trust_pickle)
    records = _find_records(model)
    config, args = (_read_yaml(records, name) for name in ("config.yml", "args.yml"))
    if _wrappers(config.get("vec_env_wrapper")):
        raise InputError(
            f"{model} was trained with vec_env_wrapper: {config['vec_env_wrapper']}, which CES "
            "can't run; pass a function that does its work"
        )
    wrappers = _wrappers(config.get("env_wrapper"))
    env_id = args["env"] if isinstance(args.get("env"), str) else None
    env_kwargs = _env_kwargs(model, args.get("env_kwargs") or config.get("env_kwargs") or {})
    if type(limit := wrappers.get("TimeLimit", {}).get("max_episode_steps")) is int:
        del wrappers["TimeLimit"]  # It wrapped the env's own limit, so the shorter one holds.
        inner = getattr(gym.registry.get(env_id or ""), "max_episode_steps", None)
        inner = env_kwargs.get("max_episode_steps", inner)
        env_kwargs["max_episode_steps"] = min(limit, inner or limit)
    agent = replace(
        agent,
        name=path.resolve().name if path.is_dir() else agent.name,
        env_id=env_id,
        env_kwargs=env_kwargs,
        wrappers=tuple(wrappers),
        wrapper_arguments=wrappers,
        evaluation=_evaluation(model) if records else (),
    )
    if config.get("frame_stack") not in (None, 1):  # The Zoo stacks what it has normalised.
        agent = behind_vec_frame_stack(agent, config["frame_stack"])
        clues = TrainingClues(clues.normalised)
    if statistics is not None:
        return with_given(agent, statistics, clues)
    configured = _normalises(config["normalize"]) if "normalize" in config else None
    return with_found(agent, clues, model, records, configured)


def _find_zip(folder: Path) -> Path:
    zips = sorted(path for path in folder.glob("*.zip") if not path.name.startswith("."))
    # Beside best_model.zip and checkpoints, the final model shares its name with a subfolder.
    finals = [path for path in zips if path.with_suffix("").is_dir()] or zips
    if len(finals) == 1:
        return finals[0]
    found = finals or sorted(folder.glob("*/*.zip"))
    if not found:
        raise InputError(f"{folder} holds no zip; pass a run folder or the file model.save() wrote")
    raise InputError(f"{folder} is not one run; pass one of {', '.join(map(str, found[:5]))}")


def _find_records(model: Path) -> Path | None:
    """The folder of the Zoo's args.yml and config.yml: a subfolder, or on the Hub the zip's own."""
    if any((model.with_suffix("") / name).is_file() for name in ("args.yml", "config.yml")):
        return model.with_suffix("")
    folders = [path.parent for path in model.parent.glob("*/args.yml")]
    if len(folders) == 1 and re.fullmatch(r"best_model|rl_model_\d+_steps", model.stem):
        return folders[0]
    hub = all((model.parent / name).is_file() for name in ("args.yml", "config.yml"))
    return model.parent if hub else None


def _read_yaml(folder: Path | None, name: str) -> dict[str, Any]:
    if folder is None or not (path := folder / name).is_file():
        return {}
    content = read_file(path)
    try:
        return dict(yaml.load(content, _InertLoader))
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{path} is not a Zoo settings file ({reason})") from error


def _normalises(setting: Any) -> bool:
    """True, or VecNormalize's arguments, as a mapping or an expression that is never evaluated."""
    text = str(setting).lower()
    return bool(setting) and text != "false" and not re.search(r"norm_obs\W+false", text)


def _wrappers(setting: Any) -> dict[str, dict[str, Any]]:
    """Arguments by class name, from a dotted name or a list of them, each perhaps a key."""
    found = {}
    for entry in setting if isinstance(setting, list) else [setting] if setting else []:
        for path, arguments in entry.items() if isinstance(entry, dict) else [(entry, None)]:
            if (name := str(path).rpartition(".")[2]) not in LOGGERS:
                found[name] = arguments if isinstance(arguments, dict) else {}
    return found


def _env_kwargs(model: Path, setting: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(json.dumps(setting)))
    except (TypeError, ValueError):
        raise InputError(
            f"the env_kwargs of {model} are no plain values ({setting}); "
            "write them as a YAML mapping, since CES evaluates no expression"
        ) from None


def _evaluation(model: Path) -> tuple[float, ...]:
    """The returns that EvalCallback measured nearest to when this zip was saved."""
    try:
        with np.load(model.with_name("evaluations.npz"), allow_pickle=False) as log:
            results, steps = log["results"], log["timesteps"]
        row = results.mean(axis=1).argmax() if model.stem == "best_model" else -1
        if checkpoint := re.search(r"_(\d+)_steps$", model.stem):
            row = np.abs(steps - int(checkpoint[1])).argmin()
        return tuple(results[row].ravel().tolist())
    except Exception:  # missing or damaged: the agent plays as well without it
        return ()
