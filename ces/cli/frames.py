"""`ces frames`: Time Frame Grouping on a log of actions, with no agent or env."""

import json
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ces.core.errors import InputError

if TYPE_CHECKING:
    from ces.core.grouping import Grouping
    from ces.formats.logs.actions import ActionLog

FORMAT = 1


def frames(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A CSV, TSV, npy or npz file with one step in a row.")
    ],
    penalty: Annotated[
        str,
        Option(
            metavar="C",
            help="The price of a frame, in squared action units. With auto, the columns are "
            "standardised and the price comes from the log.",
        ),
    ] = "auto",
    columns: Annotated[
        str | None, Option(metavar="A,B", help="The actions. Default: all but steps and times.")
    ] = None,
    max_frames: Annotated[
        int, Option(min=1, max=100, metavar="N", help="The most frames in an episode.")
    ] = 8,
    solver: Annotated[str, Option(metavar="NAME", help="See docs/frames.md.")] = "exact",
    ramps: Annotated[
        bool, Option("--ramps", help="Let an action rise or fall in a frame.")
    ] = False,
    discrete: Annotated[bool, Option("--discrete", help="The numbers are categories.")] = False,
    header: Annotated[
        bool | None,
        Option(
            "--header/--no-header", help="Whether the first row names the columns, if in doubt."
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the frames to a PNG, PDF or SVG file.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write frames.json and frames.png to this folder.")
    ] = None,
) -> None:
    """Split a log of actions into a few time frames."""
    from ces.core.errors import notify
    from ces.core.settings import Settings
    from ces.formats.files import require_writable, write_file
    from ces.formats.folder import require_output, write_output
    from ces.formats.logs.actions import read_actions
    from ces.frames.actions import group, join
    from ces.frames.solvers import require_solver

    require_solver(solver)
    price = _parse_penalty(penalty)
    settings = Settings(
        frame_penalty=price,
        standardise=price == "auto",
        max_frames=max_frames,
        frame_solver=solver,
        ramps=ramps,
    )
    if plot:
        if plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(f"--plot {plot} must end in .png, .pdf or .svg")
        require_writable(plot.parent)
    if out:
        require_output(out, "frames", ["frames.json", "frames.png"])
    wanted = columns.split(",") if columns else None
    log = read_actions(file, columns=wanted, discrete=discrete, header=header)
    spans = pairwise(log.boundaries)  # no frame may span a reset
    episodes = [group(log.actions[start:stop], log.variables, settings) for start, stop in spans]
    grouping = join(episodes)
    if any(own.capped and 1 < max_frames < own.boundaries[-1] for own in episodes):
        notify(f"reached the cap of {max_frames} frames; raise --max-frames or --penalty")
    report = _report(log, grouping)
    if len(episodes) > 1:
        report["episodes"] = [
            {"start": start, "stop": stop, "penalty": own.penalty}
            for (start, stop), own in zip(pairwise(log.boundaries), episodes, strict=True)
        ]
    text = json.dumps(report)
    if plot or out:
        from ces.render.figures.curves import series_figure
        from ces.render.figures.style import figure_bytes

        figure = series_figure(log.actions, log.variables, grouping, title=file.name)
        if out:
            picture = figure_bytes(figure, "png")
            write_output(out, "frames", {"frames.json": text + "\n", "frames.png": picture})
        if plot:
            write_file(plot, figure_bytes(figure, plot.suffix.lower()[1:]))
    print(text if as_json else _table(log, report))


def _parse_penalty(text: str) -> float | str:
    if text.lower() == "auto":
        return "auto"
    try:
        if 0 <= float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise InputError(f"--penalty must be auto or a number from 0, such as 0.5, not {text!r}")


def _report(log: "ActionLog", grouping: "Grouping") -> dict[str, Any]:
    from ces.render.pieces import line_ends

    found = []
    for index, (start, stop) in enumerate(grouping.spans):
        values: dict[str, float | str] = {}
        ramps = {}
        for column, variable in enumerate(log.variables):
            piece = log.actions[start:stop, column]
            mean = float(variable.mean(piece))
            values[variable.name] = variable.describe(mean) if variable.labels else mean
            if (index, column) in grouping.ramps:
                ramps[variable.name] = line_ends(piece)
        found.append({"start": start, "stop": stop, "values": values, "ramps": ramps})
    return {
        "format": FORMAT,
        "boundaries": grouping.boundaries,
        "columns": [variable.name for variable in log.variables],
        "penalty": grouping.penalty,
        "frames": found,
    }


def _table(log: "ActionLog", report: dict[str, Any]) -> str:
    table = [["steps", *(f"{frame['start']}-{frame['stop']}" for frame in report["frames"])]]
    for variable, series in zip(log.variables, log.actions.T, strict=True):
        name, spread = variable.name, variable.spread(series)
        table.append([name])
        for frame in report["frames"]:
            values = frame["ramps"].get(name, [frame["values"][name]])
            words = values if variable.labels else [variable.describe(v, spread) for v in values]
            table[-1].append(" to ".join(words))
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in table]
    rows = ["  ".join(row) for row in zip(*padded, strict=True)]
    heading = [f"boundaries: {report['boundaries']}"]
    if "episodes" in report:
        heading.append(f"episodes: {log.boundaries}")
    return "\n".join([*heading, "", *rows])
