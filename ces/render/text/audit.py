"""An audit's summary as text, and the wording and rounding that its page and figure share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ces.render.text.phrases import counted, fold, percent
from ces.render.text.tables import text_table

_SEEDS_SHOWN = 8
plural = counted


def summary_text(summary: dict[str, Any]) -> str:
    looks = [f"  seed {pick['seed']}: {pick['reason']}" for pick in summary["look_at"]]
    blocks = [
        [headline(summary)],
        _dependence(summary),
        _failures(summary),
        _titled("Habits", summary["habit_findings"]),
        ["Episodes to look at", *looks],
        _scores(summary["metrics"]),
        summary["omitted"],
        _titled("Rules", map(ruling_line, summary["rules"])),
    ]
    return "\n\n".join("\n".join(map(fold, lines)) for lines in blocks if lines)


def headline(summary: dict[str, Any]) -> str:
    shown = return_format(run["return"] for run in summary["runs"])
    return (
        f"{summary['agent']} in {summary['env']}: {counted(summary['episodes'], 'episode')}, "
        f"mean return {shown(summary['mean_return'])}, explained by {summary['method']}"
    )


def ranked_states(summary: dict[str, Any]) -> list[tuple[str, list[float | None]]]:
    """Each state with its share for each action, the most used first. None was not tested."""
    rows = {
        state: [
            shares[state] if summary["examined"][a] and state not in summary["unvaried"] else None
            for a, shares in summary["dependence"].items()
        ]
        for state in summary["states"]
    }
    return sorted(rows.items(), key=lambda pair: -sum(share or 0 for share in pair[1]))


def unused_sentences(summary: dict[str, Any]) -> list[str]:
    """The states that no action depends on, apart from those that could not be tested."""
    if not any(summary["examined"].values()):
        return ["No action's causes were examined"]
    where = " where examined" if min(summary["examined"].values()) < 1 else ""
    sentences = [f"Never a cause{where}: {', '.join(summary['unused']) or 'none'}"]
    if summary["unvaried"]:
        sentences.append(f"Never varied, so not tested: {', '.join(summary['unvaried'])}")
    return sentences


def group_sentence(group: dict[str, Any]) -> str:
    """How some failures ended, and what would have saved them."""
    count = len(group["seeds"])
    opening = f"{count} {group['outcome']} ({seed_list(group['seeds'])})"
    if not group["rescue_sought"]:
        return f"{opening}. A rescue was not examined."
    if group["rescue"] is None:
        return f"{opening}. No rescue was found."
    median = " (medians)" if count > 1 else ""
    return (
        f"{opening}. Rescue: {group['rescue']}, for {counted(group['rescue_steps'], 'step')}. The "
        f"last chance found was {counted(group['warning_steps'], 'step')} before the end{median}."
    )


def ruling_line(ruling: dict[str, Any]) -> str:
    verdict = ruling["verdict"].upper() if ruling["failed"] else "Kept"
    return f"{verdict}: {ruling['rule']} ({ruling['evidence']})"


def decimal(value: float | None, sign: str = "") -> str:
    """Every metric has two decimals."""
    return "-" if value is None else f"{round(value, 2) + 0.0:{sign},.2f}"


def return_format(returns: Iterable[float]) -> Callable[..., str]:
    """(value, sign="") -> text. All get the decimals that give the largest three digits."""
    largest = max(map(abs, returns))
    decimals = sum(0 < largest < 10.0**power for power in range(2, -7, -1))
    return lambda value, sign="": f"{round(value, decimals) + 0.0:{sign},.{decimals}f}"


def seed_list(seeds: Sequence[int]) -> str:
    listed = ", ".join(map(str, seeds[:_SEEDS_SHOWN])) + ", ..." * (len(seeds) > _SEEDS_SHOWN)
    return f"seed{'s' * (len(seeds) != 1)} {listed}"


def _titled(title: str, sentences: Iterable[str]) -> list[str]:
    lines = [f"  {sentence}" for sentence in sentences]
    return [title, *lines] if lines else []


def _dependence(summary: dict[str, Any]) -> list[str]:
    lines = []
    for action, shares in summary["dependence"].items():
        ranked, examined = sorted(shares.items(), key=lambda p: -p[1]), summary["examined"][action]
        listed = ", ".join(f"{state} {percent(share)}" for state, share in ranked if share)
        rest = f" (not examined in {percent(1 - examined)})" if examined < 1 else ""
        found = f"{listed or 'no cause found'}{rest}" if examined else "not examined"
        lines.append(f"{action}: {found}")
    title = "What each action depends on (share of steps)"
    return [*_titled(title, lines), *unused_sentences(summary)]


def _failures(summary: dict[str, Any]) -> list[str]:
    contrast = summary["contrast"]
    lines = [*map(group_sentence, summary["failure_groups"])]
    lines += [
        f"{d['action']} depends on {d['state']} in {percent(d['failure'])} of steps when it "
        f"fails and {percent(d['success'])} when it succeeds "
        f"(difference {d['low']:+.0%} to {d['high']:+.0%})"
        for d in contrast["differences"]
    ]
    if contrast["failures"] and contrast["successes"] and not contrast["differences"]:
        lines.append("The actions depend on much the same states either way.")
    title = f"Failed: {contrast['failures']} of {summary['episodes']}. {contrast['rule']}"
    return _titled(title, lines) or [title]


def _scores(metrics: Sequence[dict[str, Any]]) -> list[str]:
    rows = [
        [
            metric["title"],
            "can't be measured"
            if metric["value"] is None
            else "{} [{}, {}]".format(*(decimal(metric[key]) for key in ("value", "low", "high"))),
            str(metric["n"]),
        ]
        for metric in metrics
    ]
    header = ["How good the explanations are", "Value [95% interval]", "n"]
    return text_table(header, rows).splitlines() if rows else []
