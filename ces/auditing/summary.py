"""What an audit's episodes add up to: dependences, failures, and the episodes worth a look."""

from collections import defaultdict
from statistics import median
from typing import Any

import numpy as np

from ces.auditing.intervals import rate_interval
from ces.auditing.meanings import shown_scores
from ces.auditing.rules import Ruling, gather_rules, judge_rule
from ces.core.records.coverage import Omission
from ces.core.records.diagnosis import HabitFindings
from ces.formats.audit import Audit, EpisodeAudit
from ces.metrics.statistics import average, interval, resample
from ces.render.text.audit import return_format
from ces.render.text.diagnosis import habit_sentences
from ces.render.text.phrases import counted

_NOTABLE = 0.1  # share of steps
_DIFFERENCES = 6
_PAGES = 20  # episodes that get a page though nothing marks them out


def worse_episodes(audit: Audit) -> np.ndarray:
    """(episodes,): the failures or, where the env names no success, the lower returns."""
    if audit.successes is not None:
        return audit.successes == 0
    returns, middle = audit.returns, np.median(audit.returns)
    return returns < middle if returns.min() < middle else returns < returns.max()


def failure_groups(audit: Audit) -> list[dict[str, Any]]:
    """The worse episodes that ended alike and have the same rescue, the commonest first."""
    alike: dict[tuple[str, bool, str | None], list[EpisodeAudit]] = defaultdict(list)
    for run, failed in zip(audit.runs, worse_episodes(audit), strict=True):
        if failed:
            action = run.rescue.action if run.rescue else None
            alike[run.outcome, run.rescue_sought, action].append(run)
    groups = []
    for (outcome, sought, action), runs in sorted(alike.items(), key=lambda pair: -len(pair[1])):
        saved = [(run, run.rescue) for run in runs if run.rescue]
        lengths = [rescue.steps for _, rescue in saved]
        warnings = [run.steps - rescue.turning_point for run, rescue in saved]
        groups.append(
            {
                "outcome": outcome,
                "seeds": [run.seed for run in runs],
                "rescue_sought": sought,
                "rescue": action,
                "rescue_steps": median(lengths) if saved else None,
                "warning_steps": median(warnings) if saved else None,
            }
        )
    return groups


def contrast(audit: Audit) -> dict[str, Any]:
    worse, known = worse_episodes(audit), audit.successes is not None
    return {
        "rule": _meaning(audit, worse),
        "successes": int((~worse).sum()) if known else None,
        "failures": int(worse.sum()) if known else None,
        "compared": bool(worse.any() and not worse.all()),
        "differences": _differences(audit, worse),
    }


def _meaning(audit: Audit, worse: np.ndarray) -> str:
    returns, steps = audit.returns, np.array([run.steps for run in audit.runs])
    shown, known = return_format(returns), audit.successes is not None
    if not worse.any():
        return "Every episode succeeded." if known else "All the returns are the same."
    if worse.all():
        return "No episode succeeded."
    low, high = (
        f"{shown(returns[some].mean())} in {counted(round(steps[some].mean()), 'step')}"
        for some in (worse, ~worse)
    )
    if known:
        return f"On average a failure earned {low}, and a success {high}."
    return f"On average the lower {worse.sum()} earned {low}, and the others {high}."


def _differences(audit: Audit, failed: np.ndarray) -> list[dict[str, Any]]:
    if failed.all() or not failed.any():
        return []
    first = np.isin(audit.seeds, audit.only(audit.digests).seeds)
    groups = {"failure": failed & first, "success": ~failed & first}
    groups = {name: audit.dependence[some] for name, some in groups.items()}
    weights = {name: resample(np.zeros(len(group)), name=name) for name, group in groups.items()}
    gaps = np.abs(groups["failure"].mean(axis=0) - groups["success"].mean(axis=0))
    found = []
    for a, s in sorted(np.argwhere(gaps >= _NOTABLE).tolist(), key=lambda at: -gaps[*at]):
        means = {k: average(group[:, a, s], 1.0, weights[k], "mean") for k, group in groups.items()}
        _, low, high = interval(means["failure"] - means["success"])
        names = {"action": audit.actions[a], "state": audit.states[s]}
        found.append(
            names | {k: float(v[0]) for k, v in means.items()} | {"low": low, "high": high}
        )
    return found[:_DIFFERENCES]


def page_of(seed: int) -> str:
    return f"episodes/{seed}.html"


def own_rulings(audit: Audit) -> list[Ruling]:
    """On the rules that the audit was given."""
    rules = gather_rules(audit.rules, audit.states, audit.actions)
    return [judge_rule(rule, audit) for rule in rules]


