"""`ces.audit`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from ces.agents import as_agent
from ces.api.audit_results import FILES, Audit, audit_files, presented
from ces.auditing.episodes import AUDIT_MEASURES, Examiner
from ces.auditing.journal import AuditJournal, file_of
from ces.auditing.rules import Rules, gather_rules
from ces.auditing.sharing import Sharing
from ces.auditing.sources import LoggedEpisodes, PlayedEpisodes, Source, require_auditable
from ces.auditing.summary import page_of
from ces.auditing.survey import Vary, check_vary
from ces.core.episode import Episode
from ces.core.errors import InputError, notify
from ces.core.progress import track
from ces.core.records.coverage import Omission
from ces.core.records.diagnosis import HabitFindings
from ces.core.records.explanation import Explanation
from ces.core.settings import Settings, resolve_settings
from ces.core.variables import names_of
from ces.envs import EnvSource, Groups, Names, RegionFunction, Success
from ces.envs.custom import SetState
from ces.envs.words import GivenWords, words_for
from ces.explainers.episodic import require_solvable
from ces.formats.audit import EpisodeAudit
from ces.formats.folder import open_output
from ces.metrics import require_measures
from ces.render.pages.explanation import explanation_page
from ces.render.text.audit import alike_sentence
from ces.sampling.logged import open_logged
from ces.sampling.pictures import take_pictures
from ces.sampling.recording import BACKGROUND_SEEDS, record_episode
from ces.sampling.subject import open_subject

MAX_EPISODES = 1000
_WORTH_SHARING = 4  # episodes; a worker takes about as long to start as one takes to examine


def audit(
    agent: Any,
    env: EnvSource | None = None,
    *,
    episodes: int = 10,
    seed: int = 0,
    log: Sequence[Episode] | None = None,
    out: str | os.PathLike[str] | None = None,
    rules: Rules = (),
    vary: Vary | None = None,
    measures: Iterable[str] | None = None,
    habits: bool | None = None,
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
) -> Audit:
    """``print`` the result to read it, read its `passed`, or pass it to `ces.compare`.

    Args:
        episodes: How many to play, with the seeds `seed`, `seed` + 1 and so on.
        log: Episodes from `ces.read_log`, to take in place of playing an env. `seed` then counts
            them from 0.
        out: A folder for the findings, the page and every explanation. Each episode is written as
            it finishes, and the same call resumes from there.
        rules: Sentences such as "return must be at least 200", and `Path`s of files of them.
        vary: Arguments of the env to try other values of, each with a range or with choices, as in
            ``{"gravity": (-11.9, -4), "enable_wind": [False, True]}``. The result's `conditions`
            say under which of them, or from which first states, the agent fails.
        measures: Which groups of metrics to compute; docs/metrics.md lists them.
        habits: Whether to search for habits. By default, unless every episode succeeded.
        budget: The most simulator steps for the whole audit. By default each explanation gets the
            env's own budget, and its scoring as much again.

    The other arguments are those of `ces.explain`.
    """
    settings = resolve_settings(
        preset,
        settings,
        engine=engine,
        background=background,
        background_seed=background_seed,
        budget=budget,
    )
    measures = require_measures(AUDIT_MEASURES if measures is None else measures)
    seeds = _seeds(seed, episodes)
    written = [*FILES, *map(file_of, seeds), *map(page_of, seeds)]
    with nullcontext() if out is None else open_output(out, "audit", written) as output:
        source: Source
        if log is None:
            source = PlayedEpisodes(
                open_subject(
                    agent,
                    env,
                    env_kwargs,
                    set_state,
                    names,
                    groups=groups,
                    regions=regions,
                    success=success,
                )
            )
        elif env is None and set_state is None:
            given = as_agent(agent), None, env_kwargs, None, names
            opening = partial(
                open_logged, *given, groups=groups, success=success, settings=settings
            )
            source = LoggedEpisodes(require_auditable(log, seeds), opening)
        else:
            raise InputError("an audit takes its episodes from an env or from a log; pass only one")
        subject = source.subject
        require_solvable(subject, settings)
        states, actions = subject.adapter.states, subject.adapter.actions
        own_words = words_for(source.namesake, states + actions, words, renamed=names is not None)
        demands = gather_rules(rules, names_of(states), names_of(actions))
        varied = check_vary(subject, {} if vary is None else vary)
        subject.announce(settings.budget, times=1 if settings.budget else 2 * len(seeds))
        examiner = Examiner(source, settings, measures, seeds, words=own_words)
        journal = AuditJournal(output, examiner, seeds) if output else None
        sharing = Sharing(examiner, worthwhile=len(seeds) >= _WORTH_SHARING)
        runs = _examine_all(examiner, sharing, seeds, journal)
        found = _habits(examiner, runs, habits)
        conditions = examiner.conditions(runs, varied)
        texts = [rule.text for rule in demands]
        findings = presented(examiner.findings(runs, habits=found, rules=texts, **conditions))
        if findings.distinct < len(runs):
            notify(alike_sentence(len(runs), findings.distinct))
        if journal:
            summary = findings.summary()
            picked = [pick["seed"] for pick in summary["look_at"]]
            drawn = sharing.map(_page, [journal.explanation(seed) for seed in picked])
            pages = {page_of(seed): next(drawn) for seed in track(picked, "Drawing")}
            for run in summary["runs"]:
                if run["page"] and run["page"] not in pages:  # Pictures are the slow part.
                    explanation = journal.explanation(run["seed"])
                    pages[run["page"]] = explanation_page(explanation, audit="../audit.html")
            journal.close({**pages, **audit_files(findings, summary)})
    return findings


def _seeds(first: int, count: int) -> range:
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_EPISODES:
        raise InputError(
            f"episodes must be a whole number from 1 to {MAX_EPISODES:,}, not {count!r}; "
            "for more, run several audits with other first seeds"
        )
    if not isinstance(first, int | np.integer) or first < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {first!r}")
    if first < BACKGROUND_SEEDS.stop and first + count > BACKGROUND_SEEDS.start:
        raise InputError(
            f"the seeds {BACKGROUND_SEEDS.start:,} to {BACKGROUND_SEEDS.stop - 1:,} are kept for "
            f"backgrounds; stay below them, or start at {BACKGROUND_SEEDS.stop}"
        )
    return range(first, first + count)


def _examine_all(
    examiner: Examiner, sharing: Sharing, seeds: range, journal: AuditJournal | None
) -> list[EpisodeAudit]:
    runs = journal.finished() if journal else {}
    left = [seed for seed in seeds if seed not in runs]
    results = sharing.map(Examiner.examine, left)
    for seed in track(left, "Explaining and scoring"):
        with examiner.naming(seed, kept=len(runs) if journal else 0):
            examined = next(results)
            if journal:
                journal.add(examined)
        runs[seed] = examined.run
    return [runs[seed] for seed in seeds]


def _habits(
    examiner: Examiner, runs: Sequence[EpisodeAudit], wanted: bool | None
) -> HabitFindings | None:
    if not (examiner.settings.diagnose if wanted is None else wanted):
        return None
    if examiner.subject.live_world is None:
        why, remedy = "there are only recorded episodes", None
    elif wanted is None and all(run.success for run in runs):
        why, remedy = "every episode succeeded", "pass habits=True (--habits)"
    else:
        return examiner.habits(runs[0].seed)
    return HabitFindings(omitted=[Omission(what="habits", why=why, remedy=remedy)])


def _page(examiner: Examiner, explanation: Explanation) -> str:
    if (world := examiner.subject.live_world) and explanation.seed is not None:
        episode = record_episode(examiner.subject, explanation.seed)
        pictures = take_pictures(world, episode, explanation.landmarks)
        explanation = explanation.model_copy(update={"pictures": pictures})
    return explanation_page(explanation, audit="../audit.html")
