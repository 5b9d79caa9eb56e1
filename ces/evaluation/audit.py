"""Explain many episodes of one agent, score the explanations, and sum them up."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ces.envs import EnvSource, Names
from ces.envs.custom import SetState
from ces.envs.world import World
from ces.episode import Background, Episode
from ces.errors import InputError
from ces.evaluation import catalogue
from ces.evaluation.findings import Audit, Run
from ces.evaluation.judge import fresh_pool
from ces.evaluation.metrics import Row, require_measures
from ces.evaluation.reliance import reliance
from ces.evaluation.scoring import score
from ces.evaluation.sealed import seal
from ces.evaluation.subjects import Known
from ces.evaluation.summary import page_of, summary_text
from ces.evaluation.tables import csv_text
from ces.explanation import Explanation
from ces.files import require_writable, write_files
from ces.pictures import take_pictures
from ces.pipeline import open_subject, pose, solve
from ces.policy import Policy
from ces.problem import Problem
from ces.progress import track
from ces.recording import BACKGROUND_SEEDS, record_episode
from ces.settings import Settings, resolve_settings
from ces.storage import explanation_files

MAX_EPISODES = 1000
AUDIT_MEASURES = (
    "size",
    "sufficiency",
    "necessity",
    "replay",
    "effects",
    "shap",
    "fidelity",
    "stability",
    "randomisation",
    "xrl",
)


def audit(
    agent: Any,
    env: EnvSource | None = None,
    *,
    episodes: int = 10,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    measures: Iterable[str] | None = None,
    preset: str | None = None,
    settings: Settings | None = None,
    engine: str | None = None,
    background: int | None = None,
    background_seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    set_state: SetState | None = None,
    names: Names | None = None,
) -> Audit:
    """``print`` the result to read it, or pass it to `ces.compare`.

    Args:
        episodes: How many to play, with the seeds `seed`, `seed` + 1 and so on.
        out: A folder for the findings, the page and every explanation.
        measures: Which groups of metrics to compute; docs/metrics.md lists them.

    The other arguments are those of `ces.explain`.
    """
    settings = resolve_settings(
        preset, settings, engine=engine, background=background, background_seed=background_seed
    )
    measures = require_measures(AUDIT_MEASURES if measures is None else measures)
    seeds = _seeds(seed, episodes)
    if out is not None:
        require_writable(Path(out))
    world, policy = open_subject(agent, env, env_kwargs, set_state, names)
    played = [record_episode(world, policy, s) for s in track(seeds, "Playing")]
    findings, explanations = examine(world, policy, played, settings, measures)
    if out is not None:
        files = _files(findings, explanations, world, played, Path(out))
        write_files(files)
        # An earlier audit's page would contradict the explanation that now lies beside it.
        for page in {Path(out) / page_of(s) for s in seeds} - files.keys():
            page.unlink(missing_ok=True)
    return findings


def examine(
    world: World,
    policy: Policy,
    episodes: Sequence[Episode],
    settings: Settings,
    measures: Sequence[str],
    known: Known | None = None,
) -> tuple[Audit, list[Explanation]]:
    runs, explanations, background, fresh = [], [], None, None
    for episode in track(episodes, "Explaining and scoring"):
        problem = pose(
            policy.agent, world, settings=settings, episode=episode, background=background
        )
        if settings.background_source == "other_episodes":
            background = problem.background
        if fresh is None:
            fresh = fresh_pool(world, policy)
        explanations.append(solve(problem))
        rows = score(explanations[-1], problem, fresh=fresh, measures=measures, known=known)
        runs.append(_run(problem, explanations[-1], rows, fresh))
    shared = ("agent", "method", "env", "env_kwargs", "states", "actions", "settings")
    findings = Audit(
        metric_version=catalogue.VERSION,
        measures=list(measures),
        runs=runs,
        **{key: getattr(explanations[0], key) for key in shared},
    )
    return findings, explanations


def _run(problem: Problem, explanation: Explanation, rows: Sequence[Row], fresh: Background) -> Run:
    steps = np.zeros((len(explanation.actions), len(explanation.states)), int)
    for frame in explanation.frames:
        for action, causes in frame.causes.items():
            row = explanation.actions.index(action)
            steps[row] += np.isin(explanation.states, causes) * (frame.stop - frame.start)
    return Run(
        seed=explanation.seed,
        total_reward=explanation.total_reward,  # type: ignore[call-arg]
        steps=len(problem.episode),
        outcome=explanation.outcome,
        success=problem.world.adapter.outcome(problem.episode)[1],
        frames=len(explanation.frames),
        bad_frames=sum(frame.replays_badly for frame in explanation.frames),
        dependence=(steps / len(problem.episode)).tolist(),
        reliance=reliance(problem.policy, problem.episode, fresh).round(6).tolist(),
        readings={row["metric"]: (row["total"], row["count"]) for row in rows},
    )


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


def _files(
    findings: Audit,
    explanations: Sequence[Explanation],
    world: World,
    episodes: Sequence[Episode],
    out: Path,
) -> dict[Path, bytes | str]:
    from ces.render.audit import audit_page
    from ces.render.page import explanation_page

    summary = findings.summary()
    picked = {pick["seed"] for pick in summary["look_at"]}
    files: dict[Path, bytes | str] = {}
    for explanation, episode in zip(explanations, episodes, strict=True):
        files |= explanation_files(explanation, out / "episodes" / f"{episode.seed}.json")
        if episode.seed in picked:
            pictures = take_pictures(world, episode, explanation.boundaries)
            shown = explanation.model_copy(update={"pictures": pictures})
            files[out / page_of(episode.seed)] = explanation_page(shown)
    return files | {
        out / "scores.csv": csv_text(findings.readings().drop(columns="run")),
        out / "summary.json": json.dumps({"format": findings.format, **summary}, indent=1) + "\n",
        out / "audit.txt": summary_text(summary) + "\n",
        out / "audit.html": audit_page(summary),
        out / "audit.json": seal(findings),
    }
