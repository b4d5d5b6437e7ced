"""Other tools' exports, each as a small file in its shape."""

import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from threadtone import Comment, ThreadtoneError
from threadtone.core.copies import digest_of
from threadtone.core.settings import load_settings
from threadtone.sources.files.options import FileOptions
from threadtone.sources.files.reader import read_comments

NINE = datetime(2026, 3, 2, 9, tzinfo=UTC)
ISO, UNIX, TWEETED = "2026-03-02T09:00:00Z", 1772442000, "Mon Mar 02 09:00:00 +0000 2026"
TEXT = "Tea & cake"
API = "https://api.github.com/repos/o/r"
TWEET = {"id_str": "2", "full_text": "Tea &amp; cake", "created_at": TWEETED, "retweet_count": 0, "favorite_count": 4}
TWEET |= {"in_reply_to_status_id_str": "1", "user_id_str": "u"}
V2 = {"id": "2", "text": "Tea &amp; cake", "created_at": ISO, "author_id": "u", "conversation_id": "9"}
V2 |= {"public_metrics": {"retweet_count": 0, "like_count": 4}}
CRAWLED = {"comment_id": "2", "content": TEXT, "create_time": UNIX, "creator_hash": "u", "nickname": "用***户"}
CRAWLED |= {"sub_comment_count": "0", "parent_comment_id": "1", "like_count": 4}
REVIEW = {"id": 2, "body": "Tea & **cake**", "user": {"login": "u", "id": 7}, "created_at": ISO}
DISCORD = {"id": "2", "type": "Reply", "content": "Tea & *cake*", "timestamp": ISO, "author": {"id": "u", "name": "n"}}
WORDPRESS = """<?xml version="1.0"?><rss version="2.0"><channel><title>Blog</title><link>https://b.invalid</link>
<item><title>A picture</title><content:encoded/><wp:post_type>attachment</wp:post_type></item>
<item><title>Pots</title><link>https://b.invalid/p</link><description/><content:encoded>Long</content:encoded>
<wp:post_type>post</wp:post_type>{}</item></channel></rss>"""
WP_COMMENT = """<wp:comment><wp:comment_id>2</wp:comment_id><wp:comment_author>u</wp:comment_author>
<wp:comment_date>2026-03-02 17:00:00</wp:comment_date><wp:comment_date_gmt>2026-03-02 09:00:00</wp:comment_date_gmt>
<wp:comment_content><![CDATA[Tea &amp; <b>cake</b>\x0b]]></wp:comment_content><wp:comment_type>{}</wp:comment_type>
<wp:comment_approved>1</wp:comment_approved><wp:comment_parent>1</wp:comment_parent></wp:comment>"""
DISQUS = f"""<disqus xmlns:dsq="d"><thread dsq:id="9"><id>p</id><forum>f</forum><link>l</link>
<title>Pots</title></thread>
<post dsq:id="2"><id/><message>&lt;p&gt;Tea &amp;amp; cake&lt;/p&gt;</message><createdAt>{ISO}</createdAt>
<isSpam>false</isSpam><author><username>u</username></author><thread dsq:id="9"/><parent dsq:id="1"/></post>
<post dsq:id="3"><message>Buy</message><isSpam>true</isSpam><thread dsq:id="9"/></post></disqus>"""

