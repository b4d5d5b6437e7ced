"""A report on an invented feed whose story is known: Brewlark's lids start to leak, and Tinwick is the quieter one."""

import json
import re
import socketserver
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from itertools import count
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from fastapi.testclient import TestClient
from loopback.judge import Judge, completion
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser as Page

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.subjects import save_subject
from threadtone.core.stance_labels import StanceLabel
from threadtone.core.subjects import Subject
from threadtone.core.topics import TOPIC_SIZE, topic_codes
from threadtone.dashboard import findings
from threadtone.dashboard.app import create_app
from threadtone.dashboard.guard import Access
from threadtone.dashboard.site import Site
from threadtone.storage.counts.time_zone import set_time_zone
from threadtone.storage.labels.stances import Reading, save_readings

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
VERDICTS = {
    "sturdy": ("positive", "build quality"),
    "quiet": ("positive", "noise"),
    "loud": ("negative", "noise"),
    "leaky": ("negative", "lid"),
}
NASTY = "<script>alert(1)</script> <img src=x> [a](http://127.0.0.1/b) ![c](d) **e** `f` | @all &amp; www.example.com"
QUOTED = "<script>alert(1)</script> <img src=x> [a]((link) ![c](d) **e** `f` | @all &amp; (link)"

HOURS = "SELECT votes, net_by_votes FROM subject_hour_votes WHERE subject = 'Brewlark' ORDER BY hour"

sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


class Reader:
    """`X is leaky`, `X is quiet beside Y`. `Please` makes a request, `broke` a problem, and `?` a question."""

    version = "scripted"

    def pipe(self, passages):
        for text in (passage.text for passage in passages):
            found = re.finditer(rf"(\w+) is (?:not ')?({'|'.join(VERDICTS)})(?: beside (\w+))?", text)
            opinions = tuple(
                Opinion(Span(*each.span(2), each[2]), side, side, None, None, each[1], each[3], sure, topic)
                for each in found
                for side, topic in [VERDICTS[each[2]]]
                for sure in [0.99 if "Sure" in text else 0.75]
            )
            intents = {"request": "Please" in text, "problem": "broke" in text, "question": "?" in text}
            names = tuple(set(re.findall("Brewlark|Tinwick|K2", text)))
            yield Analysis(opinions, names=names, **{name: 0.9 * has for name, has in intents.items()})


@pytest.fixture
def model():
    return Reader()


@pytest.fixture
def write(step, db_url, monkeypatch):
    """`write((day, times, text, fields), ...)` stores each text that often, by new authors."""
    monkeypatch.setenv("THREADTONE_DB", db_url)
    numbers = count()

    def store(*lots):
        usual = {"platform": "forum", "thread_id": "kettles"}
        step.process(
            [
                Comment(
                    **usual | {"id": f"c{n}", "author": f"a{n}", "url": f"https://example.com/{n}"} | dict(*fields),
                    text=f"{text} Kettle {n}.",
                    created_at=None if day is None else START + timedelta(days=day, minutes=n % 60),
                )
                for day, times, text, *fields in lots
                for n in [next(numbers) for _ in range(times)]
            ]
        )

    return store


@pytest.fixture
def feed(write):
    recall = {"thread_id": "recall"}
    write(
        (4, 1, "Read on.", recall | {"id": "recall", "title": "The lids"}),
        *[(day, 6, "Brewlark is sturdy.") for day in range(4)],
        *[(day, 2, "Brewlark is loud.") for day in range(8)],
        *[(day, 6, "Brewlark is leaky, and it broke.", recall | {"score": 2}) for day in range(4, 8)],
        (1, 6, "Tinwick is quiet."),
        (2, 3, "Tinwick is quiet beside Brewlark."),
        (3, 1, "Please sell a red Brewlark.", {"score": 500}),
        (1, 3, "Does the K2 lid fit a Brewlark?"),
        (1, 1, "K2 is quiet."),
        (None, 1, "Brewlark is sturdy.", {"score": 12}),
    )


@pytest.fixture
def report(cli):
    def run(*arguments):
        cli("report", "brewlark", "--out", "report.html", *arguments)
        return Page(Path("report.html").read_text(encoding="utf-8"))

    return run


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


def table(page, selector):
    return [texts(row, "td") for row in page.css(f"{selector} tbody tr")]


