"""The figures of one explained episode: its frames, comic strip, causal graph and page."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ces.api.storage import load
from ces.core.grouping import Grouping
from ces.core.records.explanation import Explanation
from ces.core.variables import Variable
from ces.formats.files import write_files
from ces.render.figures.curves import action_curves, draw_action
from ces.render.figures.strip import comic_strip
from ces.render.figures.style import WIDTH, style
from ces.render.pages.explanation import explanation_page
from ces.render.text.narrative import tell
from experiments.figures.causal_graph import causal_graph
from experiments.figures.output import save
from experiments.tables import read_table


def frames(*, explanation: list[Path], out: list[Path]) -> None:
    told = load(explanation[0])
    rows = [
        (told.seed, k, step, action, told.trajectory.actions[step][a], frame.conduct[action].value)
        for k, frame in enumerate(told.frames, 1)
        for step in range(frame.start, frame.stop)
        for a, action in enumerate(told.actions)
    ]
    columns = ["seed", "frame", "step", "action", "value", "mean"]
    save(action_curves(told), pd.DataFrame(rows, columns=columns), out)


def strip(*, explanation: list[Path], out: list[Path]) -> None:
    told = load(explanation[0])
    rows = [
        {
            **_place(told, k),
            "action": action,
            "value": frame.conduct[action].value,
            "causes": " ".join(frame.causes.get(action, ())),
            "effects": " ".join(f"{e.state}@{e.step}" for e in frame.effects if e.action == action),
        }
        for k, frame in enumerate(told.frames)
        for action in told.actions
    ]
    save(comic_strip(told), pd.DataFrame(rows), out)


def graph(*, explanation: list[Path], out: list[Path]) -> None:
    told = load(explanation[0])
    rows = [
        _place(told, k) | edge.model_dump(exclude={"direction"})
        for k, frame in enumerate(told.frames)
        for edge in frame.edges
    ]
    save(causal_graph(told), pd.DataFrame(rows), out)


def page(*, explanation: list[Path], text: Path, page: Path) -> None:
    told = load(explanation[0])
    write_files({text: tell(told) + "\n", page: explanation_page(told)})


def _place(told: Explanation, k: int) -> dict[str, int | None]:
    frame = told.frames[k]
    return {"seed": told.seed, "frame": k + 1, "start": frame.start, "stop": frame.stop}


@style()
def groupings(*, steps: Path, out: list[Path]) -> None:
    table = read_table(steps)
    names, panels = list(table["action"].unique()), table.groupby("panel", sort=False)
    figure = Figure(figsize=(WIDTH, 0.6 + 0.95 * len(names)), layout="constrained")
    grid = figure.subplots(len(names), len(panels), sharex=True, sharey="row", squeeze=False)
    for column, (panel, rows) in zip(grid.T, panels, strict=True):
        values, pieces = (
            rows.pivot(index="step", columns="action", values=v)[names] for v in ("value", "piece")
        )
        grouping = Grouping(tuple((*pieces[name].unique(), len(values)) for name in names))
        for action, axes in enumerate(column):
            draw_action(axes, values.to_numpy(), list(map(Variable, names)), grouping, action)
            axes.label_outer()
        column[0].set_title(f"{panel}: {len(grouping.spans)} frames")
        column[-1].set_xlabel("step")
    save(figure, table, out)
