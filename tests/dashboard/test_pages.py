import re
import shlex

import pytest
from selectolax.lexbor import LexborHTMLParser

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.counting.scope import Scope
from threadtone.answers.counting.totals import Count
from threadtone.answers.counting.trends import Trend
from threadtone.answers.subjects import save_subject
from threadtone.core.subjects import Subject
from threadtone.dashboard import comments, overview, subject, themes
from threadtone.dashboard.site import NAVIGATION
from threadtone.storage.comments.results import save_label
from threadtone.storage.counts.time_zone import set_time_zone
from threadtone.storage.searches import save_search

MARKUP = "<img/src=x>{{7*7}}\"'&amp;"


def get(client, path, status=200, **query):
    response = client.get(path, params=query or None, headers={"Accept": "text/html"})
    assert response.status_code == status, response.text
    return LexborHTMLParser(response.text)


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def total(client, path="/comments", **query):
    return int(get(client, path, **query).css_first("#total").attributes["data-total"])


@pytest.mark.parametrize(
    ("new_db_url", "filters"),
    [
        ("sqlite", ""),
        ("sqlite", "&platform=reddit&last=day&polarity=negative&confidence=0.7"),
        ("sqlite", "&subtext=yes&weigh=votes"),
        ("postgresql", "&saved=kettles&since=2026-03-02T07:10"),
    ],
    indirect=["new_db_url"],
)
def test_every_number_leads_to_as_many_comments(db, client, launch, filters):
    set_time_zone(db, "Asia/Kolkata")
    save_search(db, "kettles", "brewlark OR k2 -banal")
    save_search(db, "sour", "bad OR stale")
    pages = ("/?", "/subjects?", "/threads?", "/subject?subject=Brewlark&versus=Tinwick")
    pages += ("/findings?subject=Brewlark&versus=Tinwick", "/searches?saved=kettles&versus=sour")
    links = [link.attributes for path in pages for link in get(client, path + filters).css("a[data-count]")]
    claimed = {(link["href"], int(link["data-count"])) for link in links}
    assert len(claimed) > 20
    assert {(href, total(client, href)) for href, _ in claimed} == claimed


def test_the_pages_agree_with_the_views_after_edits_deletions_and_new_subjects(db, step, client, rows, launch):
    def agree():
        shown = [texts(row, "td") for row in get(client, "/subjects").css("table tr") if row.css("td")]
        counted = rows("SELECT subject, comments, authors, positive, negative FROM subject_totals")
        assert sorted(
            (name.split()[-1], *map(int, f"{n} {a} {split}".split())) for name, n, a, split, _ in shown
        ) == sorted(counted)

    agree()
    step.process([Comment(id="c1", platform="reddit", deleted=True)])
    step.process([Comment(id="c2", platform="reddit", text="Pan is bad", edited_at=60)])
    agree()
    for patterns in (("pan",), ("tin*",), ("brew*", "k*")):
        save_subject(db, Subject("Pan", patterns, parent="Brewlark"))
        step.analyze(range(1, 39))
        agree()


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({}, 38),
        ({"platform": "bluesky"}, 6),
        ({"community": "tea", "tag": "survey"}, 3),
        ({"last": "day"}, 12),
        ({"since": "2026-03-02T00:00", "until": "2026-03-03T00:00"}, 12),
        ({"since": "2026-03-02", "until": "2026-03-03"}, 12),
        ({"since": "2026-03-02", "last": "day"}, 12),
        ({"subtext": "sarcasm"}, 9),
        ({"confidence": 0.9}, 1),
        ({"subject": "brewlark", "polarity": "negative", "q": ""}, 12),
        ({"subject": "Brewlark", "spelling": "k2"}, 9),
        ({"unattributed": 1}, 1),
        ({"q": 'TINWICK "is good"'}, 5),
    ],
)
@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_each_filter_narrows_the_comments(client, launch, filters, count):
    assert total(client, **filters) == count


def test_a_subject_shows_its_themes_and_its_rivals_from_either_side(client, launch):
    page = get(client, "/subject", subject="Brewlark")
    assert sorted(names := texts(page, "#negative .theme h3")) == ["bad", "banal", "stale"]
    assert texts(page, "#negative .theme .heading > span") == ["4 comments · 4 authors"] * 3
    behind = get(client, page.css_first("#negative .theme .heading > span a").attributes["href"])
    assert texts(behind, "h1") == [f"Negative comments on Brewlark: {names[0]}"]
    assert texts(page, "#rivals td")[:3] == ["Tinwick", "0", "1"]
    assert texts(get(client, "/subject", subject="Tinwick"), "#rivals td")[:3] == ["Brewlark", "1", "0"]
    assert "Brewlark mood down 24 → 12 11 → 8 +100 → −100" in [
        " ".join(texts(row, "td")) for row in get(client, "/").css("tr")
    ]


def test_few_comments_give_a_wide_interval():
    assert Count(1, 1, 1, 0).interval(0) == pytest.approx((-0.73, 1), abs=0.01)
    assert Count(1000, 1000, 600, 400).interval(0) == pytest.approx((0.139, 0.260), abs=0.001)


