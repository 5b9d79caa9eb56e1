"""diagnosis.html: the story, and the real episode playing beside the ones with a takeover."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ces.core.records.diagnosis import Diagnosis, Takeover
from ces.core.records.trajectory import Trajectory
from ces.core.records.words import Words, value_words
from ces.render.pages.markup import fill
from ces.render.pages.playback import address, playback
from ces.render.text.diagnosis import captions, chart_titles, footnotes, headline, paragraphs
from ces.render.text.tables import number

_MOST_STATES = 8


def diagnosis_page(diagnosis: Diagnosis) -> str:
    """One offline HTML file. Without scripts it still shows all but playback."""
    runs = [
        (run, album, takeover)
        for run, album, takeover in (
            (diagnosis.trajectory, diagnosis.pictures, None),
            (diagnosis.rescued, diagnosis.rescued_pictures, diagnosis.rescue),
            (diagnosis.last_chance_run, diagnosis.last_chance_pictures, diagnosis.last_chance),
        )
        if run
    ]
    steps = max([len(diagnosis.importance), *(len(run.rewards) for run, _, _ in runs)])
    # The player stops where each episode that is still running has a picture. Its size limit is
    # met by giving it all of a step's pictures at once, and the page's own script shows them.
    together = {
        step: b"".join(album.get(step, b"") for _, album, _ in runs)
        for step in range(steps + 1)
        if diagnosis.pictures and all(step in album or step > max(album) for _, album, _ in runs)
    }
    slow = (diagnosis.rescue.start, diagnosis.rescue.stop) if diagnosis.rescue else (0, 0)
    view = playback(together, steps, marks(diagnosis), slow=slow)
    view["pictures"] = {}
    played = [run for run, _, _ in runs[:2]]
    return fill(
        "diagnosis.html",
        "player.js",
        "diagnosis.js",
        diagnosis=diagnosis,
        headline=headline(diagnosis),
        paragraphs=paragraphs(diagnosis),
        footnotes=footnotes(diagnosis),
        captions=captions(diagnosis),
        view=view,
        tracks=[_track(diagnosis, *run, view["stops"]) for run in runs],
        charts=_charts(diagnosis),
        details=_details(diagnosis, played) if played else [],
    )


def marks(diagnosis: Diagnosis) -> list[int]:
    """The steps that the page jumps to or plays slowly, which therefore need pictures."""
    found = [len(run.rewards) for run in (diagnosis.rescued, diagnosis.last_chance_run) if run]
    for takeover in filter(None, (diagnosis.rescue, diagnosis.last_chance)):
        found += [takeover.start, takeover.stop]
    return [len(diagnosis.importance), *found]


def _track(
    diagnosis: Diagnosis,
    played: Trajectory,
    album: dict[int, bytes],
    takeover: Takeover | None,
    stops: list[int],
) -> dict[str, Any]:
    """One line, and perhaps a picture, for each step at which the player can stop."""
    steps, totals = len(played.rewards), np.cumsum([0, *played.rewards])
    span = (takeover.start, takeover.stop) if takeover else (0, 0)
    lines = {
        steps: f"Step {steps}: {(takeover or diagnosis).outcome}. Return {number(totals[-1])}."
    }
    for step in stops[: np.searchsorted(stops, steps)]:
        pairs = zip(diagnosis.actions, played.actions[step], strict=True)
        action = ", ".join(value_words(v, diagnosis.words, value) for v, value in pairs)
        lines[step] = f"{'Takeover' if step in range(*span) else 'Agent'}: {action}."
    pictures = {step: address(album[step]) for step in lines if step in album}
    return {"steps": steps, "span": span, "lines": lines, "pictures": pictures}


def _charts(diagnosis: Diagnosis) -> list[dict[str, Any]]:
    """The chances, where there are any, and the importance of each step."""
    titles, top = chart_titles(diagnosis), max(diagnosis.importance)
    heights = "".join(f"V{100 - 96 * value / (top or 1):.1f}h1" for value in diagnosis.importance)
    bars = {"name": titles[1], "paths": [], "low": 0, "high": number(top)}
    charts = [bars | {"bars": f"M0 100{heights}V100z"}]
    if chance := diagnosis.chance:
        rates = [0, 1] if diagnosis.success is False else []
        curves = _curves(titles[0], [*np.array([chance.alone, chance.helped])], chance.steps, rates)
        charts.insert(0, curves | ({"low": "0%", "high": "100%"} if rates else {}))
    return charts


def _curves(
    name: str, series: list[np.ndarray], steps: Sequence[int] = (), shown: Sequence[float] = ()
) -> dict[str, Any]:
    """Paths in a box that is 100 high, on one scale that also takes in the values `shown`."""
    values = np.concatenate([*series, shown])
    low, high = values.min(), values.max()
    heights = [96 - 92 * (own - low) / (high - low or 1) for own in series]
    points = (zip(steps or range(len(own)), own, strict=True) for own in heights)
    paths = ["M" + "L".join(f"{t} {y:.1f}" for t, y in own) for own in points]
    return {"name": name, "paths": paths, "low": number(low), "high": number(high)}


def _details(diagnosis: Diagnosis, played: list[Trajectory]) -> list[dict[str, Any]]:
    """The return, and the states in which the episodes differ most when the shorter one ends."""
    states = [np.array(run.states) for run in played]
    end, spread = min(map(len, states)) - 1, np.vstack(states).std(axis=0)
    apart = np.abs(states[0][end] - states[-1][end]) / np.where(spread, spread, 1)
    curves = [_curves("return so far", [np.cumsum([0, *run.rewards]) for run in played])]
    for i in sorted(np.argsort(-apart, kind="stable")[:_MOST_STATES]):
        name = diagnosis.states[i].name
        plain = diagnosis.words.get(name, Words()).name or name
        curves.append(_curves(plain, [own[:, i] for own in states]))
    return curves
