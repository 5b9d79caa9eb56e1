"""What a file seems to be, so that one in the wrong place is not called damaged."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ces.core.errors import InputError

_TABLE = "and pass the DataFrame to ces.read_log, or save that as CSV"
_STEPS = "it has no states or actions; log a row for each step, as docs/logs.md shows"
_AGENT = "pass it as the agent, as in: ces explain FILE"


class Kind(NamedTuple):
    name: str
    use: str
    """A clause that says what to do with it."""
    serves_as: tuple[str, ...] = ()


_LOGS = ("a log", "a table of actions")
_BEGINNINGS = {
    rb"PAR1": Kind("a Parquet file", f"read it with pandas.read_parquet, {_TABLE}"),
    rb"ARROW1": Kind("an Arrow file", f"read it with pandas.read_feather, {_TABLE}"),
    rb"SQLite format 3": Kind("a SQLite database", f"read it with pandas.read_sql, {_TABLE}"),
    rb"\xd0\xcf\x11\xe0": Kind("an Excel workbook", f"read it with pandas.read_excel, {_TABLE}"),
    rb"\x89HDF": Kind(
        "an HDF5 file",
        "for a log, read its arrays with h5py and pass them to ces.read_log as a mapping; for a "
        "Minari dataset, name its folder; for a Keras model, pass a function that calls it",
    ),
    rb"\x1f\x8b": Kind("a gzip archive", "unpack it first"),
    rb"\x80[\x02-\x05]": Kind(
        "a Python pickle, which CES doesn't run",
        "load it yourself, and pass a log's arrays to ces.read_log or a model to ces.explain",
    ),
    rb".{12}\t.{0,40}brain\.Event": Kind("a TensorBoard event file", _STEPS),
    rb'#\{"t_start"': Kind("a stable-baselines3 Monitor file", _STEPS, _LOGS[1:]),
    rb"[^\n]*time/total_timesteps": Kind("a stable-baselines3 progress file", _STEPS, _LOGS[1:]),
    rb"\x93NUMPY": Kind("a NumPy array", "pass it to ces frames", _LOGS),
    rb'\s*\{.*"(format|checksum)": ?[\d"]': Kind(
        "a result of CES", "open it with ces.load", ("a result",)
    ),
    rb'\s*(\[\s*)?\{\s*"': Kind(
        "another tool's JSON",
        f"if it holds steps, read it with pandas.read_json, {_TABLE}",
    ),
    rb"\x89PNG|\xff\xd8\xff|GIF8|%PDF|....ftyp": Kind("a picture or a video", "name another file"),
    rb"\s*<(!doctype|html)": Kind("a web page", "name the JSON file or the folder beside it"),
    rb"[ -~]*[,;\t][ -~]*\r?\n": Kind(
        "a text table", "read it with ces.read_log (--log), or pass it to ces frames", _LOGS
    ),
}
# A zip file is known by the name of one of its members.
_MEMBERS = {
    r"policy\.pth": Kind("a stable-baselines3 model", _AGENT, ("an agent",)),
    r"xl/workbook\.xml": Kind("an Excel workbook", f"read it with pandas.read_excel, {_TABLE}"),
    r".*/data\.pkl": Kind("a PyTorch file", _AGENT, ("an agent",)),
    r"header\.npy": Kind(
        "a file of CES", "open it with ces.load, or pass it as --episode", ("a result", "an agent")
    ),
    r"ep_lengths\.npy": Kind("stable-baselines3's evaluations", _STEPS),
    r".*\.npy": Kind("NumPy arrays", "read them with ces.read_log (--log)", _LOGS),
}


def refuse_foreign(path: Path, wanted: str) -> None:
    """`wanted` is "a log", "a table of actions", "a result" or "an agent"."""
    kind = _kind_of(path)
    if kind and wanted not in kind.serves_as:
        raise InputError(f"{path} seems to be {kind.name}, and not {wanted}; {kind.use}")


def _kind_of(path: Path) -> Kind | None:
    """None for a file that is unknown or can't be read. Its own reader then says why."""
    with suppress(OSError, ValueError, zipfile.BadZipFile, NotImplementedError):
        if not path.is_file():  # Reading from a pipe would use it up.
            return None
        with path.open("rb") as file:
            head = file.read(4096)
        if not head.startswith(b"PK"):
            found = (k for start, k in _BEGINNINGS.items() if re.match(start, head, re.S | re.I))
            return next(found, None)
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
        found = (k for name, k in _MEMBERS.items() if any(re.fullmatch(name, n) for n in names))
        return next(found, None)
    return None
