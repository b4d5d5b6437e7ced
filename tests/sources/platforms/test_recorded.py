"""The replies that the platforms really gave, played from loopback."""

import json
import re

import pytest
from loopback import Reply

from threadtone.sources.platforms import jetstream


@pytest.fixture
def recorded(real_data):
    return lambda name: json.loads((real_data / "samples/api" / f"{name}.json").read_bytes())


def records(value, *keys):
    """Each object, at any depth, that has all these keys."""
    if isinstance(value, dict) and all(key in value for key in keys):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from records(inner, *keys)


def assert_plain_tree(got):
    assert all("raw" not in row and (row["deleted"] or row["created_at"]) for row in got.rows)
    assert {row["parent_id"] for row in got.rows if "parent_id" in row} <= set(got.by_id)
    assert [text for text in got.texts if re.search(r"<p>|<a href|&#x27;|&quot;|&gt;", text)] == []


def test_hacker_news_trees(start, collect, recorded):
    site = start("hackernews")
    older = [call["reply"] for call in recorded("hackernews/algolia_fixtures") if "/items/" in call["url"]]
    for item in (recorded("hackernews/algolia_item"), {"id": 1, "title": "Round the comment", "children": older}):
        site.canned = {"/items/": item}
        got = collect(f"https://news.ycombinator.com/item?id={item['id']}")
        assert {str(each["id"]) for each in records(item, "children")} <= set(got.by_id)
        assert not [text for text in got.texts if "<p>" in text or "&#x27;" in text]


def test_hacker_news_search_and_firebase_items(start, collect, recorded):
    site = start("hackernews")
    story = recorded("hackernews/firebase_get_story")[0]["body"]
    comment = recorded("hackernews/firebase_get_comment")[0]["body"] | {"id": story["kids"][0], "parent": story["id"]}
    site.canned = {"search": recorded("hackernews/algolia_search"), "/item/18445714.": story}
    site.canned[f"/item/{comment['id']}."] = comment
    got = collect("hackernews:anything", "--limit", 1)
    assert_plain_tree(got)
    assert [(row["id"], row["author"]) for row in got.rows] == [("8863", story["by"]), ("8952", comment["by"])]


def test_bluesky_feed_and_threads(start, collect, recorded):
    site = start("bluesky")
    for name in ("getPostThread", "getPostThread_embed"):
        reply = recorded(f"bluesky/{name}")
        nodes = {node["post"]["uri"]: node for node in records(reply, "post")}
        top = {key: value for key, value in reply["thread"].items() if key != "parent"}
        top["replies"] = [node for uri, node in nodes.items() if uri != top["post"]["uri"]]
        site.canned = {"getFeed": recorded("bluesky/getFeed"), "getPostThread": {"thread": top}}
        got = collect("bluesky", "--limit", 1)
        assert {id_: row.get("parent_id") for id_, row in got.by_id.items()} == {
            uri: node["post"]["record"].get("reply", {}).get("parent", {}).get("uri") for uri, node in nodes.items()
        }


def test_jetstream_events(start, collect, real_data, monkeypatch):
    monkeypatch.setattr(jetstream, "_BATCH_SECONDS", 0.3)
    monkeypatch.setattr(jetstream, "keyword_filter", lambda _: lambda _: True)
    site = start("bluesky")
    lines = (real_data / "samples/api/bluesky/jetstream_v1_events.jsonl").read_bytes().splitlines()
    site.events, site.canned["getPosts"] = [(2**62, line.decode()) for line in lines], {"posts": []}
    commits = [commit for line in lines if (commit := json.loads(line).get("commit"))]
    posts = [commit for commit in commits if commit["collection"] == "app.bsky.feed.post" and "record" in commit]
    got = collect("bluesky:anything", "--once")
    assert sorted(row["id"].rpartition("/")[2] for row in got.rows) == sorted(post["rkey"] for post in posts) != []


