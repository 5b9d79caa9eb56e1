"""A diagnosis as text, as a figure and as a page."""

import pytest

import ces
from ces.core.records.diagnosis import Habit, HabitSearch
from ces.render.figures.style import figure_bytes
from ces.render.pages.diagnosis import diagnosis_page
from ces.render.pages.playback import address
from ces.render.text.diagnosis import habit_sentences
from tests.api.test_diagnose import FIXTURE
from tests.explainers.diagnosis.worlds import Door, idle
from tests.render.conftest import HOSTILE


@pytest.fixture(scope="module")
def crash():
    return ces.load(FIXTURE.with_name("diagnosis-2.json"))


def test_a_crash_is_told_in_15_lines_with_the_figures_of_its_record(crash):
    told, rescue, chance = " ".join(str(crash).split()), crash.rescue, crash.chance
    draws = chance.draws[chance.steps.index(rescue.start)]
    assert len(str(crash).splitlines()) <= 15 and "its hull hit the ground" in told
    assert f"at step {rescue.start} for {len(rescue.actions)} steps" in told
    assert f"landed {round(rescue.chance * draws)} times in {draws}" in told
    assert f"good chance to save it was at step {crash.turning_point}." in told


def test_the_text_says_what_the_agent_did_in_place_of_the_takeover():
    words = {"a0": {"labels": ["wait", "turn the key"]}}
    told = " ".join(str(ces.diagnose(idle, Door, words=words, habits=False, budget=20_000)).split())
    assert 'with "turn the key"' in told and 'it chose "wait" then.' in told


@pytest.mark.parametrize(
    ("gain", "offset", "reading"),
    [
        (2, 0, "multiply its input vx by 2, its"),
        (0.25, -0.02, "multiply its input vx by 0.25 and subtract 0.02, its"),
        (0, 0, "hold its input vx at 0, its"),
        (1, 0.5, "add 0.5 to its input vx, its mean return goes from 4,001 to 4,003."),
    ],
)
def test_a_habit_is_told_as_what_to_do(gain, offset, reading):
    figures = {"return_before": 4001, "total_reward": 4003, "interval": (1, 3)}
    seeds = {"choosing_seeds": [1000], "confirming_seeds": [1001]}
    search = HabitSearch(states=["vx"], corrections=1, finalists=1, **seeds)
    habit = Habit(state="vx", gain=gain, offset=offset, **figures)
    assert reading in habit_sentences([habit], search)[0]


def shown(page):
    return [picture.get_attribute("src") for picture in page.locator(".track img:visible").all()]


@pytest.mark.parametrize("width", [1200, 360])
def test_the_takeover_and_the_last_chance_play_marked_beside_the_real_episode(visit, crash, width):
    page = visit(diagnosis_page(crash), width)
    assert page.locator("#play").bounding_box()["y"] < 600
    assert shown(page) == [address(crash.pictures[0])] * 2
    assert not page.locator(".badge:visible").count()
    for name, takeover, album in (
        ("Last good chance", crash.last_chance, crash.last_chance_pictures),
        ("The takeover", crash.rescue, crash.rescued_pictures),
    ):
        page.get_by_role("button", name=name).click()
        assert shown(page) == [address(a[takeover.start]) for a in (crash.pictures, album)]
        assert page.locator(".badge:visible").count() == 1
        assert page.evaluate("slow") == [takeover.start, takeover.stop]
    for _ in range(8):
        page.keyboard.press("Shift+ArrowRight")
    assert shown(page) == [address(a[max(a)]) for a in (crash.pictures, crash.rescued_pictures)]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_first_play_starts_at_the_beginning(visit, crash):
    page = visit(diagnosis_page(crash))
    first = "new Promise(go => addEventListener('step', e => go(e.detail), true) || play.click())"
    assert 0 < page.evaluate(first) < len(crash.importance)


def test_format_1_and_a_success_have_a_page_and_a_figure(visit):
    success = ces.diagnose(idle, Door, habits=False, budget=9_000, success=lambda *step: True)
    for found in (ces.load(FIXTURE), success):
        assert found.outcome in visit(diagnosis_page(found)).inner_text("h1")
        assert figure_bytes(found.plot()).startswith(b"\x89PNG")


def test_names_stay_text_where_there_are_no_pictures(visit):
    found = ces.diagnose(idle, Door, habits=False, budget=20_000, names=[HOSTILE[0], HOSTILE[1]])
    page = visit(diagnosis_page(found), 360)
    assert page.evaluate("window.hacked") is None and HOSTILE[1] in page.inner_text(".answer")
    assert page.get_by_text(HOSTILE[0], exact=True).is_visible()
    assert figure_bytes(found.plot()).startswith(b"\x89PNG")
    assert found._repr_html_().startswith("<iframe")


def test_what_was_not_examined_is_drawn_as_that():
    found = ces.diagnose(idle, Door, budget=320)
    assert found.window is None and "return (not examined)" in diagnosis_page(found)
    assert "not examined" in found.plot().axes[1].get_title("left")
