"""Versioned JSON files with a checksum, so that a damaged one is never read as a result."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ces.core.errors import InputError, refusal
from ces.core.hashing import content_hash
from ces.core.records.record import Record, with_checksum
from ces.formats.files import read_file, require_format

R = TypeVar("R", bound=Record)


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    """The file's top-level object. Any other JSON value has no keys."""
    content = read_file(path)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); {remedy}") from None
    return data if isinstance(data, dict) else {}


def unseal(path: Path, model: type[R], newest: int, remedy: str, *, editable: bool = False) -> R:
    """Read what `seal` wrote. A user may edit an `editable` file, and delete its checksum."""
    data, kind = read_json(path, remedy), model.__name__.lower()
    require_format(path, data.get("format"), newest)
    checksum = data.pop("checksum", None)
    try:
        record = model.model_validate(data)
    except ValidationError as error:
        raise refusal(f"{path} is not a sound {kind}", error) from None
    if checksum != content_hash(data) and not (editable and checksum is None):
        if editable:
            remedy = 'if you edited it on purpose, delete its "checksum" key'
        raise InputError(f"{path} has been altered since it was written; {remedy}")
    return record


def seal(record: Record, listed: str) -> str:
    """One line a top-level key, and one for each item of `listed`, which keeps diffs readable."""
    lines = []
    for key, value in with_checksum(record).items():
        text = json.dumps(value)
        if key == listed:
            text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        lines.append(f' "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"