def summarise_audit(audit: Audit) -> dict[str, Any]:
    """JSON values only. docs/formats.md lists the keys."""
    shares, failed = audit.dependence.mean(axis=0), worse_episodes(audit)
    look_at, habits = _worth_a_look(audit, failed), audit.habits or HabitFindings()
    idle = [s for s, column in zip(audit.states, shares.T, strict=True) if not column.any()]
    slight = [found for state in idle if (found := _slight_dependence(audit, state))]
    idle = [state for state in idle if state not in [found["state"] for found in slight]]
    paged = {*look_at, *audit.seeds[:_PAGES]}
    rate = None if audit.successes is None else float(audit.successes.mean())
    return {
        "agent": audit.agent,
        "env": audit.env,
        "method": audit.method,
        "opened": audit.opened and str(audit.opened),
        "episodes": len(audit.runs),
        "states": audit.states,
        "actions": audit.actions,
        "meanings": {name: words.name for name, words in audit.words.items() if words.name},
        "mean_return": float(audit.returns.mean()),
        "success": rate,
        "success_interval": None if rate is None else list(rate_interval(rate, audit.distinct)),
        "distinct": audit.distinct,
        "caveats": audit.opened.caveats if audit.opened else [],
        "conditions": audit.conditions,
        "survey": audit.survey and audit.survey.model_dump(),
        "dependence": {
            action: dict(zip(audit.states, row, strict=True))
            for action, row in zip(audit.actions, shares.tolist(), strict=True)
        },
        "examined": dict(zip(audit.actions, audit.examined.mean(axis=0).tolist(), strict=True)),
        "unused": [state for state in idle if state not in audit.unvaried and audit.examined.any()],
        "slight": slight,
        "unvaried": audit.unvaried,
        "contrast": contrast(audit),
        "failure_groups": failure_groups(audit),
        "habits": habits.model_dump(mode="json", by_alias=True)["habits"],
        "habit_findings": habit_sentences(habits.habits, habits.search, audit.words),
        "metrics": shown_scores(audit),
        "omitted": _omissions(audit, habits),
        "rules": [ruling._asdict() for ruling in own_rulings(audit)],
        "look_at": [{"seed": seed, "reason": reason} for seed, reason in look_at.items()],
        "runs": [
            {
                "seed": run.seed,
                "return": run.total_reward,
                "outcome": run.outcome,
                "success": run.success,
                "worse": failure,
                "frames": run.frames,
                "page": page_of(run.seed) if run.seed in paged else None,
            }
            for run, failure in zip(audit.runs, failed.tolist(), strict=True)
        ],
    }


def _slight_dependence(audit: Audit, state: str) -> dict[str, Any] | None:
    """Where a state that is never a cause changes an action after all."""
    s = audit.states.index(state)
    moved, swayed = (audit.sensitivity(field)[:, :, s] for field in ("moved", "swayed"))
    if not moved.any():
        return None
    episode, a = np.unravel_index((swayed if swayed.any() else moved).argmax(), moved.shape)
    return {
        "state": state,
        "action": audit.actions[a],
        "share": float(moved[:, a].mean()),
        "seed": audit.seeds[episode],
        "step": int(audit.sensitivity("step")[episode, a, s]),
    }


def _omissions(audit: Audit, habits: HabitFindings) -> list[str]:
    """Each once, with the number of episodes where it was not all of them."""
    seen: dict[tuple[str, str], list[Omission]] = defaultdict(list)
    for omission in (omission for run in audit.runs for omission in run.omitted):
        seen[omission.what, omission.why].append(omission)
    omissions = []
    for (what, _), alike in seen.items():
        some = f", in {counted(len(alike), 'episode')}" if len(alike) < len(audit.runs) else ""
        omissions.append(alike[0].model_copy(update={"what": what + some}))
    omissions += habits.omitted
    if audit.survey is None and audit.env_fingerprint:
        what, why = "the conditions under which it does worst", "that needs more steps than it had"
        omissions.append(Omission(what=what, why=why))
    # The figure in such a remedy is for one explanation, and an audit's budget is for all its work.
    short = [omission for omission in omissions if omission.lacks_steps]
    lines = [str(o.model_copy(update={"remedy": None}) if o in short else o) for o in omissions]
    if short and audit.budget:
        lines.append(
            f"To examine more, raise the audit's budget from {audit.budget.limit:,} steps."
        )
    return lines


def _worth_a_look(audit: Audit, failed: np.ndarray) -> dict[int, str]:
    runs, reasons = audit.runs, defaultdict(list)
    if len(runs) == 1:
        return {runs[0].seed: "the only episode"}
    oddness = np.abs(audit.dependence - audit.dependence.mean(axis=0)).sum(axis=(1, 2))
    shown = return_format(audit.returns)
    worst = min(runs, key=lambda run: run.total_reward)
    if worst.total_reward < max(run.total_reward for run in runs):
        reasons[worst.seed].append(f"the lowest return, {shown(worst.total_reward)}")
    words = "a failure", "a success"
    if audit.successes is None:
        words = "a lower return", "a higher return" if failed.any() else "an episode"
    for group, word in zip((failed, ~failed), words, strict=True):
        if group.any():
            typical = runs[np.where(group, oddness, np.inf).argmin()]
            reasons[typical.seed].append(f"{word} with typical causes")
    if np.ptp(oddness) >= _NOTABLE:
        reasons[runs[oddness.argmax()].seed].append("the least typical causes")
    if (doubtful := max(runs, key=lambda run: run.bad_frames / run.frames)).bad_frames:
        reasons[doubtful.seed].append(
            f"{doubtful.bad_frames} of its {doubtful.frames} stretches of steps replay badly, "
            "so read it with care"
        )
    return {seed: "; ".join(texts) for seed, texts in reasons.items()}
