"""A whole diagnosis in words. It opens with the answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ces.core.records.coverage import Omission
from ces.core.records.diagnosis import Diagnosis
from ces.core.records.words import value_words
from ces.render.text.diagnosis import habit_sentences, rescue_sentences, takeover_sentence
from ces.render.text.phrases import counted, fold
from ces.render.text.tables import number

_MOMENTS = 3
_BLOCKS = " ▁▂▃▄▅▆▇█"
_TIMELINE = 60


class Section(NamedTuple):
    title: str
    sentences: list[str]


class Moment(NamedTuple):
    start: int
    stop: int
    moved: float
    """The mean importance of its steps."""


def tell_diagnosis(diagnosis: Diagnosis) -> str:
    blocks = [
        [fold(line, hanging=2) for line in (headline(diagnosis), *rescue_sentences(diagnosis))]
    ]
    for title, sentences in sections(diagnosis):
        blocks.append([title, *(fold(sentence, 2, 2) for sentence in sentences)])
        if title == "Moments" and any(diagnosis.importance):
            blocks[-1].append(f"  step 0 |{_timeline(diagnosis)}| {len(diagnosis.importance)}")
    blocks.append([fold(line, hanging=2) for line in footnotes(diagnosis)])
    return "\n\n".join("\n".join(lines) for lines in blocks)


def headline(diagnosis: Diagnosis) -> str:
    return (
        f"{diagnosis.agent} in {diagnosis.env}, seed {diagnosis.seed}: {diagnosis.outcome} after "
        f"{counted(len(diagnosis.importance), 'step')}, return {number(diagnosis.total_reward)}."
    )


def captions(diagnosis: Diagnosis) -> list[str]:
    """For the real episode, and for the rescued one if there is one."""
    endings = {"Real": diagnosis, "Rescued": diagnosis.rescue}
    return [
        f"{name}: {ending.outcome}, return {number(ending.total_reward)}"
        for name, ending in endings.items()
        if ending
    ]


def sections(diagnosis: Diagnosis) -> list[Section]:
    """All that follows the answer."""
    found = [
        Section("Against the reference", _contrast(diagnosis)),
        Section(
            "Habits", habit_sentences(diagnosis.habits, diagnosis.habit_search, diagnosis.words)
        ),
        Section("Moments", _importance(diagnosis)),
        Section("The search for a rescue", _search(diagnosis)),
    ]
    return [section for section in found if section.sentences]


def footnotes(diagnosis: Diagnosis) -> list[str]:
    budget = diagnosis.budget
    cost = f"This took {budget.spent:,} simulator steps, of a budget of {budget.limit:,}."
    by_cause: dict[tuple[str, str | None], list[str]] = {}
    for omission in diagnosis.omitted:
        by_cause.setdefault((omission.why, omission.remedy), []).append(omission.what)
    merged = (
        Omission(what="; ".join(whats), why=why, remedy=remedy)
        for (why, remedy), whats in by_cause.items()
    )
    return [*map(str, merged), cost]


def moments(importance: Sequence[float]) -> list[Moment]:
    """The stretches in which importance is over half its peak, weightiest first."""
    steps = np.array(importance)
    edges = np.flatnonzero(np.diff(steps > steps.max() / 2, prepend=False, append=False))
    found = [Moment(a, b, steps[a:b].mean()) for a, b in edges.reshape(-1, 2).tolist()]
    return sorted(found, key=lambda moment: -moment.moved)[:_MOMENTS]


def _contrast(diagnosis: Diagnosis) -> list[str]:
    if (contrast := diagnosis.reference) is None:
        return []
    own_return = number(contrast.total_reward)
    sentences = [f"From the same seed, {contrast.agent} {contrast.outcome}, return {own_return}."]
    if contrast.steps is None:
        return sentences
    names = ", ".join(difference.action for difference in contrast.differences)
    sentences.append(f"The two differ decisively in {names}, in {_span(*contrast.steps)}.")
    if len(contrast.differences) < len(diagnosis.actions):
        sentences[-1] += " Taking over only that is a rescue too."
    for difference in contrast.differences:
        variable = diagnosis.variable(difference.action)
        theirs, own = (
            value_words(variable, diagnosis.words, value)
            for value in (difference.reference, difference.agent)
        )
        usual = "commonest choice" if variable.kind == "categorical" else "mean"
        if theirs != own:
            sentences.append(f"The reference's {usual} there is {theirs}; the agent's, {own}.")
    return sentences


def _importance(diagnosis: Diagnosis) -> list[str]:
    if diagnosis.window is None:
        return []
    if not (found := moments(diagnosis.importance)):
        return ["Brief random actions in the agent's place did not move the return anywhere."]
    places = "; ".join(f"by {number(m.moved)} in {_span(m.start, m.stop)}" for m in found)
    return [
        f"Brief random actions in the agent's place move the return most, on average: {places}."
    ]


def _search(diagnosis: Diagnosis) -> list[str]:
    if (search := diagnosis.rescue_search) is None:
        return []
    means = f"{search.constants} constant actions" if search.constants else "the reference"
    sentences = [
        f"{search.takeovers:,} takeovers were tried: by {means}, from {search.starts} starts, for "
        f"up to {counted(search.longest, 'step')}."
    ]
    if search.needed_return is not None:
        needed = number(search.needed_return)
        sentences.append(f"The env names no success, so a return of {needed} counted as a rescue.")
    if diagnosis.last_chance:
        sentences.append(f"The last chance: {takeover_sentence(diagnosis, diagnosis.last_chance)}")
        sentences.append("It and the rescue were replayed from the seed on the env itself.")
    return sentences


def _timeline(diagnosis: Diagnosis) -> str:
    parts = np.array_split(diagnosis.importance, min(_TIMELINE, len(diagnosis.importance)))
    heights = np.array([part.max() for part in parts])
    return "".join(_BLOCKS[int(level)] for level in np.ceil(heights / heights.max() * 8))


def _span(start: int, stop: int) -> str:
    return f"step {start}" if stop == start + 1 else f"steps {start} to {stop - 1}"
