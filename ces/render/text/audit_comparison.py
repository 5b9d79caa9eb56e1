"""The gate's report, from `Comparison.to_dict`. The page shows the same sections."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ces.render.text.audit import decimal, return_format, ruling_line
from ces.render.text.phrases import counted, fold, listed, printable
from ces.render.text.tables import text_table

Row = dict[str, Any]
_STANDINGS = {"usual": "usual among the peers", "unclear": "too few peers to tell"}


class Question(NamedTuple):
    question: str
    answer: str
    header: list[str]
    rows: list[list[str]]
    """The last cell is the verdict."""
    failed: list[bool]
    notes: list[str]


def comparison_text(report: dict[str, Any]) -> str:
    lines = [*map(fold, [heading(report), *report["notes"]])]
    for section in sections(report):
        lines += ["", fold(f"{section.question} {section.answer}")]
        lines += [text_table(section.header, section.rows)] if section.rows else []
        lines += map(fold, section.notes)
    if report["rules"]:
        lines += ["", *(fold(ruling_line(ruling)) for ruling in report["rules"])]
    return "\n".join([*lines, "", printable(verdict(report))])


def verdict(report: dict[str, Any]) -> str:
    """Whether it passed, what was judged, and which of the agent's outcomes were not."""
    ruled = " ".join(ruling["rule"].lower() for ruling in report["rules"])
    judged, unjudged = [], []
    for change in (change for change in report["changes"] if change["kind"] == "outcome"):
        name, shown = change["name"], number_format(change)
        if change["margin"] is not None:
            judged.append(f"the {name}")
        elif not re.search(f"{name}( rate)? must be at least", ruled):
            fall = f", which fell from {shown(change['baseline'])} to {shown(change['candidate'])}"
            unjudged.append(f"the {name}{fall * (change['difference'] < 0)}")
    judged += ["the explanations"] * any(change["kind"] == "metric" for change in report["changes"])
    judged += ["what the actions depend on"]
    judged += [counted(len(report["rules"]), "rule")] * bool(report["rules"])
    text = f"Passed on {listed(judged)}."
    if not report["passed"]:
        text = f"Failed: {'; '.join(report['failures'])}."
    if unjudged:
        text += f" Not judged, for want of a margin or a rule: {'; '.join(unjudged)}."
    return text


def heading(report: dict[str, Any]) -> str:
    peers = f" Peers: {', '.join(report['peers'])}." if report["peers"] else ""
    return (
        f"Baseline {report['baseline']}, candidate {report['candidate']}, paired on "
        f"{counted(report['episodes'], 'episode')}.{peers}"
    )


def sections(report: dict[str, Any]) -> list[Question]:
    changes = [change | {"alone": report["distinct"] == 1} for change in report["changes"]]
    outcomes, metrics, shifts = (
        [change for change in changes if change["kind"] == kind]
        for kind in ("outcome", "metric", "dependence")
    )
    lost = [f"{name} is LOST: the candidate gives nothing to measure." for name in report["lost"]]
    worse = "Yes." if lost else _answer(metrics) if metrics else "No metric to tell by."
    retrained = []
    if any(shift["failed"] for shift in shifts) and not (report["peers"] or report["same_agent"]):
        retrained = ["Retraining alone shifts dependences too; --peer shows how far."]
    return [
        _outcomes(outcomes),
        _section("Did the explanations get worse?", worse, "Metric", metrics, lost),
        _section(
            "Did the agent start to depend on something else?",
            _answer(shifts),
            "Share of steps",
            shifts,
            retrained,
        ),
    ]


def number_format(change: Row) -> Callable[..., str]:
    """(value, sign="") -> text, in one precision for all of a change's figures."""
    if change["kind"] == "metric":
        return decimal
    if (change["kind"], change["name"]) == ("outcome", "return"):
        return return_format([change["baseline"], change["candidate"]])
    return lambda value, sign="": f"{round(value, 2) + 0.0:{sign}.0%}"


def _outcomes(changes: Sequence[Row]) -> Question:
    fallen = [change for change in changes if change["high"] < 0]
    notes = []
    if any(change["failed"] for change in changes):
        answer = "Yes."
    elif fallen:
        ungated = any(change["margin"] is None for change in fallen)
        ending = "." if ungated else ", by too little to fail."
        answer = f"Its {' and '.join(change['name'] for change in fallen)} fell{ending}"
        if ungated:
            notes.append(
                'A fall fails the gate only under a rule, such as "return must be at least 200", '
                "or a margin, or beside peers."
            )
    elif any(change["difference"] < 0 for change in changes):
        answer = "Not clearly."
    else:
        answer = "No, it got better." if any(change["low"] > 0 for change in changes) else "No."
    return _section("Did the agent get worse?", answer, "Mean", changes, notes)


def _answer(changes: Sequence[Row]) -> str:
    verdicts = {change["verdict"] for change in changes}
    if any(change["failed"] for change in changes):
        return "Yes."
    if "unclear" in verdicts:
        return "Not clearly: the peers are too few to tell."
    return "No more than among the peers." if "usual" in verdicts else "No."


def _section(
    question: str, answer: str, title: str, changes: Sequence[Row], notes: list[str]
) -> Question:
    changes = sorted(changes, key=lambda change: not change["failed"])
    header = [title, "Baseline", "Candidate", "Change [95% interval]", "Margin"]
    header += ["Reliance"] * any(change["reliance"] for change in changes)
    failed = [change["failed"] for change in changes]
    return Question(question, answer, [*header, ""], list(map(_cells, changes)), failed, notes)


def _cells(change: Row) -> list[str]:
    shown, word = number_format(change), change["verdict"]
    difference, low, high = (shown(change[key], "+") for key in ("difference", "low", "high"))
    return [
        change["name"],
        shown(change["baseline"]),
        shown(change["candidate"]),
        difference if change["alone"] else f"{difference} [{low}, {high}]",
        "none" if change["margin"] is None else shown(change["margin"]),
        *([" -> ".join(map(decimal, change["reliance"]))] if change["reliance"] else []),
        word.upper() if change["failed"] else _STANDINGS.get(word, ""),
    ]
