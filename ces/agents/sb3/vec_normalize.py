"""VecNormalize: read its statistics, and decide whether they belong to a model."""

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from ces.agents.network import Normaliser
from ces.agents.sb3.pickles import read_pickle, to_array, to_arrays
from ces.agents.spaces import column_sizes, parts_of
from ces.agents.trained import TrainedAgent
from ces.agents.wrappers import GOAL_PARTS, behind_vec_frame_stack
from ces.core.errors import InputError, notify
from ces.envs.spaces import Batch, to_columns, width
from ces.formats.files import read_file

StatisticsFile = Path | Literal[False] | None
"""The user's file; False where the user says that there are none; None to look for them."""

REMEDY = "name them with statistics=FILE (--statistics FILE)"
OR_NONE = "if VecNormalize had norm_obs=False, pass statistics=False (--statistics none)"
_SHARED_NAMES = ("vecnormalize.pkl", "vec_normalize.pkl")
_LARGEST = 2**22  # bytes; a replay buffer is a .pkl too
# In standard deviations. Statistics saved with the model miss by rounding, or by a step's update.
_SAME, _NEAR = 0.1, 1.0


class Statistics(NamedTuple):
    normaliser: Normaliser | None
    """None if VecNormalize normalised rewards alone."""
    last: np.ndarray | None = None
    """(envs, columns): the last raw observations that it met."""


@dataclass(frozen=True, eq=False)
class TrainingClues:
    """What a model shows of whether it was trained behind VecNormalize."""

    normalised: bool | None = None
    """Whether the model was trained behind VecNormalize, as far as it shows. PPO and A2C look the
    same when only rewards were normalised."""
    seen: np.ndarray | None = None
    """(envs, columns): the last observations of training, as the network got them."""
    original: np.ndarray | None = None
    """Behind VecNormalize, `seen` before it was normalised; otherwise the observations one step
    earlier. Only algorithms with a replay buffer keep it up to date."""

    def distance(self, statistics: Statistics) -> float | None:
        """How far these statistics put the last raw observations from `seen`, in deviations."""
        raw = statistics.last if self.original is None else self.original
        if statistics.normaliser is None or self.seen is None or raw is None:
            return None
        if raw.shape != self.seen.shape:
            return np.inf
        return float(np.abs(statistics.normaliser(raw) - self.seen).max())


def read_clues(
    attributes: Mapping[str, Any],
    space: Any,
    seen: Batch | None,
    original: Batch | None,
    bounds: Sequence[np.ndarray] | None = None,
) -> TrainingClues:
    """From a model's attributes, its two last batches and the low and high ends of a Box."""
    if not any(isinstance(part, spaces.Box) for part in parts_of(space)):
        return TrainingClues(False)  # VecNormalize can't normalise such observations
    one_type = getattr(seen, "dtype", None) == getattr(original, "dtype", None)
    seen, original = (_columns(space, batch) for batch in (seen, original))
    both = seen is not None and original is not None
    if both and np.array_equal(seen, original):
        return TrainingClues(False)
    if "buffer_size" not in attributes:
        # These keep a raw observation only behind VecNormalize, and only that of the first reset.
        if attributes.get("_last_original_obs") is not None:
            stale = "n_delta" in attributes  # ARS updates neither observation
            return TrainingClues(True, None if stale else seen)
        trained = "_last_original_obs" in attributes and attributes.get("num_timesteps")
        return TrainingClues(False if trained else None)
    if not both:
        return TrainingClues()
    # Normalising gives float32, and respects no bounds.
    escaped = bounds is not None and _within(original, bounds) and not _within(seen, bounds)
    return TrainingClues(True if escaped or not one_type else None, seen, original)


def read_statistics(path: Path, space: Any) -> Statistics:
    """What ``VecNormalize.save`` wrote, for an agent with these observations."""
    content = read_file(path)
    try:
        fields = read_pickle(io.BytesIO(content)).state
        if not fields["norm_obs"]:
            return Statistics(None)
        moments = fields["obs_rms"]
        by_key = {key: part.state for key, part in (moments or {None: moments}).items()}
        normaliser = freeze(by_key, fields["epsilon"], fields["clip_obs"], space)
        return Statistics(normaliser, _columns(space, to_arrays(fields.get("old_obs", ()))))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # a damaged pickle can fail in any way
        raise InputError(
            f"{path} is damaged, or holds no VecNormalize statistics; nothing in it was run. "
            "Write it again with VecNormalize.save()"
        ) from error


def freeze(
    moments: Mapping[str | None, Mapping[str, Any]], epsilon: Any, clip: Any, space: Any
) -> Normaliser:
    """From the `mean` and `var` of each normalised key of a Dict, or of None for a Box."""
    parts: dict[Any, Any] = dict(space) if isinstance(space, spaces.Dict) else {None: space}
    if None in parts and moments.keys() >= set(GOAL_PARTS):  # as HER ran before version 1.1
        own = [moments[key] for key in GOAL_PARTS]
        moments = {None: {k: np.hstack([to_array(m[k]) for m in own]) for k in ("mean", "var")}}
    shapes = {key: to_array(part["mean"]).shape for key, part in moments.items()}
    if any(key not in parts or parts[key].shape != shape for key, shape in shapes.items()):
        held = ", ".join(f"{key or 'shape'} {shape}" for key, shape in shapes.items())
        raise InputError(
            f"the VecNormalize statistics are for observations of {held}, and the agent's are "
            f"{space}, so they come from another run or a wrapper lay between. Name the right "
            "ones with statistics= (--statistics FILE), or none with statistics=False "
            "(--statistics none)"
        )
    limit, blocks = float(to_array(clip)), []
    for key, part in parts.items():
        if key in moments:
            mean, variance = (
                to_array(moments[key][name]).astype(float) for name in ("mean", "var")
            )
            scale = np.sqrt((variance + to_array(epsilon)).clip(0))
            if key is None:
                return Normaliser(mean, scale, limit)
            blocks.append([mean.ravel(), scale.ravel(), np.full(mean.size, limit)])
        else:
            blocks.append([np.full(len(column_sizes(part)), same) for same in (0, 1, np.inf)])
    return Normaliser(*np.hstack(blocks))


