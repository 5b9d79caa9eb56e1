"""What released programs get from settings that name no preset and no search for causes."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel


def vote_for_preset(settings: BaseModel, presets: Mapping[str, BaseModel]) -> str:
    """Name the preset that hand-built settings differ from in the fewest fields."""
    values = dict(settings)
    return min(presets, key=lambda name: sum(values[key] != v for key, v in presets[name]))


def with_implied_search(values: dict[str, Any]) -> dict[str, Any]:
    """Keep the first release's search for a program that passes its `cause_price`."""
    return {"cause_search": "subsets", **values} if "cause_price" in values else values