# Each export, and its last comment's platform, id, thread, parent and score. All else in it must be left out.
EXPORTS = {
    "twarc": (
        {
            "data": [
                V2 | {"referenced_tweets": [{"type": "quoted", "id": "5"}, {"type": "replied_to", "id": "1"}]},
                V2 | {"id": "3", "referenced_tweets": [{"type": "retweeted", "id": "2"}]},
            ]
        },
        "x 2 9 1 4",
    ),
    "twarc-csv": (
        [
            V2 | {"referenced_tweets.replied_to.id": "1", "referenced_tweets.retweeted.id": ""},
            V2 | {"id": "3", "referenced_tweets.replied_to.id": "", "referenced_tweets.retweeted.id": "2"},
        ],
        "x 2 9 1 4",
    ),
    "Zeeschuimer": ([{"id": 351, "item_id": "2", "data": {"rest_id": "2", "legacy": TWEET}}], "x 2 - 1 4"),
    "X's archive": (
        "window.YTD.tweets.part0 = " + json.dumps([{"tweet": TWEET}, {"tweet": TWEET | {"full_text": "RT @a: no"}}]),
        "x 2 - 1 4",
    ),
    "Telegram": (
        {
            **{"name": "Pots", "type": "private_group", "id": 9},
            "messages": [
                {
                    **{"id": 2, "type": "message", "date": "2026-03-02T17:00:00", "date_unixtime": str(UNIX)},
                    **{"from": "n", "from_id": "u", "reply_to_message_id": 1, "text_entities": []},
                    "text": ["Tea & ", {"type": "bold", "text": "cake"}],
                },
                {"id": 3, "type": "service", "date": "2026-03-02T17:00:00", "text": "", "text_entities": []},
            ],
        },
        "telegram 9/2 9 9/1 -",
    ),
    "Discord": (
        {
            **{"guild": {"id": "8", "name": "Tea"}, "channel": {"id": "9", "name": "Pots"}},
            "messages": [DISCORD | {"reference": {"messageId": "1"}}, DISCORD | {"id": "3", "type": "GuildMemberJoin"}],
        },
        "discord 2 9 1 -",
    ),
    "Apify, TikTok": (
        [
            {"videoWebUrl": "https://www.tiktok.com/@a/video/9", "cid": "2", "text": TEXT, "createTime": UNIX}
            | {"diggCount": 4, "repliesToId": "1", "uid": "u", "uniqueId": "n"}
        ],
        "tiktok 2 9 1 4",
    ),
    "Apify, Facebook": (
        [
            {"facebookUrl": "f", "facebookId": "9", "commentUrl": "c", "id": "2", "text": TEXT, "date": ISO}
            | {"likesCount": "4", "replyToCommentId": "1", "profileId": "u", "profileName": "n", "postTitle": "Pots"}
        ],
        "facebook 2 9 1 4",
    ),
    "Apify, Instagram": (
        [
            {"postUrl": "https://www.instagram.com/p/Ab9/", "id": "2", "text": TEXT, "timestamp": ISO}
            | {"ownerUsername": "u", "ownerProfilePicUrl": "p", "likesCount": 4}
        ],
        "instagram 2 Ab9 - 4",
    ),
    "Apify, Reddit": (
        [
            {"dataType": "comment", "url": "https://www.reddit.com/r/t/comments/p9/pots/c2/", "body": "Tea &amp; cake"}
            | {"username": "u", "title": "/u/u on Pots", "upVotes": 4, "createdAt": ISO, "parentId": "t1_c1"}
        ],
        "reddit c2 t3_p9 c1 4",
    ),
    "Google Play": (
        [{"reviewId": "2", "userName": "u", "content": TEXT, "score": 5, "thumbsUpCount": 4, "at": ISO}],
        "googleplay 2 - - 4",
    ),
    "App Store": (
        {
            "feed": {
                **{"title": {"label": "Reviews"}, "id": {"label": "f"}},
                "entry": [
                    {"author": {"uri": {"label": "u"}}, "id": {"label": "2"}, "updated": {"label": ISO}}
                    | {"title": {"label": TEXT}, "content": {"label": TEXT}}
                    | {"im:rating": {"label": "5"}, "im:voteSum": {"label": "4"}}
                ],
            }
        },
        "appstore 2 2 - 4",
    ),
    "Steam": (
        [
            {"recommendationid": "2", "author": {"steamid": "u"}, "review": "[h1]Tea & [b]cake[/b][/h1]"}
            | {"timestamp_created": UNIX, "voted_up": True, "votes_up": 4}
        ],
        "steam 2 - - 4",
    ),
    "GitHub": ([REVIEW | {"issue_url": f"{API}/issues/9", "reactions": {"total_count": 4}}], "github 2 o/r/9 - 4"),
    "GitHub's reviews": ([REVIEW | {"pull_request_url": f"{API}/pulls/9", "in_reply_to_id": 1}], "github 2 o/r/9 1 -"),
    "github-metadata-backup": (
        {
            "type": "issue",
            "issue": REVIEW | {"id": 1, "number": 9, "title": "Pots", "body": None, "url": f"{API}/issues/9"},
            "events": [{"event": "labeled", "id": 3}] * 30
            + [REVIEW | {"event": "commented", "issue_url": f"{API}/issues/9"}],
        },
        "github 2 o/r/9 - -",
    ),
    "Disqus": (DISQUS, "disqus 2 9 1 -"),
    "WordPress": (
        WORDPRESS.format(WP_COMMENT.format("comment") + WP_COMMENT.format("pingback").replace(">2<", ">3<")),
        "wordpress 2 https://b.invalid/p 1 -",
    ),
    "YouTube's videos": (
        {"items": [{"id": "9", "snippet": {"title": TEXT, "description": "", "channelId": "u", "publishedAt": ISO}}]},
        "youtube 9 9 - -",
    ),
    "yt-dlp": (
        {
            **{"id": "9", "title": "Pots", "description": "", "extractor_key": "Youtube", "formats": [{"ext": "mp4"}]},
            "comments": [{"id": "2", "parent": "root", "text": TEXT, "author_id": "u", "timestamp": UNIX}],
        },
        "youtube 2 9 9 -",
    ),
    "Douyin": ([CRAWLED | {"aweme_id": "9"}], "douyin 2 9 1 4"),
    "Kuaishou": ([CRAWLED | {"video_id": "3xa"}], "kuaishou 2 3xa 1 4"),
    "Bilibili": ([CRAWLED | {"video_id": "9"}], "bilibili 2 9 1 4"),
    "Xiaohongshu": ([CRAWLED | {"note_id": "9"}], "xiaohongshu 2 9 1 4"),
    "Weibo": ([CRAWLED | {"note_id": "9", "create_date_time": ISO}], "weibo 2 9 1 4"),
    "Zhihu": ([CRAWLED | {"content_id": "9", "publish_time": UNIX}], "zhihu 2 9 1 4"),
    "Tieba": ([CRAWLED | {"note_id": "9", "tieba_name": "茶", "create_time": "2026-03-02 17:00"}], "tieba 2 9 1 4"),
}
FLAT = [name for name, (content, _) in EXPORTS.items() if isinstance(content, list)]


