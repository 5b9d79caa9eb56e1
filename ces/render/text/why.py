"""An answer in words."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from tabulate import tabulate

from ces.core.variables import Variable
from ces.render.text.phrases import fold

_READ = 0.05  # the least reliance on a state that is worth naming
_SOURCES = {
    "built-in": "the built-in graph",
    "discovered": "a graph discovered in the simulator",
    "inferred": "a graph whose edges from the actions were found in the simulator. No state can be "
    "set in this env, so the edges between states were only inferred from those transitions",
}


def tell(facts: dict[str, Any], states: Sequence[Variable], complete: bool) -> str:
    source = facts["graph"]["source"]
    learned = (
        f"The equations were learned from {sum(facts['samples'].values()):,} transitions, "
        f"on {_SOURCES.get(source, f'the graph in {source}')}."
    )
    sections = [
        [facts["title"], learned],
        _better(facts) if "returns" in facts else [],
        _why(facts, states, complete),
        _why_not(facts, states, complete),
        _check(facts, states) if facts["simulated"] else [],
        [f"Note: {note}" for note in facts["notes"]],
    ]
    return "\n\n".join("\n".join(map(_fold, lines)) for lines in sections if lines)


def _fold(line: str) -> str:
    """Sentences wrap. Tables and equations, which are indented further, do not."""
    return line if line.startswith("    ") else fold(line, hanging=2)


def _better(facts: dict[str, Any]) -> list[str]:
    best = facts["better"] or "action"
    sides = best, "foil" if best == "action" else "action"
    high, low = _amounts([facts["returns"][side] for side in sides])
    verdict = f"Neither: in this episode the return is {high} after both."
    if facts["better"]:
        verdict = f"In this episode, {facts[best]}: {high}, against {low} after {facts[sides[1]]}."
    lines = ["Which is better for the return, with the agent resuming?", f"  {verdict}"]
    if len(set(facts["outcomes"].values())) > 1:
        endings = (f"{facts['outcomes'][side]} after {facts[side]}" for side in sides)
        lines.append(f"  The agent {', and '.join(endings)}.")
    own, other = _amounts([facts["rewards"][side] for side in ("action", "foil")])
    if own != other:
        lines.append(
            f"  This step's own reward is {own}, and would be {other} with {facts['foil']}."
        )
    if facts["reward_only"]:
        lines.append("  The choice moves that reward directly, and no state.")
    return lines


def _amounts(values: Sequence[float]) -> list[str]:
    if all(float(value).is_integer() for value in values):
        return [str(int(value)) for value in values]
    return describe(Variable("reward"), values)


def _why(facts: dict[str, Any], states: Sequence[Variable], complete: bool) -> list[str]:
    why, moments = facts["why"], _moments(facts)
    reads = [f"  {_reads(facts)}"] if "reliance" in facts else []  # an example has no agent to ask
    lines = [f"Why {facts['action']}?", *reads, f"  {_reach(facts, why)}"]
    roles = {"heads": "acted on", "predecessors": "feeds reward", "rewards": "reward"}
    rows = [["predicted", "", "now", *moments]]
    for name in why["complete" if complete else "minimal"]:
        i = facts["states"].index(name)
        held = [role for group, role in roles.items() if name in why[group]]
        held = [role for role in held if role != "feeds reward" or "reward" not in held]
        values = [facts["state"][i], *(m["predicted"]["action"][i] for m in moments.values())]
        rows.append([name, ", ".join(held) or "on the way", *describe(states[i], values)])
    return lines + (_table(rows, 2) if len(rows) > 1 else []) + (_workings(why) if complete else [])


def _why_not(facts: dict[str, Any], states: Sequence[Variable], complete: bool) -> list[str]:
    lines = [f"Why not {facts['foil']}?"]
    if facts["why_not"]["heads"] != facts["why"]["heads"]:
        lines.append(f"  {_reach(facts, facts['why_not'])}")
    for when, moment in _moments(facts).items():
        clauses = []
        for name in facts["contrast"]["differs"]:
            i = facts["states"].index(name)
            values = [moment["predicted"][side][i] for side in ("foil", "action")]
            other, actual = describe(states[i], values)
            right = moment["right"][i] if moment["right"] else True
            if right and other != actual:
                clauses.append(f"{name} would be {other}, not {actual}")
            elif right is False:
                clauses.append(f"{name} would differ, but not as the equations say")
        nothing = "no state on these chains would differ"
        lines.append(f"  {when.capitalize()}, {'; '.join(clauses) or nothing}.")
    workings = _workings(facts["why_not"]) if complete else []
    stake = facts["contrast"]["at_stake"]
    if not stake and len(set(facts.get("rewards", {}).values())) > 1:
        stake = ["this step's own reward"]
    lines.append(
        f"  At stake: {_and(stake)}." if stake else "  No reward node is at stake by then."
    )
    return lines + [line for line in workings if line not in _workings(facts["why"])]


def _check(facts: dict[str, Any], states: Sequence[Variable]) -> list[str]:
    lines = ["Checked against the simulator"]
    for when, moment in _moments(facts).items():
        rows = [
            ["", facts["action"], "", facts["foil"], "", ""],
            [when, "predicted", "real", "predicted", "real", "direction"],
        ]
        for i, (variable, right) in enumerate(zip(states, moment["right"], strict=True)):
            values = [
                moment[origin][side][i]
                for side in ("action", "foil")
                for origin in ("predicted", "simulated")
            ]
            verdict = {True: "right", False: "WRONG", None: "no difference"}[right]
            rows.append([variable.name, *describe(variable, values, values[1::2]), verdict])
        hits, misses = (moment["right"].count(verdict) for verdict in (True, False))
        tally = f"The direction is right for {hits} of the {hits + misses} that really differ."
        lines += [
            *_table(rows, 1),
            f"  {tally if hits + misses else 'No state really differs.'}",
            "",
        ]
    return lines[:-1]


def _moments(facts: dict[str, Any]) -> dict[str, dict[str, Any]]:
    steps = facts["later"]["steps"]
    return {"after 1 step": facts} | ({f"after {steps} steps": facts["later"]} if steps > 1 else {})


def _reads(facts: dict[str, Any]) -> str:
    shares = facts["reliance"]
    read = sorted((name for name in shares if shares[name] >= _READ), key=lambda n: -shares[n])
    if not read:
        return "No one state decides it here: other values of any one alone hardly change it."
    those = "each" if read[1:] else "that"
    return f"The agent chose it by {_and(read)}: other values of {those} change its action here."


def _reach(facts: dict[str, Any], chain: dict[str, Any]) -> str:
    if not chain["heads"]:
        return "It has no edge in the graph: it leaves every state to take its course."
    start = f"It acts on {_and(chain['heads'])}"
    if not chain["routes"]:
        return f"{start}, and reaches no reward node within {facts['horizon']} step(s)."
    direct = [route[0] for route in chain["routes"] if len(route) == 1]
    ways = [f"directly in {_and(direct)}"] if direct else []
    if routes := [" → ".join(route) for route in chain["routes"] if len(route) > 1]:
        ways.append(f"through {_and(routes)}")
    return f"{start}, and reaches the reward {', and '.join(ways)}."


def _workings(chain: dict[str, Any]) -> list[str]:
    children: dict[str, list[str]] = {}
    for parent, child in chain["edges"]:
        children.setdefault(parent, []).append(child)
    links = "; ".join(f"{parent} → {', '.join(found)}" for parent, found in children.items())
    lines = [f"  The whole chain: {links}."] if links else []
    return lines + [f"    {equation}" for equation in chain["equations"].values()]


def describe(
    variable: Variable, values: Sequence[float], apart: Sequence[float] | None = None
) -> list[str]:
    """The values, with enough decimals to tell those in `apart` from each other."""
    gap, size = np.ptp(values if apart is None else apart), np.abs(values).max()
    scale = gap if gap > 1e-6 * size else size / 10
    return [variable.describe(value, float(scale)) for value in values]


def _table(rows: list[list[str]], left_columns: int) -> list[str]:
    sides = ["left" if i < left_columns else "right" for i in range(len(rows[0]))]
    table = tabulate(rows, tablefmt="plain", colalign=sides, disable_numparse=True)
    return textwrap.indent(table, "    ").splitlines()


def _and(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
