"""Exports that have no preset: what is found, what is suggested, and whether following the advice works."""

import json
import re
import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest

from threadtone import Comment, ThreadtoneError
from threadtone.sources.files.options import FileOptions, columns_from
from threadtone.sources.files.reader import read_comments
from threadtone.sources.files.rows import MAX_LINE_LENGTH

TEXTS = ["The lid leaks badly", "Mine is fine so far", "Too loud for me", "It boils very fast"]
NINE, UNIX = datetime(2026, 3, 2, 9, tzinfo=UTC), 1772442000
DAY = "2026-03-02"


def read(content, **columns):
    Path("a").write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return list(read_comments(Path("a"), FileOptions(columns=columns)))


def table(**columns):
    columns = {"comment_id": [f"c000{n}" for n in range(4)], "body": TEXTS} | columns
    cells = [values if isinstance(values, list) else [values] * 4 for values in columns.values()]
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*cells, strict=True)])


def advised(message):
    return columns_from(shlex.split(re.search(r"--column ('[^']+'|\w+=[\w.]*\w)", message)[1]))


@pytest.mark.parametrize(
    ("columns", "field", "value"),
    [
        ({"wann": f"{DAY} 09:00Z"}, "created_at", NINE),
        ({"sentTs": UNIX, "author_joined": "2020-01-01", "playtime": UNIX + 1}, "created_at", NINE),
        ({"day_": DAY, "stamp": f"{DAY}T17:00+08:00"}, "created_at", NINE),
        ({"date": DAY, "time": "09:00"}, "created_at", NINE),
        ({"date": "3 weeks ago", "publishedAtDate": f"{DAY}T09:00Z"}, "created_at", NINE),
        ({"date": f"{DAY} 17:00", "date_gmt": f"{DAY} 09:00"}, "created_at", NINE),
        ({"reviewed": f"{DAY} 09:00", "reply_date": ["", "2026-04-01", "", ""]}, "created_at", NINE),
        ({"review_creation_date": f"{DAY} 09:00", "review_answer_timestamp": "2026-04-01"}, "created_at", NINE),
        ({"dates.publishedDate": f"{DAY} 09:00", "reply.publishedDate": "2026-04-01"}, "created_at", NINE),
        ({"reply_date": ["", "", "", DAY]}, "created_at", None),
        ({"reply_time": f"{DAY} 09:00"}, "created_at", NINE),
        ({"comment_user._id": list("wxyz"), "reply_comment.user._id": ["", "w", "", "x"]}, "author", "z"),
        ({"review_score": [7, 8, 9, 10]}, "score", None),
        ({"counts.upvotes": 9, "counts.score": 7}, "score", 7),
        ({"like_counts": 9}, "score", 9),
        ({"path": ["0.c0000", "0.c0001", "0.c0001.c0002", "0.c0001.c0002.c0003"]}, "parent_id", "c0002"),
        ({"path": [f"0.c000{n}" for n in range(4)]}, "parent_id", None),
        ({"views": UNIX}, "created_at", None),
        ({"reviewerName": list("abcd"), "reviewerId": list("wxyz")}, "author", "z"),
        ({"nickname": "Sam", "uid": list("wxyz")}, "author", "z"),
        ({"author": 0, "author_name": list("wxyz")}, "author", "z"),
        ({"nickname": "j***n"}, "author", None),
        ({"productId": list("aabb")}, "thread_id", "b"),
        ({"url": "https://a.invalid/p"}, "thread_id", "https://a.invalid/p"),
        ({"asin": "b", "title": ["Bad", "Good", "Meh", "Wow"]}, "title", None),
        ({"above": ["", "", "", "c0001"]}, "parent_id", "c0001"),
        ({"repliesToId": [0, 0, 0, 7]}, "parent_id", "7"),
        ({"score": 5, "helpfulVotes": 9}, "score", 9),
        ({"score": 5, "appVersion": "2.1"}, "score", None),
        ({"score": 5}, "score", 5),
        ({"post_id": "900.000.003"}, "thread_id", "900000003"),
        ({"body": [f"<p>{text}</p>" for text in TEXTS]}, "text", TEXTS[3]),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_a_column_that_is_beyond_doubt_is_read(columns, field, value):
    assert getattr(read(table(**columns))[-1], field) == value


def test_rows_that_share_a_title_share_a_thread():
    found = read(table(post_title=["Pots", "Pots", "Pans", "Pans"]))
    assert found[0].thread_id == found[1].thread_id != found[2].thread_id == found[3].thread_id


def test_the_column_that_replies_name_is_the_id():
    found = read([{"no": 50_000 + n, "body": text, "under": 50_000 if n else 0} for n, text in enumerate(TEXTS)])
    assert [(c.id, c.parent_id) for c in found[:2]] == [("50000", None), ("50001", "50000")]


def test_a_time_that_names_a_thread_is_an_id_and_pointers_at_replies_are_no_rows():
    first, second = f"{UNIX}.000000", f"{UNIX + 60}.000200"
    opening = {"ts": first, "thread_ts": first, "text": TEXTS[0], "replies": [{"user": "u", "ts": second}]}
    found = read([opening, {"ts": second, "thread_ts": first, "text": TEXTS[1]}])
    assert [(c.id, c.thread_id) for c in found] == [(first, first), (second, first)]
    assert found[0].created_at == NINE


def test_a_product_s_parent_is_not_suggested_as_a_comment_s(caplog):
    read(table(product_parent=[71, 71, 72, 72]))
    assert "parent_id=" not in caplog.text


def test_a_column_that_first_appears_after_many_rows_is_found():
    rows = [{"id": n, "text": "ok"} for n in range(1_001)]
    assert read([*rows, {"id": "x", "text": "no", "replyToMessageId": 5}])[-1].parent_id == "5"


@pytest.mark.parametrize("columns", [{"kind": ["", "system", "", ""]}, {"body": ["a", "RT @b: c", "d", "e"]}])
def test_a_notice_or_a_repost_is_left_out_and_counted(columns, caplog):
    assert [comment.id for comment in read(table(**columns))] == ["c0000", "c0002", "c0003"]
    assert "left out: 1" in caplog.text


@pytest.mark.parametrize(
    ("content", "field", "value"),
    [
        (table(first=f"{DAY} 09:00", second="2025-01-01"), "created_at", NINE),
        (table(name=list("wxyz")), "author", "z"),
        (table(**{"Ref Id": 7}), "thread_id", "7"),
        (table(net_votes=9), "score", 9),
        (table(number=[1, 2, 3, 4], parent_id=["", 1, 1, 2]), "id", "4"),
        ({"title": "Pots", "data": [{"body": text} for text in TEXTS]}, "title", "Pots"),
    ],
    ids=range(6),
)
def test_a_column_in_doubt_is_named_with_a_flag_that_reads_it(content, field, value, caplog):
    assert getattr(read(content)[-1], field) != value
    assert getattr(read(content, **advised(caplog.text))[-1], field) == value


@pytest.mark.parametrize(
    "content",
    [
        [
            {"request": f"https://a.invalid/{n}{'a' * 300}", "agent": "Mozilla/5.0 (X11)", "said": t}
            for n, t in enumerate(TEXTS)
        ],
        {"about": "A search", "page": {"found": [{"ref": 1, "said": text} for text in TEXTS]}},
        [{"said": TEXTS[0], "answers": [{"said": text} for text in TEXTS[1:]]}],
        table(body="", comments=7, said=TEXTS).replace("body", "x"),
    ],
    ids=range(4),
)
def test_the_advice_of_a_refusal_reads_every_text(content):
    with pytest.raises(ThreadtoneError, match="no text column") as refusal:
        read(content)
    assert [comment.text for comment in read(content, **advised(str(refusal.value)))] == TEXTS


@pytest.mark.parametrize(
    "content",
    ["ref,address\n1,https://a.invalid/b\n", f"1,{TEXTS[0]}\n2,{TEXTS[1]}", f"ref,replies/0/text\n1,{TEXTS[0]}"],
)
def test_no_flag_is_suggested_where_none_would_work(content):
    with pytest.raises(ThreadtoneError, match="no text column") as refusal:
        read(content)
    assert "--column" not in str(refusal.value)


def test_a_text_in_another_column_is_read_or_kept_with_a_flag_that_reads_it():
    first, second = [*TEXTS[:2], "", ""], ["", "", *TEXTS[2:]]
    assert [comment.text for comment in read(table(body=first, comments=second))] == TEXTS
    *_, lost = read(content := table(body=first, said=second))
    assert [comment.text for comment in read(content, **advised(lost.reason))] == TEXTS
    assert read(table(body=first, by="u", reply_text=["Thank you all", *second[1:]]))[-1].text == ""


@pytest.mark.parametrize(
    "content",
    [
        {"edges": [{"node": {"id": text, "text": text}} for text in TEXTS[:4]]},
        {"events": [{"id": text, "user": "u", "content": {"rendered": text}} for text in TEXTS]},
        {f"c{n}": {"text": text} for n, text in enumerate(TEXTS)},
        {"text": TEXTS, "user": list("abcd")},
        {"text": dict(enumerate(TEXTS)), "user": dict(enumerate("abcd"))},
        {"content": [{"id": text, "user": "u", "content": text} for text in TEXTS], "page": 1},
        {"columns": ["text"], "data": [[text] for text in TEXTS]},
        {"video_id": "v", "comments": TEXTS},
        [[{"text": text} for text in page] for page in (TEXTS[:2], TEXTS[2:])],
        [{"id": text, "text": [text[:3], {"text": text[3:]}]} for text in TEXTS],
        "<all>" + "".join(f'<row Text="{text}" Id="{text}"/>' for text in TEXTS) + "</all>",
    ],
    ids=range(11),
)
def test_comments_are_found_however_they_are_nested(content):
    assert [comment.text for comment in read(content)] == TEXTS


@pytest.mark.parametrize("text", ["join('', parts[].words)", "found[].join('', parts[].words)"])
@pytest.mark.parametrize("page", ["about.page", "wrapper.about.page", "to_string(about.page)"])
def test_a_column_may_be_a_path_and_may_lie_in_the_wrapper(text, page):
    row = {"id": 1, "by": "u", "parts": [{"words": "a "}, {"words": "b"}], "links": [{"rel": "up", "to": 7}]}
    paths = {"text": text, "thread_id": page, "parent_id": "links[?rel == 'up'] | [0].to", "platform": "'shop'"}
    assert read({"about": {"page": 9}, "found": [row]}, **paths) == [
        Comment(id="1", text="a b", author="u", thread_id="9", parent_id="7", platform="shop")
    ]


@pytest.mark.parametrize("layout", ["{}", '{{"id": "a", "text": "b"}}\n{}\n', '{{\n"chats": {{"list": [{}]}}}}'])
def test_a_wrapper_of_any_size_gives_what_it_says_after_its_list(layout):
    comments = [{"id": n, "text": "x" * 90_000} for n in range(50)]
    found = read(
        layout.format(json.dumps({"tags": ["a"], "comments": comments, "video_id": "v", "title": "Pots", "n": 1}))
    )
    assert [(c.id, c.thread_id, c.title) for c in found[-50:]] == [(str(n), "v", "Pots") for n in range(50)]


def test_the_rows_before_a_break_in_a_large_wrapper_are_read():
    Path("a").write_text(json.dumps({"comments": [{"id": n, "text": "x" * 90_000} for n in range(50)]})[:-99])
    found = []
    with pytest.raises(ThreadtoneError, match="not JSON"):
        found.extend(read_comments(Path("a")))
    assert len(found) == 49


def test_a_large_xml_file_is_read():
    rows = "".join(f"<comment><id>{n}</id><by>u</by><body>{'x' * 90_000}</body></comment>\n" for n in range(50))
    assert [c.id for c in read(f"<all><comments>{rows}</comments></all>")] == list(map(str, range(50)))


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "ha">{BOMB}]><a>&e12;</a>', "entities could expand"),
        ("<!DOCTYPE html><html></html>", "a web page"),
        ("<a>" * 200, "limit of 100 levels"),
        ("<a><b>" + "x" * 5 * MAX_LINE_LENGTH, "past the limit"),
        ("<a>\n<b></a>", r"a:2: not XML \(mismatched tag"),
    ],
    ids=range(5),
)
def test_bad_xml_is_refused(content, message):
    with pytest.raises(ThreadtoneError, match=message):
        read(content)