def test_a_reader_learns_the_complaints_the_turn_the_rivals_lead_and_the_wishes(db, feed, report, rows):
    set_time_zone(db, "Asia/Shanghai")
    page = report("--against", "tinwick")
    assert texts(page, "h1, body > header p") == [
        "Brewlark against Tinwick",
        "What people think · 1 Mar 2026 to 8 Mar 2026 (Asia/Shanghai)",
    ]
    assert texts(page, ".figures dt + dd") == ["−23", "65", "72", "−60"]
    assert texts(page, "#opening li") == [
        "The mood fell around 5 Mar 2026, 20:00: from +50 to −100. Among the stances, praise for build quality went "
        "from 75% to 0% and blame for lid from 0% to 75%.",
        "Complaints: lid (24 authors) and noise (16).",
        "Praise: build quality (25 authors).",
        "Against Tinwick: Tinwick wins on noise. Where the two are compared outright, Tinwick is preferred in 3 "
        "comments and Brewlark in 0.",
        "Requests: 1.",
        "Problems: 24, with 24 on lid (new).",
        "Questions: 3, with 3 naming K2.",
    ]
    [turn] = texts(page, "#trend article")
    assert "The lids (24 stances, net −100)" in turn
    assert (len(page.css("svg .turn")), "leaves out 1 stance" in page.text()) == (1, True)
    assert table(page, "#rivals") == [
        ["Brewlark", "72", "89%", "65", "−23 (−78 to +34)"],
        ["Tinwick", "9", "11%", "9", "+100 (+21 to +100)"],
        ["Noise", "−100 of 16", "+100 of 9"],
        ["Build quality", "+100 of 25", "–"],
        ["Lid", "−100 of 24", "–"],
    ]
    assert table(page, "#threads") == [["The lids", "24", "−100", "48"], ["kettles", "41", "+22", "12"]]
    assert "red Brewlark" in page.css_first("#wants").text()
    assert len(set(quotes := texts(page, "blockquote"))) == len(quotes)

    own = "WHERE subject = 'Brewlark'"
    assert rows(f"SELECT COUNT(*) FROM subject_mentions {own}") == [(72,)]
    assert rows(f"SELECT votes, net_by_votes FROM subject_votes {own}") == [(60, -0.6)]
    assert rows(f"SELECT theme, comments, net FROM subject_topics {own} AND theme = 'noise'") == [("noise", 16, -1)]
    assert rows("SELECT subject, intent, theme, comments FROM intent_topics") == [("Brewlark", "problem", "lid", 24)]
    assert rows("SELECT DISTINCT subject, rival, theme FROM comparisons") == [("Tinwick", "Brewlark", "noise")]


def test_the_findings_page_leads_to_its_comments_and_the_button_gives_the_report(db, feed):
    client = TestClient(create_app(Site(db, None), Access()), "http://127.0.0.1")
    page = Page(client.get("/findings?subject=Brewlark").text)
    claimed = {(link.attributes["href"], link.attributes["data-count"]) for link in page.css("a[data-count]")}
    kinds = [re.findall(r"(voicing|rival|mentioning|theme|naming)=", href) for href, _ in claimed]
    assert all(
        each in kinds for each in (["voicing", "theme"], ["voicing", "naming"], ["rival", "theme"], ["mentioning"])
    )
    for href, number in claimed:
        assert Page(client.get(href).text).css_first("#total").attributes["data-total"] == number, href
    assert "mood fell from +50 to −100" in Page(client.get("/subject?subject=Brewlark").text).css_first("#turns").text()
    saved = client.get("/report?subject=Brewlark&versus=Tinwick&since=2026-03-05&polarity=positive")
    assert saved.headers["Content-Disposition"] == "attachment; filename*=UTF-8''Brewlark.html"
    assert texts(Page(saved.text), "h1, .figures dt + dd")[:3] == ["Brewlark against Tinwick", "−100", "32"]


