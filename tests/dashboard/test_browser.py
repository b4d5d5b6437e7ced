"""The pages in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from threadtone import Analysis, Comment
from threadtone.dashboard.site import NAVIGATION
from threadtone.storage.comments.results import save_label
from threadtone.storage.searches import save_search

pytestmark = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
expect.set_options(timeout=60_000)


def select(page, words):
    page.locator("#editor textarea").evaluate(
        "(field, text) => field.setSelectionRange(field.value.indexOf(text), field.value.indexOf(text) + text.length)",
        words,
    )


def test_filters_stay_in_the_address_down_to_a_comments_source(page, launch):
    page.goto("/")
    page.get_by_text("Filters").click()
    page.get_by_label("Platform").select_option("bluesky")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(re.compile(r"/\?platform=bluesky$"))
    page.get_by_role("link", name="Brewlark", exact=True).first.click()
    page.locator("#negative").get_by_role("link", name="2 comments").click()
    expect(page.locator(".comment .text")).to_have_text(
        ["Brewlark is stale and Tinwick is fine /s", "Brewlark is stale"]
    )
    page.locator(".comment .thread").first.click()
    expect(page.locator(".chosen").get_by_role("link", name="Source")).to_have_attribute(
        "href", "https://example.com/35"
    )


def test_a_click_on_the_chart_opens_that_periods_comments(page, launch):
    page.goto("/subject?subject=Brewlark")
    page.locator(".chart .u-over").first.click(position={"x": 3, "y": 50})
    expect(page).to_have_url(re.compile("/comments.*since=2026-03-01T18"))
    expect(page.locator(".comment")).to_have_count(2)


def test_a_new_comment_arrives_with_no_reload(page, step):
    page.goto("/")
    page.evaluate("window.sameDocument = true")
    step.process([Comment(id="1", text="Newcomer is here", created_at="2026-03-01T00:00Z")])
    expect(page.locator("#feed")).to_contain_text("Newcomer is here")
    expect(page.locator("canvas")).to_have_count(2)
    expect(page.locator("[name=platform] option")).to_have_text(["All", "unknown"])
    assert page.evaluate("window.sameDocument")


def test_a_correction_by_selecting_words_keeps_offsets_after_emoji_and_line_ends(page, step, rows):
    step.process([Comment(id="1", text="👩‍🔧\r\ntea is good, Mum 讨厌 the lid")])
    page.goto("/thread?thread=1")
    page.get_by_role("button", name="Correct").click()
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Add opinion").click()
    expect(page.locator("#editor output")).to_contain_text("First select")
    for words, button in ((" 讨厌 ", "Add opinion"), ("lid", "Set the target"), ("Mum", "Set the holder")):
        select(page, words)
        page.get_by_role("button", name=button).click()
    page.get_by_label("Worded as").select_option("negative")
    page.get_by_label("About").fill("Brewlark")
    page.get_by_label("Sarcasm").select_option("yes")
    page.get_by_label("Your name").fill("someone")
    page.keyboard.press("Enter")
    expect(page.locator(".comment")).to_contain_text("Checked by someone")
    expect(page.locator(".arcs text")).to_have_text(["target", "holder"])
    assert rows("SELECT holder, target, expression, meant, subject, sarcasm, made_by FROM opinion_facts") == [
        ("Mum", "lid", "讨厌", "negative", "Brewlark", 1, "someone")
    ]
    expect(page.get_by_role("button", name="Correct")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".comment")).to_contain_text("Checked by someone")
    assert rows("SELECT source, expression FROM opinion_facts") == [("person", "good,")]


def test_words_can_be_selected_by_keyboard_but_not_changed(page, step):
    step.process([Comment(id="0", text="Any good?"), Comment(id="1", parent_id="0", text="Meh really")])
    page.goto("/thread?thread=0")
    page.get_by_role("button", name="Correct").last.press("Enter")
    expect(page.locator("#editor .context")).to_have_text("In reply to: Any good?")
    typing = page.context.new_cdp_session(page)
    typing.send("Input.imeSetComposition", {"text": "ni", "selectionStart": 2, "selectionEnd": 2})
    typing.send("Input.insertText", {"text": "你"})
    page.keyboard.press("Control+Home")
    expect(page.locator("#editor textarea")).to_be_focused()
    for key in ("x", *["Shift+ArrowRight"] * 3, "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("[data-role=expression] b")).to_have_text("Meh")
    expect(page.locator("#editor textarea")).to_have_value("Meh really")
    for answer, is_open in (("dismiss", True), ("dismiss", True), ("accept", False)):
        page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        page.keyboard.press("Escape")
        expect(page.locator("#editor")).to_be_visible(visible=is_open)


def test_the_editor_gives_an_opinion_another_topic_or_none(page, rows, step):
    step.process([Comment(id="1", text="tea is bad and milk is odd and jam is stale")])
    page.goto("/thread?on=unknown&thread=1&comment=1")
    page.get_by_role("button", name="Correct").click()
    topics = page.get_by_label("Topic")
    topics.nth(0).fill("Taste")
    topics.nth(1).fill("")
    page.get_by_label("Your name").fill("someone")
    page.get_by_role("button", name="Save correction").click()
    expect(page.locator(".verdicts").first).to_contain_text("on Taste")
    assert dict(rows("SELECT expression, theme FROM subject_opinions")) == {
        "bad": "Taste",
        "odd": None,
        "stale": "stale",
    }


def test_subjects_and_themes_are_edited_on_the_page(page, rows, launch):
    page.goto("/subjects")
    page.get_by_label("Add Tinwick to the form").click()
    expect(page.locator(".taken")).to_contain_text("takes Tinwick")
    page.get_by_label("Name", exact=True).fill("Pots")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Pots").click()
    page.get_by_label("Counts towards").fill("Pots")
    page.locator("#spellings").get_by_role("button", name="Save").click()
    expect(page.locator("#spellings output")).to_contain_text("under itself")
    theme = page.locator("#positive .theme").first
    theme.get_by_text("Rename or join").click()
    theme.get_by_role("textbox").fill("Adequate")
    page.keyboard.press("Enter")
    expect(theme.locator("h3")).to_have_text("Adequate")
    page.get_by_role("link", name="Topics", exact=True).click()
    page.get_by_label("Name", exact=True).fill("<i>Age</i>")
    page.get_by_label("Keywords").fill("mouldy, stal*")
    page.get_by_label("Examples").fill("Tea is baked")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#commonest h3")).to_have_text(["good", "<i>Age</i>", "Adequate"])
    page.get_by_role("button", name="Undo its name").click()
    expect(page.locator("#changed h3")).to_have_text(["<i>Age</i>"])
    page.get_by_role("button", name="Remove topic").click()
    expect(page.locator("#commonest h3")).to_have_text(["good", "fine", "bad", "banal", "stale"])
    page.locator("#done").get_by_role("button", name="Undo").click()
    expect(page.locator("#done")).to_contain_text("Undone: The topic “<i>Age</i>” is removed")
    expect(page.locator("#changed h3")).to_have_text(["<i>Age</i>"])
    page.goto("/thread?on=reddit&thread=t")
    page.get_by_label("Default subject").fill("Pots")
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    assert rows("SELECT subject FROM opinion_facts WHERE expression = 'meh'") == [("Pots",)]


def test_a_text_is_tried_with_its_parent(page, model):
    page.goto("/try")
    page.get_by_label("Comment").fill("tea is good /s")
    page.get_by_label("replies to").fill("It leaked again")
    page.get_by_role("button", name="Analyse").click()
    expect(page.locator(".subtext")).to_contain_text(re.compile("It leaked again.*sarcasm 90%", re.DOTALL))
    expect(page.locator(".arcs text")).to_have_text("target")
    assert model.seen[0].parent == "It leaked again"


def test_an_arc_between_two_lines_runs_between_them(page, step):
    step.process([Comment(id="1", text=f"{'word ' * 4}{'t' * 12} is {'W' * 15} and so on")])
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/thread?thread=1")
    above, below = (page.locator(f".tree {span}").bounding_box() for span in (".target", ".expression"))
    top, bottom = page.locator(".arcs path").first.evaluate(
        "(arc) => [arc.getBoundingClientRect().top, arc.getBoundingClientRect().bottom]"
    )
    assert above["y"] + above["height"] - 2 <= top < bottom <= below["y"] + 2


def test_no_page_scrolls_sideways_on_a_phone(db, page, step, launch):
    for name in ("W" * 60, "Other"):
        save_search(db, name, f"good OR {name}")
    step.process([Comment(id="long", platform="reddit", thread_id="t", text=f"{'W' * 40} is {'W' * 300}")])
    page.set_viewport_size({"width": 360, "height": 700})
    compared = (f"/{name}?subject=Brewlark&versus=Tinwick" for name in ("subject", "findings"))
    for path in (*NAVIGATION, *compared, f"/searches?saved=other&versus={'W' * 60}", "/thread?on=reddit&thread=t"):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert (path, page.evaluate("document.documentElement.scrollWidth")) == (path, 360)


def test_a_blind_label_is_made_and_then_adopted_from_the_review_queue(db, page, step, rows):
    step.process([Comment(id="1", text="tea is good")])
    save_label(db, "unknown", "1", Analysis(), "other (blind)")
    page.goto("/review")
    page.get_by_role("link", name="Label blind").click()
    page.get_by_label("Labelling as").fill("voter")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Label", exact=True).click()
    expect(page.get_by_label("Your name")).to_have_value("voter")
    select(page, "is good")
    page.get_by_role("button", name="Add opinion").click()
    page.get_by_role("button", name="Save label").click()
    expect(page.get_by_label("About")).to_be_focused()
    page.get_by_label("It names no subject").check()
    page.get_by_role("button", name="Save label").click()
    page.get_by_role("link", name="Decide (1)").click()
    page.get_by_label("Deciding as").fill("judge")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Adopt").last.click()
    expect(page.locator(".empty")).to_contain_text("Nothing to decide")
    assert rows("SELECT made_by, expression FROM opinion_facts") == [("judge", "is good")]


@pytest.mark.parametrize("script", ["editor.js", "requests.js"])
def test_no_click_is_lost_while_a_script_is_on_its_way(page, step, script):
    step.process([Comment(id="1", text="tea is good")])
    page.route(f"**/{script}", lambda route: (page.wait_for_timeout(1_500), route.continue_()))
    page.goto("/review?round=single", wait_until="commit")
    page.locator("[data-action=correct]").click()
    expect(page.locator("#editor")).to_be_visible()
