"""What each client makes of its platform's lists and trees."""

import time

import pytest
from loopback import KEY, Reply
from loopback.site import iso
from loopback.youtube import refusal


def on(*names):
    return pytest.mark.parametrize("site", names, indirect=True)


def tree(got):
    return {row["id"]: (row["thread_id"], row.get("parent_id"), row["text"]) for row in got.rows}


def whole_tree(site):
    posts = site.posts.values()
    return {site.id(p): (site.id(p.root), p.parent and site.id(p.parent), p.text) for p in posts}


def chain(site, post, length):
    for level in range(length):
        post = site.add(f"level {level}", post)
    return post


def test_the_hot_list_comes_page_by_page_with_whole_trees(site, collect):
    for number in range(7):
        post = site.add(f"Kettle {number} & <its> lid")
    for number in range(8):
        top = site.add(f"1 < {number} & 水壶 isn't 🫖", post)
    for number in range(8):
        site.add(f"reply {number}", top)
    got = collect(site.name)
    assert tree(got) == whole_tree(site)
    assert len(got.rows) == 23
    assert got.said == f"{site.name}: 23 comments in 7 threads.\n"
    row = got.by_id[site.id(post)]
    assert (row["platform"], row["title"], row["created_at"][:19]) == (site.name, post.text, iso(post.time)[:19])
    assert "writer" in got.by_id[site.id(top)]["author"]


def test_the_limit_stops_the_paging(site, collect):
    posts = [site.add(f"post {number}") for number in range(10)]
    assert set(collect(site.name, "--limit", 3).by_id) == set(map(site.id, posts[:3]))
    assert not [r for r in site.requests if {"cursor", "after", "pageToken", "offset"} & set(r.query)]


def test_a_search_gives_the_threads_that_match(site, collect):
    for number in range(5):
        site.add("no word of it", site.add(f"kettle {number}", age=number))
    site.add("toaster")
    assert collect(site.name, "--search", "kettle").texts == {"no word of it", *(f"kettle {n}" for n in range(5))}


@pytest.mark.parametrize(
    ("site", "source", "asked"),
    [
        ("hackernews", "hackernews/ask", "tags=ask_hn"),
        ("bluesky", "bluesky/@cook.test", "getAuthorFeed?actor=cook.test"),
        ("bluesky", "https://bsky.app/profile/cook.test/feed/tea", "cook%2Fapp.bsky.feed.generator%2Ftea"),
        ("mastodon", "mastodon/#kettle", "/timelines/tag/kettle"),
        ("reddit", "reddit/r/kitchen", "/r/kitchen/hot"),
        ("reddit", "www.reddit.com/r/kitchen/", "/r/kitchen/hot"),
        ("reddit", "reddit/kitchen:kettle", "/r/kitchen/search"),
        ("youtube", "https://www.youtube.com/@kitchen", "forHandle=%40kitchen"),
    ],
    indirect=["site"],
)
def test_a_community_is_asked_for_in_the_platforms_way(site, collect, source, asked):
    site.add("kettle")
    assert collect(source).texts == {"kettle"}
    assert any(asked in request.address for request in site.requests)


def test_the_address_of_a_reply_gives_its_whole_thread(site, collect):
    post = site.add("post")
    site.add("aside", post)
    reply = chain(site, post, 2)
    wanted = whole_tree(site)
    site.add("another post")
    assert tree(collect(site.address(reply))) == wanted


def test_an_address_of_nothing_fails(site, collect):
    post = site.add("post")
    site.posts.clear()
    assert collect(site.address(post), code=1).rows == []


@on("hackernews", "bluesky", "mastodon", "reddit")
def test_a_tree_deeper_than_one_reply_holds_is_completed(site, collect):
    leaf = chain(site, site.add("post"), 45)
    for source in (site.name, site.address(leaf)):
        got = collect(source)
        assert tree(got) == whole_tree(site)
        assert "incomplete" not in got.said


def test_replies_that_are_counted_but_not_given_are_reported(site, collect):
    site.add("hidden", site.add("top", site.add("post"))).hidden = True
    got = collect(site.name)
    assert "incomplete: 1 more counted than the API gave" in got.said
    assert got.texts == {"post", "top"}


@on("bluesky", "mastodon", "reddit", "youtube")
def test_a_thread_past_the_limit_of_requests_is_kept_in_part_and_reported(site, collect, monkeypatch):
    monkeypatch.setenv("THREADTONE_COLLECT_THREAD_REQUESTS", "1")
    post = site.add("post")
    if site.name == "youtube":
        for _ in range(9):
            site.add("top", post)
    else:
        chain(site, post, 50)
    got = collect(site.name)
    assert 1 < len(got.rows) < len(site.posts)
    assert "incomplete" in got.said


@on("hackernews", "reddit")
def test_a_deleted_parent_keeps_its_place_and_its_replies(site, collect):
    parent = site.add("regretted", site.add("post"))
    reply, parent.deleted = site.add("reply", parent), True
    got = collect(site.name)
    assert got.by_id[site.id(parent)]["deleted"]
    assert got.by_id[site.id(reply)]["parent_id"] == site.id(parent)


