"""From a file to a report in Chromium, by two people at once, on PostgreSQL, with three time zones in play."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from threadtone.storage.counts.time_zone import set_time_zone

pytestmark = pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
expect.set_options(timeout=60_000)

START = datetime(2026, 3, 1, 18, 30, tzinfo=UTC)


def feed():
    """For three days Brewlark is good, and from midnight in Kolkata on 5 March its lid leaks."""
    texts = ["Brewlark is good"] * 18 + ["Brewlark is leaky at the lid"] * 18
    rows = [(text, 4 * n, 100 if n == 0 else 1) for n, text in enumerate(texts)]
    rows += [("Tinwick is good", 8 * n, 1) for n in range(6)]
    lines = (
        f"{n},{text},{START + timedelta(hours=hours):%FT%TZ},{score}" for n, (text, hours, score) in enumerate(rows)
    )
    Path("kettles.csv").write_text("\n".join(["id,text,created_at,score", *lines]))
    return "kettles.csv"


def save_search(page, words, name):
    page.goto("/comments")
    page.get_by_label("Words to find").fill(words)
    page.keyboard.press("Enter")
    page.get_by_label("A name for these words").fill(name)
    page.get_by_role("button", name="Save search").click()


def test_one_imports_and_reports_while_the_other_watches_and_follows_a_search(db, new_tab):
    set_time_zone(db, "Asia/Kolkata")
    first, second = new_tab(timezone_id="America/Los_Angeles"), new_tab(timezone_id="Pacific/Auckland")
    second.goto("/")
    first.goto("/")
    first.wait_for_selector("html[data-listening]")
    first.locator(".drop input").set_input_files(feed())
    expect(first.locator("#preview")).to_contain_text("2 Mar 2026, 00:00")
    first.get_by_role("button", name="Import and analyse").click()
    expect(second.locator(".figures dd").first).to_have_text("42")

    save_search(second, "lid OR drip*", "Leaks")
    expect(second.locator("#saved td.n").first).to_have_text("18")
    save_search(first, "tinwick", "leaks")
    expect(first.locator("main output")).to_contain_text("Leaks is saved as “lid OR drip*”")
    first.get_by_label("A name for these words").fill("Rival")
    first.get_by_role("button", name="Save search").click()
    first.get_by_role("link", name="Leaks").click()
    first.get_by_label("Compare with").select_option("Rival")
    first.get_by_role("button", name="Compare").click()
    expect(first.locator(".figures dt + dd")).to_have_text(["18", "−100", "6", "+100"])
    second.get_by_label("Remove Leaks").click()
    second.locator("#done", has_text="is removed").get_by_role("button", name="Undo").click()
    expect(second.locator("#saved .name")).to_have_text(["Leaks", "Rival"])

    second.goto("/subject?subject=Brewlark&step=day")
    expect(second.locator("#turns")).to_contain_text("The mood fell from +100 to −100 around 5 Mar 2026.")
    chart = second.locator(".chart .u-over").first
    width = chart.bounding_box()["width"]
    chart.drag_to(chart, source_position={"x": width * 0.4, "y": 50}, target_position={"x": width * 0.6, "y": 50})
    second.wait_for_url("**/subject?*since=2026-03-04T00%3A00*")
    second.locator(".figures dd a").first.click()
    expect(second.locator(".comment")).to_have_count(12)

    first.goto("/subject?subject=Brewlark")
    first.get_by_role("link", name="by its votes").click()
    expect(first.locator("#positive .theme .heading > span")).to_have_text("18 comments · 117 votes")
    first.get_by_role("link", name="Findings").click()
    first.get_by_label("Compare with").fill("Tinwick")
    first.keyboard.press("Enter")
    expect(first.locator("#topics td")).to_have_text(["good", "+100 of 117", "+100 of 6", "leaky", "−100 of 18", "–"])
    expect(first.locator("#voices td").nth(2)).to_have_text("86%")
    expect(first.locator("#turn-1")).to_contain_text("Blame for leaky")
    with first.expect_download() as saved:
        first.get_by_role("button", name="Download report").click()
    (report := new_tab()).set_content(saved.value.path().read_text(encoding="utf-8"))
    expect(report.locator("h1")).to_have_text("Brewlark against Tinwick")
    expect(report.locator("#opening")).to_contain_text("The mood fell around 5 Mar 2026: from +100 to −100")
