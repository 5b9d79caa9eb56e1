"""Exported agents, which are arrays and JSON in one NPZ file, and those that ship with CES."""

import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ces.agents.convolution import Extractor
from ces.agents.network import Network, Normaliser
from ces.agents.recurrent import RecurrentAgent
from ces.agents.sampling import Sampler
from ces.agents.spaces import from_json
from ces.agents.trained import MlpAgent
from ces.core.errors import InputError
from ces.formats.files import pack_arrays, read_arrays, read_file, require_format

FORMAT = 1
_LATEST = 2  # For an LSTM or convolutions. An agent with neither keeps the first format.
PRETRAINED = Path(__file__).parents[1] / "pretrained"


def read_manifest(folder: Path) -> dict[str, dict[str, Any]]:
    path = folder / "manifest.json"
    document = json.loads(read_file(path))
    require_format(path, document.get("format"), FORMAT)
    return document["agents"]


@cache
def manifest() -> dict[str, dict[str, Any]]:
    """For each released name: its env, training settings, library versions, hash and return."""
    return read_manifest(PRETRAINED)


def load_released(name: str) -> MlpAgent:
    agent = read_exported(PRETRAINED / f"{name}.npz")
    if agent.digest != manifest()[name]["hash"]:
        raise InputError(f"the weights of {name} are not the released ones; reinstall CES")
    # A choice's odds are in the weights. The spread of a continuous action was not kept.
    has_odds = (
        manifest()[name]["training"]["algorithm"].endswith("PPO")
        and agent.action_space.dtype.kind != "f"
    )
    return replace(agent, sampler=Sampler("logits")) if has_odds else agent


def export(agent: MlpAgent) -> bytes:
    """The file that `read_exported` opens. Equal agents give equal bytes."""
    layout, arrays = agent.contents()
    origin = {"env": agent.env_id, "env_kwargs": agent.env_kwargs, "wrappers": agent.wrappers}
    version = _LATEST if agent.remembers or agent.extractor else FORMAT
    return pack_arrays("agent", version, {"name": agent.name, **origin, **layout}, arrays)


def read_exported(path: Path) -> MlpAgent:
    header, arrays = read_arrays(path, "agent", _LATEST)
    lstm = {key[5:]: array for key, array in arrays.items() if key.startswith("lstm.")}
    try:
        space, extractor = from_json(header["observations"], "observations"), None
        if "scales" in header:
            own = {k.partition(".")[2]: a for k, a in arrays.items() if k.startswith("extractor.")}
            extractor = Extractor(space, own, header["scales"])
        inputs = extractor.feature_space if extractor else space
        network = Network(
            Box(-np.inf, np.inf, lstm["weight_hh_l0"].shape[1:]) if lstm else inputs,
            from_json(header["actions"], "actions"),
            tuple(arrays[f"weight{i}"] for i in range(header["layers"])),
            tuple(arrays[f"bias{i}"] for i in range(header["layers"])),
            header["activation"],
            header["squash"],
            header["output_limit"],
        )
        normaliser = None
        if "mean" in arrays:
            limit = arrays["limit"] if arrays["limit"].ndim else float(arrays["limit"])
            normaliser = Normaliser(arrays["mean"], arrays["scale"], limit)
        return (partial(RecurrentAgent, lstm=lstm) if lstm else MlpAgent)(
            network=network,
            observation_space=space,
            action_space=network.action_space,
            extractor=extractor,
            name=str(header["name"]),
            normaliser=normaliser,
            statistics="those stored with the agent" if normaliser else None,
            masked=bool(header.get("masked")),
            env_id=header["env"],
            env_kwargs=dict(header["env_kwargs"]),
            wrappers=tuple(header["wrappers"]),
        )
    except (AssertionError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error})") from error
