"""The sentences that tell a turning point, a rescue and a habit, wherever they are told."""

import math
from collections import Counter
from collections.abc import Sequence

from ces.core.records.diagnosis import SHIFTS, Diagnosis, Habit, HabitSearch, RescueSearch, Takeover
from ces.core.records.words import Glossary, Words, value_words
from ces.render.text.phrases import counted
from ces.render.text.tables import number


def rescue_sentences(diagnosis: Diagnosis, glossary: Glossary | None = None) -> list[str]:
    """The turning point and the rescue, or that none was found. Nothing for a success."""
    rescue, search, turn = diagnosis.rescue, diagnosis.rescue_search, diagnosis.turning_point
    if diagnosis.success:
        return []
    if search is None:
        return ["The turning point and a rescue were not examined."]
    if rescue is None or turn is None:
        return _none_found(diagnosis, search, glossary)
    left = counted(len(diagnosis.importance) - turn, "step")
    return [
        f"Turning point: step {turn}, {left} before the end. No later rescue was found.",
        f"Rescue: {takeover_sentence(diagnosis, rescue, glossary)}",
        _robustness(rescue.robustness),
    ]


def takeover_sentence(
    diagnosis: Diagnosis, takeover: Takeover, glossary: Glossary | None = None
) -> str:
    ending = "The" if takeover.success is None else f"The agent then {takeover.outcome}, and the"
    length = counted(len(takeover.actions), "step")
    return (
        f"{takeover_phrase(diagnosis, glossary, takeover)} for {length} from step "
        f"{takeover.start}. {ending} return was {number(takeover.total_reward)}."
    )


def takeover_phrase(
    diagnosis: Diagnosis, glossary: Glossary | None = None, takeover: Takeover | None = None
) -> str | None:
    """What is done in the agent's place, by default in the rescue: "push left"."""
    if (takeover := takeover or diagnosis.rescue) is None:
        return None
    if takeover.held is None:
        return f"{diagnosis.reference.agent if diagnosis.reference else 'the reference'} acts"
    pairs = list(zip(diagnosis.actions, takeover.held, strict=True))
    numbers = Counter(value for variable, value in pairs if variable.kind != "categorical")
    rest = []
    if numbers and (commonest := numbers.most_common(1)[0])[1] > 2:  # a robot has many joints
        pairs = [pair for pair in pairs if pair[1] != commonest[0]]
        rest = [f"{'the other' if pairs else 'all'} actions at {commonest[0]:g}"]
    named = [value_words(variable, glossary or diagnosis.words, value) for variable, value in pairs]
    return ", ".join(named + rest)


def habit_sentences(
    habits: Sequence[Habit], search: HabitSearch | None, glossary: Glossary | None = None
) -> list[str]:
    """One for each habit, and then what was searched. Nothing where habits were not examined."""
    if search is None:
        return []
    tried = (
        f"{search.corrections:,} gains and offsets on {counted(len(search.states), 'state')} were "
        f"tried on up to {len(search.choosing_seeds)} seeds"
    )
    others = f"{len(search.confirming_seeds)} other seeds"
    if search.distinct == 1:
        alike = "Every seed plays the same episode, so no habit can be confirmed on another."
        return [alike, *([_habit(search.unconfirmed, {})] if search.unconfirmed else [])]
    if search.distinct:
        others += f", which played only {search.distinct} different episodes"
    if habits:
        caveat = f"{tried}, and the figures are from {others}. A habit is no proof of the cause."
        return [*(_habit(habit, glossary or {}) for habit in habits), caveat]
    if search.finalists:
        return [f"None was found: {tried}, and the best gave no clear gain on {others}."]
    return [f"None was found: {tried}, and none raised the return clearly."]


def _robustness(share: float | None) -> str:
    if share is None:
        return "Whether it works from nearby starts was not examined."
    some = {1.0: "all", 0.0: "none"}.get(share, f"{share:.0%}")
    return f"It works from {some} of the starts up to {max(SHIFTS)} steps away."


def _none_found(diagnosis: Diagnosis, search: RescueSearch, glossary: Glossary | None) -> list[str]:
    aim = "clearly raised the return" if diagnosis.success is None else "saved it"
    sentences = [
        f"No rescue was found: none of {counted(search.takeovers, 'takeover')} of up to "
        f"{counted(search.longest, 'step')}, from steps {search.first} to {search.last}, {aim}."
    ]
    if search.nearest:
        sentences.append(f"The best: {takeover_sentence(diagnosis, search.nearest, glossary)}")
    return sentences


def _habit(habit: Habit, glossary: Glossary) -> str:
    name = glossary.get(habit.state, Words()).name or habit.state
    if habit.gain < 0:
        reading = f"It reacts to {name} the wrong way round"
    elif habit.gain == 0:
        reading = f"It is better off blind to {name}"
    elif habit.offset and 0.7 <= habit.gain <= 1.42:
        reading = f"It misjudges {name}"
    else:
        reading = f"It {'under' if habit.gain > 1 else 'over'}-reacts to {name}"
    low, high = (number(end, "+") for end in habit.interval)
    success = ""
    if habit.success is not None:
        success = f" Success goes from {habit.success_before:.0%} to {habit.success:.0%}."
    return (
        f"{reading}: shown {_formula(habit)} in place of {habit.state}, its mean return "
        f"goes from {_from_to(habit.return_before, habit.total_reward)} "
        f"(95% interval of the change: {low} to {high}).{success}"
    )


def _formula(habit: Habit) -> str:
    """Such as "2 × vx - 0.02"."""
    if not habit.gain:
        return f"{habit.offset:g}"
    scaled = habit.state if habit.gain == 1 else f"{habit.gain:g} × {habit.state}"
    sign = "+" if habit.offset > 0 else "-"
    return f"{scaled} {sign} {abs(habit.offset):g}" if habit.offset else scaled


def _from_to(before: float, after: float) -> str:
    """Give both with three figures, or as many more as it takes to show two of the change."""
    size, change = max(abs(before), abs(after)), abs(after - before)
    figures = max(3, 2 + math.ceil(math.log10(size / change))) if change else 3
    return " to ".join(f"{float(f'{value:.{figures}g}'):,.12g}" for value in (before, after))
