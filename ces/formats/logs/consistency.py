"""Split a log into episodes that hang together, or say where it doesn't.

Three things must hold in an episode: a next state is the next row's state, steps count up evenly,
and no flag or new seed falls inside it. Where a log has nothing to check those by, its states are
asked whether some other column separates its episodes. No check knows that column's name.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ces.core.errors import InputError, notify
from ces.formats.logs import continuity
from ces.formats.logs.columns import ROLES, Column
from ces.formats.logs.continuity import Pairs, jumps, successive
from ces.formats.logs.resets import (
    Steps,
    beginnings,
    cut,
    episode_column,
    group_rows,
    labels,
    marked_episodes,
    require_filled,
)

_CANDIDATES = 40  # columns that are tried as the missing key
_ENOUGH_ROWS = 5000  # to see envs take turns
_ENV_COUNTS = (*range(2, 17), 32, 64)
_FLAGS_FIRST = (
    "if the flag marks first steps, call it episode_start; if the newest row comes first, sort the "
    "rows"
)
_UNJOINED = "the state is not the next state of the row before"
_OFFER = (
    "name the columns that tell episodes, or streams of them, apart: episodes= (--log-episodes)"
)


class Split(NamedTuple):
    episodes: list[np.ndarray]
    """The rows of each."""
    streams: list[np.ndarray]
    """The groups of rows that they were cut from."""
    notices: list[str]
    unjoined: int | None = None
    """The first row at which an episode begins only because the rows don't join."""


class _Contradiction(Exception):
    """Its arguments are a row, a clause that says what is wrong there, and perhaps a remedy."""


def find_episodes(steps: Steps, named: Sequence[Column] | None) -> Split:
    """`named` are the user's columns. Rows that agree in them are one or more whole episodes."""
    for column in named or ():
        require_filled(steps.table, column)
    key, groups = episode_column(steps) if named is None else (None, group_rows(steps, named))
    keys = [key] if key else list(named or ())
    _refuse_newest_first(steps, groups)
    try:
        split = _split(steps, groups, key)
        if split.unjoined is not None and (better := _missing_key(steps, keys, False, split)):
            raise _refusal(steps, split.unjoined, _UNJOINED, _offer([*keys, better]))
    except _Contradiction as fault:
        row, what, *remedy = fault.args
        better = _missing_key(steps, keys, key is not None)
        advice = _offer([*keys, better]) if better else ", or ".join([*remedy, _OFFER])
        raise _refusal(steps, row, what, advice) from None
    if named is None and steps.states is not None and steps.following is None:
        _ask_states(steps, steps.states, split, keys)
    for notice in split.notices:
        notify(notice)
    return split


def _split(steps: Steps, groups: list[np.ndarray], key: Column | None) -> Split:
    """With a `key`, each group is one episode. Without, the marks may cut it into several."""
    episodes, notices, unjoined = groups, list[str](), None
    if key is None:
        episodes, notices = marked_episodes(steps, groups)
    else:
        for reason, where in beginnings(steps, groups).items():
            if (inside := where & ~_reset_rows_at_ends(steps, groups)).any():
                raise _Contradiction(inside.argmax(), f"{reason}, but {key.name!r} stays the same")
    pairs = successive(episodes)
    if (apart := steps.apart(pairs) & ~steps.over[pairs[0]]).any():
        unjoined = int(pairs[1][apart].min())
        if key is not None or apart.mean() > 0.5:
            raise _Contradiction(unjoined, _UNJOINED, "put each episode's rows in order")
        _require_counting(steps, pairs, restarts=apart)
        episodes = cut(episodes, np.isin(np.arange(len(steps)), pairs[1][apart]))
        notices.append(
            f"{_UNJOINED} in {apart.sum()} place(s), first at {steps.place(unjoined)}, so an "
            "episode is taken to begin at each"
        )
    notices += _require_counting(steps, successive(episodes))
    return Split(episodes, groups, notices, unjoined)


def _reset_rows_at_ends(steps: Steps, groups: list[np.ndarray]) -> np.ndarray:
    """(rows,) bool: each episode's last row, if it follows a flag and has no reward."""
    found = np.zeros(len(steps), bool)
    if steps.rewards is not None:
        ends = [rows[-1] for rows in groups if len(rows) > 1 and steps.over[rows[-2]]]
        found[ends] = steps.rewards[ends] == 0
    return found


