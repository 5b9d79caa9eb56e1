"""An audit and a comparison, as pages, in a notebook, as figures and as tables."""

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