@on("bluesky", "mastodon")
def test_a_reply_whose_parent_is_gone_is_kept_as_a_reply(site, collect):
    parent = site.add("regretted", site.add("post"))
    reply, parent.deleted = site.add("reply", parent), True
    got = collect(site.address(reply))
    assert got.by_id[site.id(reply)]["parent_id"]
    assert "regretted" not in got.texts
    assert not any(row["deleted"] for row in got.rows)


@on("bluesky", "mastodon")
def test_authors_who_opt_out_are_left_out_and_counted(site, collect):
    shy = site.add("shy", site.add("post"))
    reply, shy.private = site.add("reply", shy), True
    got = collect(site.name)
    assert got.texts == {"post", "reply"}
    assert got.by_id[site.id(reply)]["parent_id"] == site.id(shy)
    assert "1 left out" in got.said


def test_a_period_keeps_its_comments_and_what_they_answer(site, collect):
    post = site.add("old post", age=9 * 86_400)
    site.add("old", post, age=8 * 86_400)
    parent = site.add("old parent", post, age=8 * 86_400)
    site.add("inside", parent, age=3 * 86_400)
    site.add("too new", post)
    site.add("old and silent", age=9 * 86_400)
    got = collect(site.name, "--since", "7d", "--until", iso(time.time() - 86_400))
    assert got.texts == {"old post", "old parent", "inside"}


def test_an_odd_record_is_kept_as_unreadable_and_spoils_no_other(site, collect):
    post = site.add("post")
    site.add("long " * 100_000, post)
    site.add("fine", post)
    got = collect(site.name)
    assert got.texts == {"post", "fine"}
    assert ["past the limit" in row["unreadable"] for row in got.rows if "raw" in row] == [True]
    assert "1 unreadable" in got.said


@on("hackernews")
def test_a_story_that_algolia_lacks_comes_from_firebase(site, collect):
    chain(site, site.add("post"), 3)
    site.canned["/items/"] = Reply({"error": "Not Found"}, 404)
    assert tree(collect("hackernews")) == whole_tree(site)


@on("hackernews")
def test_a_story_that_firebase_lacks_comes_from_algolia(site, collect):
    leaf = chain(site, site.add("post"), 3)
    site.canned["/v0/"] = Reply(None)
    assert tree(collect(site.address(leaf))) == whole_tree(site)


@on("hackernews")
def test_delayed_text_is_not_stored_and_flagged_text_is_a_removal(site, collect):
    post = site.add("post")
    for text in ("[delayed]", "[flagged]"):
        site.add(text, post)
    got = collect("hackernews")
    assert [(row["text"], row["removed"], row["deleted"]) for row in got.rows[1:]] == [("", True, False)]
    assert "1 not shown" in got.said


@on("mastodon")
def test_mastodons_cut_at_sixty_is_reported_and_a_token_lifts_it(site, collect, monkeypatch):
    post = site.add("post")
    for number in range(64):
        site.add(f"reply {number}", post)
    assert "4 more counted than the API gave; a token lifts" in collect("mastodon").said
    monkeypatch.setenv("THREADTONE_MASTODON_TOKEN", KEY)
    assert tree(collect("mastodon")) == whole_tree(site)


@on("mastodon")
def test_mastodon_searches_text_only_with_a_token(site, collect, monkeypatch):
    for number in range(4):
        site.add(f"a red kettle {number}", age=number)
    assert "THREADTONE_MASTODON_TOKEN" in collect("mastodon:red kettle", code=1).said
    monkeypatch.setenv("THREADTONE_MASTODON_TOKEN", KEY)
    assert len(collect("mastodon:red kettle").rows) == 4


@on("mastodon")
def test_several_hits_in_one_thread_fetch_it_once(site, collect):
    post = site.add("kettle", age=9)
    for number in range(4):
        site.add("kettle too", post, age=number)
    assert collect("mastodon:kettle").said == "mastodon:kettle: 5 comments in 1 thread.\n"


@on("bluesky")
def test_a_search_that_bluesky_refuses_midway_keeps_its_first_page_and_fails(site, collect):
    for number in range(5):
        site.add(f"kettle {number}")
    site.canned["cursor="] = Reply(b"<html>Forbidden</html>", 403)
    got = collect("bluesky:kettle", code=1)
    assert (len(got.rows), "--watch" in got.said) == (3, True)


@on("reddit")
def test_reddits_raw_text_is_not_unescaped_twice(site, collect):
    site.add("write `&lt;` for it", site.add("post"))
    assert "write `&lt;` for it" in collect("reddit").texts


@on("youtube")
def test_a_video_without_comments_is_no_failure_but_a_spent_quota_is(site, collect):
    site.add("video")
    site.canned["commentThreads"] = refusal("commentsDisabled")
    assert "comments are turned off" in collect("youtube").said
    site.canned["commentThreads"] = refusal("quotaExceeded")
    assert "quota is spent" in collect("youtube", code=1).said