def test_topics_and_trends_are_weighed_by_votes_on_the_pages_as_in_the_views(db, feed, write, report, rows):
    write((0, 1, "Brewlark is loud. Brewlark is loud. Brewlark is quiet.", {"score": 100}))
    write((0, 1, "Brewlark is loud.", {"score": -7}))
    client = TestClient(create_app(Site(db, None), Access()), "http://127.0.0.1")
    page = Page(client.get("/subject?subject=Brewlark&weigh=votes&step=day").text)
    assert texts(page, "#negative h3, #negative .heading > span a") == [
        *("noise", "18 comments", "100 votes"),
        *("lid", "24 comments", "48 votes"),
    ]
    drawn = [json.loads(row.attributes["data-point"])[2:4] for row in page.css("[data-point]")]
    days = rows("SELECT votes, net_by_votes FROM subject_day_votes WHERE subject = 'Brewlark' ORDER BY day")
    assert [(votes, line[0]) for votes, line in drawn if votes] == days == rows(HOURS)
    assert days[1:] == [(12, -1)] * 4
    listed = Page(client.get(page.css_first(".figures dd a").attributes["href"]).text)
    assert "100 votes" in listed.css_first(".comment").text()
    page = Page(client.get("/findings?subject=Brewlark&weigh=votes").text)
    assert texts(page, "#topics td:nth-child(-n+2)")[1::2] == ["0 of 100", "−100 of 48", "+100 of 12"]
    topics = rows("SELECT theme, votes, net_by_votes FROM subject_topic_votes WHERE subject = 'Brewlark' ORDER BY 2")
    assert topics == [("build quality", 12, 1), ("lid", 48, -1), ("noise", 100, 0)]
    assert "the order is noise (100) and lid (48)." in report().css_first("#complaints").text()


@sqlite
def test_the_lists_of_findings_come_in_pages(db, feed, write, monkeypatch):
    write((5, 3, "Brewlark is loud, and it broke."))
    for name in ("TOPICS", "GROUPS", "THREADS"):
        monkeypatch.setattr(findings, name, 1)
    client = TestClient(create_app(Site(db, None), Access()), "http://127.0.0.1")

    def every(part, path="/findings?subject=Brewlark"):
        page = Page(client.get(path).text)
        following = page.css_first(f"{part} [rel=next]")
        return texts(page, f"{part} td:first-child") + (every(part, following.attributes["href"]) if following else [])

    assert every("#topics") == ["noise", "build quality", "lid"]
    assert every("#problem") == ["on lid rising", "on noise new"]
    assert every("#voted") == ["The lids", "kettles"]


def test_turns_are_exported_as_rows(db, feed, cli):
    set_time_zone(db, "Asia/Shanghai")
    for name in ("turns.jsonl", "turns.parquet"):
        cli("export", name, "--view", "subject_turns")
    [turn] = map(json.loads, Path("turns.jsonl").read_text().splitlines())
    told = [turn[name] for name in ("subject", "kind", "at", "net_before", "net_after", "comments_after")]
    assert told == ["Brewlark", "mood", "2026-03-05T12:00:00+00:00", 0.5, -1, 32]
    assert [(each["theme"], each["after"]) for each in turn["topics"]] == [("build quality", 0), ("lid", 24)]
    assert turn["threads"][0] == {"platform": "forum", "thread": "recall", "title": "The lids", "comments": 24}
    assert "Wrote 0 rows" in cli("export", "a.csv", "--view", "subject_turns", "--since", "2026-03-06").stdout


@sqlite
def test_a_period_is_held_against_the_one_before_and_an_empty_one_says_so(feed, report):
    page = report("--since", "2026-03-05", "--until", "2026-03-09")
    assert texts(page, ".figures dt + dd")[:2] == ["−100", "32"]
    assert "the net was +50, of 32 stances. The change is more than chance" in page.text()
    assert ("sturdy" in page.text(), texts(page, "#wants .badge")) == (False, ["new"])
    assert texts(report("--since", "2026-04-01"), "main") == ["No comment takes a stance on Brewlark in this period."]


def test_a_childs_mentions_count_for_its_parent(db, write, report, rows):
    write((0, 1, "Brewlark is loud."), (0, 2, "I own a K2."), (0, 1, "The K2 is a Brewlark."))
    save_subject(db, Subject("K2", parent="Brewlark"))
    assert texts(report(), ".figures dt + dd")[1:3] == ["1", "4"]
    assert rows("SELECT subject, COUNT(*) FROM subject_mentions GROUP BY 1 ORDER BY 1") == [("Brewlark", 4), ("K2", 3)]