def read(content):
    Path("a").write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return list(read_comments(Path("a")))


def cells(record, prefix=""):
    for key, value in record.items():
        yield from cells(value, f"{prefix}{key}/") if isinstance(value, dict) else [(prefix + key, value)]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_whole_with_no_flag(name):
    content, expected = EXPORTS[name]
    *posts, last = read(content)
    place = (last.platform, last.id, last.thread_id, last.parent_id, last.score)
    assert " ".join(str(part or "-") for part in place) == expected
    assert (last.text, last.author, last.created_at) == (TEXT, "u", NINE)
    assert [(post.id, post.title) for post in posts] in ([], [(last.thread_id, "Pots")])
    assert (last.title == "Pots") == (name in ("Telegram", "Discord", "Apify, Facebook", "Apify, Reddit", "WordPress"))


@pytest.mark.parametrize("name", FLAT)
def test_an_export_saved_as_a_table_gives_the_same(name):
    rows = [dict(cells(record)) for record in EXPORTS[name][0]]
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([map(str.upper, rows[0]), *(row.values() for row in rows)])
    saved, original = list(read_comments(Path("a.csv"))), read(EXPORTS[name][0])
    for field in ("platform", "id", "thread_id", "parent_id", "text", "author", "score", "created_at", "url"):
        assert [getattr(comment, field) for comment in saved] == [getattr(comment, field) for comment in original]


@pytest.mark.parametrize(
    ("content", "url"),
    [
        ("id,link_id,body\nc1,t3_p1,ok", "https://www.reddit.com/comments/p1/_/c1/"),
        ("id,title,selftext\np1,Pots,", "https://www.reddit.com/comments/p1/"),
        ("link_id,body\nt3_p1,ok", None),
        (EXPORTS["Discord"][0], "https://discord.com/channels/8/9/2"),
        (EXPORTS["yt-dlp"][0], "https://www.youtube.com/watch?v=9&lc=2"),
        (EXPORTS["WordPress"][0], "https://b.invalid/p#comment-2"),
        ([{"cid": "2", "text": "ok", "votes": 1}], None),
    ],
    ids=range(7),
)
def test_an_address_is_built_where_the_ids_allow(content, url):
    assert read(content)[-1].url == url


