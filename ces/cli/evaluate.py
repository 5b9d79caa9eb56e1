"""`ces evaluate`."""

import sys
from typing import Annotated, Any

from typer import Option

from ces.cli import options
from ces.core.errors import InputError


def evaluate(
    *,
    explainers: Annotated[
        list[str] | None,
        Option("--explainer", metavar="MODULE:FUNCTION", help="Your explainer. Repeatable."),
    ] = None,
    out: options.OptionalOut = None,
    quick: Annotated[
        bool, Option("--quick", help="Only a few cases, to try an explainer out.")
    ] = False,
    groups: Annotated[
        list[str] | None,
        Option(
            "--group",
            metavar="NAME",
            help="Only this family, such as twins or lander-good, or generated for all the "
            "generated worlds. Repeatable.",
        ),
    ] = None,
    tracks: Annotated[
        list[str] | None,
        Option(
            "--track", metavar="NAME", help="causes, parents, moments, faults or bugs. Repeatable."
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Of our entrants, only this and random. Repeatable."),
    ] = None,
    suite: Annotated[
        int,
        Option(
            metavar="N", help="3 and the smaller 2 rank on tracks; 1 tabulates stored episodes."
        ),
    ] = 3,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="The first case's seed. Default: 500.")
    ] = None,
    agent: Annotated[
        str | None,
        Option("--agent", metavar="AGENT", help="Rank on this agent in place of the suite's."),
    ] = None,
    subject: options.SubjectOptions,
    state_groups: Annotated[
        list[str] | None,
        Option("--state-group", metavar="NAME=COLUMNS", help="With --agent: as explain's --group."),
    ] = None,
) -> None:
    """Rank your explainer among ours and the baselines, by how true its answers are."""
    from ces.api.evaluate import evaluate as run

    outsiders = {reference: options.import_object(reference) for reference in explainers or []}
    given = subject.parse(agent) | ({} if subject.env_kwargs else {"env_kwargs": None})
    choices: dict[str, Any] = {"groups": groups, "tracks": tracks, "only": only}
    choices["state_groups"] = options.groups_of(state_groups)
    board = run(outsiders, out=out, quick=quick, suite=suite, seed=seed, **choices, **given)
    print(board)
    if out is not None:
        main = out / ("leaderboard.csv" if suite == 1 else "ranking.csv")
        print(f"Wrote {main}, and more tables and figures", file=sys.stderr)
    if board.errors:
        faults = "; ".join(f"{name} has no row: {why}" for name, why in board.errors.items())
        raise InputError(f"{faults}. See docs/own-explainer.md")