def test_threads_with_no_title_are_counted(cli, fake_loads):
    Path("a.csv").write_text(table(post_id=list("abcc")))
    Path("b.csv").write_text("post_id,title\na,Pots\n")
    assert "no title is known for 2 of its threads" in cli("analyze", "a.csv", "b.csv").stderr


def test_a_large_wrapper_in_another_encoding_names_the_flag():
    Path("a").write_bytes(json.dumps({"data": [{"text": "é" * 90_000}] * 50}, ensure_ascii=False).encode("cp1252"))
    with pytest.raises(ThreadtoneError, match="--encoding"):
        list(read_comments(Path("a")))


def test_following_advice_after_storing_rows_with_no_id_adds_none(cli, fake_loads, db_url, rows):
    Path("a.csv").write_text("name,review\na,fine\nb,fine\nc,slow\n")
    assert "--column author=name" in cli("analyze", "a.csv", "--db", db_url).stderr
    assert "0 new" in cli("analyze", "a.csv", "--db", db_url, "--column", "author=name").stdout
    assert rows("SELECT count(DISTINCT author) FROM comments") == [(3,)]


def test_a_headline_is_no_title_of_the_thread_that_is_advised(caplog):
    content = table(item_id=list("aabb"), title=["Bad", "Good", "Meh", "Wow"])
    read(content)
    assert [(c.thread_id, c.title) for c in read(content, **advised(caplog.text))] == [(t, None) for t in "aabb"]


