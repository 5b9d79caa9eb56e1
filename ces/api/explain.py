"""`ces.explain` and `ces.record`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ces.api.results import Explanation, presented
from ces.core.episode import Episode
from ces.core.settings import Settings, resolve_settings
from ces.envs import EnvSource, Groups, Names, RegionFunction, Success
from ces.envs.custom import SetState
from ces.envs.words import GivenWords, words_for
from ces.explainers.episodic import require_solvable, solve
from ces.frames.actions import check_boundaries
from ces.games.problem import budget_for, build_problem
from ces.sampling.logged import open_logged
from ces.sampling.recording import check_decisions, record_episode, rejudged
from ces.sampling.subject import open_subject


def explain(
    agent: Any,
    env: EnvSource | None = None,
    *,
    seed: int = 0,
    episode: Episode | None = None,
    others: Sequence[Episode] | None = None,
    frames: Sequence[int] | None = None,
    budget: int | None = None,
    preset: str | None = None,
    settings: Settings | None = None,
    engine: str | None = None,
    background: int | None = None,
    background_seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
    groups: Groups | None = None,
    regions: RegionFunction | None = None,
    success: Success | None = None,
    words: GivenWords | None = None,
    pictures: bool = True,
) -> Explanation:
    """Explain one episode. ``print`` the result to read it, or pass it to `ces.save`.

    Args:
        agent: From `ces.load_agent`, a live stable-baselines3 model, or any batch callable.
        env: A Gymnasium id, a factory or an instance. By default, the env that the agent names.
        seed: Plays the episode ``env.reset(seed=seed)``, unless `episode` is given.
        episode: One from `ces.record`, `ces.load` or `ces.read_log`.
        others: Episodes to take the background from. With these, or with a logged `episode`, an
            env is played only if you name one; see docs/logs.md.
        frames: Your own boundaries. With ``[60, 90, 120]``, only steps 60 to 120 are explained.
        budget: The most simulator steps to take, background episodes included. By default, a
            number that suits the env. What it can't afford is left out, and the result says so.
        preset: "faithful", the default, or "thesis".
        settings: Reaches every knob. `engine`, `background` and `background_seed` go on top.
        engine: "gymnasium" for the stock simulator; "compiled" to insist on a kernel.
        background: Samples per intervention.
        background_seed: Seeds the background's episodes and the draw from them.
        env_kwargs: Arguments for the id or the factory.
        set_state: Optional, for an env that CES doesn't know: ``set_state(env.unwrapped,
            observation)``. It adds the states among each state's parents.
        names: Names for the states, optionally followed by those of the actions.
        groups: Observation columns that are one variable, as in ``{"lidar": range(14, 24)}``.
        regions: For pictures: maps them (n, H, W, ...) to ``{"ball": masks (n, H, W), ...}``.
            By default CES finds the things in them; see docs/pictures.md.
        success: ``success(observation, reward, terminated, info)``, asked at an episode's last
            step. By default that step's ``info["is_success"]``, and then a built-in env's own rule.
        words: Plain words for states and actions, or a file of them; see docs/reading.md.
        pictures: Whether to render the episode, for the comic strip and the page.
    """
    settings = resolve_settings(
        preset,
        settings,
        engine=engine,
        background=background,
        background_seed=background_seed,
        budget=budget,
    )
    frames = None if frames is None else check_boundaries(frames)
    given = agent, env, env_kwargs, set_state, names
    if from_log := others is not None or (isinstance(episode, Episode) and episode.logged):
        subject, episode, pool, omitted, namesake = open_logged(
            *given,
            groups=groups,
            success=success,
            episode=episode,
            others=others,
            settings=settings,
        )
    else:
        subject = open_subject(
            *given, groups=groups, regions=regions, success=success, episode=episode
        )
        episode = None if episode is None else rejudged(subject, episode)
        pool, omitted, namesake = None, [], subject.world.env
    require_solvable(subject, settings)
    variables = subject.adapter.states + subject.adapter.actions
    own_words = words_for(namesake, variables, words, renamed=names is not None)
    subject.announce(settings.budget)
    steps = budget_for(subject, settings).from_opening()
    problem = build_problem(
        subject,
        settings=settings,
        seed=seed,
        episode=episode,
        frames=frames,
        background=pool,
        budget=steps,
    )
    if episode is not None and not from_log:
        check_decisions(problem.policy, problem.episode)
    found = solve(problem, pictures=pictures, budget=steps, words=own_words, announce=True)
    return presented(found.model_copy(update={"omitted": [*omitted, *found.omitted]}))


def record(
    agent: Any,
    env: EnvSource | None = None,
    *,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
    groups: Groups | None = None,
    regions: RegionFunction | None = None,
    success: Success | None = None,
) -> Episode:
    """Play one episode, to be stored with `ces.save` or explained with ``episode=``."""
    subject = open_subject(
        agent, env, env_kwargs, set_state, names, groups=groups, regions=regions, success=success
    )
    subject.announce(times=0)
    return record_episode(subject, seed)
