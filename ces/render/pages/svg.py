"""The geometry of the page's curves and graph. The template turns it into SVG."""

from typing import Any

from ces.core.records.explanation import Explanation
from ces.frames.parts import leading_actions
from ces.render.claims import Comparison
from ces.render.graph_grid import GraphGrid, Key
from ces.render.text.wording import Wording
from ces.render.traces import trace

LANE, TOP, EDGE = 28, 46, 30
_SMALL_GRAPH, _MOST_ACTIONS, _MOST_LANES = 40, 4, 16
_LETTER = 6.6  # pixels, about


def curve(words: Wording, name: str) -> dict[str, Any]:
    """A variable's trace as paths in a box that is T wide and 100 high."""
    drawn, steps = trace(words, name), len(words.of.trajectory.actions)
    shapes = ("L".join(f"{t:g} {100 * depth:.1f}" for t, depth in shape) for shape in drawn.shapes)
    return {
        "name": drawn.name,
        "colour": drawn.colour,
        "discrete": drawn.filled,
        "height": max(40, 13 * len(drawn.ticks)),
        "path": "".join(f"M{shape}" for shape in shapes),
        "cuts": "".join(f"M0 {100 * depth:.1f}H{steps}" for depth in drawn.cuts),
        "ticks": [(round(100 * depth), label) for depth, label in drawn.ticks],
    }


def graphs(words: Wording, marked: list[Comparison]) -> list[dict[str, Any]]:
    """The whole graph, and before it, if it is big, its leading actions' causes and effects."""
    whole = GraphGrid(words.of)
    if len(whole.links) <= _SMALL_GRAPH:
        return [_graph(words, whole, marked)]
    for count in range(min(len(words.of.actions), _MOST_ACTIONS), 0, -1):
        focused = GraphGrid(words.of, leading_actions(words.of, count))
        if len(focused.lanes) <= _MOST_LANES:
            break
    return [_graph(words, focused, marked), _graph(words, whole, marked)]


def _graph(words: Wording, layout: GraphGrid, marked: list[Comparison]) -> dict[str, Any]:
    """Nodes, links and action buttons in pixels. A button lists the nodes and links it lights."""
    of, count = words.of, len(words.of.frames)
    column = min(max(900 // count, 140), 236)
    labels = {(name, k): layout.label((name, k)) for k in range(count) for name in layout.actions}
    pill = round(min(max(_LETTER * max(map(len, labels.values())) + 12, 52), 0.72 * column))
    states = [(name, i) for i in range(count + 1) for name in layout.states]
    ids = {key: number for number, key in enumerate(k for k in states if k in layout.nodes)}
    boundaries = of.boundaries

    def at(point: tuple[float, float]) -> tuple[int, int]:
        return round(EDGE + point[0] * column), round(TOP + point[1] * LANE)

    def node(key: Key) -> dict[str, Any]:
        name, step = key[0], boundaries[key[1]]
        value = words.value(name, of.state_at(name, step))
        return {
            "at": at(layout.place(key)),
            "kind": "final" if key[1] == count else "cause" if key in layout.causes else "other",
            "value": value if len(value) < 11 else f"{value[:9]}…",
            "title": f"{words.name(name)} {value} at step {step}",
        }

    def button(key: Key) -> dict[str, Any]:
        (name, index), (causes, effects, links) = key, layout.lit(key)
        return {
            "steps": f"{boundaries[index]}-{boundaries[index + 1]}",
            "action": name,
            "card": index * len(of.actions) + of.actions.index(name),
            "at": at(layout.place(key)),
            "label": labels[key],
            "colour": layout.colours[name],
            "solid": name in of.frames[index].causes,
            "lights": [sorted(ids[n] for n in causes), sorted(ids[n] for n in effects), links],
        }

    inset = pill / 2 / column
    paths = [
        "M{} {}C{} {} {} {} {} {}".format(*(n for p in layout.curve(link, inset) for n in at(p)))
        for link in layout.links
    ]
    return {
        "width": 2 * EDGE + count * column,
        "height": at((0, max(layout.lanes.values()) + 0.8))[1],
        "column": column,
        "left": EDGE,
        "pill": pill,
        "lanes": [(n, at((0, y))[1], layout.colours.get(n)) for n, y in layout.lanes.items()],
        "nodes": [node(key) for key in ids],
        "links": list(zip(layout.links, paths, strict=True)),
        "buttons": [button(key) for key in labels],
        "opening": list(labels).index(_opening(of, layout.actions, marked)),
    }


def _opening(of: Explanation, actions: list[str], marked: list[Comparison]) -> Key:
    """The action and frame that mattered most, or else the first action at the episode's end."""
    if drawn := [claim for claim in marked if claim.action in actions]:
        most = max(drawn, key=lambda claim: claim.size)
        return most.action, of.boundaries.index(most.start)
    return actions[0], len(of.frames) - 1 if of.success is False else 0
