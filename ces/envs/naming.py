"""The user's names for an env's variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ces.core.errors import InputError
from ces.core.variables import names_of
from ces.envs.adapter import Adapter
from ces.envs.grouping import Groups, regroup

Names = Sequence[str] | Mapping[str, Sequence[str]]
"""Lists the states and then, if it goes on, the actions; or maps those two words to lists."""


def rename(adapter: Adapter, names: Names) -> None:
    states, variables = len(adapter.states), adapter.states + adapter.actions
    if (given := _in_full(adapter, names)) is None:
        raise InputError(
            f"names must list the env's {states} states and may go on with its "
            f"{len(adapter.actions)} action(s), but it is {names!r}"
        )
    for name in given:
        if not isinstance(name, str) or not name.strip() or given.count(name) > 1:
            raise InputError(f"names must be distinct, non-empty strings, and {name!r} is not")
    renamed = tuple(replace(v, name=name) for v, name in zip(variables, given, strict=True))
    adapter.states, adapter.actions = renamed[:states], renamed[states:]


def arranged(
    adapter: Adapter, names: Names | None, groups: Groups | None, *, masked: bool = False
) -> Adapter:
    """Apply the names and groups. `names` may list either the columns or the variables."""
    given = None if names is None else _in_full(adapter, names)
    known = [*adapter.groups, *(groups if isinstance(groups, Mapping) else ())]
    if given is not None and not any(name in given for name in known):
        rename(adapter, given)
        names = None
    adapter = regroup(adapter, groups, masked=masked)
    if names is not None:
        rename(adapter, names)
    return adapter


def _in_full(adapter: Adapter, names: Names) -> list[str] | None:
    """List a name for every variable, or give None if their number doesn't fit."""
    states, own = len(adapter.states), names_of(adapter.states + adapter.actions)
    if isinstance(names, Mapping):
        first = names.get("states", own[:states])
        given = [*first, *names.get("actions", own[states:])]
        fits = set(names) <= {"states", "actions"} and len(first) == states
    else:
        given, fits = list(names), not isinstance(names, str)
    return given + own[len(given) :] if fits and len(given) in (states, len(own)) else None