def _require_counting(steps: Steps, pairs: Pairs, restarts: np.ndarray | None = None) -> list[str]:
    """Refuse a step count that goes back, stands still or skips. With `restarts`, only there."""
    if (counter := steps.counter) is None or not len(pairs[0]):
        return []
    before, after = (counter.values[rows] for rows in pairs)
    sizes, counts = np.unique(after - before, return_counts=True)
    stride = 1 if 1 in sizes else max(1, sizes[counts.argmax()])
    even = stride == 1 or counts.max() > 0.9 * counts.sum()  # or else it is a clock that jitters
    wrong = after - before != stride if even else after <= before
    if (wrong := wrong if restarts is None else wrong & restarts).any():
        at = np.flatnonzero(wrong)[pairs[1][wrong].argmin()]
        how = "skips" if after[at] > before[at] else "goes back" if after[at] < before[at] else ""
        raise _Contradiction(
            pairs[1][at],
            f"{counter.name!r} {how or 'stands still'} within an episode, from {before[at]:.0f} "
            f"to {after[at]:.0f}",
            "give each episode all its rows, once and in order; or drop a column that is no count",
        )
    if stride == 1 or steps.following is not None:
        return []
    return [f"{counter.name!r} rises by {stride:.0f} a row, and each row is taken for one step"]


def _refuse_newest_first(steps: Steps, groups: list[np.ndarray]) -> None:
    before, after = successive(groups)
    signs = {}
    for column in steps.columns("clock"):
        # Dates that begin with the year sort as text.
        dated = not column.numeric and all(cell[:4].isdecimal() for cell in column.cells)
        times = labels(column) if dated else column.values
        falls = times[after] < times[before]
        if falls.sum() > max(1, 2 * (times[after] > times[before]).sum()):
            signs[f"{column.name!r} falls from row to row"] = falls
    backwards = steps.apart((before, after)) & ~steps.apart((after, before))
    if 2 * backwards.sum() > len(before):
        signs["a row's next state is the state of the row before"] = backwards
    for sign, where in signs.items():
        what = f"{sign}, so the newest row seems to come first"
        raise _refusal(steps, after[where].min(), what, "sort the rows with the oldest first")


def _candidates(steps: Steps, keys: Sequence[Column]) -> list[Column]:
    """The columns with no other role whose cells are words or whole numbers, and repeat."""
    roles = [role for role in ROLES if role not in ("episode", "clock")]
    plain = [c for c in steps.columns() if c not in keys and not c.has_role(*roles)]
    whole = [c for c in plain if not c.numeric or (c.values % 1 == 0).all()]
    return [c for c in whole if 1 <= labels(c).max() < len(steps) / 2][:_CANDIDATES]


def _missing_key(
    steps: Steps, keys: list[Column], whole: bool, than: Split | None = None
) -> Column | None:
    """The column with which the log hangs together in the fewest episodes, if there is one."""
    counts = {}
    for column in _candidates(steps, keys):
        with suppress(_Contradiction):
            split = _split(steps, group_rows(steps, [*keys, column]), column if whole else None)
            if than is None or len(split.episodes) < len(than.episodes):
                counts[column] = len(split.episodes)
    return min(counts, key=counts.__getitem__, default=None)


def _ask_states(steps: Steps, states: np.ndarray, split: Split, keys: list[Column]) -> None:
    """Refuse episodes that the states clearly contradict, and give notice of what is doubtful."""
    pairs, counter = successive(split.episodes), steps.counter
    starts = [] if counter is None else [counter.values[rows[0]] for rows in split.episodes]
    if len(pairs[0]) < 4 or len(set(starts)) < len(starts):  # a count that starts over is proof
        return
    _refuse_early_flags(steps, states, split)
    doubts = [_ask_of_column(steps, states, pairs, keys, c) for c in _candidates(steps, keys)]
    resumed = pairs[1] - pairs[0] > 1
    if keys and 0 < resumed.mean() < 0.5 and counter is None:
        row = pairs[1][resumed].min()
        what = f"an earlier {keys[0].name!r} goes on, after other episodes"
        if jumps(states, *_parted(pairs, resumed)):
            raise _refusal(steps, row, f"{what}, and the states jump", _OFFER)
        doubts.append(f"{what}, at {steps.place(row)}. If it is another run's, {_OFFER}")
    if not keys and not any(doubts):
        doubts.append(_unmarked(steps, states, pairs))
    split.notices.extend([doubt for doubt in doubts if doubt][:1])


