"""Different comments never merge, and importing twice adds nothing."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from threadtone import Comment
from threadtone.core.copies import digest_of
from threadtone.storage.comments.merging import save_comments

pytestmark = pytest.mark.usefixtures("fake_loads")


@pytest.fixture
def load(cli, db_url):
    def run(*lines, name="a.csv", flags=()):
        Path(name).write_text("\n".join(lines), encoding="utf-8")
        return cli("analyze", name, "--db", db_url, *flags)

    return run


@pytest.mark.parametrize(
    ("header", "lines", "warning"),
    [
        ("id,text", ["5.2412E+15,a", "5.2412E+15,b", "7,c"], "rounded ids in id"),
        ("id,text", ["5276092187021060,a", "5276092187021060,b", "5276092187021070,c"], "share ids"),
        ("id,text,date", ["user1,a,2026-03-02", "user1,b,2026-03-03", "user2,c,2026-03-03"], "a user's id"),
        ("id,thread_id,text", ["1,x,a", "1,y,b", "1,y,c"], "more than one thread"),
        ("id,text,author", ["1,a,u", ",b,u", "NA,c,u"], "rows with no id"),
        ("id,text,scraped_at", ["u,a,1772442001", "u,b,1772442002", "v,c,1772442003"], "share ids"),
        ("id,text,date,scraped_at", ["u,a,2026-03-02,1772442001", "u,b,2026-03-02,1772442002", "v,c,,"], "share ids"),
        ("id,link_id,body", ["1,x,a", "1,y,b", "2,y,c"], "more than one thread"),
        ("id,link_id,body,created_utc", ["u,x,a,1772442001", "u,x,b,1772442002", "v,x,c,"], "share ids"),
        ("text", ["a", "b", "c"], "rows with no id"),
    ],
)
def test_bad_ids_lose_nothing_and_a_repeat_in_any_order_adds_nothing(load, rows, header, lines, warning):
    assert warning in load(header, *lines).stderr
    assert "0 new, 0 changed, 3 unchanged" in load(header, *reversed(lines), name="b.csv").stdout
    assert sorted(rows("SELECT text FROM comments")) == [("a",), ("b",), ("c",)]


def test_equal_rows_with_no_id_are_two_comments_unless_author_and_second_agree(load):
    lines = ["text,author,time", "+1,,", "+1,,", *["ok,u,2026-03-02 09:00:01"] * 2]
    assert "3 new" in load(*lines).stdout
    assert "0 new" in load(*lines).stdout


@pytest.mark.parametrize(
    ("header", "one", "other"),
    [
        ("text,author,time", "ok,u,2026-03-02 09:01", "ok,u,2026-03-02 09:01"),
        ("text,author,time,parent_id", "ok,u,2026-03-02 09:00:01,1", "ok,u,2026-03-02 09:00:01,2"),
        ("text,author,time,title", "ok,u,2026-03-02 09:00:01,Pots", "ok,u,2026-03-02 09:00:01,Pans"),
        ("id,text,time,scraped_at", "u,ok,1772442001,1772449001", "u,ok,1772442002,1772449002"),
        ("id,text,date,deleted", "1,ok,2026-03-02,", "1,,2026-03-09,yes"),
    ],
)
def test_rows_that_are_nearly_equal_are_two_comments(load, header, one, other):
    assert "2 new" in load(header, one, other).stdout
    assert "0 new, 0 changed" in load(header, one, other).stdout


def test_a_users_id_with_the_same_words_on_another_day_is_another_comment(load):
    load("id,text,date", "u,+1,2026-03-02")
    assert "1 new" in load("id,text,date", "u,+1,2026-03-03").stdout


def test_a_later_look_at_the_same_second_is_an_edit(load, rows):
    load("id,text,time,scraped_at", "1,old,1772442001,1772449001", "1,new,1772442001,1772449002")
    assert rows("SELECT text FROM comments") == [("new",)]


@pytest.mark.parametrize("header", ["id,text,time,scraped_at", "n,text,time,scraped_at"])
def test_reading_again_mends_a_wrong_zone_and_a_guess_does_not_undo_that(load, rows, header):
    lines = [header, *(f"{number},ok {number},2026-03-02 09:00,2026-03-02 12:00" for number in range(20))]
    load(*lines)
    for zone, hour in (("-3", "12:00"), ("-10", "19:00"), ("+13", "20:00"), ("+8", "01:00")):
        assert "0 new, 20 changed" in load(*lines, flags=["--timezone", zone]).stdout
        ((time,),) = rows("SELECT DISTINCT created_at FROM comment_facts")
        assert hour in str(time)
    assert "0 changed" in load(*lines, flags=["--timezone", "+8"]).stdout
    assert "another zone" in load(*lines).stderr
    assert rows("SELECT DISTINCT created_at FROM comments") == [(time,)]


def test_a_row_that_the_first_release_gave_an_id_keeps_it(load, db):
    time = datetime(2026, 3, 2, 1, tzinfo=UTC)
    save_comments(db, [Comment(id=digest_of((None, None), None, None, time, "ok"), text="ok", created_at=time)])
    assert "0 new" in load("text,time", "ok,2026-03-02 09:00", flags=["--timezone", "+8"]).stdout


def test_the_latest_import_gives_every_comment_its_tag_and_its_values(load, rows):
    for tag, score in (("spring", 5), ("autumn", 3), ("spring", 4)):
        load("id,text,score", *(f"{number},ok,{score}" for number in range(20)), flags=["--tag", tag])
        assert rows("SELECT DISTINCT tag, score FROM comment_facts") == [(tag, score)]


def test_unknown_fields_of_our_own_shape_are_named(load):
    said = load('{"version": 1, "id": 1, "text": "a"}', '{"id": 2, "text": "b", "region": "x"}', name="a.jsonl").stderr
    assert "not read: region." in said


def test_a_tombstone_swallows_no_row_in_silence(load):
    load("id,text,deleted", "1,,yes")
    assert "belong to deleted comments" in load("id,text", "1,of another file").stderr


def test_ids_that_restart_in_each_thread_keep_their_trees(load, rows):
    load("id,parent_id,thread_id,text", "1,,x,x1", "2,1,x,x2")
    load("id,parent_id,thread_id,text", "3,2,y,y3", "1,,y,y1", "2,1,y,y2", name="b.csv")
    pairs = rows("SELECT c.text, p.text FROM comments c JOIN comments p ON p.id = c.parent_id")
    assert sorted(pairs) == [("x2", "x1"), ("y2", "y1"), ("y3", "y2")]


def test_row_numbers_of_an_earlier_import_are_not_overwritten(load, rows):
    load("id,text", "1,first file")
    assert "share ids" in load("id,text", "1,second file").stderr
    assert len(rows("SELECT * FROM comments")) == 2


def test_an_edit_a_deletion_and_another_zone_are_still_copies(load, rows):
    header = "id,text,created_at,edited_at,deleted"
    load(header, "1,old,2026-03-02 09:00,,no", "2,gone,2026-03-02 09:00,,no")
    load(header, "1,new,2026-03-02 09:00,2026-03-03,no", "2,,,,yes")
    load(header, "1,new,2026-03-02 09:00,2026-03-03,no", "2,gone,2026-03-02 09:00,,no", flags=["--timezone", "+8"])
    assert sorted(rows("SELECT id, text FROM comments")) == [("1", "new"), ("2", "")]


def test_a_tombstone_outlasts_a_reordered_replay_and_swallows_no_later_comment(load, rows):
    header, lines = "id,text,date,deleted", ["user1,a,2026-03-02,", "user1,b,2026-03-03,"]
    load(header, *lines)
    load(header, "user1,,,true")
    load(header, "user1,c,2026-03-04,", *reversed(lines))
    assert sorted(rows("SELECT text FROM comments")) == [("",), ("b",), ("c",)]


def numbered(name):
    post = {"id": 1, "title": name, "text": f"{name}1"}
    replies = ({"id": n, "thread_id": 1, "parent_id": n - 1, "text": f"{name}{n}"} for n in range(2, 3 + len(name)))
    return [*map(json.dumps, (post, *replies))]


@pytest.mark.parametrize("names", [("x", "yy"), ("yy", "x")])
def test_two_files_that_count_from_one_keep_their_texts_trees_and_titles(load, rows, names):
    for name in names:
        load(*numbered(name), name="a.jsonl")
    for name in names:
        assert "0 new, 0 changed" in load(*numbered(name), name="a.jsonl").stdout
    found = rows("SELECT c.title, c.text, p.text FROM comment_facts c LEFT JOIN comments p ON p.id = c.parent_id")
    assert set(found) == {
        (name, f"{name}{n}", f"{name}{n - 1}" if n > 1 else None) for name in names for n in range(1, 3 + len(name))
    }


def test_an_edited_comment_does_not_displace_that_of_another_file_and_month(load, rows):
    load('{"id": 1, "text": "a", "created_at": "2026-01-01T10:00:07Z"}', name="a.jsonl")
    load('{"id": 1, "text": "b", "created_at": "2026-02-01T10:00:09Z", "edited_at": "2026-02-02"}', name="b.jsonl")
    assert sorted(rows("SELECT text FROM comment_facts")) == [("a",), ("b",)]


def test_no_change_of_zone_brings_a_deleted_comment_back(load, rows):
    lines = ["id,text,time", "1,gone,2026-03-02 09:00"]
    load(*lines, flags=["--timezone", "Asia/Shanghai"])
    load("id,text,deleted", "1,,yes")
    load(*lines, flags=["--timezone", "America/Los_Angeles"])
    assert rows("SELECT text FROM comments") == [("",)]


def test_a_second_text_of_the_same_second_is_kept_as_unreadable_and_counted(load, rows):
    result = load(*(f'{{"id": 1, "text": "{text}", "created_at": 1772442001}}' for text in "ab"), name="a.jsonl")
    assert "1 new, 0 changed, 0 unchanged, 1 unreadable" in result.stdout
    assert "id 1 has two texts" in result.stderr
    (((stored,),), ((kept,),)) = rows("SELECT text FROM comments"), rows("SELECT content FROM unreadable")
    assert {stored, json.loads(kept)["text"]} == {"a", "b"}


@pytest.mark.parametrize("in_one_file", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "deletion", "left"),
    [
        (",", ",", ",", ["second"]),
        ("u,", "v,", ",", ["second"]),
        ("u,", ",", "u,", ["second"]),
        ("u,", "u,", ",", []),
        ("u,", "v,", "v,", ["first"]),
        ("u,", "v,", "[deleted],", ["second"]),
        ("u,2026-03-02", "u,2026-03-09", ",", ["second"]),
        (",2026-03-02", ",2026-03-09", ",2026-03-09", ["first"]),
    ],
)
def test_a_deletion_of_a_shared_id_takes_only_its_own_comment(load, rows, first, second, deletion, left, in_one_file):
    lines = [f"1,first,{first},no", f"1,second,{second},no", f"1,,{deletion},yes"]
    for file in [lines] if in_one_file else [[line] for line in lines]:
        load("id,text,author,date,deleted", *file)
    for _ in range(2):
        assert [text for (text,) in rows("SELECT text FROM comment_facts")] == left
        load("id,text,author,date,deleted", lines[-1])


def test_a_deletion_takes_the_text_that_was_kept_apart_and_the_broken_copies_for_good(load, rows):
    texts = [json.dumps({"id": 1, "author": "u", "text": text}) for text in "ab"]
    lines = [*texts, '{"id": 1, "author": "u", "te', '{"id": 2, "te']
    load(*lines, name="a.jsonl")
    load("text,cid,deleted", "c,1,perhaps", "d,3,no")
    load(*lines[::2], name="a.jsonl", flags=["--platform", "other"])
    load('{"id": 1, "deleted": true}', name="a.jsonl")
    for _ in range(2):
        assert sorted(rows("SELECT platform, text FROM comment_facts")) == [("other", "a"), ("unknown", "d")]
        assert rows("SELECT content FROM unreadable") == [(lines[3],)]
        load(*lines, name="a.jsonl")


@pytest.mark.parametrize(
    ("lines", "parents"),
    [(["7,0,a", "8,7.0,b", '"=""9""",8,c'], [None, "7", "8"]), (["0,,a", "1,0,b", "2,1.2E+15,c"], [None, "0", None])],
)
def test_parents_are_read_as_spreadsheets_and_pandas_write_them(load, rows, lines, parents):
    load("id,parent_id,text", *lines)
    assert [parent for (parent,) in rows("SELECT parent_id FROM comments ORDER BY text")] == parents
