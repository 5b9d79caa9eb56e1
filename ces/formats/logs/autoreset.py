"""Undo what an env that resets by itself leaves in a log.

Gymnasium's vector envs spend a step on each reset: its row holds the state that the last episode
ended in, an action that was ignored and no reward. Older ones reset within the last step, whose
next state is then the new episode's first.
"""

from collections import deque
from itertools import pairwise

import numpy as np

from ces.core.errors import notify
from ces.formats.logs.consistency import Split
from ces.formats.logs.continuity import distance, jumps, mean_change, successive
from ces.formats.logs.resets import Steps


def undo_autoreset(steps: Steps, split: Split) -> tuple[list[np.ndarray], np.ndarray, bool]:
    """The episodes' rows, which rows hold an action, and whether an ending's next state is true.

    A row that was spent on a reset becomes the last row of the episode before it.
    """
    episodes, acting = list(split.episodes), steps.acting.copy()
    for rows in episodes:  # It may already bear the number of that episode.
        acting[rows[1:][steps.over[rows[:-1]]]] = False
    links = [(i, j) for i, j in _links(steps, split) if acting[episodes[i][-1]]]
    if not links:
        return episodes, acting, True
    ends = np.array([episodes[i][-1] for i, _ in links])
    starts = np.array([episodes[j][0] for _, j in links])
    fits = ~steps.apart((ends, starts))
    runs_on = steps.following is not None and fits.mean() > 0.5
    fits &= ~steps.over[starts]
    if steps.rewards is not None:
        fits &= steps.rewards[starts] == 0
    if fits.mean() <= 0.6 or not _spent_on_resets(steps, split, ends[fits], starts[fits]):
        return episodes, acting, not runs_on
    for (i, j), row in zip(np.array(links)[fits], starts[fits], strict=True):
        episodes[i], episodes[j], acting[row] = np.append(episodes[i], row), episodes[j][1:], False
    notify(
        f"{fits.sum()} row(s), first at {steps.place(starts[fits].min())}, were spent on a reset, "
        "as in Gymnasium's vector envs. Each gives the final state of the episode before it"
    )
    return [rows for rows in episodes if len(rows)], acting, True


def _links(steps: Steps, split: Split) -> list[tuple[int, int]]:
    """Each episode that a flag ended, with the one that its env went on to."""
    episodes = split.episodes
    if len(split.streams) < len(episodes):
        index = {rows[0]: i for i, rows in enumerate(episodes)}
        chains = ([index[row] for row in rows if row in index] for rows in split.streams)
        links = [link for chain in chains for link in pairwise(chain)]
    else:  # Envs begin their episodes in the order in which they ended the ones before.
        waiting = deque(sorted(range(len(episodes)), key=lambda i: episodes[i][-1]))
        links = []
        for j, rows in enumerate(episodes):
            if episodes[waiting[0]][-1] < rows[0]:
                links.append((waiting.popleft(), j))
    return [(i, j) for i, j in links if steps.over[episodes[i][-1]]]


def _spent_on_resets(steps: Steps, split: Split, ends: np.ndarray, starts: np.ndarray) -> bool:
    """Whether these first rows are no steps. The states show that, or else the rewards."""
    states, pairs = steps.states, successive(split.episodes)
    if states is None:
        return False
    leaving = np.isin(pairs[0], starts)
    usual, second = (pairs[0][~leaving], pairs[1][~leaving]), (pairs[0][leaving], pairs[1][leaving])
    if not leaving.any():
        return steps.following is not None and steps.rewards is not None
    unit = mean_change(states, successive(split.streams))
    into, out_of = (
        np.median(distance(states[a], states[b], unit)) for a, b in ((ends, starts), second)
    )
    if into > 2 * out_of:
        return False
    if out_of > 2 * into and jumps(states, second, usual):
        return True
    # An env may pay nothing for a first step, but then the log's very first row shows that too.
    if steps.rewards is not None and steps.rewards[0] != 0:
        unpaid = np.delete(steps.rewards, starts) == 0
        if unpaid.mean() ** len(starts) < 0.01:
            return True
    # Where episodes always start alike, the row after a reset holds the log's first state.
    alike = [(states[rows] == states[0]).all(axis=1).all() for rows in (starts, second[1])]
    if steps.following is not None and not any(alike):
        notify(
            f"an episode begins in the state that the one before ended in, first at "
            f"{steps.place(starts.min())}. If such rows were spent on resets, delete them"
        )
    return alike == [False, True]
