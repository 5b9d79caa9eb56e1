"""The default preset beside the thesis's method: at their own sizes, at one size, and in words."""

from experiments.findings.data import STANDING, PaperParts, RunResults, Table

_LANDERS = ("good", "poor")
_ROWS = {
    "actions_explained": "Share of actions explained",
    "cause_size": "Causes an action",
    "parent_size": "Parents a state",
    "edges": "Edges",
    "frame_fidelity": "Frame fidelity*",
    "cause_sufficiency": "Cause sufficiency*",
    "parent_sufficiency": "Parent sufficiency*",
    "stability": "Stability",
    "replay_error": "Replay error",
}
_EQUAL_ROWS = ("cause_size", "frame_fidelity", "cause_sufficiency", "parent_sufficiency")
_EXCERPT = 1900  # characters; two such columns fit under the figure


def findings(run: RunResults) -> PaperParts:
    texts = [_excerpt(run, name) for name in ("good", "faithful")]
    return {
        "headline": _headline(run),
        "presets-table": _own_size(run),
        "equal-size": _verdict_at_equal_size(run),
        "equal-size-table": _equal_size(run),
        "narratives-table": Table(["thesis", "faithful"], [texts]),
    }


def _headline(run: RunResults) -> str:
    def both(metric: str, spec: str) -> str:
        ours, theirs = (run.whole("good", method, metric) for method in ("faithful", "thesis"))
        return f"{ours:{spec}} against {theirs:{spec}}"

    lead = run.whole("good", "thesis", "frame_fidelity").moves(*STANDING)
    return (
        f"On good landers our default preset, faithful, is {lead} the thesis's method in frame "
        f"fidelity ({both('frame_fidelity', '.2f')}). It gives causes for "
        f"{both('actions_explained', '.0%')} of actions, with {both('edges', '.0f')} edges."
    )


def _own_size(run: RunResults) -> Table:
    columns = [(group, method) for group in _LANDERS for method in ("thesis", "faithful")]
    rows = [
        [title, *(format(run.whole(*c, m), ".0fi" if m == "edges" else ".2fi") for c in columns)]
        for m, title in _ROWS.items()
    ]
    return Table(["", *(f"{group.capitalize()}, {method}" for group, method in columns)], rows)


def _equal_size(run: RunResults) -> Table:
    rows = []
    for group in _LANDERS:
        for metric in _EQUAL_ROWS:
            theirs, ours = (run.fixed(group, m, metric, "equal") for m in ("thesis", "faithful"))
            gap = "" if metric == "cause_size" else f"{theirs.gap.negated:.2fi}"
            rows.append([group, _ROWS[metric], f"{theirs:.2f}", f"{ours:.2f}", gap])
    return Table(["Landers", "Measure", "thesis", "faithful", "faithful − thesis"], rows)


def _verdict_at_equal_size(run: RunResults) -> str:
    theirs, ours = (run.fixed("good", m, "frame_fidelity", "equal") for m in ("thesis", "faithful"))
    unequal = run.fixed("good", "thesis", "frame_fidelity").gap.negated
    mostly = theirs.gap.negated.value < unequal.value / 2
    return (
        f"At equal size on good landers, faithful is {theirs.moves(*STANDING)} the thesis's method "
        f"in frame fidelity ({ours:.2f} against {theirs:.2f}). At their own sizes on those frames "
        f"its lead is {unequal:.2f}{', so most of that comes from saying more' * mostly}."
    )


def _excerpt(run: RunResults, name: str) -> str:
    """The narrative's first frames, with each wrapped paragraph on one line again."""
    lines = (run.folder / "explanations" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    paragraphs, indent = [lines[0]], 0
    for line in filter(None, lines[1:]):
        depth = len(line) - len(line.lstrip())
        if depth == indent + 4:
            paragraphs[-1] += f" {line.lstrip()}"
        elif not depth and sum(map(len, paragraphs)) > _EXCERPT:
            return "\n".join([*paragraphs, "…"])
        else:
            paragraphs.append("\N{EN SPACE}" * depth + line.lstrip())
            indent = depth
    return "\n".join(paragraphs)
