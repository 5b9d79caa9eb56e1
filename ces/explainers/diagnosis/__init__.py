"""Diagnosis: when an episode went wrong, what would have saved it, and what keeps causing it."""

from ces.agents.policy import Policy
from ces.core.budget import Budget
from ces.core.episode import Episode
from ces.core.records.coverage import Spending
from ces.core.records.diagnosis import Contrast, Diagnosis
from ces.engines.access import Access
from ces.engines.detours import require_repeatable
from ces.explainers.diagnosis.habits import find_habits
from ces.explainers.diagnosis.importance import BRIEF, GRIDS, measure_importance
from ces.explainers.diagnosis.rescue import RescueResult, find_rescue
from ces.explainers.diagnosis.rollouts import Rollouts, horizon, replay
from ces.sampling.subject import Subject

__all__ = ["diagnose_episode", "examine", "find_habits"]

_RESCUE = 0.8
"""The share of a failure's budget that may go on its rescue. Importance gets what is left."""


def diagnose_episode(
    subject: Subject, access: Access, episode: Episode, budget: Budget
) -> Diagnosis:
    """Importance and, unless the episode succeeded, its turning point and rescue. No habits."""
    return examine(subject, access, episode, budget, brief=True)[0]


def examine(
    subject: Subject,
    access: Access,
    episode: Episode,
    budget: Budget,
    reference: Policy | None = None,
    *,
    brief: bool = False,
) -> tuple[Diagnosis, Episode | None]:
    """The same, with the rescued episode. A `reference` takes over in place of constant actions.

    With `brief`, the importance of a success's steps is measured in wider windows.
    """
    budget, adapter = budget.part(1), subject.adapter
    rollouts = Rollouts(access, adapter, episode, horizon(subject, [episode], budget))
    outcome, success = adapter.outcome(episode)
    rivals = []
    if reference:
        rivals = replay(subject.played_by(reference.agent), [episode.seed], budget)
    found = RescueResult([])
    if not success:
        found = find_rescue(subject, rollouts, budget.part(_RESCUE), reference)
    if found.rescued:
        require_repeatable(subject.world, found.rescued, budget.left)
    grids = BRIEF if brief and success else GRIDS
    importance = measure_importance(rollouts, subject.policy, budget, grids)
    contrast = None
    if reference and rivals:
        contrast = Contrast(
            agent=reference.name,
            total_reward=rivals[0].total_reward,
            outcome=adapter.outcome(rivals[0])[0],
            **(found.divergence._asdict() if found.divergence else {}),
        )
    diagnosis = Diagnosis(
        agent=subject.policy.name,
        digest=subject.policy.digest,
        env=episode.env,
        env_kwargs=episode.env_kwargs,
        seed=episode.seed,
        total_reward=episode.total_reward,
        outcome=outcome,
        success=success,
        importance=importance.steps.tolist(),
        window=importance.window,
        turning_point=found.last_chance.start if found.last_chance else None,
        last_chance=found.last_chance,
        rescue=found.rescue,
        rescue_search=found.search,
        reference=contrast,
        omitted=found.omitted + importance.omitted,
        budget=Spending(limit=budget.limit, spent=budget.spent),
        states=list(episode.state_variables),
        actions=list(episode.action_variables),
    )
    return diagnosis, found.rescued