def _ask_of_column(
    steps: Steps, states: np.ndarray, pairs: Pairs, keys: list[Column], column: Column
) -> str | None:
    numbers, offer = labels(column), _offer([*keys, column])
    if not (changes := numbers[pairs[0]] != numbers[pairs[1]]).any():
        return None
    row, what = pairs[1][changes].min(), f"{column.name!r} changes within an episode"
    regrouped = marked_episodes(steps, group_rows(steps, [*keys, column]))[0]
    returns = np.count_nonzero(np.diff(numbers)) > numbers.max()
    unmarked = len(pairs[0]) == len(steps) - 1  # nothing else marks episodes
    if changes.mean() > 0.3 and returns:
        gain = continuity.regrouping_gain(states, pairs, regrouped)
        if gain > 0:
            raise _refusal(steps, row, f"{what}, and the states run on within its values", offer)
        doubtful = gain == 0 and changes.mean() > 0.8
    elif jumps(states, *_parted(pairs, changes)):
        if not keys and not returns and steps.counter is None:
            unless = "or, if it does not separate episodes, episodes=[]"
            raise _refusal(steps, row, f"{what}, and the states jump there", f"{offer} {unless}")
        doubtful = column.has_role("episode") or unmarked or not (keys or returns)
    else:
        doubtful = unmarked and not returns
    return f"{what}, at {steps.place(row)}. If it separates episodes, {offer}" if doubtful else None


def _unmarked(steps: Steps, states: np.ndarray, pairs: Pairs) -> str | None:
    """A notice of a stream or a reset that the states show, and no column does."""
    rows = np.arange(min(len(steps), _ENOUGH_ROWS))
    early = _parted(pairs, pairs[1] < len(rows))[0]
    if steps.over[0] and not steps.over[-1] and not (steps.over[1:] & steps.over[:-1]).any():
        return f"the first row ends an episode, and the last does not; {_FLAGS_FIRST}"
    for count in (count for count in _ENV_COUNTS if 4 * count <= len(steps)):
        streams = marked_episodes(steps, [rows[first::count] for first in range(count)])[0]
        if continuity.regrouping_gain(states, early, streams) > 0:
            return (
                f"each row's state is nearer to that of {count} rows before than to the last, as "
                f"if {count} envs took turns. If they did, add a column for the env, and {_OFFER}"
            )
    # The row after a flag may have been spent on a reset, which is undone later.
    within = _parted(pairs, np.roll(steps.over, 1)[pairs[0]])[1]
    if (row := continuity.lone_jump(states, within)) is None:
        return None
    return (
        f"the states jump at {steps.place(row)}, within an episode. If a new one begins there, "
        "add a column called episode"
    )


def _refuse_early_flags(steps: Steps, states: np.ndarray, split: Split) -> None:
    """Some tools set `done` on an episode's first row. A reversed log looks the same."""
    pairs = successive(split.streams)
    into, out_of = steps.over[pairs[1]] & steps.acting[pairs[1]], steps.over[pairs[0]]
    at, after = _parted(pairs, into & ~out_of)[0], _parted(pairs, out_of & ~into)[0]
    usual = _parted(pairs, into | out_of)[1]
    if len(after[0]) > 1 and jumps(states, at, usual) and not jumps(states, after, usual):
        raise _refusal(
            steps,
            at[1].min(),
            "the states jump just before each flag that ends an episode, and not after it",
            f"{_FLAGS_FIRST}; and if the log is right, pass episodes=[] (--log-episodes '')",
        )


def _parted(pairs: Pairs, chosen: np.ndarray) -> tuple[Pairs, Pairs]:
    """The chosen pairs, and the others."""
    return (pairs[0][chosen], pairs[1][chosen]), (pairs[0][~chosen], pairs[1][~chosen])


def _offer(keys: Sequence[Column]) -> str:
    names = [key.name for key in keys]
    return f"pass episodes={names} (--log-episodes {','.join(names)})"


def _refusal(steps: Steps, row: int, what: str, remedy: str) -> InputError:
    return InputError(f"{steps.table.source}, {steps.place(int(row))}: {what}; {remedy}")
