"""Play branches to their ends as whole episodes, so that an adapter can tell how each one ended."""

from dataclasses import replace

import numpy as np

from ces.core.episode import Episode
from ces.engines.access import Access, Branches, Controller
from ces.envs.adapter import Adapter


def branch_episodes(
    access: Access,
    adapter: Adapter,
    episode: Episode,
    starts: np.ndarray,
    limit: int,
    controller: Controller,
    noise: np.ndarray | None = None,
) -> list[Episode]:
    """Join the episode's steps before `starts[i]` to branch i, which ends by step `limit`.

    A branch may cost one step more, which tells a timeout from an ending just at the limit. The
    results are for `Adapter.outcome`, and can't be branched from.
    """
    steps = limit + 1 - starts
    taken = np.empty((len(starts), max(limit + 1, len(episode)), episode.actions.shape[1]))
    taken[:, : len(episode)] = episode.actions

    def logged(at: np.ndarray, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        taken[rows, at] = actions = controller(at, rows, states)
        return actions

    branches, episodes = access.branch(episode, starts, steps, logged, noise), []
    ended, lengths = branches.lengths < steps, np.minimum(branches.lengths, steps - 1)
    if branches.truncated is not None:
        ended &= ~branches.truncated
    for row, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        joined = replace(
            episode,
            states=np.concatenate([episode.states[:start], branches.states[row, : length + 1]]),
            actions=taken[row, : start + length],
            rewards=np.concatenate([episode.rewards[:start], branches.rewards[row, :length]]),
            terminated=bool(ended[row]),
        )
        episodes.append(with_verdict(adapter, joined, branches, row))
    return episodes


def with_verdict(adapter: Adapter, joined: Episode, branches: Branches, row: int) -> Episode:
    """Put a branch's own success into an episode that was made of the recorded one and it."""
    if branches.successes is not None:
        return replace(joined, unfinished=False, success=branches.successes[row])
    # A kernel has no info to give, and neither have the envs that kernels cover.
    return adapter.judged(replace(joined, unfinished=False, success=None))
