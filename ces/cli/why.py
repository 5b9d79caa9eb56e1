"""`ces why`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ces.cli import options


def why(
    agent: options.Agent,
    *,
    step: Annotated[int, Option(metavar="T", help="The decision, counted from 0.")],
    subject: options.SubjectOptions,
    seed: options.Seed = 0,
    foil: Annotated[
        str | None,
        Option(
            "--not",
            metavar="ACTION",
            help="The other action, by name or number. Default: the agent's runner-up.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of text.")] = False,
    complete: Annotated[
        bool, Option("--complete", help="Print the whole chain and its equations.")
    ] = False,
    out: options.OptionalOut = None,
    graph: Annotated[
        Path | None,
        Option(metavar="FILE", help="A YAML graph. Default: a built-in or a discovered one."),
    ] = None,
    discover: Annotated[
        bool, Option("--discover", help="Find the edges in the simulator, even given a graph.")
    ] = False,
    regressor: Annotated[
        str, Option(metavar="NAME", help="linear, tree, mlp, or auto to choose for each equation.")
    ] = "auto",
    horizon: Annotated[int, Option(metavar="N", help="Steps to follow the chain for.")] = 10,
    transitions: Annotated[int, Option(metavar="N", help="Steps to learn from.")] = 5000,
    group: options.Group = None,
) -> None:
    """Say why the agent took one action and not another, checked against the simulator."""
    from ces.api.why import why as ask
    from ces.formats.folder import require_output

    if out is not None:
        require_output(out, "why", [f"why.{kind}" for kind in ("json", "txt", "png", "yaml")])
    answer = ask(
        **subject.parse(agent),
        groups=options.groups_of(group),
        step=step,
        foil=foil,
        seed=seed,
        graph=graph,
        discover=discover,
        regressor=regressor,
        horizon=horizon,
        transitions=transitions,
    )
    print(answer.to_json().rstrip() if as_json else answer.text(complete=complete))
    if out is not None:
        answer.save(out)
        print(f"Wrote {out / 'why'}.json, .txt, .png and .yaml", file=sys.stderr)
