"""An audit and a comparison, as pages, in a notebook, as figures and as tables."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import ces
from ces.api.audit_results import presented
from ces.render.figures.style import figure_bytes
from ces.render.pages.audit import audit_page
from tests.auditing.audits import altered

NAMES = ["<img src=x onerror=alert(1)>", "$x^$ " + "long" * 20, "</style><script>a()</script>"]


@pytest.fixture
def audit():
    found = altered(
        total_reward=[-8.123, 27.0, 250.4, 260.6, 240.0],
        success=[False, False, True, True, True],
        outcome=["crashed"] * 2 + ["landed"] * 3,
        dependence=[[[0.5, 0, 0], [0, 1, 0]]] * 2 + [[[1, 0, 0], [0, 1, 0]]] * 3,
        unvaried=[["s2"]] * 5,
        readings=[{"stability": (0.876, 1), "replay_error": (0.004, 1)}] * 5,
    )
    return presented(found.model_copy(update={"rules": ["return must be at least 200"]}))


def rows(page, section):
    return [" ".join(row.split()) for row in page.locator(f"{section} tbody tr").all_inner_texts()]


def test_the_page_holds_the_summary_in_plain_words_and_one_precision(visit, audit):
    page = visit(audit_page(audit.summary()))
    assert rows(page, "#dependence") == ["s1 0% 100%", "s0 80% 0%", "s2 not tested not tested"]
    assert rows(page, "#contrast") == ["s0 → a0 100% 50% -50 (-50 to -50)"]
    assert [row.split()[-1] for row in rows(page, "#episodes")] == ["-8", "27", "250", "261", "240"]
    stability, replay = rows(page, "#metrics")
    assert "stay the same" in stability and stability.endswith("0.88 0.88 to 0.88")
    assert replay.endswith("0.00 0.00 to 0.00") and "0.88 to 0.88" in str(audit)
    expect(page.locator("#rules")).to_contain_text("Broken: return must be at least 200")
    expect(page.locator("#failures")).to_contain_text("2 crashed (seeds 0, 1)")
    expect(page.locator("#look-at a").first).to_have_attribute("href", "./episodes/0.html")


def test_both_fit_a_phone_and_their_names_stay_text(visit, audit):
    old = presented(audit.model_copy(update={"states": NAMES, "agent": NAMES[0], "rules": []}))
    leaning = [[[1, 1, 0], [0, 1, 0]]] * 5
    new = old.model_copy(update={"runs": altered(dependence=leaning, reliance=leaning).runs})
    comparison = ces.compare(old, new)
    for html in audit_page(old.summary()), comparison.files()["comparison.html"]:
        page = visit(html, 360)
        expect(page.locator("main")).to_contain_text(NAMES[1])
        assert page.locator("script, img").count() == 0
        assert not page.evaluate("document.documentElement.scrollWidth > innerWidth")
    for result in old, comparison:
        assert figure_bytes(result.plot()).startswith(b"\x89PNG")


def test_a_notebook_shows_both_with_no_dead_link(visit, audit):
    page = visit(audit._repr_html_() + ces.compare(audit, audit)._repr_html_())
    first, second = (page.locator("iframe").nth(i).content_frame for i in range(2))
    expect(first.locator("h1")).to_have_text("valves over 5 episodes")
    expect(second.locator("h1")).to_have_text("valves passed against valves")
    assert first.locator("a").count() == 0


def test_the_table_and_the_figure_hold_the_same_shares_with_gaps_for_the_untested(audit):
    table = audit.to_frame().groupby(["state", "action"])["dependence"].mean().unstack()
    np.testing.assert_allclose(table, [[0.8, 0], [0, 1], [np.nan, np.nan]])
    drawn = audit.plot().axes[0].images[0].get_array().filled(np.nan)
    np.testing.assert_allclose(drawn, table.loc[["s1", "s0", "s2"]])


def test_an_audit_gives_one_rate_with_its_interval_and_a_way_to_every_episode(visit, audit):
    rules = ["success must be at least 90%", "a0 must depend on s0", "a0 must not depend on s2"]
    page = visit(audit_page(presented(audit.model_copy(update={"rules": rules})).summary()))
    expect(page.locator("#success")).to_contain_text("in 3 of 5. Over many more, expect 23% to 88%")
    verdicts = page.locator("#rules li b").all_inner_texts()
    assert verdicts == ["Broken:", "Kept:", "Not tested:"]
    assert page.locator("#rules li.failed").count() == 2
    expect(page.locator("#rules")).to_be_in_viewport()
    assert page.locator("#episodes a").count() == 5
    runs = [audit.runs[2].model_copy(update={"seed": seed}) for seed in range(22)]
    page = visit(audit_page(presented(audit.model_copy(update={"runs": runs})).summary()))
    expect(page.locator("#others")).to_contain_text('ces.save(ces.load("episodes/')


def test_with_no_notion_of_success_the_page_speaks_of_returns(visit):
    page = visit(audit_page(presented(altered(total_reward=[0, 0, 0, 1, 1])).summary()))
    expect(page.locator("#failures h2")).to_have_text("Lower and higher returns")
    assert not re.search("fail|succe", page.locator("main").inner_text(), re.IGNORECASE)


def test_a_comparison_leads_with_what_was_judged_and_marks_what_failed(visit, audit):
    fallen = altered(total_reward=[-90.0] * 5, success=[False] * 5, readings=[{}] * 5)
    margins = {"stability": np.inf, "replay_error": np.inf}
    page = visit(ces.compare(audit, fallen, margins=margins).files()["comparison.html"])
    expect(page.locator("#verdict")).to_be_in_viewport()
    expect(page.locator("#verdict")).to_contain_text("the return, which fell from 154 to -90")
    assert page.locator(".failed").count() == 0
    strict = ces.compare(audit, fallen, margins=margins | {"return": 10})
    page = visit(strict.files()["comparison.html"])
    expect(page.locator("#verdict")).to_contain_text("Failed: return.")
    expect(page.locator("tr.failed")).to_contain_text("return FELL")
