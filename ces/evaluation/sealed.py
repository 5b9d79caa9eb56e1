"""Versioned JSON files with a checksum, so that a damaged one is never read as a result."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ces.errors import InputError, refusal
from ces.files import content_hash, read_file, require_format


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, populate_by_name=True)


R = TypeVar("R", bound=Record)


def seal(record: Record) -> str:
    """One line a top-level key, and one for each object in a list, which keeps diffs readable."""
    data = record.model_dump(mode="json", by_alias=True)
    lines = []
    for key, value in {**data, "checksum": content_hash(data)}.items():
        text = json.dumps(value)
        if isinstance(value, list) and value and isinstance(value[0], dict):
            text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        lines.append(f' "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def unseal(path: Path, model: type[R], newest: int, remedy: str) -> R:
    content = read_file(path)
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); {remedy}") from None
    require_format(path, data.get("format") if isinstance(data, dict) else None, newest)
    if data.pop("checksum", None) != content_hash(data):
        raise InputError(f"{path} has been altered since it was written; {remedy}")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise refusal(f"{path} is no {model.__name__.lower()}", error) from None
