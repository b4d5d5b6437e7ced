"""A person as the judge of an audit, in Chromium."""

import re

import pytest
from audited import TRUTH, answer, feed, pks_of
from playwright.sync_api import expect

from threadtone import Comment
from threadtone.answers.auditing import draw_for
from threadtone.storage.audits.drawing import draw

pytestmark = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
expect.set_options(timeout=60_000)

KEYS = {"positive": "f", "negative": "a", "none": "n"}
LABELS = "SELECT stance, source, made_by FROM stance_labels"


def start(page, subject="Foldo"):
    page.goto(f"/audit?subject={subject}")
    page.get_by_label("Checking as").fill("someone")
    page.keyboard.press("Enter")


def judge(page, count):
    for _ in range(count):
        shown = page.locator(".judged .text").element_handle()
        page.keyboard.press(KEYS[TRUTH[shown.inner_text()][0]])
        shown.wait_for_element_state("hidden")


def width(page):
    return page.locator("#progress .interval i").bounding_box()["width"]


def test_keys_answer_a_draw_and_the_interval_narrows(page, db, step, rows):
    step.process(feed("a", 100))
    answer(db, pks_of(draw(db, "foldo", 60, seed=1)))
    page.goto("/subject?subject=Foldo")
    expect(page.locator("#checked")).to_contain_text("with 60 comments checked")
    expect(page.locator("#checked table")).to_contain_text("price")
    page.get_by_role("link", name="Check some comments").click()
    before = width(page)
    page.get_by_label("How many comments").fill("30")
    page.get_by_role("button", name="Draw").click()
    expect(page.locator("#left")).to_have_text("30 left")
    start(page)
    judge(page, 30)
    expect(page.locator("#progress")).to_contain_text("with 90 comments checked")
    assert width(page) < 0.8 * before
    given = rows("SELECT text, stance FROM stance_labels WHERE made_by = 'someone'")
    assert [stance for _, stance in given] == [TRUTH[text][0] for text, _ in given]
    expect(page.get_by_role("button", name="Draw")).to_be_visible()


def test_a_comment_stands_in_its_thread_and_an_answer_can_be_undone(page, db, step, rows):
    texts = ["<b>Foldo</b> is out", "Foldo is good", "<img src=x onerror=alert(1)> not for me"]
    step.process(
        [Comment(id=str(n), parent_id=str(n - 1) if n else None, thread_id="0", text=t) for n, t in enumerate(texts)]
    )
    draw(db, "foldo", 3)
    start(page)
    while (shown := page.locator(".judged .text").element_handle()).inner_text() != texts[2]:
        page.keyboard.press("s")
        shown.wait_for_element_state("hidden")
    expect(page.locator(".above .text")).to_have_text(texts[:2])
    page.keyboard.press("m")
    expect(page.locator("#progress")).to_contain_text("1 comment checked")
    assert rows(LABELS) == [("neutral", "person", "someone")]
    page.keyboard.press("u")
    expect(page.locator("#progress")).to_contain_text("0 comments checked")
    expect(page.locator(".judged")).to_have_text(texts[2])
    assert rows(LABELS) == []


def test_an_answer_to_a_comment_that_was_edited_meanwhile_is_asked_again(page, db, step, rows):
    step.process([Comment(id="1", text="Foldo is good")])
    draw_for(db, "Foldo", 1)
    start(page)
    expect(page.locator(".judged")).to_have_text("Foldo is good")
    step.process([Comment(id="1", text="Foldo is bad", edited_at="2026-03-01")])
    page.keyboard.press("f")
    expect(page.locator("#fault")).to_contain_text("edited meanwhile")
    expect(page.locator(".judged")).to_have_text("Foldo is bad")
    assert rows(LABELS) == []
    page.keyboard.press("a")
    expect(page.locator("#progress")).to_contain_text("1 comment checked")
    assert rows(LABELS) == [("negative", "person", "someone")]


def test_a_subjects_page_gives_the_estimate_of_its_period(client, db, step):
    step.process(feed("a", 100) + feed("b", 40, day=9))
    answer(db, pks_of(draw(db, "foldo", 140)))

    def checked(**filters):
        return re.findall(
            r"with (\d+) comments checked", client.get("/subject", params={"subject": "Foldo"} | filters).text
        )

    assert [checked(), checked(last="week"), checked(until="2026-03-05")] == [["140"], ["40"], ["100"]]
    assert checked(polarity="negative") == []
