"""All that is stored about each frame, in words. The thesis tells an episode this way (§3.5)."""

from collections import Counter
from itertools import groupby, pairwise

from ces.core.records.explanation import Edge, Effect, Frame
from ces.frames.cycles import runs
from ces.render.claims import course
from ces.render.text.parts import Sentence
from ces.render.text.phrases import counted, listed, percent, steps
from ces.render.text.tables import number
from ces.render.text.wording import Wording, earned

_MOST_MOVES, _MOST_SHARES = 3, 4


def state_line(words: Wording, step: int, names: list[str]) -> str:
    of = words.of
    return ", ".join(f"{name} {of.describe(name, of.state_at(name, step))}" for name in names)


def action_details(words: Wording, frame: Frame, action: str, full: bool) -> list[Sentence]:
    """What one action did, then a line for each cause, and then its effects."""
    did = words.sentence(_doing(words, frame, action))
    lines = [_cause(words, frame, edge, full) for edge in frame.causes_of(action)]
    lines = (lines or [_no_cause(frame, action)]) + _effects(words, frame, action, full)
    return [Sentence(did, action=action), *(Sentence(line, "detail") for line in lines)]


def thesis_action(words: Wording, frame: Frame, action: str, detail: str) -> list[Sentence]:
    """The same in the thesis's form: "Hold main around 0.4 because vy is -0.3 (step 12)"."""
    edges, full = frame.causes_of(action), detail == "full"
    did = _thesis_doing(words, frame, action)
    if edges:
        did += f" because {listed([_thesis_cause(words, frame, edge, full) for edge in edges])}."
    else:
        did += f". {_no_cause(frame, action)}"
    lines = [words.sentence(_direction(words, frame, edge)) for edge in edges if full]
    lines += _effects(words, frame, action, full) if detail != "brief" else []
    return [Sentence(did, action=action), *(Sentence(line, "detail") for line in lines if line)]


def frame_notes(words: Wording, frame: Frame, full: bool) -> list[Sentence]:
    """A caution if the frame replays badly, and at full detail the parents of its last state."""
    notes = []
    if frame.replays_badly:
        caution = (
            f"Caution: the simulator's replay of {steps(frame.start, frame.stop)} is "
            f"{frame.replay_error:.1f} standard deviations off."
        )
        notes.append(Sentence(caution, "caution"))
    return notes + [Sentence(line, "note") for line in (_parents(words, frame) if full else [])]


def _doing(words: Wording, frame: Frame, action: str) -> str:
    """A number's course. For choices, their order if they are few, and else their shares."""
    of = words.of
    if not of.has_choices(action):
        return words.course(course(of, action, frame.start, frame.stop))
    choices = of.choices(action, frame.start, frame.stop)
    moves = [(words.label(action, choices[start]), stop - start) for start, stop in runs(choices)]
    (label, count), *later = moves
    if not later:
        told = f"{label} throughout" if count > 1 else label
    elif len(moves) <= _MOST_MOVES:
        rest = (f"{label} for {count}" for label, count in later)
        told = ", then ".join([f"{label} for {counted(count, 'step')}", *rest])
    else:
        told = _shares([words.label(action, choice) for choice in choices])
    # "Push left" needs no "push:" before it, but "off" and "2" need a subject.
    plain = len(of.actions) == 1 and of.is_category(action) and not label.lstrip("-").isdigit()
    return told if plain else f"{words.name(action)}: {told}"


def _shares(labels: list[str]) -> str:
    shares = [(label, n / len(labels)) for label, n in Counter(labels).most_common(_MOST_SHARES)]
    (first, share), (second, other), *rare = shares
    if sum({a, b} == {first, second} for a, b in pairwise(labels)) >= max(4, len(labels) / 3):
        return f"alternates {first} ({percent(share)}) and {second} ({percent(other)})"
    rest = [f"{label} in {percent(own)}" for label, own in shares[1:] if own >= 0.01]
    rest = [f"otherwise {second}"] if rest and not rare else rest
    return ", ".join([f"{first} in {percent(share)} of steps", *rest])


def _thesis_doing(words: Wording, frame: Frame, action: str) -> str:
    """The thesis holds a number at its mean, and that mean is all that its method sees."""
    of, mean = words.of, frame.conduct[action].value
    if of.is_category(action):
        return words.opening(_doing(words, frame, action))
    # An action's own piece, over which its mean is taken, may run on through several frames.
    pieces = [[*same] for _, same in groupby(of.frames, lambda each: each.conduct[action].value)]
    piece = next(piece for piece in pieces if piece[0].start <= frame.start < piece[-1].stop)
    taken = course(of, action, piece[0].start, piece[-1].stop)
    if taken.shape == "holds":
        return f"Hold {action} at {of.describe(action, taken.first)}"
    value, low, high = (of.describe(action, v) for v in (mean, taken.low, taken.high))
    verb = "Hold" if taken.high - taken.low <= of.spread[action] else "Vary"
    where = f" in {steps(taken.start, taken.stop)}" if len(piece) > 1 else ""
    return f"{verb} {action} around {value} ({low} to {high}{where})"


