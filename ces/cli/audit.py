"""`ces audit` and `ces compare`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ces.cli import options
from ces.core.errors import InputError

Sentences = Annotated[
    list[str] | None,
    Option(
        "--rule",
        metavar="TEXT",
        help='As in "side must not depend on vy" or "return must be at least 200". Repeatable.',
    ),
]
RuleFiles = Annotated[
    list[Path] | None, Option("--rules", metavar="FILE", help="A file of rules, one a line.")
]


def audit(
    agent: options.Agent,
    *,
    subject: options.SubjectOptions,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes to explain.")] = 10,
    seed: Annotated[int, Option(min=0, metavar="N", help="The first episode's seed.")] = 0,
    out: options.OptionalOut = None,
    log: options.LogOptions,
    sentences: Sentences = None,
    files: RuleFiles = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=LOW:HIGH|A,B",
            help="An argument of the env, and a range or choices to try it in. Repeatable.",
        ),
    ] = None,
    measures: Annotated[
        str | None,
        Option(metavar="A,B", help="The groups of metrics to compute; see docs/metrics.md."),
    ] = None,
    habits: Annotated[
        bool | None,
        Option(
            "--habits/--no-habits",
            help="Search for standing faults. Default: unless every episode succeeded.",
            show_default=False,
        ),
    ] = None,
    budget: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most simulator steps for the whole audit."),
    ] = None,
    tuning: options.SettingsOptions,
    group: options.Group = None,
    words: options.Words = None,
) -> None:
    """Explain many episodes of one agent, score them, and sum up what it depends on.

    Exit with 1 if it does not keep a rule. The same command resumes a run that was cut short.
    """
    from ces.api.audit import audit as run

    findings = run(
        settings=tuning.parse(),
        **subject.parse(agent),
        episodes=episodes,
        seed=seed,
        log=log.parse(),
        out=out,
        measures=None if measures is None else measures.replace(",", " ").split(),
        rules=[*(sentences or []), *(files or [])],
        vary=dict(map(_varied, vary or [])),
        habits=habits,
        budget=budget,
        groups=options.groups_of(group),
        words=words,
    )
    print(findings)
    if out is not None:
        print(f"Wrote {out / 'audit'}.json, .txt and .html, and each explanation", file=sys.stderr)
    if not findings.passed:
        raise Exit(1)


def _varied(text: str) -> tuple[str, Any]:
    name, _, values = map(str.strip, text.partition("="))
    ends, choices = (list(map(_value, values.split(mark))) for mark in ":,")
    if len(ends) == 2 and all(type(end) in (int, float) for end in ends):
        return name, tuple(ends)
    if not name or len(choices) < 2 or "" in choices or ":" in values:
        raise InputError(f"--vary {text} must have the form NAME=LOW:HIGH or NAME=A,B")
    return name, choices


def _value(text: str) -> Any:
    for convert in int, float:
        with suppress(ValueError):
            return convert(text)
    words = {"true": True, "false": False, "none": None, "null": None}
    return words.get(text.strip().lower(), text.strip())


def compare(
    baseline: Annotated[Path, Argument(metavar="BASELINE_DIR", help="An audit to hold to.")],
    candidate: Annotated[Path, Argument(metavar="CANDIDATE_DIR", help="The audit to judge.")],
    peers: Annotated[
        list[Path] | None,
        Option(
            "--peer",
            metavar="DIR",
            help="An audit of the baseline's training from another seed. Repeatable.",
        ),
    ] = None,
    sentences: Sentences = None,
    files: RuleFiles = None,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--margin",
            metavar="METRIC=VALUE",
            help="Another margin for a metric, dependence, return or success; inf turns it "
            "off. Repeatable.",
        ),
    ] = None,
    out: options.OptionalOut = None,
) -> None:
    """Hold an audit to another. Exit with 1 on a regression, a shift or a rule not kept."""
    from ces.auditing import gate

    margins = {}
    for assignment in assignments or []:
        name, _, value = assignment.partition("=")
        try:
            margins[name.strip()] = float(value)
        except ValueError:
            raise InputError(f"--margin {assignment} must have the form METRIC=NUMBER") from None
    rules: list[str | Path] = [*(sentences or []), *(files or [])]
    comparison = gate.compare(
        baseline, candidate, rules=rules, margins=margins, peers=peers or [], out=out
    )
    print(comparison)
    if not comparison.passed:
        raise Exit(1)
