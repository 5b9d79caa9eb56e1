"""Rescues and habits of the poor agents."""

import pandas as pd

from experiments.findings.data import PaperParts, RunResults, Table, number


def findings(run: RunResults) -> PaperParts:
    return {
        "rescues": _rescued(run),
        "rescue-noise": _noise(run),
        "habits": _habitual(run),
        "crash": _crash(run),
        "rescues-table": _rescues(run),
        "habits-table": _habits(run),
    }


def _rescued(run: RunResults) -> str:
    rows = run.rows("rescues", metric="rescued")

    def share(own: pd.DataFrame) -> str:
        return f"{(own['value'] * own['n']).sum():.0f} of {own['n'].sum()}"

    landers = rows["agent"].str.startswith("lander")
    return (
        f"Diagnosis finds a rescue, which holds on stock Gymnasium, for {share(rows[landers])} "
        f"failures of the poor landers, and {share(rows[~landers])} failures of the other poor "
        "agents."
    )


def _noise(run: RunResults) -> str:
    """The published run is older than the search by chances, so the run says which it had."""
    chances = run.rows("rescues", metric="chance")
    if chances.empty:
        return "Each was found and checked under its episode's own noise, so it may be luck."
    mean = (chances["value"] * chances["n"]).sum() / chances["n"].sum()
    return f"Under fresh noise that didn't choose them, they succeed {mean:.0%} of the time."


def _habitual(run: RunResults) -> str:
    agents = run.provenance["config"]["diagnosis"]["agents"]
    found = run.rows("habits")["agent"].nunique()
    return f"It confirms a habit in {found} of the {len(agents)} agents."


def _crash(run: RunResults) -> str:
    steps, agent = run.rows("figures/rescue"), run.provenance["config"]["diagnosis"]["agents"][0]
    taken, turn = (steps["step"][steps[column]] for column in ("rescue", "turning_point"))
    opening = (
        f"From seed {steps['seed'].iloc[0]}, {agent} fails after {len(steps)} steps with a return "
        f"of {number(steps['reward'].sum(), '.0f')}."
    )
    if taken.empty:
        return f"{opening} No rescue was found."
    return (
        f"{opening} A takeover of {len(taken)} step{'s' * (len(taken) > 1)} at step {taken.min()} "
        f"saves it, and no rescue was found later than step {turn.max()}."
    )


def _rescues(run: RunResults) -> Table:
    rows = []
    for agent in run.rows("rescues")["agent"].unique():
        rescued, length, robust, gain = (
            run.one("rescues", agent=agent, metric=metric)
            for metric in ("rescued", "length", "robust", "gain")
        )
        details = [f"{length['median']:g}", f"{robust:.0%}", f"{gain:.0f}"]
        rows.append(
            [
                agent,
                f"{rescued['n']:.0f}",
                f"{rescued:.0%}",
                *(details if rescued.value else [""] * 3),
            ]
        )
    return Table(["Agent", "Failures", "Rescued", "Median steps", "Robust", "Return gained"], rows)


def _habits(run: RunResults) -> Table:
    rows = []
    for agent in run.provenance["config"]["diagnosis"]["agents"]:
        habit = run.one("habits", agent=agent)
        if not habit.row:
            rows.append([agent, "none found", "", ""])
            continue
        shown = f"{habit['gain']:g} × {habit.row['state']}" + f" {habit['offset']:+g}" * bool(
            habit["offset"]
        )
        before, after, low, high = (
            number(habit[key], ".0f") for key in ("return_before", "return", "low", "high")
        )
        rows.append([agent, shown.replace("-", "−"), f"{before} to {after}", f"[{low}, {high}]"])
    return Table(["Agent", "Does better when shown", "Mean return", "Interval of the gain"], rows)