@sqlite
def test_quotes_go_by_checks_sureness_and_votes_and_are_never_questions_or_rejected_views(db, write, report, rows):
    write(
        (0, 1, "Sure, Brewlark is not 'loud'.", {"score": 900}),
        (0, 1, "Sure that Brewlark is loud?", {"score": 900}),
        (0, 1, "Plain: Brewlark is loud."),
        (0, 1, "Voted: Brewlark is loud.", {"score": 5}),
        (0, 1, "Sure: Brewlark is loud."),
        (0, 1, "Sure but voted down: Brewlark is loud.", {"score": -4}),
    )

    def quoted():
        return [each.partition(":")[0] for each in texts(report(), "#complaints blockquote")]

    assert quoted() == ["Sure", "Voted"]
    [(pk, text)] = rows("SELECT pk, text FROM comments WHERE text LIKE 'Plain%'")
    save_readings(db, [Reading(pk, text, StanceLabel("Brewlark", "negative", ("-noise",)), "person", "Ann")])
    assert quoted() == ["Plain", "Sure"]
    assert "has checked 1 of the 6 stances" in report().text()


@sqlite
def test_an_opinion_that_is_unlike_its_topic_is_not_quoted(write, report, model, monkeypatch):
    rng, read = np.random.default_rng(0), model.pipe
    usual, noise = rng.normal(size=(2, TOPIC_SIZE))

    def pipe(passages):
        for passage, analysis in zip(passages := list(passages), read(passages), strict=True):
            vector = usual + 0.2 * rng.normal(size=TOPIC_SIZE) + noise * ("hums" in passage.text)
            code = topic_codes(vector[None].astype(np.float32))[0]
            yield replace(analysis, opinions=(replace(analysis.opinions[0], topic_code=code),))

    monkeypatch.setattr(model, "pipe", pipe)
    write((0, 100, "K2 is sturdy."), (0, 20, "Sure, Brewlark is loud."), (0, 5, "It hums: Brewlark is loud."))
    assert [each[:7] for each in texts(report(), "#complaints blockquote")] == ["It hums"] * 2


@sqlite
def test_a_doubtful_opinion_is_quoted_only_if_its_sentence_names_the_subject(write, report, model, monkeypatch):
    def pipe(passages):
        for text in (passage.text for passage in passages):
            loud = Span(at := text.index("loud"), at + 4, "loud")
            yield Analysis((Opinion(loud, "negative", "negative", about="Brewlark", confidence=0.5, topic="noise"),))

    monkeypatch.setattr(model, "pipe", pipe)
    write((0, 2, "I had a Brewlark. This one is loud."))
    assert "None of these is clear enough to quote" in report().css_first("#complaints").text()
    write((0, 1, "My Brewlark is loud."))
    assert texts(report(), "#complaints blockquote")[0].startswith("My Brewlark is loud.")


@sqlite
def test_an_audit_corrects_the_headline(db, write, report, cli, jsonl):
    write((0, 40, "Brewlark is sturdy."))
    drawn = map(json.loads, cli("audit", "Brewlark", "--draw", 40).stdout.splitlines())
    cli("labels", "import", jsonl(*(each | {"stances": {"Brewlark": "negative"}} for each in drawn)))
    page = report()
    assert texts(page, ".figures dd")[:2] == ["−100", "between −100 and −100"]
    assert "an audit, in which 40 comments drawn at random were checked" in page.text()
    cli("searches", "save", "kettles", "kettle")
    assert "corrected by an audit" not in report("--saved", "kettles").text()


@sqlite
def test_a_burst_is_a_turn_of_the_volume_with_its_thread(write, report):
    write(*[(day, 2, "Brewlark is loud.") for day in range(5)], (5, 40, "Brewlark is leaky.", {"thread_id": "lids"}))
    [turn] = texts(report(), "#trend article")
    assert turn.startswith("1 The talk rose from 2 to 960 stances a day Around 6 Mar 2026, 12:00")
    assert "blame for lid went from 0% to 100%. It was led by this thread: lids (40 stances, net −100)" in turn


