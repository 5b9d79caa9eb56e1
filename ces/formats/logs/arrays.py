"""NumPy files, data frames and Minari datasets as tables.

Nothing is unpickled or downloaded. Minari datasets need the `minari` extra.
"""

import io
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ces.core.errors import InputError
from ces.formats.files import read_file
from ces.formats.logs.columns import Column, Table

SUFFIXES = (".npy", ".npz")
_MAX_WIDTH = 1024
_UNREADABLE = (
    "is damaged or holds Python objects, which are never unpickled; "
    "save plain numbers with numpy.save"
)


def read_numpy(path: Path) -> Table:
    content = read_file(path)
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # zipfile, zlib and numpy each fail in several ways of their own
        raise InputError(f"{path} {_UNREADABLE}") from error
    if isinstance(loaded, np.ndarray):
        return of_arrays(str(path), {"a": loaded})
    arrays: dict[str, Any] = {}
    for name in loaded:
        try:
            arrays[name] = np.asarray(loaded[name])
        except Exception:  # such as a D4RL file's infos, which may never be needed
            arrays[name] = None
    return of_arrays(str(path), arrays)


def of_arrays(source: str, arrays: Mapping[str, np.ndarray | None]) -> Table:
    """An array (T, n) gives the columns NAME0, NAME1, …, and None one that can't be read."""
    if len(arrays) == 1 and (only := next(iter(arrays.values()))) is not None and only.dtype.names:
        arrays = {name: only[name] for name in only.dtype.names}
    if not arrays:
        raise InputError(f"{source} holds nothing; save numbers as (steps,) or (steps, columns)")
    return Table(source, [c for name, array in arrays.items() for c in _columns(name, array)])


def of_mapping(log: Mapping[Any, Any]) -> tuple[Table, Any]:
    """Also the shapes of the observations' parts, if they are a mapping themselves."""
    nested = {key: part for key, part in log.items() if isinstance(part, Mapping)}
    flat = {str(name): np.asarray(array) for name, array in log.items() if name not in nested}
    columns, shapes = of_arrays("the log", flat).columns, None
    for key, part in nested.items():
        if Column(str(key), []).has_role("state"):
            columns += [Column(name, cells, array=str(key)) for name, cells in _leaves(part)]
            shapes = _shapes(part)
    return Table("the log", columns), shapes


def _shapes(batch: Any) -> Any:
    """A batch of observations -> the shape of one, or a dict of its parts' shapes."""
    if isinstance(batch, Mapping):
        return {str(key): _shapes(part) for key, part in batch.items()}
    return [len(batch)] if isinstance(batch, tuple) else list(np.shape(batch)[1:])


def of_frame(frame: Any) -> Table:
    """From a pandas DataFrame, whose cells may hold whole vectors. A named index is a column."""
    if frame.empty:
        raise InputError("the data frame has no rows")
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = []
    for name, series in frame.items():
        cells, missing = series.to_numpy(), series.isna().to_numpy()
        shapes = {np.shape(cell) for cell in cells[~missing]} if cells.dtype == object else {()}
        if len(shapes) == 1 and (shape := shapes.pop()):
            vectors = np.full((len(cells), *shape), np.nan)
            vectors[~missing] = cells[~missing].tolist()
            columns += _columns(str(name), vectors.reshape(len(cells), -1))
        elif cells.dtype.kind in "biuf":
            columns += _columns(str(name), cells)
        else:
            texts = ["" if gap else str(cell) for cell, gap in zip(cells, missing, strict=True)]
            columns.append(Column(str(name), texts))
    return Table("the data frame", columns)


