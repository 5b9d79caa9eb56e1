"""An audit's summary as text, and the wording and rounding that its page and figure share."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ces.render.text.phrases import counted, fold, listed, percent
from ces.render.text.tables import text_table

_SEEDS_SHOWN = 8


def summary_text(summary: dict[str, Any]) -> str:
    looks = [f"  seed {pick['seed']}: {pick['reason']}" for pick in summary["look_at"]]
    blocks = [
        [headline(summary), *asides(summary)],
        _titled("Rules", map(ruling_line, summary["rules"])),
        _titled("Where it does worst", condition_sentences(summary)),
        _worse(summary),
        _titled("Habits", summary["habit_findings"]),
        _dependence(summary),
        ["Episodes to look at", *looks],
        _scores(summary["metrics"]),
        summary["omitted"],
    ]
    return "\n\n".join("\n".join(map(fold, lines)) for lines in blocks if lines)


def headline(summary: dict[str, Any]) -> str:
    shown = return_format(run["return"] for run in summary["runs"])
    return (
        f"{summary['agent']} in {summary['env']}: {counted(summary['episodes'], 'episode')}, "
        f"mean return {shown(summary['mean_return'])}"
    )


def asides(summary: dict[str, Any]) -> list[str]:
    """How often it succeeded, and what a reader must know to take the figures rightly."""
    count, distinct, rate = summary["episodes"], summary["distinct"], summary["success"]
    lines = ["The env doesn't say what counts as doing well, so only returns are compared."]
    if any(run["success"] is not None for run in summary["runs"]):
        lines = ["The env judges only some episodes, so only returns are compared."]
    if rate is not None:
        low, high = map(percent, summary["success_interval"])
        lines = [f"It succeeded in {round(rate * count)} of {count}."]
        if distinct > 1:
            lines[0] += f" Over many more, expect {low} to {high} (a 95% interval)."
    if summary["caveats"]:
        lines.append(f"Note that {listed(summary['caveats'])}.")
    return lines + [alike_sentence(count, distinct)] * (distinct < count)


def alike_sentence(count: int, distinct: int) -> str:
    if distinct == 1:
        return f"All {count} episodes are alike, so they count as one, and give no interval."
    return f"Some episodes are alike, so the intervals count only {distinct} of the {count}."


def worse_words(summary: dict[str, Any]) -> tuple[str, str, str]:
    """A heading, and names for the worse and the better episodes."""
    if summary["success"] is None:
        return "Lower and higher returns", "lower returns", "higher returns"
    return "What went wrong", "failures", "successes"


def condition_sentences(summary: dict[str, Any]) -> list[str]:
    """One for each condition, and then what was tried. Nothing where none was sought."""
    if (survey := summary["survey"]) is None:
        return []
    checked, failures = len(survey["failed"]), sum(survey["failed"])
    fails, sentences = failing_words(survey), []
    for found in summary["conditions"]:
        inside = found["episodes"]
        there = round(found["failure_rate"] * inside)
        sentences.append(
            f"When {condition_words(found, survey)}, {fails} in {there} of {inside} episodes, and "
            f"otherwise in {failures - there} of {checked - inside}."
        )
    tried = f"{survey['episodes']} more episodes"
    if survey["varied"]:
        tried += f" with other values of {listed(survey['varied'])}"
    if sentences:
        return [*sentences, f"We played {tried}. Half chose the bounds, and half gave the counts."]
    marks = "argument, first state" if survey["varied"] else "first state"
    sentence = f"In {tried}, no {marks} or value in the env's info marked out the worse ones."
    if survey["varied"]:
        sentence += f" Of the {checked} that we kept for checking, {fails} in {failures}."
    return [sentence]


def failing_words(survey: dict[str, Any]) -> str:
    low = survey["low_return"]
    return "it fails" if low is None else f"its return is below {low:,.12g}"


def condition_words(condition: dict[str, Any], survey: dict[str, Any]) -> str:
    """Such as "length is above 2.1 and x starts below 0"."""
    parts = []
    for name, bounds in condition["bounds"].items():
        verb = "starts" if survey["kinds"][name] == "state" else "is"
        if name in survey["choices"]:
            where = "as " * (verb == "starts") + listed(list(map(str, bounds)), "or")
        elif None in bounds:
            low, high = bounds
            where = f"above {low:,.12g}" if high is None else f"below {high:,.12g}"
        else:
            where = "between {:,.12g} and {:,.12g}".format(*bounds)
        parts.append(f"{name} {verb} {where}")
    return " and ".join(parts)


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
    if summary["slight"]:
        sentences = sentences[: len(summary["unused"])]
    sentences += [
        f"{found['state']} is no main cause, but another value of it can change {found['action']} "
        f"in {percent(found['share'])} of steps, as at step {found['step']} of seed {found['seed']}"
        for found in summary["slight"]
    ]
    if summary["unvaried"]:
        sentences.append(f"Never varied, so not tested: {', '.join(summary['unvaried'])}")
    return sentences


def group_sentence(group: dict[str, Any], summary: dict[str, Any]) -> str:
    """How some of the worse episodes ended, and what would have helped them."""
    count, steps, warning = len(group["seeds"]), group["rescue_steps"], group["warning_steps"]
    opening = f"{count} {group['outcome']} ({seed_list(group['seeds'])})."
    them = "it" if count == 1 else "them"
    helps = "raises the return" if summary["success"] is None else f"saves {them}"
    if not group["rescue_sought"]:
        return f"{opening} What {helps} was not examined."
    if group["rescue"] is None:
        return f"{opening} No short takeover that we tried {helps}."
    return (
        f"{opening} A takeover {helps}: {group['rescue']}, for {steps:g} step{'s' * (steps != 1)}. "
        f"The last chance that we found came {warning:g} step{'s' * (warning != 1)} before the end."
        + " Both are medians."
        * (count > 1)
    )


def ruling_line(ruling: dict[str, Any]) -> str:
    verdict = ruling["verdict"].upper() if ruling["failed"] else "Kept"
    return f"{verdict}: {ruling['rule']} ({ruling['evidence']})"


def decimal(value: float | None, sign: str = "") -> str:
    """Every metric has two decimals."""
    return "-" if value is None else f"{round(value, 2) + 0.0:{sign},.2f}"


def return_format(returns: Iterable[float]) -> Callable[..., str]:
    """(value, sign="") -> text. All get three digits of the largest, and two of their range."""
    values = list(map(float, returns))
    largest, span = max(map(abs, values)), max(values) - min(values)
    sizes = [largest] + [10 * span] * (span > 1e-9 * largest)
    decimals = max(0, 2 - math.floor(math.log10(min(sizes) or 100)))
    if 0 < largest < 1e-4:
        digits = decimals + math.floor(math.log10(largest)) + 1
        return lambda value, sign="": f"{value:{sign}.{digits}g}"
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


def _worse(summary: dict[str, Any]) -> list[str]:
    contrast, (title, worse, better) = summary["contrast"], worse_words(summary)
    if not summary["failure_groups"]:
        return []
    count = sum(run["worse"] for run in summary["runs"])
    lines = [group_sentence(group, summary) for group in summary["failure_groups"]]
    lines += [
        f"{d['action']} depends on {d['state']} in {percent(d['failure'])} of the steps of the "
        f"{worse}, and in {percent(d['success'])} of those of the {better}."
        for d in contrast["differences"]
        if d["low"] * d["high"] > 0 and 1 < count < summary["episodes"] - 1
    ]
    return _titled(title, [contrast["rule"]] * contrast["compared"] + lines)


def metric_interval(metric: dict[str, Any]) -> str:
    known = metric["n"] > 1 and metric["low"] is not None
    return f"{decimal(metric['low'])} to {decimal(metric['high'])}" if known else ""


def _scores(metrics: Sequence[dict[str, Any]]) -> list[str]:
    rows = [
        [
            metric["title"],
            "can't be measured" if metric["value"] is None else decimal(metric["value"]),
            metric_interval(metric),
            str(metric["n"]),
        ]
        for metric in metrics
    ]
    header = ["How good the explanations are", "Value", "95% interval", "Episodes"]
    return text_table(header, rows).splitlines() if rows else []