@pytest.mark.parametrize(("sizes", "drawn"), [((80, 5, 4, 0), [1, 1, None, None]), ((3, 1, 0), [1, 1, None])])
def test_the_line_skips_a_thin_period_only_beside_busy_ones(sizes, drawn):
    trend = Trend("hour", [], [Count(size, size, size, 0) for size in sizes], 0)
    assert [trend.drawn(number)[0] for number in range(len(sizes))] == drawn


def test_a_thread_with_no_title_goes_by_its_post_until_that_is_deleted(step, client):
    step.process([Comment(id="p", text="Kettles, then"), Comment(id="r", thread_id="p", parent_id="p", text="Yes")])
    assert texts(get(client, "/threads"), "td")[0] == "Kettles, then"
    step.process([Comment(id="p", deleted=True)])
    assert texts(get(client, "/threads"), "td")[0] == "p"


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_quote_of_mock_praise_is_marked(db, step, client):
    step.process([Comment(id="1", text="tea is bad"), mocking := Comment(id="2", text="so safe")])
    opinion = Opinion(Span(0, 7, mocking.text), "positive", "negative", about="tea", topic="safety")
    save_label(db, mocking.platform, mocking.id, Analysis((opinion,)), "someone")
    assert sorted(texts(get(client, "/subject", subject="tea"), ".theme .quote")) == ["so safe ironic", "tea is bad"]


def test_paging_reaches_every_comment(client, launch, monkeypatch):
    monkeypatch.setattr(comments, "PAGE", 12)
    for path, count in (("/comments", 38), ("/comments?q=brewlark", 27)):
        seen = []
        while path:
            page = get(client, path)
            seen += [link.attributes["href"] for link in page.css(".comment .thread")]
            path = (older := page.css_first("[rel=next]")) and older.attributes["href"]
        assert len(seen) == len(set(seen)) == count


def test_search_marks_what_it_found_and_explains_what_it_cannot_read(step, client):
    step.process([Comment(id="1", text="ÜBEL, 太卡了 karma isn’t"), Comment(id="2", text="übel 卡 arm")])
    assert texts(get(client, "/comments", q="übel 卡 isn't OR ar* -arm"), ".sought") == ["ÜBEL", "卡", "isn’t"]
    refused = client.get("/comments", params={"q": "übel OR"})
    assert (refused.status_code, "OR needs a word" in refused.text) == (400, True)


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_threads_subjects_and_spellings_come_in_pages_and_can_be_found(db, client, step, rows, monkeypatch):
    for module, name in ((overview, "THREADS_PAGE"), (overview, "SUBJECTS_PAGE"), (subject, "SPELLINGS_PAGE")):
        monkeypatch.setattr(module, name, 2)
    names = ["Ash", "Birch", "Cedar", "Deal", "Elm"]
    step.process([Comment(id=name, title=f"On {name}", text=f"{name} is good") for name in names])

    def every(path, selector):
        page = get(client, path)
        following = page.css_first(f"{selector.split()[0] * selector.startswith('#')} [rel=next]")
        return texts(page, selector) + (every(following.attributes["href"], selector) if following else [])

    assert every("/threads", "td:first-child") == [f"On {name}" for name in names]
    assert every("/subjects", "td .name") == names
    assert every("/threads?find=CED", "td:first-child") + every("/subjects?find=ced", "td .name") == [
        "On Cedar",
        "Cedar",
    ]
    save_subject(db, Subject("Wood", tuple(names)))
    assert every("/subject?subject=Wood", "#spellings .chip") == names
    step.process([Comment(id=f"x{n}", text=f"Ash is poor{'abcdefghijkl'[n]}") for n in range(12)])
    monkeypatch.setattr(themes, "PAGE", 5)
    assert len(set(every("/subject?subject=Wood", "#threads td:first-child"))) == 17
    monkeypatch.setattr(subject, "_THEMES", 2)
    blamed = rows("SELECT DISTINCT theme FROM subject_opinions WHERE meant = 'negative' ORDER BY 1")
    assert len(blamed) > 2
    assert sorted(every("/subject?subject=Wood", "#negative h3")) == [name for (name,) in blamed]
    assert len(set(every("/themes", "#commonest h3"))) == 13