def _thesis_cause(words: Wording, frame: Frame, edge: Edge, full: bool) -> str:
    """The value at the one step where the policy was examined, or else the whole course."""
    of, name = words.of, edge.source
    step, *others = frame.conduct[edge.target].steps
    if others:
        return _marked(words.course(course(of, name, frame.start, frame.stop)), _marks(edge, full))
    value = of.describe(name, of.state_at(name, step))
    return _marked(f"{name} is {value}", [f"step {step}", *_marks(edge, full)])


def _cause(words: Wording, frame: Frame, edge: Edge, full: bool) -> str:
    """How the cause went, and what the action would have been with another value of it."""
    did = words.course(course(words.of, edge.source, frame.start, frame.stop))
    told = [_marked(f"Cause: {did}", _marks(edge, full)), _direction(words, frame, edge)]
    lean = edge.direction.lean if edge.direction else None
    if full and lean and lean.higher is not None:
        way = "raise it" if lean.higher > 0 else "lower it"
        if words.of.is_category(edge.target):
            way = f'favour "{words.value(edge.target, lean.higher)}"'
        told.append(f"a higher {words.name(edge.source)} would {way}")
    return " ".join(map(words.sentence, filter(None, told)))


def _no_cause(frame: Frame, action: str) -> str:
    if action in frame.constant:
        return "No change of state was seen to move it."
    return "No cause was found." if action in frame.causes else "Its causes were not examined."


def _marks(edge: Edge, full: bool = True) -> list[str]:
    numbers = {"strength": edge.strength, "confidence": edge.confidence} if full else {}
    return ["weak"] * edge.weak + [f"{k} {v:.2f}" for k, v in numbers.items() if v is not None]


def _marked(text: str, notes: list[str]) -> str:
    return f"{text} ({', '.join(notes)})" if notes else text


def _direction(words: Wording, frame: Frame, edge: Edge) -> str:
    if (found := edge.direction) is None:
        return ""
    real, instead = (words.value(edge.target, v) for v in (found.action, found.action_instead))
    premise = f"with {words.name(edge.source)} = {words.value(edge.source, found.instead)}"
    if words.of.format < 2:
        premise += f", in the {counted(len(frame.conduct[edge.target].steps), 'step')} examined"
    if found.share is not None and found.share_instead is not None:
        before, after = percent(found.share), percent(found.share_instead)
        return "" if before == after else f'{premise}, "{real}" would go from {before} to {after}'
    if (ranges := words.of.words_of(edge.target)).cuts:
        was, would, idle = ranges.codes([found.action, found.action_instead, 0])
        if was == would == idle:  # both numbers mean "off"
            return ""
        real, instead = f"{real} ({ranges.labels[was]})", f"{instead} ({ranges.labels[would]})"
    return "" if real == instead else f"{premise}, it would average {instead}, not {real}"


def _effects(words: Wording, frame: Frame, action: str, full: bool) -> list[str]:
    """The action's effects on states and on the return, each beside what the replays gave."""
    found = [effect for effect in frame.effects if effect.action == action]
    effects = "; ".join(_effect(words, effect) for effect in found)
    lines = [f"Effect: {effects}."] if found else []
    if worth := frame.conduct[action].return_effect:
        result = f"earn {earned(worth)}"
        if full:
            low, high = (number(-end, "+") for end in (worth.high, worth.low))
            result += f", with a 95% interval of {low} to {high}"
        outcomes = [f"{count} {outcome}" for outcome, count in worth.other_outcomes.items()]
        result += f". Of them, {listed(outcomes)}" if outcomes else ""
        lines.insert(
            0, f"{worth.swaps} replays with this action taken from other episodes {result}."
        )
    return lines


def _effect(words: Wording, found: Effect) -> str:
    told = f"{words.name(found.state)} {words.value(found.state, found.value)} at step {found.step}"
    if found.change is None:
        return told
    if words.of.is_category(found.state):
        return f"{told}, but not in {percent(found.change)} of the replays"
    return f"{told}, against {words.value(found.state, found.value - found.change)} in the replays"


def _parents(words: Wording, frame: Frame) -> list[str]:
    lines, only_actions = [], words.of.parent_search == "actions"
    for state in frame.parents:
        edges = [edge for edge in frame.edges if edge.target == state]
        sources = [_marked(words.name(edge.source), _marks(edge)) for edge in edges]
        subject = f"{words.name(state)} at step {frame.stop}"
        if sources:
            verb = "was moved by" if only_actions else "comes from"
            lines.append(words.sentence(f"{subject} {verb} {listed(sources)}"))
        elif state in frame.constant:
            lines.append(f"No intervention moved {subject}.")
        elif not only_actions:
            lines.append(f"No parent was found for {subject}.")
    if frame.dropped:
        lines.append(f"{frame.dropped:.1%} of rollouts ended at once and were left out.")
    return lines
