"""The thesis's claims, and why its figures explain more actions than our reading of it."""

from typing import Any

from ces.metrics.catalogue import MOMENTS
from experiments.findings.data import PaperParts, RunResults, Table, TableRow, listed, plain

_OURS, _SHARE, _CAUSES = "our reading", "actions_explained", "causes_when_explained"
_COLUMNS = ((_SHARE, ".0%i"), (_CAUSES, ".1f"), ("frames", ".1f"))
_PLACES = {"first": "First step", "representative": "Examined step", "average": "Whole frame"}


def findings(run: RunResults) -> PaperParts:
    constants = run.rows("constants")
    return {
        "constants": listed(f"{row.setting} = {row.value:g}" for row in constants.itertuples()),
        "solvers-table": _solvers_table(run),
        "question": _explained_share(run),
        "question-table": _together(run),
        "claims-defaults": _defaults(run),
        "claims-count": _count(run),
        "claims-table": _claims_table(run),
        "agreement-table": _agreement(run),
    }


def _solvers_table(run: RunResults) -> Table:
    fits = run.rows("figures/3-5-solvers", effort="default")
    means = fits.groupby("solver", sort=False)[["optimal", "seconds"]].mean()
    rows = [
        [plain(str(name)), f"{row.optimal:.0%}", f"{1000 * row.seconds:.1f}"]
        for name, row in means.iterrows()
    ]
    return Table(["Solver", "Finds the best splits", "Milliseconds"], rows)


def _verdicts(run: RunResults) -> dict[str, list[str]]:
    """Verdict -> claims, on the signals and the first group of agents."""
    first = run.rows("claims").drop_duplicates("claim")
    return {v: list(first["claim"][first["verdict"] == v]) for v in ("holds", "fails", "unclear")}


def _count(run: RunResults) -> str:
    holds, fails, unclear = map(len, _verdicts(run).values())
    return (
        f"Of our {holds + fails + unclear} tests of the thesis's claims, {holds} hold, {fails} "
        f"fail and {unclear} are unclear."
    )


def _defaults(run: RunResults) -> str:
    rows = run.rows("claims")
    differing = rows.groupby("says", sort=False)["verdict"].nunique().loc[lambda count: count > 1]
    quoted = listed(f"“{says}”" for says in differing.index)
    other = f"gets another verdict on {quoted}" if len(differing) else "gets the same verdicts"
    saved = run.one("claims", claim="fewer-frames")
    fair = ""
    if saved.sign > 0 and saved.row["verdict"] != "holds":
        fair = " Post-processing clearly saves frames; only our rule of a whole frame is not met."
    return (
        "The agent trained with stable-baselines3's defaults, as the thesis's was, returns "
        f"{run.whole('defaults', 'thesis', 'return'):.0fi} and {other}.{fair}"
    )


def _measured(row: dict[Any, Any]) -> str:
    return format(TableRow(row), ".3fi" if abs(row["value"]) < 0.01 else ".2fi")


def _claims_table(run: RunResults) -> Table:
    rows = []
    for _, found in run.rows("claims").groupby("claim", sort=False):
        first, *others = found.to_dict("records")
        rows.append(
            [
                f"{first['says']} (§{first['section']})",
                f"{first['measure']}: {first['rule']}",
                f"{_measured(first)}, n = {first['n']}",
                first["verdict"],
                "; ".join(f"{_measured(o)}, n = {o['n']}: {o['verdict']}" for o in others),
            ]
        )
    return Table(["Claim", "Rule", "Measured", "Verdict", "SB3's defaults"], rows)


def _agreement(run: RunResults) -> Table:
    rows = []
    for group in ("good", "poor", "defaults"):
        for method in ("thesis", "faithful"):
            labels = {"group": group, "method": method, "statistic": "top1"}
            found = {at: run.one("agreement", **labels, at=at) for at in MOMENTS}
            chance = TableRow({"value": found["average"]["chance"]})
            cells = [f"{found[at]:.2fi}" for at in _PLACES]
            rows.append([group, method, *cells, f"{chance:.2f}", f"{found['average']['n']:.0f}"])
    return Table(["Agents", "Preset", *_PLACES.values(), "Chance", "n"], rows)


def _explained_share(run: RunResults) -> str:
    share, causes = (run.ablated("gaps", _OURS, metric) for metric in (_SHARE, _CAUSES))
    return (
        "The thesis's Figures 4.4 and 4.8 explain 9 of 12 and 6 of 6 actions, with one or two "
        f"causes each. On {share['n']:.0f} episodes our reading of its text explains {share:.0%i}, "
        f"with {causes:.1f} causes."
    )


def _together(run: RunResults) -> Table:
    steps = {
        _OURS: "Our reading of the text",
        "with its background": "With as much ground contact in the background as it reports",
        "and its frames": "And with about as few frames",
        "and no draws": "And with the sampler's starting estimate kept, which is a guess",
    }
    rows = [
        [title, *(format(run.ablated("together", variant, m), spec) for m, spec in _COLUMNS)]
        for variant, title in steps.items()
    ]
    return Table(["Variant", "Actions explained", "Causes of each", "Frames"], rows)