def _columns(name: str, array: np.ndarray | None) -> list[Column]:
    if array is None:
        return [Column(name, [], fault=_UNREADABLE)]
    if array.ndim == 3 and array.shape[1] == 1:  # as a vectorised env of one returns it
        array = array[:, 0]
    plain = array.ndim < 3 and array.size and array.dtype.kind in "biufU"
    if not plain or array.size > _MAX_WIDTH * len(array := np.atleast_1d(array)):
        advice = "save numbers as (steps,) or (steps, columns), with one step in each row"
        return [Column(name, [], fault=f"holds {array.dtype} {array.shape}; {advice}")]
    parts = [part.tolist() if array.dtype.kind == "U" else part for part in np.atleast_2d(array.T)]
    if array.ndim == 1:
        return [Column(name, parts[0])]
    return [Column(f"{name}{i}", part, array=name) for i, part in enumerate(parts)]


def open_dataset(source: str) -> Any:
    """From its folder, or from its id in Minari's own folder."""
    try:
        from minari import MinariDataset
        from minari.storage import get_dataset_path
    except ImportError:
        raise InputError(
            f'{source} is no file, and a Minari dataset needs: pip install "minari[hdf5]"'
        ) from None
    roots = Path(source).expanduser(), get_dataset_path() / source
    folders = [folder for root in roots for folder in (root / "data", root)]
    folder = next((path for path in folders if (path / "metadata.json").is_file()), None)
    if folder is None:
        raise InputError(f"{source} is neither a file nor a Minari dataset on this machine")
    try:
        # Without its spaces, Minari would call whatever the dataset names as its env.
        if not {"observation_space", "action_space"} <= set(
            json.loads(read_file(folder / "metadata.json"))
        ):
            raise ValueError("its metadata lacks the spaces")
        return MinariDataset(folder)
    except ImportError as error:
        raise InputError(f"cannot read the Minari dataset {source}: {error}") from error
    except Exception as error:  # json, h5py and Minari each fail in ways of their own
        raise _damaged(source, error) from error


def of_dataset(dataset: Any) -> tuple[Table, Any]:
    """Its episodes end to end, each with its final state. Also the shapes of a Dict's parts."""
    try:
        episodes = list(dataset.iterate_episodes())
        facts = list(dataset.storage.get_episode_metadata(dataset.episode_indices))
    except Exception as error:
        raise _damaged(dataset.id, error) from error
    if not episodes:
        raise InputError(f"the Minari dataset {dataset.id} holds no episodes")
    lengths = list(map(len, episodes))
    columns = [
        Column("episode", np.repeat(np.arange(len(lengths)), lengths)),
        Column("seed", [str(fact.get("seed")) for fact in facts]),
        Column("rewards", np.concatenate([episode.rewards for episode in episodes])),
        Column("terminations", np.concatenate([episode.terminations for episode in episodes])),
    ]
    for array in ("observations", "actions"):
        each = [dict(_leaves(getattr(episode, array))) for episode in episodes]
        for count, key in enumerate(each[0]):
            cells = np.concatenate([own[key] for own in each])
            numbered = f"{array}{count}" if len(each[0]) > 1 else array
            columns.append(Column(numbered if key[0] == "#" else key, cells, array=array))
    seen = episodes[0].observations
    return Table(dataset.id, columns), _shapes(seen) if isinstance(seen, dict) else None


def _leaves(batch: Any, key: str = "#") -> Iterator[tuple[str, np.ndarray]]:
    """Each column, named as an env's variables are. A name that no Dict gave begins with #."""
    if isinstance(batch, dict | tuple):
        for name, part in batch.items() if isinstance(batch, dict) else enumerate(batch):
            own = str(name) if isinstance(batch, dict) and key[0] == "#" else f"{key}_{name}"
            yield from _leaves(part, own)
        return
    array = np.asarray(batch)
    if array.dtype.kind not in "biuf" or (array.ndim > 3 and array.dtype == np.uint8):
        raise InputError("the dataset holds pictures or text, and CES explains state variables")
    for index in np.ndindex(array.shape[1:]):
        place = "_".join(map(str, index))
        yield f"{key}_{place}" if array[0].size > 1 else key, array[:, *index]


def _damaged(source: str, error: Exception) -> InputError:
    return InputError(f"the Minari dataset {source} is damaged ({type(error).__name__}: {error})")