def test_a_video_that_is_downloaded_again_has_edits_and_no_twins(cli, fake_loads, db_url, rows):
    video = EXPORTS["yt-dlp"][0]
    edited = video["comments"][0] | {"text": "Tea", "timestamp": UNIX + 5 * 86_400}
    for download in (video | {"epoch": UNIX}, video | {"epoch": UNIX + 9, "comments": [edited]}):
        Path("a").write_text(json.dumps(download))
        cli("analyze", "a", "--db", db_url)
    assert rows("SELECT text FROM comments WHERE parent_id = '9' UNION ALL SELECT reason FROM unreadable") == [("Tea",)]


def test_a_user_writes_a_preset_in_the_settings(cli, fake_loads):
    preset = """
        [presets.Shop]
        marks = ["ref", "said"]
        platform = "shop"
        skip = "kind == 'notice'"
        url = "https://shop.invalid/{thread_id}#{id}"
        columns = { id = "ref", text = "said", thread_id = "page" }
        patterns.thread_id = 'item-(\\d+)'
    """
    Path("threadtone.toml").write_text(preset)
    Path("a.csv").write_text("ref,said,kind,page\n1,tea is fine,review,/item-9\n2,Closed today,notice,/item-9\n")
    assert "1 new" in cli("analyze", "a.csv").stdout
    assert "https://shop.invalid/9#1" in cli("sql", "SELECT url FROM comments WHERE platform = 'shop'").stdout
    for wrong, message in [('like = "Shop"', "no other preset"), ('when = "a b"', "not JMESPath"), ("x = 1", "Shop.x")]:
        Path("threadtone.toml").write_text(f"{preset}\n{wrong}")
        with pytest.raises(ThreadtoneError, match=message):
            list(read_comments(Path("a.csv"), FileOptions(presets=load_settings().presets)))


@pytest.mark.parametrize(
    ("content", "stored"),
    [
        (EXPORTS["Douyin"][0], Comment(id="2", thread_id="9", parent_id="1", text=TEXT, created_at=NINE)),
        ([{"review": TEXT, "at": ISO}], Comment(id=digest_of((None, None), None, None, None, TEXT), text=TEXT)),
    ],
)
def test_what_the_first_release_stored_is_not_stored_twice(cli, fake_loads, jsonl, content, stored):
    cli(
        "analyze",
        jsonl(
            {name: getattr(stored, name) for name in ("id", "thread_id", "parent_id", "text")}
            | {"created_at": stored.created_at and ISO}
        ),
    )
    result = cli("analyze", jsonl(*content))
    assert "0 new" in result.stdout
    assert "an earlier release" in result.stderr


def test_the_real_shapes_give_their_counts(real_data):
    for line in (real_data / "samples/shapes/EXPECTED.jsonl").read_text().splitlines():
        expected = json.loads(line)
        comments = {comment.id: comment for comment in read_comments(real_data / "samples/shapes" / expected["file"])}
        found = list(comments.values())
        counts = {
            "comments": len(found),
            "replies": sum(c.parent_id in comments for c in found),
            "titled": sum(c.thread_id in {each.thread_id for each in found if each.title} for c in found),
            "dated": sum(c.created_at is not None for c in found),
            "threads": len({c.thread_id for c in found}),
            "authors": sum(c.author is not None for c in found),
            "distinct_authors": len({c.author for c in found}),
            "scored": sum(c.score is not None for c in found),
            "scores": [c.score for c in found],
            "empty": sum(not c.text for c in found),
            "platform": found[0].platform,
            "first_id": found[0].id,
            "first_time": str(found[0].created_at)[:19],
            "title": found[0].title,
        }
        assert {name: counts.get(name, value) for name, value in expected.items()} == expected
