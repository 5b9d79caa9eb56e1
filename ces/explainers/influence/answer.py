"""The answer to "why this action?" and "why not that one?". docs/why.md lists its keys."""

from typing import Any

import numpy as np

from ces.core.variables import names_of
from ces.explainers.influence.contrast import ActionAndFoil, directions, verdicts
from ces.explainers.influence.graph import Chain
from ces.explainers.influence.model import MIN_SAMPLES, InfluenceModel

FORMAT = 2


def answer(
    model: InfluenceModel,
    state: np.ndarray,
    plans: np.ndarray,
    horizon: int,
    real: ActionAndFoil | None,
    heading: dict[str, Any],
) -> dict[str, Any]:
    """`plans` (2, steps, actions) start with the action taken in `state`, and with the foil."""
    graph, names = model.graph, names_of(model.graph.states)
    steps = plans.shape[1] if real is None else real.states.shape[1] - 1
    predicted = model.unroll(np.stack([state, state]), plans[:, :steps])
    taken, foil = graph.choices.of(plans[:, 0]).tolist()
    chains = graph.chain(taken, horizon), graph.chain(foil, horizon)
    # Every step is compared, since a difference may have closed again by the last one.
    differs = np.any([directions(model, predicted[:, t]) for t in range(steps + 1)], axis=0)
    if real is not None:  # a difference that the simulator lacks is an error of the equations
        differs &= np.any([directions(model, real.states[:, t]) for t in range(steps + 1)], axis=0)
    contrast = [i for i in sorted({*chains[0].minimal, *chains[1].minimal}) if differs[i]]

    def outcome(t: int) -> dict[str, Any]:
        """Without a simulator there is nothing to check against."""
        pair = predicted[:, t, : len(names)]  # without the members of groups
        return {
            "predicted": _pair(pair),
            "simulated": None if real is None else _pair(real.states[:, t, : len(names)]),
            "right": None if real is None else verdicts(model, predicted[:, t], real.states[:, t]),
        }

    return {
        "format": FORMAT,
        **heading,
        "states": names,
        "state": state[: len(names)].tolist(),
        "actions": names_of(graph.choices.variables),
        "action": graph.choices.names[taken],
        "foil": graph.choices.names[foil],
        "values": _pair(plans[:, 0]),
        **outcome(1),
        "horizon": horizon,
        "later": {"steps": steps, **outcome(steps)},
        "why": _explanation(model, plans[0, :steps], chains[0]),
        "why_not": _explanation(model, plans[1, :steps], chains[1]),
        "contrast": {
            "differs": [names[i] for i in contrast],
            "at_stake": [names[i] for i in contrast if i in graph.rewards],
        },
        "graph": {
            "source": graph.source,
            "rewards": [names[i] for i in graph.rewards],
            "edges": [[names[a], names[b]] for a, b in np.argwhere(graph.reads.any(axis=0).T)],
        },
        "samples": dict(zip(graph.choices.names, model.samples.tolist(), strict=True)),
        "notes": _notes(model, real, steps),
    }


def _pair(rows: np.ndarray) -> dict[str, list[float]]:
    return {"action": rows[0].tolist(), "foil": rows[1].tolist()}


def _explanation(model: InfluenceModel, plan: np.ndarray, chain: Chain) -> dict[str, Any]:
    """Each state on the chain comes with the first of its equations that the plan uses."""
    names, equations = names_of(model.graph.states), {}
    for choice in model.graph.choices.of(plan)[::-1]:
        for i, equation in model.equations[choice].items():
            label = f", under {model.graph.choices.names[choice]}" * bool(
                model.graph.acts[choice, i]
            )
            equations[i] = f"{equation}{label}"
    groups = ("heads", "predecessors", "rewards", "minimal", "complete")
    return {
        **{group: [names[i] for i in getattr(chain, group)] for group in groups},
        "edges": [[names[a], names[b]] for a, b in chain.edges],
        "routes": [[names[i] for i in route] for route in chain.routes],
        "equations": {names[i]: equations[i] for i in chain.complete if i in equations},
    }


def _notes(model: InfluenceModel, real: ActionAndFoil | None, steps: int) -> list[str]:
    notes = []
    if model.scarce:
        counts = ", ".join(f"{name} ({count})" for name, count in model.scarce.items())
        notes.append(
            f"Too few samples, under {MIN_SAMPLES}, to trust the equations of: {counts}. "
            "Record more with --transitions."
        )
    if real is not None and real.ended[1]:
        notes.append(
            "With the other action, and the recorded ones after it, the episode ends after "
            f"{steps} step(s), so the comparison stops there."
        )
    return notes
