"""Forward Explanation as published (section 3.5): an action's effects are its descendants."""

from collections.abc import Sequence

from ces.core.episode import Episode
from ces.core.records.explanation import Effect, FrameGraph
from ces.core.variables import names_of


def descendant_effects(
    episode: Episode, frames: Sequence[FrameGraph], stops: Sequence[int]
) -> list[Effect]:
    """The descendants of the first frame's actions that are later causes or final states.

    `frames` run to the episode's end, and `stops` are their last steps. As in Figures 3.11 and 4.4,
    a path ends where a later action takes over.
    """
    names, effects = names_of(episode.state_variables), []
    later_causes = [{s for found in frame.causes.values() for s in found} for frame in frames[1:]]
    for action in frames[0].causes:
        reached = {action}
        for frame, step, told in zip(frames, stops, [*later_causes, set(names)], strict=True):
            reached = {state for state, found in frame.parents.items() if reached & set(found)}
            effects += [
                Effect(action=action, state=name, step=step, value=episode.states[step, i])
                for i, name in enumerate(names)
                if name in reached & told
            ]
    return effects