def _columns(space: Any, batch: Batch | None) -> Any:
    """(envs, columns), or None if there is no batch of this space."""
    try:
        columns = to_columns(space, batch)
    except (IndexError, KeyError, TypeError, ValueError):
        return None
    return columns if len(columns) and columns.shape[1] == width(space) else None


def _within(columns: np.ndarray, bounds: Sequence[np.ndarray]) -> bool:
    return bool(((bounds[0] <= columns) & (columns <= bounds[1])).all())


def with_given(
    agent: TrainedAgent, choice: Path | Literal[False], clues: TrainingClues
) -> TrainedAgent:
    """Apply what the user chose, with a notice if the model seems to contradict it."""
    if choice is False:
        return replace(agent, normaliser=None, statistics=None)
    agent, clues = _stacked_after(agent, clues, choice)
    statistics = read_statistics(choice, agent.observation_space)
    if statistics.normaliser and clues.normalised is False:
        notify(f"{agent.name} was trained without VecNormalize, and is given {choice} as you asked")
    return _applied(agent, choice, statistics)


def with_found(
    agent: TrainedAgent,
    clues: TrainingClues,
    model: Path,
    records: Path | None,
    configured: bool | None,
) -> TrainedAgent:
    """Look beside the zip, and in the Zoo's `records`. `configured` is what its config says."""
    normalised = clues.normalised if configured is None else configured
    found = next((path for path in _usual_places(model, records) if path.is_file()), None)
    if found is None or normalised is False:
        mention_unused(model, records, normalised)
        return agent
    agent, clues = _stacked_after(agent, clues, found)
    statistics = read_statistics(found, agent.observation_space)
    distance = None if configured else clues.distance(statistics)
    if distance is not None and distance > _SAME:
        if not normalised and not _nearer_than_raw(clues, statistics, distance):
            notify(
                f"{found} is not applied, since it doesn't give the last observation that "
                f"{model.name} saw in training. If the statistics are its own, {REMEDY}"
            )
            return agent
        notify(
            f"{model.name} is given the statistics in {found}, which were saved at another moment "
            f"of training, or by another run. If they aren't its own, {REMEDY}"
        )
    elif not records and found.name in _SHARED_NAMES and len(list(found.parent.glob("*.zip"))) > 1:
        notify(f"{model.name} is given the statistics in {found}, which other zips lie beside")
    return _applied(agent, found, statistics)


def _stacked_after(
    agent: TrainedAgent, clues: TrainingClues, path: Path
) -> tuple[TrainedAgent, TrainingClues]:
    """Statistics of one frame, for a model whose bounds repeat, show a VecFrameStack between."""
    with suppress(Exception):  # Any fault in the file is reported when it is read in earnest.
        mean = to_array(read_pickle(io.BytesIO(read_file(path))).state["obs_rms"].state["mean"])
        bounds = np.reshape(agent.observation_bounds or (), (2, mean.size, -1))
        if (count := bounds.shape[2]) > 1 and (bounds == bounds[..., :1]).all():
            notify(f"{agent.name} is run behind VecFrameStack({count}), as {path} is for one frame")
            return behind_vec_frame_stack(agent, count), TrainingClues(clues.normalised)
    return agent, clues


def _applied(agent: TrainedAgent, path: Path, statistics: Statistics) -> TrainedAgent:
    normaliser = statistics.normaliser
    return replace(agent, normaliser=normaliser, statistics=str(path) if normaliser else None)


def _usual_places(model: Path, records: Path | None) -> list[Path]:
    checkpoint = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", model.stem)  # CheckpointCallback's
    own = [f"{model.stem}_vecnormalize.pkl", *([f"{checkpoint}.pkl"] * (checkpoint != model.stem))]
    shared = [(records or model.parent) / name for name in _SHARED_NAMES]
    return [*map(model.with_name, own), *shared]


def _nearer_than_raw(clues: TrainingClues, statistics: Statistics, distance: float) -> bool:
    """Whether the last observation is more like a normalised one than like the next raw one."""
    normalise = statistics.normaliser
    assert normalise and clues.seen is not None and clues.original is not None
    return distance < min(_NEAR, np.abs(normalise(clues.seen) - normalise(clues.original)).max())


def mention_unused(model: Path, records: Path | None, normalised: bool | None) -> None:
    """No statistics are applied. That is an error if the model needs some."""
    folders = {model.parent, records or model.parent}
    files = sorted(path for folder in folders for path in folder.glob("*.pkl") if path.is_file())
    small = [path for path in files if path.stat().st_size < _LARGEST]
    near = ", ".join([str(path) for path in small if b"obs_rms" in read_file(path)][:3])
    if normalised:
        raise InputError(
            f"{model} was trained behind VecNormalize, and its statistics are missing; {REMEDY}"
            f"{f', perhaps {near}' if near else ''}, or {OR_NONE}"
        )
    if near:
        reason = "doesn't show" if normalised is None else "was not trained on"
        notify(
            f"the statistics in {near} are not applied, since {model.name} {reason} normalised "
            f"observations. If they are its own, {REMEDY}"
        )
