"""The default preset's causes beside the baselines', on trained agents and in known worlds."""

from ces.metrics.fidelity import CLEAR
from experiments.findings.data import (
    STANDING,
    PaperParts,
    RunResults,
    Table,
    TableRow,
    listed,
    plain,
)

_RIVALS = ("occlusion", "shap", "lime", "random")
_RECOVERY = ("cause_precision", "cause_recall", "parent_precision", "parent_recall")


def findings(run: RunResults) -> PaperParts:
    return {
        "standing": _standing(run, "good"),
        "over-occlusion": _over_occlusion(run),
        "fidelity-table": _fidelity(run),
        "truth-table": _truth(run),
    }


def _standing(run: RunResults, group: str) -> str:
    ours = run.fixed(group, "faithful", "frame_fidelity")
    labels = {"group": group, "track": "fixed", "cut": "faithful", "metric": "frame_fidelity"}
    sides: dict[str, list[str]] = {side: [] for side in STANDING}
    for row in run.rows("leaderboard", **labels).to_dict("records"):
        found = TableRow(row)
        sides[found.moves(*STANDING)].append(f"{plain(row['method'])} ({found:.2f})")
    standing = "; ".join(f"{side} {listed(names)}" for side, names in sides.items() if names)
    return (
        f"On {group} landers faithful's frame fidelity is {ours:.2fi}. With as many causes for "
        f"each baseline, it is {standing}."
    )


def _over_occlusion(run: RunResults) -> str:
    good, poor = (run.fixed(g, "occlusion", "frame_fidelity").gap.negated for g in ("good", "poor"))
    return (
        f"Its lead over occlusion in frame fidelity is {good:.2fi} on good landers, and "
        f"{poor:.2fi} on poor ones."
    )


def _fidelity(run: RunResults) -> Table:
    """A group whose stake is within noise ranks nothing, by a rule that no method enters."""
    rows = []
    for group in run.rows("leaderboard", track="fixed", metric="frame_fidelity")["group"].unique():
        ours = run.fixed(group, "faithful", "frame_fidelity")
        cells = [
            f"{ours:.2fi}",
            *(f"{run.fixed(group, name, 'frame_fidelity'):.2f}" for name in _RIVALS),
            f"{run.fixed(group, 'occlusion', 'frame_fidelity').gap.negated:.2fi}",
        ]
        if run.fixed(group, "faithful", "frame_fidelity_signal").value < CLEAR:
            cells = ["within noise", *[""] * (len(cells) - 1)]
        size = run.fixed(group, "faithful", "cause_size")
        rows.append([group_name(group), f"{size['n']:.0f}", f"{size:.1f}", *cells])
    header = ["Agents", "n", "Causes", "faithful", *map(plain, _RIVALS), "faithful − occlusion"]
    return Table(header, rows)


def group_name(group: str) -> str:
    return f"{group} landers" if group in ("good", "poor") else group


def _truth(run: RunResults) -> Table:
    rows = []
    for method in ("faithful", "thesis", *_RIVALS):
        found = [run.fixed("generated", method, metric) for metric in _RECOVERY]
        found.append(run.fixed("faults", method, "fault_detection"))
        rows.append([plain(method), *(f"{one:.2f}" if one.row else "" for one in found)])
    return Table(["Method", *(plain(m).capitalize() for m in _RECOVERY), "Faults found"], rows)
