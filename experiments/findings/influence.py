"""How well action influence models find graphs, answer "why not" and predict actions."""

from experiments.findings.data import PaperParts, RunResults, Table


def findings(run: RunResults) -> PaperParts:
    graphs, contrasts = run.rows("influence-recovery"), run.rows("influence-directions")
    directions = [
        [str(row.env), str(row.horizon), f"{row.share:.0%}"]
        for row in contrasts[contrasts["model"] == "auto"].itertuples()
    ]
    return {
        "influence": (
            f"On {len(graphs)} worlds, the lowest edge F1 of a graph discovered by intervening is "
            f"{graphs['f1'].min():.2f}."
        ),
        "directions-table": Table(["Env", "Steps ahead", "Directions right"], directions),
        "influence-table": _influence_table(run),
    }


def _influence_table(run: RunResults) -> Table:
    rows = run.rows("influence")
    cells = rows.pivot_table("accuracy", "env", ["rule", "model"], sort=False)
    rules = ["published", "least error", "state only"]
    regressors = list(rows["model"][rows["rule"] == "published"].unique())
    body = [
        [
            str(env),
            *(" / ".join(f"{found[rule, model]:.2f}" for model in regressors) for rule in rules),
            *(f"{found['state only', model]:.2f}" for model in ("majority", "cloned tree")),
        ]
        for env, found in cells.iterrows()
    ]
    return Table(
        [" / ".join(regressors), *map(str.capitalize, rules), "Majority", "Cloned tree"], body
    )
