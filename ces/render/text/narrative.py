"""Forward Explanation: an explanation, told from its outcome and then from first step to last."""

from ces.core.errors import InputError
from ces.core.records.explanation import Explanation
from ces.render.claims.evidence import Evidence
from ces.render.text.phrases import fold
from ces.render.text.sentences import Voice
from ces.render.text.story import Act, Story, chapter_story
from ces.render.text.thesis import thesis_story

DETAILS = ("brief", "normal", "full")
LINES = 40
"""Chapters are joined until the text is no longer than this, as far as they can be."""
_MOST_CHAPTERS, _FEWEST_CHAPTERS = 8, 2


def require_detail(detail: str) -> None:
    if detail not in DETAILS:
        raise InputError(f"unknown detail {detail!r}; choose from {', '.join(DETAILS)}")


def story(explanation: Explanation, detail: str = "normal") -> Story:
    """The narrative's sentences, for any renderer. `detail` changes the telling alone."""
    require_detail(detail)
    voice = Voice(Evidence(explanation))
    if explanation.method == "thesis":
        return thesis_story(voice, detail)
    if detail == "full":
        return chapter_story(voice, detail, len(explanation.frames))
    most = _MOST_CHAPTERS
    while True:
        told = chapter_story(voice, detail, most)
        most = min(most, len(told.scenes)) - 1
        if most < _FEWEST_CHAPTERS or _text(told).count("\n") < LINES:
            return told


def tell(explanation: Explanation, detail: str = "normal") -> str:
    """The narrative as plain text."""
    return _text(story(explanation, detail))


def _text(told: Story) -> str:
    blocks = [[fold(line) for line in (told.title, *told.verdict)]]
    if told.reasons:
        blocks.append(["Why it acts as it does", *(line for r in told.reasons for line in _act(r))])
    for index, scene in enumerate(told.scenes):
        if told.is_dense or not index:
            blocks.append([])
        blocks[-1].append(fold(": ".join(filter(None, (scene.title, scene.state)))))
        blocks[-1] += [fold(scene.lead, 2)] if scene.lead else []
        blocks[-1] += [line for act in scene.acts for line in _act(act)]
        blocks[-1] += [fold(note, 2) for note in scene.notes]
    blocks += [[fold(told.ending)] * told.is_dense, [fold(note) for note in told.notes]]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _act(act: Act) -> list[str]:
    line = " ".join(filter(None, (act.doing, act.because, act.worth)))
    return [fold(line, 2), *(fold(detail, 4) for detail in act.details)]
