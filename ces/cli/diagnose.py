"""`ces diagnose`."""

import sys
from typing import Annotated

from typer import Option

from ces.cli import options


def diagnose(
    agent: options.Agent,
    *,
    subject: options.SubjectOptions,
    seed: options.Seed = 0,
    reference: Annotated[
        str | None,
        Option(metavar="AGENT", help="A better agent, to take over in place of constant actions."),
    ] = None,
    works_in: Annotated[
        str | None,
        Option(
            metavar="ENV",
            help="An env in which the agent does well, to find what differs: an id, or "
            "MODULE:FACTORY.",
        ),
    ] = None,
    works_in_kwargs: Annotated[
        str | None,
        Option(metavar="JSON", help="Arguments for that env. Alone, they are for the same env."),
    ] = None,
    habits: Annotated[
        bool, Option(help="Look on other seeds for a sensor that the agent keeps misreading.")
    ] = True,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
    out: options.OptionalOut = None,
    budget: options.Budget = None,
    engine: options.Engine = None,
    words: options.Words = None,
    group: options.Group = None,
) -> None:
    """Say when an episode went wrong, what would have saved it, and what keeps causing it."""
    from ces.api.diagnose import diagnose as run
    from ces.api.storage import require_room, save
    from ces.formats.diagnosis import diagnosis_json

    if out is not None:
        require_room(out, "diagnosis")
    diagnosis = run(
        **subject.parse(agent),
        groups=options.groups_of(group),
        seed=seed,
        works_in=options.parse_env(works_in),
        works_in_kwargs=None
        if works_in_kwargs is None
        else options.parse_kwargs(works_in_kwargs, "--works-in-kwargs"),
        habits=habits,
        reference=None
        if reference is None
        else options.parse_agent(reference, subject.trust_pickle),
        budget=budget,
        engine=engine,
        words=words,
        pictures=out is not None,
    )
    print(diagnosis_json(diagnosis).rstrip() if as_json else diagnosis)
    if out is not None:
        save(diagnosis, out)
        print(f"Wrote {out / 'diagnosis'}.json, .txt, .png and .html", file=sys.stderr)
