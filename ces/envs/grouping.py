"""Several states as one variable, and the mask of legal actions beside them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from ces.core.episode import Episode
from ces.core.errors import InputError
from ces.core.variables import Variable, names_of
from ces.envs.adapter import Adapter
from ces.envs.spaces import Batch, width

Groups = Mapping[str, Iterable[int | str]]
"""A name -> the observation's columns, or the states' names, that make it up."""


class Regrouped(Adapter):
    """Another adapter's states as rows: the variables, the groups' members, and then any mask.

    A group stands where its first member stood, and its value is its members' mean.
    """

    def __init__(self, base: Adapter, groups: Mapping[str, Sequence[int]], masked: bool) -> None:
        for name in Adapter.__annotations__:  # it has the same settings as its base
            setattr(self, name, getattr(base, name))
        self._base, self.masked, self.groups = base, masked, {}
        group_of = {state: name for name, members in groups.items() for state in members}
        heads = [
            i for i in range(len(base.states)) if i not in group_of or i == groups[group_of[i]][0]
        ]

        self._heads, self._groups = heads, groups
        self._place = np.empty(len(base.states) + base.extra_columns, int)
        self._place[len(base.states) :] = len(heads) + np.arange(base.extra_columns)
        states, self._mask_start = [], len(heads) + base.extra_columns
        for column, head in enumerate(heads):
            if head not in group_of:
                self._place[head] = column
                moved = self._place[list(base.states[head].members)].tolist()
                states.append(replace(base.states[head], members=(*moved,)))
                continue
            members = list(groups[group_of[head]])
            self._place[members] = columns = self._mask_start + np.arange(len(members))
            self._mask_start += len(members)
            settable = any(base.states[member].settable for member in members)
            states.append(Variable(group_of[head], settable=settable, members=(*columns.tolist(),)))
        self.states = tuple(states)
        self._choices = sum(variable.width for variable in base.actions) if masked else 0
        self._codes = [i for i in group_of if base.states[i].kind == "categorical"]

    @property
    def base(self) -> Adapter:
        return self._base

    def to_rows(self, states: np.ndarray) -> np.ndarray:
        """The base's states (..., states) -> (..., columns), with every action legal."""
        rows = np.ones((*states.shape[:-1], self._mask_start + self._choices))
        rows[..., self._place] = states
        for column, variable in enumerate(self.states):
            if variable.members and not variable.thing:
                members = slice(variable.members[0], variable.members[-1] + 1)
                rows[..., column] = rows[..., members].mean(axis=-1)
        return rows

    def from_rows(self, rows: np.ndarray) -> np.ndarray:
        """(..., columns) -> the base's states (..., states)."""
        states = np.take(rows, self._place, axis=-1)
        for i in self._codes:  # a group that is moved as a whole takes its categories along
            states[..., i] = np.rint(states[..., i]).clip(0, self._base.states[i].width - 1)
        return states

    def ungrouped(self, episode: Episode) -> Episode:
        states = self.from_rows(episode.states)
        return replace(episode, state_variables=self._base.states, states=states)

    def to_states(self, observations: Batch) -> np.ndarray:
        return self.to_rows(self._base.to_states(observations))

    def to_observations(self, states: np.ndarray) -> Batch:
        return self._base.to_observations(self.from_rows(states))

    def to_masks(self, states: np.ndarray) -> np.ndarray | None:
        return states[..., self._mask_start :] > 0.5 if self.masked else None

    def read(self, env: Any, observation: Any) -> np.ndarray:
        return self.to_rows(self._base.read(env, observation))

    def read_rows(self, envs: Sequence[gym.Env], observations: Sequence[Any]) -> np.ndarray:
        rows = self.to_rows(self._base.read_rows(envs, observations))
        if self.masked:
            rows[:, self._mask_start :] = [self._mask(env) for env in envs]
        return rows

    def read_hidden(self, env: Any) -> np.ndarray:
        return self._base.read_hidden(env)

    def write(self, env: Any, state: np.ndarray, hidden: np.ndarray) -> None:
        self._base.write(env, self.from_rows(state), hidden)

    def keep(self, states: np.ndarray) -> None:
        self._base.keep(self.from_rows(states))

    def renew(self, env: Any) -> None:
        self._base.renew(env)

    def draw(self, env: Any) -> np.ndarray:
        return self._base.draw(env)

    def ending(self, episode: Episode) -> str | None:
        return self._base.ending(self.ungrouped(episode))

    def own_outcome(self, episode: Episode) -> tuple[str, bool | None]:
        return self._base.own_outcome(self.ungrouped(episode))

    def _mask(self, env: gym.Env) -> np.ndarray:
        if not env.has_wrapper_attr("action_masks"):
            raise InputError("the agent needs action masks; give the env an action_masks() method")
        mask = np.ravel(env.get_wrapper_attr("action_masks")())
        if len(mask) != self._choices:
            raise InputError(f"action_masks() gave {len(mask)} flags for {self._choices} choices")
        return mask != 0


