"""A stable-baselines3 zip, read from its JSON and its weights. None of its pickles runs."""

import contextlib
import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ces.agents.sb3.pickles import Stub, read_field, read_member, read_weights, to_array, to_arrays
from ces.agents.sb3.policies import (
    CustomAgent,
    custom_part,
    mlp_agent,
    rebuild_policy,
    uncompiled,
)
from ces.agents.sb3.vec_normalize import TrainingClues, read_clues
from ces.agents.spaces import from_json
from ces.agents.trained import TrainedAgent
from ces.core.errors import InputError
from ces.formats.files import read_file

MEMBERS = ("data", "policy.pth")


def is_unpacked(folder: Path) -> bool:
    """Whether this folder is a zip's contents, as some browsers leave a download."""
    return all((folder / name).is_file() for name in MEMBERS)


def read_zip(path: Path, trust_pickle: bool) -> tuple[TrainedAgent, TrainingClues]:
    """The agent, and what the zip shows of VecNormalize."""
    unpacked = is_unpacked(path)
    contents = [read_file(path / name) for name in MEMBERS] if unpacked else [read_file(path)]
    try:
        text, weights = contents if unpacked else _members(contents[0])
        data = json.loads(text)
        if missing := {"observation_space", "action_space", "policy_class"} - set(data):
            raise InputError(f"it lacks {', '.join(sorted(missing))}; save it without exclude=")
        observations = _observation_space(data["observation_space"])
        actions = from_json(data["action_space"], "actions")
        parameters = uncompiled(read_weights(weights))
        module = data["policy_class"]["__module__"]
        options = {key: data.get(key) for key in ("use_sde", "exploration_rate")}
        options |= data.get("policy_kwargs", {})
        clues, bounds = _clues(data, observations)
        if not (custom := custom_part(module, options)):
            agent = mlp_agent(path.stem, module, options, parameters, observations, actions)
            return replace(agent, observation_bounds=bounds), clues
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # zipfile, zlib, json and gymnasium each fail in ways of their own
        raise InputError(
            f"{path} is damaged, or is no stable-baselines3 zip ({type(error).__name__}: {error}); "
            "pass the file that model.save() wrote"
        ) from error
    if not trust_pickle:
        raise InputError(
            f"{path} uses {custom}, which only code in the file can rebuild; "
            "if you trust the file, pass --trust-pickle (trust_pickle=True)"
        )
    policy = rebuild_policy(path, text, parameters)
    return CustomAgent.of(policy, name=path.stem, observation_bounds=bounds), clues


def _members(content: bytes) -> list[bytes]:
    """`MEMBERS`, which lie in a folder if the zip was unpacked and packed again."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        paths = list(map(PurePosixPath, archive.namelist()))
        if len(found := [path for path in paths if path.name == "policy.pth"]) == 1:
            return [read_member(archive, str(found[0].with_name(name))) for name in MEMBERS]
    names = {path.name for path in paths}
    if "parameter_list" in names:
        raise InputError(
            "it is from Stable Baselines 2, for TensorFlow; pass a function that calls its predict"
        )
    if "data.pkl" in names:
        raise InputError(
            "torch.save or policy.save wrote it, so it doesn't say what network it is for; "
            "pass the file that model.save() writes, or the model itself"
        )
    raise InputError(
        f"it holds {len(found) or 'no'} policy.pth, but {', '.join(sorted(names)[:5])}; "
        "pass one file as model.save() wrote it"
    )


def _observation_space(field: dict[str, Any]) -> Any:
    if not field[":type:"].endswith(".Dict'>"):
        return from_json(field, "observations")
    # The JSON has the parts only as numpy prints them, so they are taken from the pickle.
    parts = read_field(field).state["spaces"]
    described = [[key, _fields(part)] for key, part in parts.items()]
    return from_json({"kind": "Dict", "parts": described}, "observations")


def _fields(space: Stub) -> dict[str, Any]:
    wanted = space.state.keys() & {"_shape", "shape", "n", "start", "nvec"}
    known = {key: to_array(space.state[key]).tolist() for key in wanted}
    in_bytes = space.name == "Box" and space.state["dtype"].arguments[0] == "u1"
    if in_bytes:
        known |= {"dtype": "uint8", "high": np.unique(to_array(space.state["high"]))}
    return {"kind": space.name, **known}


def _clues(data: dict[str, Any], space: Any) -> tuple[TrainingClues, Any]:
    """Give what the zip shows of VecNormalize, and the bounds of a Box of observations."""

    def decode(key: str, convert: Callable[[Any], Any]) -> Any:
        with contextlib.suppress(Exception):  # a zip loads without the clues that are damaged
            return convert(read_field(data[key]))

    def bounds(box: Stub) -> list[np.ndarray]:
        return [to_array(box.state[side]).ravel() for side in ("low", "high")]

    last = [decode(key, to_arrays) for key in ("_last_obs", "_last_original_obs")]
    sides = decode("observation_space", bounds)
    return read_clues(data, space, last[0], last[1], sides), sides
