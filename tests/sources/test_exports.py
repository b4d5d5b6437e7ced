"""The exports that people have: small ones in their shapes, and the real ones where those are at hand."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from threadtone import Comment, ThreadtoneError
from threadtone.sources.files.options import FileOptions
from threadtone.sources.files.reader import read_comments

NINE = datetime(2026, 3, 2, 9, tzinfo=UTC)
BILIBILI = "comment_id,parent_comment_id,create_time,video_id,content\n2,1,1772442000,9,回复 @甲 乙 :不错\n"
VIDEOS = "video_id,title,desc,create_time\n9,新壶,开箱,1772442000\n"
ADDRESS = "https://www.reddit.com/r/tea/comments/p1/pots/"


def write(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return Path(name)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (BILIBILI, ("bilibili", "2", "9", "1", "不错")),
        (BILIBILI.replace("不错", "it&#39;s ?a&copy=1"), ("bilibili", "2", "9", "1", "it's ?a&copy=1")),
        (
            "id,title,selftext,created_utc,comment_id,comment_body,comment_created_utc\np1,Pots,Hm,1,c1,ok,1772442000",
            ("reddit", "c1", "t3_p1", None, "ok"),
        ),
        (
            "video_id,title,channel_title,description,comment_id,comment,date\nv,Pots,Tea,Buy,c1,ok,1772442000",
            ("unknown", "c1", "v", None, "ok"),
        ),
        (VIDEOS, ("bilibili", "9", "9", None, "新壶\n\n开箱")),
        (
            "comment_id,parent_comment_id,create_time,create_date_time,note_id,content\n"
            "2,2,1772470800,2026-03-02 17:00:00+08:00,9,回复@甲:好",
            ("weibo", "2", "9", None, "好"),
        ),
        ("note_id,content,create_date_time\n9,新壶,2026-03-02 17:00:00+08:00", ("weibo", "9", "9", None, "新壶")),
        ("comment_id,content_id,content,publish_time\n2,9,好,1772442000", ("zhihu", "2", "9", None, "好")),
        (
            {"hotComments": [{"commentId": 2, "content": "好听", "likedCount": 1, "time": 1772442000000}]},
            ("netease", "2", None, None, "好听"),
        ),
        (
            "id,post_id,parent_id,body,subreddit,created_utc\nc1,p1,p1,**a** &amp; b,tea,1772442000.0",
            ("reddit", "c1", "t3_p1", "t3_p1", "a & b"),
        ),
        (
            f"url,timestamp,golds,comment,comment_id\n{ADDRESS},1772442000,0,it\x19s hot,2_1",
            ("reddit", "t3_p1/2_1", "t3_p1", "t3_p1/2", "it’s hot"),
        ),
        (
            f"url,timestamp,title,text,subreddit,comments\n{ADDRESS},1772442000,Pots,Mine leaks,tea,4",
            ("reddit", "t3_p1", "t3_p1", None, "Pots\n\nMine leaks"),
        ),
        (
            {"cid": "Ug1.r2", "text": "ok", "time": "1 year ago", "votes": "1.2K", "time_parsed": 1772442000.0},
            ("youtube", "Ug1.r2", None, "Ug1", "ok"),
        ),
        (
            {"id": "r", "snippet": {"videoId": "v", "textDisplay": "a<br>b", "publishedAt": "2026-03-02T09:00:00Z"}},
            ("youtube", "r", "v", None, "a\nb"),
        ),
    ],
)
def test_an_export_is_known_by_its_columns(content, expected):
    (comment,) = read_comments(write("export", content))
    assert (comment.platform, comment.id, comment.thread_id, comment.parent_id, comment.text) == expected
    assert comment.created_at == NINE


def test_posts_and_comments_may_share_a_table():
    path = write("a.csv", "id,link_id,title,selftext,body\np1,,Pots,Mine leaks,\nc1,t3_p1,,,Mine too\n")
    assert [(c.id, c.text) for c in read_comments(path)] == [("t3_p1", "Pots\n\nMine leaks"), ("c1", "Mine too")]


@pytest.mark.parametrize("header", ["video_id,title,description,msg", "post_id,title,selftext,msg"])
def test_comments_in_an_unknown_column_do_not_pass_for_one_post_in_silence(header, caplog):
    path = write("a.csv", f"{header}\nv,Pots,Buy,good\nv,Pots,Buy,bad\n")
    list(read_comments(path))
    assert "--column text=msg" in caplog.text
    found = read_comments(path, FileOptions(columns={"text": "msg"}))
    assert [(c.thread_id, c.title, c.text) for c in found] == [("v", "Pots", "good"), ("v", "Pots", "bad")]


def test_an_export_that_names_no_thread_asks_for_one(caplog):
    path = write("a.csv", "id,body,subreddit\nc1,ok,tea\n")
    assert next(read_comments(path, FileOptions(thread="p1"))).thread_id == "t3_p1"
    assert not caplog.text
    list(read_comments(path))
    assert "--thread ID" in caplog.text


def test_a_second_import_may_add_kept_columns_and_a_tag(cli, fake_loads, db_url, rows):
    path = write("a.csv", "id,text,region\n" + "".join(f"{number},ok,north\n" for number in range(20)))
    cli("analyze", path, "--db", db_url)
    cli("analyze", path, "--db", db_url, "--keep", "region", "--tag", "spring")
    assert rows("SELECT extra ->> 'region', tag FROM comments") == [("north", "spring")] * 20


def test_a_convokit_folder_gives_its_titles(jsonl, tmp_path):
    shared = {"conversation_id": "p", "meta": {"subreddit": "tea", "retrieved_on": -1}}
    post, reply = ({"id": "p", "text": "Mine leaks"}, {"id": "c", "reply-to": "p", "text": "Mine too"})
    jsonl(shared | post, shared | reply, name="utterances.jsonl")
    write("conversations.json", {"p": {"meta": {"title": "Pots"}}})
    post, reply = read_comments(tmp_path)
    assert (post.id, post.title, post.text, reply.parent_id) == ("t3_p", "Pots", "Pots\n\nMine leaks", "t3_p")


def test_a_file_of_posts_gives_the_titles_and_its_lack_a_warning(cli, fake_loads, model):
    comments, videos = write("comments.csv", BILIBILI), write("videos.csv", VIDEOS)
    assert "file of posts" in cli("analyze", comments).stderr
    assert cli("analyze", comments, videos, "--column", "text=content").stderr == ""
    assert {passage.title for passage in model.seen if passage.text == "不错"} == {None, "新壶"}
    assert cli("analyze", comments).stderr == ""


def test_named_and_kept_columns_and_the_tag_reach_the_views(cli, fake_loads, db_url):
    flags = ["--column", "text=Msg Body", "--column", "id=uid", "--keep", "region", "--tag", "spring", "--db", db_url]
    cli("analyze", write("a.csv", "uid,msg_body,region,other\n7,tea is fine,north,x"), *flags, "--platform", "Shop")
    row = json.loads(cli("sql", "SELECT * FROM opinion_facts", "--json", "--db", db_url).stdout)
    extra = json.loads(row["extra"]) if isinstance(row["extra"], str) else row["extra"]
    assert (row["platform"], row["comment_id"], row["tag"]) == ("shop", "7", "spring")
    assert extra == {"region": "north"}


def test_a_dry_run_shows_the_columns_and_rows_and_stores_nothing(cli, tmp_path):
    shown = cli("analyze", write("a.csv", BILIBILI), "--dry-run").stdout
    assert ["thread_id", "video_id"] in [line.split() for line in shown.splitlines()]
    assert "不错" in shown
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--column", "text=absent", "has no column absent"),
        ("--column", "body", "--column text=body"),
        ("--column", "colour=content", "Choose one of: id, text"),
        ("--encoding", "rot13", "not known"),
        ("--timezone", "../Mars", "Asia/Shanghai"),
        ("--date-order", "us", "dmy, mdy"),
    ],
)
def test_a_wrong_flag_is_explained(cli, flag, value, message):
    assert message in cli("analyze", write("a.csv", BILIBILI), flag, value, "--dry-run", code=1).stderr


@pytest.mark.parametrize(
    ("name", "comments", "with_parent", "unreadable", "first_time"),
    [
        ("exports/arctic_shift.ndjson", 27, 27, 0, "2024-02-01 00:00"),
        ("exports/bilibili_gbk.csv", 200, 0, 0, "2024-07-22 00:00"),
        ("exports/bilibili_three_sheets.xlsx", 400, 200, 0, "2026-06-26 05:02"),
        ("exports/convokit", 300, 250, 0, "2012-01-03 06:16"),
        ("exports/mediacrawler_bilibili_damaged.csv", 296, 112, 8, "2024-06-28 02:36"),
        ("exports/mediacrawler_weibo.json", 118, 0, 0, "2026-03-13 11:37"),
        ("exports/mediacrawler_weibo_damaged.csv", 300, 0, 0, "2025-12-07 04:49"),
        ("exports/praw.csv", 300, 300, 0, "2026-03-15 08:03"),
        ("exports/redditextractor.csv", 250, 182, 0, "2025-09-23 14:05"),
        ("exports/youtube_comment_downloader.json", 300, 12, 0, "2023-07-14 21:45"),
        ("exports/youtube_no_ids.csv", 200, 0, 0, "2023-11-01 16:09"),
        ("corpus/bilibili_comments.ndjson", 2944, 2744, 0, "2026-06-26 04:00"),
    ],
)
def test_the_real_exports_are_read(real_data, name, comments, with_parent, unreadable, first_time):
    options = FileOptions(encoding="gb18030" if "gbk" in name else "utf-8")
    items = list(read_comments(real_data / "samples" / name, options))
    found = [item for item in items if isinstance(item, Comment)]
    assert (len({comment.id for comment in found}), len(items) - len(found)) == (comments, unreadable)
    assert sum(comment.parent_id is not None for comment in found) == with_parent
    assert f"{found[0].created_at:%Y-%m-%d %H:%M}" == first_time
    assert not [comment for comment in found if comment.text.startswith("回复 @") or not comment.created_at]


def test_the_real_gbk_export_asks_for_its_encoding(real_data):
    with pytest.raises(ThreadtoneError, match="--encoding"):
        list(read_comments(real_data / "samples/exports/bilibili_gbk.csv"))