def test_a_thread_shows_who_wrote_and_what_each_later_page_and_deep_reply_answers(client, step, monkeypatch):
    monkeypatch.setattr(comments, "THREAD_PAGE", 6)
    step.process(
        [
            Comment(id=f"c{n}", parent_id=f"c{n - 1}" if n else None, author="ab"[n % 2], text=f"No {n}")
            for n in range(8)
        ]
    )
    page = get(client, "/thread", thread="c0", page=2)
    assert texts(page, "#above a") == ["No 2", "No 3", "No 4", "No 5"]
    assert "2 comments higher up" in page.text()
    poster, other = texts(page, ".author")
    assert re.fullmatch(r"Author \w{6} started the thread", poster)
    assert re.fullmatch(r"Author \w{6}", other)
    assert (texts(page, ".parent"), texts(page, ".deep")) == (["↑ Level 6", "↑ Level 7"], ["In reply to: No 6"])
    assert texts(get(client, page.css_first(".parent").attributes["href"]), ".chosen .text") == ["No 5"]


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_trend_can_be_had_by_the_hour_and_zoomed(client, launch):
    page = get(client, get(client, "/").css_first("#steps a").attributes["href"])
    assert (texts(page, "#trend h2"), len(page.css("[data-point]"))) == (["Net sentiment, by hour"], 71)
    day = get(client, get(client, "/", step="day").css(".zoom")[1].attributes["href"])
    assert texts(day, ".figures dd")[0] == "12"


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_polarity_does_not_follow_into_a_subjects_figures(client, launch):
    link = get(client, "/comments", polarity="negative", platform="reddit").css_first(".verdicts .name")
    assert re.fullmatch(r"/subject\?platform=reddit&subject=\w+", link.attributes["href"])


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_page_is_served_while_another_is_being_counted(site, client, launch):
    with site.select(Scope()):
        assert total(client) == 38


def test_a_link_to_a_comment_opens_the_page_of_the_thread_that_holds_it(client, launch, monkeypatch):
    monkeypatch.setattr(comments, "THREAD_PAGE", 5)
    assert texts(get(client, "/thread", on="reddit", thread="t", comment="c34"), ".chosen .text") == [
        "Brewlark is banal"
    ]


def test_empty_pages_say_what_to_do(db, client, step):
    assert all(get(client, path).css("h1") for path in NAVIGATION)
    assert f"threadtone analyze FILE --db {shlex.quote(db.name)}" in texts(get(client, "/"), ".empty")[0]
    step.process([Comment(id="1", text="tea is good")])
    assert "has a time" in texts(get(client, "/", tag=""), "#trend")[0]
    assert "clear them" in texts(get(client, "/", tag="absent", last="day"), ".empty")[0]


@pytest.mark.parametrize("year", [1970, 2099])
def test_one_wrong_date_changes_no_chart_mover_or_period(client, step, launch, year):
    def shown():
        pages = (get(client, "/"), get(client, "/subject", subject="Brewlark"))
        movers = texts(pages[0], "td .chip")
        return [texts(page, "#trend-table td") for page in pages], movers, total(client, last="day")

    before = shown()
    step.process([Comment(id="stray", text="Brewlark is good", created_at=f"{year}-01-01T00:00Z")])
    assert (shown(), before[1]) == (before, ["mood down"])
    assert total(client) == 39


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_chart_is_not_stretched_to_a_comment_years_from_the_rest(client, step, launch):
    before = texts(get(client, "/"), "#trend-table td")
    step.process([Comment(id="stray", text="Brewlark is good", created_at="2001-01-01T00:00Z")])
    assert texts(page := get(client, "/"), "#trend-table td") == before
    assert "2 comments" in texts(page, "#left-out")[0]


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("year", [2001, 2021])
def test_a_comment_years_from_a_short_burst_hides_no_mover(client, step, year):
    burst = [(f"2020-03-02T09:{minute:02}Z", "good" if minute < 20 else "bad") for minute in range(40)]
    dated = [*burst, (f"{year}-01-01T00:00Z", "good")]
    step.process([Comment(id=time, text=f"tea is {word}", created_at=time) for time, word in dated])
    assert texts(get(client, "/"), "td .chip") == ["mood down"]


def test_comments_from_any_year_are_counted(db, client, step):
    set_time_zone(db, "Pacific/Auckland")
    years = ("0001", "0002", "1969", "2026", "9998", "9999")
    step.process([Comment(id=year, text="tea is good", created_at=f"{year}-01-01T00:00Z") for year in years])
    assert texts(get(client, "/"), ".figures dd")[0] == "6"
    assert len(get(client, "/comments").css(".comment")) == 6


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/?since=yesterday", 422, "since"),
        ("/comments?page=0", 422, "page"),
        ("/subject?subject=%00", 404, "No opinion is about"),
        ("/subject", 404, "No opinion is about"),
        ("/thread?thread=absent", 404, "no such thread"),
    ],
)
@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_wrong_address_gets_a_page_that_says_why(client, path, status, message):
    assert message in texts(get(client, path, status), ".empty")[0]


def test_comments_and_their_fields_stay_text(db, step, client):
    fields = dict.fromkeys(("id", "platform", "community", "tag", "title"), MARKUP)
    step.process([Comment(text=f"{MARKUP} is {MARKUP}", url="javascript:alert(1)", created_at=60, **fields)])
    save_subject(db, Subject(MARKUP, (f"</textarea>{MARKUP}",)))
    for path in ("/", "/subjects", "/subject", "/threads", "/thread", "/comments"):
        page = get(client, path, subject=MARKUP, thread=MARKUP, on=MARKUP, platform=MARKUP, q=MARKUP)
        assert MARKUP in page.css_first("main").text()
        assert page.css("main img") == []
        assert not re.search('href="javascript', page.html)
    assert "<img" not in client.post("/try", json={"text": f"{MARKUP} is {MARKUP}", "parent": MARKUP}).text