def regroup(adapter: Adapter, groups: Groups | None = None, *, masked: bool = False) -> Adapter:
    """Apply the user's groups, and those of the env's own that share no member with them."""
    if not isinstance(groups, Mapping | None):
        raise InputError(f'groups must look like {{"lidar": range(14, 24)}}, not {groups!r}')
    chosen = {name: _members(adapter, name, given) for name, given in (groups or {}).items()}
    taken = [state for members in chosen.values() for state in members]
    if twice := [state for state in taken if taken.count(state) > 1]:
        raise InputError(f"{adapter.states[twice[0]].name} is in groups twice; list it once")
    for name, members in adapter.groups.items():
        if name not in chosen and not set(members) & set(taken):
            chosen[name] = list(members)
    return Regrouped(adapter, chosen, masked) if chosen or masked else adapter


def with_group(adapter: Adapter, name: str, indices: Sequence[int], meaning: str) -> Adapter:
    """The adapter with one more group, of its states with these rising indices."""
    old = adapter if isinstance(adapter, Regrouped) else Regrouped(adapter, {}, masked=False)
    if name in names_of(old.states):
        raise InputError(f"CES needs the name {name!r}; give that state another")
    members = [old._heads[index] for index in indices]
    new = Regrouped(old.base, {**old._groups, name: members}, old.masked)
    # The user's names may have been given to the variables, and not to the base's columns.
    names = dict(zip(old._heads, names_of(old.states), strict=True))
    new.states = tuple(
        replace(variable, meaning=meaning)
        if head == members[0]
        else replace(variable, name=names[head])
        for head, variable in zip(new._heads, new.states, strict=True)
    )
    new.actions = old.actions
    return new


def _members(adapter: Adapter, name: object, given: Any) -> list[int]:
    """The indices of a group's states."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a group's name must be a non-empty string, and {name!r} is not")
    names, members = names_of(adapter.states), []
    if isinstance(given, slice):
        given = range(len(names))[given]
    for member in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(member, str) and member in names:
            members.append(names.index(member))
        elif isinstance(member, bool) or not isinstance(member, int | np.integer):
            raise InputError(
                f"the group {name!r} lists {member!r}, which is neither a column's number nor "
                f"one of the states {_some(names)}"
            )
        elif width(adapter.observation_space) != len(names):
            raise InputError(
                f"this env's states are not its observation's columns, so list the group {name!r} "
                f"by name, from {_some(names)}"
            )
        elif not 0 <= member < len(names):
            raise InputError(
                f"the group {name!r} lists column {member}, and the observation has only columns "
                f"0 to {len(names) - 1}"
            )
        else:
            members.append(int(member))
    if any(adapter.states[member].thing for member in members):
        raise InputError(f"the group {name!r} lists a thing in a picture; join those with regions")
    if not members:
        raise InputError(f"the group {name!r} is empty; list its columns, as in range(14, 24)")
    return sorted(members)


def _some(names: list[str]) -> str:
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