@pytest.mark.parametrize("ids", [["r1,", "r2,", "r3,", "r4,"], [""] * 4])
def test_following_the_advice_on_a_thread_moves_titled_reviews_there(cli, fake_loads, db_url, rows, ids):
    lines = [f"{id_}{item},Headline {n},{TEXTS[n]}" for n, (id_, item) in enumerate(zip(ids, "aabb", strict=True))]
    Path("a.csv").write_text("\n".join(["review_id," * bool(ids[0]) + "item_id,title,body", *lines]))
    assert "add --column thread_id=item_id." in cli("analyze", "a.csv", "--db", db_url).stderr
    assert "0 new, 4 changed" in cli("analyze", "a.csv", "--db", db_url, "--column", "thread_id=item_id").stdout
    assert sorted(rows("SELECT thread, title FROM comment_facts")) == [(thread, None) for thread in "aabb"]
    assert "0 new" in cli("analyze", "a.csv", "--db", db_url).stdout


def test_a_story_whose_text_is_null_keeps_its_title_and_a_reply_still_needs_words():
    replies = [{"id": 10 + n, "title": None, "text": text, "story_id": 9} for n, text in enumerate([TEXTS[0], None])]
    story, reply, blank = read({"id": 9, "title": "Pots", "text": None, "story_id": 9, "children": replies})
    assert story == Comment(id="9", thread_id="9", title="Pots", text="Pots")
    assert (reply.thread_id, reply.parent_id, "text: Field required" in blank.reason) == ("9", "9", True)
