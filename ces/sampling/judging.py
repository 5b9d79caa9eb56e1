"""Bring a stored episode's success up to date with the rule that is given now."""

from dataclasses import replace

from ces.core.episode import Episode
from ces.core.errors import notify
from ces.sampling.recording import play_episodes, require_own_episode
from ces.sampling.subject import Subject


def rejudged(subject: Subject, episode: Episode) -> Episode:
    """Judge a stored episode as its branches will be, by playing its actions again."""
    require_own_episode(subject.world, episode)
    success = None
    if subject.adapter.success or not subject.world.reproducible:
        (played,) = play_episodes(
            subject, [episode.seed], lambda step, *_: episode.actions[[step]], steps=len(episode)
        )
        # An episode from another processor may drift, and then only its own last state tells.
        if played.terminated != episode.terminated or len(played) < len(episode):
            return subject.adapter.judged(episode)
        success = played.success
    if success is None and episode.success is not None:
        notify("the episode was judged by a success= that is not given now; pass it again")
    return replace(episode, success=success)