def test_mastodons_anonymous_context(start, collect, recorded):
    site = start("mastodon")
    context = recorded("mastodon/context_anonymous")[0]["body"]
    first = context["descendants"][0]
    root = first | {"id": first["in_reply_to_id"], "in_reply_to_id": None, "uri": "root", "replies_count": 300}
    site.canned = {f"{root['id']}/context": context, root["id"]: root}
    got = collect(f"{site.url}/@writer/{root['id']}")
    accounts = {status["uri"]: status["account"] for status in context["descendants"]}
    shown = {uri for uri, account in accounts.items() if "@" not in account["acct"] or account["indexable"]}
    assert set(got.by_id) - {"root"} == shown != set()
    assert "more counted than the API gave" in got.said
    assert not [text for text in got.texts if "<span" in text]


def test_mastodons_edit(start, collect, recorded):
    site = start("mastodon")
    status = recorded("mastodon/testserver_status_edit")[3]["body"]
    site.canned = {"/context": {"ancestors": [], "descendants": []}, status["id"]: status}
    (row,) = collect(f"{site.url}/@writer/{status['id']}").rows
    assert row["edited_at"][:23] == status["edited_at"][:23]


@pytest.mark.parametrize("name", ["oauth_tree_morechildren", "oauth_continue_thread"])
def test_reddits_folded_and_continued_branches(start, collect, recorded, name):
    site = start("reddit")
    branch, page = (call["body"] for call in recorded(f"reddit/{name}"))
    site.canned = {"morechildren" if "more" in name else "/_/cu5v5h7": branch, "morechildren?": Reply(None)}
    site.canned |= {"/_/": [], "/comments/": page, "/hot": recorded("reddit/oauth_hot")[0]["body"]}
    got = collect("https://redd.it/3hahrw")
    assert set(got.by_id) == {"t3_3hahrw", *(comment["id"] for comment in records([branch, page], "body", "link_id"))}
    assert_plain_tree(got)
    assert len({r.address for r in site.requests if "/comments/" in r.address}) > 1


def test_one_reddit_thread_at_three_times(start, cli, recorded, fake_loads):
    site, latest = start("reddit"), {}
    for number in range(3):
        page = recorded(f"reddit/same_thread_scrape_{number}")
        site.canned = {"morechildren": Reply(None), "/_/": [], "/comments/": page}
        latest |= {comment["id"]: comment for comment in records(page, "body", "link_id")}
        cli("collect", f"https://redd.it/{page[0]['data']['children'][0]['data']['id']}")
    deleted = {id_ for id_, comment in latest.items() if comment["body"] in ("[deleted]", "[removed]")}
    edited = {id_ for id_, comment in latest.items() if comment["edited"]} - deleted
    for wanted, condition in ((deleted, "deleted"), (edited, "edited_at IS NOT NULL AND NOT deleted")):
        printed = cli("sql", f"SELECT id FROM comments WHERE parent_id IS NOT NULL AND {condition}").stdout
        assert set(printed.split()) & set(latest) == wanted != set()


def test_youtubes_pages_and_refusal(start, collect, recorded):
    site = start("youtube")
    tops = [recorded(f"youtube/comment_threads_by_video_paged_{number}") for number in (1, 2)]
    replies = [recorded(f"youtube/comments_by_parent_paged_{number}") for number in (1, 2)]
    tops[0]["items"][0]["snippet"]["totalReplyCount"] = 3
    site.canned = {page["nextPageToken"][:40]: following for page, following in (tops, replies)}
    site.canned |= {"commentThreads": tops[0], "comments?": replies[0]}
    site.canned["videos"] = recorded("youtube/videos_chart_paged_1")
    got = collect("youtube", "--limit", 1)
    assert {item["id"] for page in (*tops, *replies) for item in page["items"]} < set(got.by_id)
    assert all("raw" not in row for row in got.rows)
    site.broken = Reply(recorded("youtube/error_permission_resp"), 403)
    assert "403 (SERVICE_UNAVAILABLE)" in collect("youtube", code=1).said