@sqlite
def test_comments_stay_text_and_nothing_is_loaded(write, report, cli):
    fields = {"id": "kettles", "title": f"1. {NASTY}", "url": "javascript:alert(1)", "community": "# <b>x</b>\n---"}
    write((0, 1, f"Brewlark is loud, {NASTY}\u202e.", fields), (3, 1, "Brewlark is sturdy."))
    cli("report", "Brewlark", "--out", "report.md")
    rendered = MarkdownIt("commonmark").enable("table").render(Path("report.md").read_text(encoding="utf-8"))
    for page in (report(), Page(rendered)):
        assert page.css("script, img, link, iframe, code, hr, [src]") == []
        assert {link.attributes["href"] for link in page.css("a:not([href^='#'])")} == {"https://example.com/1"}
        assert QUOTED in texts(page, "blockquote")[0]
        assert f"1. {NASTY}"[:100] in page.css("table")[-1].text()
        assert not re.search(r"url\(|@import|\u202e", page.html)


@sqlite
def test_bad_input_is_explained_and_writes_nothing(write, cli):
    write((0, 1, "Brewlark is loud."))
    for arguments, message in [
        (["Brewlork"], "Did you mean Brewlark?"),
        (["Brewlark", "--against", "BREWLARK"], "counts as Brewlark itself"),
        (["Brewlark", "--out", "report.pdf"], "End the name with .html or .md"),
        (["Brewlark", "--out", "absent/report.md"], "Cannot write absent/report.md"),
        (["Brewlark", "--send"], "Set report_urls"),
    ]:
        assert message in cli("report", *arguments, code=1).stderr
    assert [path for path in Path().iterdir() if ".db" not in path.name] == []
    assert "to Brewlark.html" in cli("report", "Brewlark").stdout


class _Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mail.append(message_from_bytes(content, policy=policy.default))
            self.wfile.write(b"221\r\n" if line.upper().startswith(b"QUIT") else b"250\r\n")


@sqlite
def test_a_mail_has_the_opening_as_text_and_the_report_attached(write, cli, monkeypatch, closed_port):
    write((0, 2, f"Brewlark is loud, {NASTY}."))
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Mailbox) as server:
        server.mail, ports = [], (closed_port, server.server_address[1])
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        urls = (f"mailto://127.0.0.1:{port}?from=me@example.com&to=team@example.com" for port in ports)
        monkeypatch.setenv("THREADTONE_REPORT_URLS", " ".join(urls))
        sent = cli("report", "Brewlark", "--send", code=1)
        server.shutdown()
    assert ("Cannot send to URL 1" in sent.stderr, "went to URL 2" in sent.stdout) == (True, True)
    [mail] = server.mail
    [attached] = mail.iter_attachments()
    assert (mail["Subject"], attached.get_filename()) == ("threadtone: Brewlark", "Brewlark.html")
    assert "- Complaints: noise (2 authors)." in mail.get_body(["plain"]).get_content()
    assert QUOTED in Page(attached.get_payload(decode=True).decode()).css_first("blockquote").text()
    assert list(Path().glob("*.html")) == []


@sqlite
def test_a_judges_summary_keeps_only_sentences_with_counted_numbers_and_real_comments(
    feed, report, cli, rows, monkeypatch
):
    sentences = [
        ("The <b>lid</b> is blamed in 24 comments, and the net is -23.", ["q1"]),
        ("The lid is blamed in 99 comments.", ["q1"]),
        ("The net is +23.", ["q1"]),
        ("The lid is blamed in 16 comments.", ["q1"]),
        ("People love it.", ["q999"]),
        ("People hate it.", []),
        ("Buy it at http://127.0.0.1/shop.", ["q1"]),
    ]
    answer = completion({"sentences": [{"text": text, "comments": ids} for text, ids in sentences]})
    with Judge() as judge:
        for name, value in {"URL": judge.url, "MODEL": "big", "RETRIES": "0"}.items():
            monkeypatch.setenv(f"THREADTONE_JUDGE_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        judge.faults += [(200, answer, {}), (500, {}, {})]
        page = report()
        assert texts(page, ".lead") == [f"{sentences[0][0]} [1]"]
        assert "leaky" in page.css_first(page.css_first(".lead a").attributes["href"]).text()
        assert "goes without a summary" in cli("report", "Brewlark").stderr
        assert report("--no-summary").css(".lead") == []
    assert (len(judge.requests), "example.com" in str(judge.requests)) == (2, False)
    assert rows("SELECT SUM(input_tokens) FROM judge_requests") == [(100,)]
