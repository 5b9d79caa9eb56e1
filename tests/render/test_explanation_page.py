"""The episode page in headless Chromium, opened from a file."""

import numpy as np
import pytest
from playwright.sync_api import expect

from ces.core.records.explanation import ReturnEffect
from ces.render.pages.explanation import explanation_page
from ces.render.pages.markup import _asset, _environment
from ces.render.pages.playback import address, playback
from tests.toys import explain_tanks

PHONE, DESKTOP = 360, 1200


def overflows(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def wholly_on_screen(locator):
    expect(locator).to_be_in_viewport(ratio=0.99)


def lit(view):
    return set(view.locator(".node.lit title").all_text_contents())


def node(explanation, name, step):
    return f"{name} {explanation.describe(name, explanation.state_at(name, step))} at step {step}"


def test_any_explanation_fits_a_phone_and_its_names_stay_text(visit, awkward):
    page = visit(explanation_page(awkward), PHONE)
    assert not overflows(page)
    whole = page.locator(".view").last
    whole.locator(".action").last.click()
    assert page.locator("#values dt").all_text_contents() == awkward.states + awkward.actions
    assert whole.locator(".link").count() == sum(len(frame.edges) for frame in awkward.frames)
    assert (page.locator("img").count() > 0) == bool(awkward.pictures)
    assert page.locator("script").count() == 3
    assert page.evaluate("window.hacked") is None


def fill_player(view):
    """A page with nothing but the shared player."""
    player = _environment().get_template("player.html").module
    parts = player.screen(view), player.controls(view), f"<script>{_asset('player.js')}</script>"
    return "<link rel=icon href=data:,>" + "".join(parts)


def step_of(page):
    return int(page.locator("#step").inner_text().split()[1])


def test_a_laptop_s_first_screen_has_the_whole_story_and_play(visit, crash):
    page = visit(explanation_page(crash), 1366)
    page.set_viewport_size({"width": 1366, "height": 650})
    expect(page.locator("h1")).to_contain_text("crashed")
    expect(page.locator("#answer")).to_contain_text("because it is falling")
    for part in ("#opening", "#answer ol", "#screen", "#play"):
        wholly_on_screen(page.locator(part))


def test_the_arrows_and_space_work_without_a_click(visit, make_explanation):
    explanation = make_explanation()
    page = visit(explanation_page(explanation))
    jump, back = "Shift+ArrowRight", "Shift+ArrowLeft"
    for key, step in [("ArrowRight", 1), (jump, 10), (jump, 20), (back, 10)]:
        page.keyboard.press(key)
        expect(page.locator("#step")).to_have_text(f"Step {step} of 30")
    expect(page.locator("#answer .current")).to_contain_text("Steps 10-20")
    expect(page.locator("#values dd").first).to_have_text(f"{explanation.state_at('x', 10):.2f}")
    page.locator("#scrubber").fill("28")
    page.keyboard.press("Space")
    expect(page.locator("#step")).to_have_text("Step 30 of 30")
    expect(page.locator("#play")).to_have_text("Play")


@pytest.mark.parametrize("focus", ["body", "#scrubber"])
def test_page_down_and_page_up_scroll(visit, make_explanation, focus):
    page = visit(explanation_page(make_explanation(frames=8, pictures=True), "full"))
    page.locator(focus).focus()
    # A key that is pressed while the page still glides may be lost.
    page.evaluate("() => addEventListener('scrollend', () => (window.restsAt = scrollY))")
    page.keyboard.press("PageDown")
    page.wait_for_function("() => window.restsAt > 300")
    page.keyboard.press("PageUp")
    page.wait_for_function("() => scrollY < 100")
    assert step_of(page) == 0


def test_up_and_down_move_the_slider_to_the_next_picture(visit, make_explanation):
    page = visit(explanation_page(make_explanation(pictures=True)))  # of every other step
    for key, step in [("ArrowUp", 2), ("ArrowUp", 4), ("ArrowDown", 2)]:
        page.locator("#scrubber").press(key)
        assert step_of(page) == step


def test_space_after_a_jump_plays_on_from_there(visit, make_explanation):
    page = visit(explanation_page(make_explanation()))
    page.locator("#answer .jump").last.click()
    assert step_of(page) == 20
    page.evaluate(
        "() => { seen = []; document.addEventListener('step', (e) => seen.push(e.detail)) }"
    )
    page.keyboard.press("Space")
    expect(page.locator("#step")).to_have_text("Step 30 of 30")
    assert min(page.evaluate("seen")) > 20


def test_the_first_play_starts_at_the_beginning_and_a_slow_stretch_can_be_watched(
    visit, make_picture
):
    view = playback(
        {step: make_picture(step, 600) for step in (0, 20, 21, 22, 600)},
        600,
        start=600,
        slow=(20, 22),
    )
    page = visit(fill_player(view))
    page.evaluate(
        """() => {
          seen = {};
          document.addEventListener("step", ({ detail }) => {
            seen[detail] = [performance.now(), one("#screen").className];
          });
        }"""
    )
    page.locator("#play").click()
    expect(page.locator("#step")).to_have_text("Step 22 of 600")
    seen = page.evaluate("seen")
    assert "slow" in seen["21"][1] and "slow" not in seen["0"][1] + seen["22"][1]
    assert seen["22"][0] - seen["20"][0] > 400  # milliseconds, which a busy machine only lengthens


def test_the_steps_that_mattered_are_marked_linked_and_open_in_the_graph(visit, make_explanation):
    explanation = make_explanation()
    conduct = explanation.frames[1].conduct
    effect = ReturnEffect(change=5, low=4, high=6, swaps=8)
    conduct["side"] = conduct["side"].model_copy(update={"return_effect": effect})
    page = visit(explanation_page(explanation))
    band = page.locator(".mattered")
    assert (band.get_attribute("x"), band.get_attribute("width")) == ("10", "10")
    expect(page.locator(".choice h3")).to_contain_text("Steps 10-20. side")
    page.locator(".comparison .jump").click()
    assert step_of(page) == 10


def test_only_parts_have_numbers_and_each_number_has_one_range(visit, crash):
    page = visit(explanation_page(crash))
    assert (
        page.locator(".panel h3").all_inner_texts() == page.locator("#answer h3").all_inner_texts()
    )
    headings = page.locator(".view").first.locator(".heading").all_text_contents()
    assert [text.rstrip(" ⚠") for text in headings] == [f"{f.start}-{f.stop}" for f in crash.frames]


def test_a_stronger_edge_is_wider_when_it_is_lit(visit, make_explanation):
    explanation = make_explanation()
    edges = explanation.frames[0].edges
    edges[0] = edges[0].model_copy(update={"strength": 0.02})
    page = visit(explanation_page(explanation))
    widths = "links => links.map((link) => parseFloat(getComputedStyle(link).strokeWidth))"
    weak, strong = (
        page.locator(f".link.lit.{kind}").evaluate_all(widths) for kind in ("cause", "parent")
    )
    assert 2 * max(weak) < min(strong)


def test_an_env_without_pictures_plays_its_curves_with_their_values(visit):
    explanation = explain_tanks(seed=3)
    page = visit(explanation_page(explanation))
    assert page.locator("img").count() == 0
    wholly_on_screen(page.locator("#play"))
    page.locator("#scrubber").fill("5")
    shown = page.locator(".curve-name").all_inner_texts()
    for name in ("s0", "s1", "a0", "a1"):  # the reasons, and the actions
        assert f"{name}: {explanation.describe(name, explanation.series(name)[5])}" in shown


def test_a_phone_shows_an_action_s_causes_above_a_card_that_starts_at_its_top(visit, crash):
    page = visit(explanation_page(crash), PHONE)
    page.set_viewport_size({"width": PHONE, "height": 640})
    view = page.locator(".view").first
    card = view.locator(".choice")
    for index in (0, 3, 1):
        view.locator(".action").nth(index).evaluate("button => button.click()")
        assert card.evaluate("card => card.scrollTop") == 0
        assert view.locator(".node.lit:not(.reached)").count()
        for cause in view.locator(".node.lit:not(.reached) circle").all():
            wholly_on_screen(cause)
            assert cause.bounding_box()["y"] < card.bounding_box()["y"]
        card.evaluate("card => (card.scrollTop = 999)")


def test_the_picture_is_always_that_of_the_stated_step(visit, make_explanation):
    explanation = make_explanation(pictures=True)  # of every other step
    page = visit(explanation_page(explanation))
    for wanted in (1, 7, 12, 29):
        page.evaluate(f"seek({wanted})")
        step = step_of(page)
        assert abs(step - wanted) <= 1
        assert page.locator("#screen").get_attribute("src") == address(explanation.pictures[step])


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_nothing_moves_during_playback(visit, crash, width):
    page = visit(explanation_page(crash), width)
    places = page.evaluate(
        """() => {
          all("details").forEach((d) => (d.open = true));
          return stops.map((step) => {
            seek(step);
            return all("#scrubber, #answer li, #values, .strip").map((e) => e.offsetTop).join();
          });
        }"""
    )
    assert len(places) > 20 and len(set(places)) == 1


def test_a_panel_or_a_curve_moves_the_player(visit, make_explanation):
    page = visit(explanation_page(make_explanation(pictures=True)))
    page.locator(".panel button").nth(2).click()
    expect(page.locator("#step")).to_have_text("Step 20 of 30")
    page.locator(".curve").first.click()
    assert step_of(page) in (14, 16)


def test_the_graph_s_keys_work_once_it_is_in_sight(visit, make_explanation):
    explanation = make_explanation()
    page = visit(explanation_page(explanation))
    view = page.locator(".view")
    view.evaluate("view => view.scrollIntoView()")
    assert lit(view) == {node(explanation, "x", 0), node(explanation, "vx", 10)}
    page.keyboard.press("ArrowRight")
    expect(view.locator(".choice")).to_contain_text("(weak)")
    expect(view.locator(".choice")).to_contain_text("Caution")
    page.keyboard.press("ArrowDown")
    assert lit(view) == {node(explanation, "vx", 10), node(explanation, "angle", 20)}
    page.keyboard.press("Escape")
    assert view.locator(".lit").count() == 0


def test_what_is_lit_is_what_the_card_states(visit, crash):
    page = visit(explanation_page(crash))
    page.locator("#whole summary").click()
    views = page.evaluate(
        """() => all(".view").map((view) => all(".action", view).map((button) => {
          button.click();
          const place = (p) => `${Math.round(p.x)} ${Math.round(p.y)}`;
          const links = all(".link.lit:not(.cause)", view);
          const starts = all(".link.lit", view).map((link) => place(link.getPointAtLength(0)));
          const reached = all(".node.reached", view);
          const stated = reached.map((n) => n.getAttribute("transform").slice(10, -1));
          const ends = links.map((link) => place(link.getPointAtLength(1e9)));
          return {
            card: view.querySelector(".choice").textContent,
            reached: reached.map((n) => n.querySelector("title").textContent),
            loose: ends.filter((end) => !stated.includes(end) && !starts.includes(end)).length,
          };
        }))"""
    )
    keys = [(frame, action) for frame in crash.frames for action in crash.actions]
    assert any(frame.effects for frame in crash.frames)
    for view in views:
        for (frame, action), seen in zip(keys, view, strict=True):
            effects = [
                (crash.words[e.state].name, e.step) for e in frame.effects if e.action == action
            ]
            titles = [title.rsplit(" ", 4) for title in seen["reached"]]
            assert sorted(effects) == sorted((words[0], int(words[-1])) for words in titles)
            assert all(name in seen["card"] for name, _ in effects)
            assert seen["card"].count("Cause: ") == len(frame.causes[action])
            assert seen["loose"] == 0


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_chosen_action_and_its_card_are_both_on_the_screen(visit, make_explanation, width):
    states, actions = [f"s{i}" for i in range(40)], ["a0", "a1"]
    page = visit(explanation_page(make_explanation(12, 2, states, actions)), width)
    page.locator("#whole summary").click()
    view = page.locator("#whole .view")
    assert view.bounding_box()["height"] > 1000
    view.locator(".action").first.click()
    for key in ["ArrowRight"] * 9 + ["ArrowDown"]:
        page.keyboard.press(key)
        wholly_on_screen(view.locator(".choice"))
    chosen = view.locator("[aria-pressed=true]")
    wholly_on_screen(chosen)
    assert chosen.bounding_box()["y"] + 24 <= view.locator(".choice").bounding_box()["y"]


def test_a_big_graph_opens_on_a_failure_s_end_with_the_rest_a_click_away(visit, crash):
    page = visit(explanation_page(crash), PHONE)
    focus, whole = page.locator(".view").all()
    frame = crash.frames[-1]
    expect(focus.locator(".choice h3")).to_contain_text(f"Steps {frame.start}-{frame.stop}")
    assert focus.locator(".link").count() < whole.locator(".link").count()
    expect(whole).to_be_hidden()
    page.locator("#whole summary").click()
    expect(whole).to_be_visible()


def test_it_links_back_to_its_audit(visit, make_explanation):
    assert "<a " not in explanation_page(make_explanation())
    page = visit(explanation_page(make_explanation(), audit="../index.html"))
    expect(page.locator("#audit")).to_have_attribute("href", "./../index.html")


def test_heavy_pictures_are_thinned_to_stay_under_five_megabytes(make_explanation, make_picture):
    heavy = make_picture(0, 1, noise=np.random.default_rng(0))
    explanation = make_explanation(frames=8, length=15)
    explanation.pictures.update(dict.fromkeys(range(121), heavy))
    assert 121 * len(heavy) > 5e6 > len(explanation_page(explanation).encode())
