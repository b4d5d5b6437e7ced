import json
from datetime import UTC, datetime

import pytest

from threadtone import Comment
from threadtone.core.comments import Unreadable
from threadtone.sources.files.reader import read_comments
from threadtone.sources.files.rows import MAX_LINE_LENGTH

GOOD = {"id": "1", "text": "好\u2028ok"}
POST = {"id": "p1", "subreddit": "tea", "title": "Pots &amp; pans", "selftext": "**Mine** leaks", "created_utc": 60}
REPLY = {"id": "c2", "parent_id": "t1_c1", "link_id": "t3_p1", "subreddit": "tea", "body": "ok", "edited": False}


@pytest.mark.parametrize("layout", ["{0}\n{0}", "\ufeff{0}\r\n{0}\r\n", "\n{0}\n \n\ufeff{0}\n\n"])
def test_line_ends_blank_lines_and_byte_order_marks_change_nothing(tmp_path, layout):
    (tmp_path / "a").write_bytes(layout.format(json.dumps(GOOD, ensure_ascii=False)).encode())
    assert list(read_comments(tmp_path / "a")) == [Comment(**GOOD)] * 2


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"id": "2", "te', "not JSON"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"id": "2", "text": "caf\xe9"}', "not UTF-8"),
        (b'{"id": "2", "text": "a", "format": "rtf"}', "plain, markdown, html"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b"x" * (2 * MAX_LINE_LENGTH + 9), "past the limit", id="long"),
    ],
)
def test_a_bad_line_costs_only_itself(tmp_path, line, reason):
    (tmp_path / "a.jsonl").write_bytes(line + b"\n" + json.dumps(GOOD).encode())
    bad, good = read_comments(tmp_path / "a.jsonl")
    assert reason in bad.reason
    assert (bad.source, good) == (f"{tmp_path / 'a.jsonl'}:1", Comment(**GOOD))


@pytest.mark.parametrize(("format_", "text"), [(None, "*a* <b>b</b>"), ("markdown", "a <b>b</b>"), ("html", "*a* b")])
def test_our_own_text_is_plain_unless_it_says_otherwise(jsonl, format_, text):
    (comment,) = read_comments(jsonl({"id": "1", "text": "*a* <b>b</b>", "format": format_}))
    assert comment.text == text


def test_reddit_rows_form_a_tree(jsonl):
    post, top, reply = read_comments(jsonl(POST, REPLY | {"id": "c1", "parent_id": "t3_p1"}, REPLY))
    assert (post.title, post.text, post.parent_id) == ("Pots & pans", "Pots & pans\n\nMine leaks", None)
    assert (top.parent_id, reply.parent_id) == (post.id, top.id)
    assert {(c.platform, c.thread_id, c.community) for c in (post, top, reply)} == {("reddit", "t3_p1", "tea")}


@pytest.mark.parametrize(
    ("fields", "name", "value"),
    [
        ({"body": "&gt; bad\n\nno"}, "text", "> bad\n\nno"),
        ({"body": "&gt;!dull ending!&lt;"}, "text", "dull ending"),
        ({"body": "[deleted]"}, "deleted", True),
        ({"body": "[removed]"}, "deleted", False),
        ({"body": "[removed]"}, "removed", True),
        ({"body": "[ Removed by Reddit ]"}, "removed", True),
        ({"author": "[deleted]"}, "deleted", False),
        ({"author": "[deleted]"}, "author", None),
        ({"edited": 60.0}, "edited_at", datetime(1970, 1, 1, 0, 1, tzinfo=UTC)),
        ({"created_utc": "60"}, "created_at", datetime(1970, 1, 1, 0, 1, tzinfo=UTC)),
        ({}, "edited_at", None),
    ],
)
def test_reddits_conventions_are_understood(jsonl, fields, name, value):
    (comment,) = read_comments(jsonl(REPLY | fields))
    assert getattr(comment, name) == value


def test_the_real_reddit_files_are_read_whole(real_data):
    items = [item for path in real_data.glob("samples/corpus/reddit_*.ndjson") for item in read_comments(path)]
    assert not [item for item in items if isinstance(item, Unreadable)]
    assert len({item.id for item in items}) == 12_013
    assert sum(not (item.parent_id or "t3_").startswith("t3_") for item in items) == 6_952
