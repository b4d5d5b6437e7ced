"""A list that a platform cuts short is reported, and what was fetched before a failure is kept."""

import time

import pytest
from loopback import KEY, Reply, hackernews
from loopback.site import iso
from loopback.youtube import refusal

from threadtone.pipeline import collecting
from threadtone.sources.platforms import reddit, youtube

DAY = 86_400


def on(*names):
    return pytest.mark.parametrize("site", names, indirect=True)


@pytest.mark.parametrize(
    ("site", "late", "at_least"),
    [
        ("hackernews", "/item/5.", 4),
        ("bluesky", "post%2F7", 7),
        ("mastodon", "/statuses/21/context", 21),
        ("reddit", "/_/", 11),
        ("youtube", "pageToken", 4),
    ],
    indirect=["site"],
)
def test_what_came_before_a_failure_in_a_thread_is_kept_and_a_watch_fetches_the_rest(
    site, collect, monkeypatch, late, at_least
):
    monkeypatch.setenv("THREADTONE_WATCH_SECONDS", "0.0001")
    last = post = site.add("post")
    for number in range(24):
        last = site.add(f"reply {number}", post if site.name == "youtube" else last)
    site.canned["/items/"] = Reply({}, 404)
    site.canned[late] = refusal("quotaExceeded") if site.name == "youtube" else Reply({}, 500)
    got = collect(site.name, code=1)
    assert at_least <= len(got.rows) < 25
    assert {row["thread_id"] for row in got.rows} == {site.id(post)}
    assert "only what came before the failure is kept" in got.said
    assert collect(site.name, "--once", code=1).texts == got.texts
    del site.canned[late]
    assert collect(site.name, "--once").texts == {each.text for each in site.posts.values()} - got.texts


@on("mastodon")
def test_a_status_whose_root_was_not_reached_claims_no_thread(site, collect):
    reply = site.add("reply", site.add("post"))
    site.canned["/context"] = Reply({}, 500)
    assert [(row["text"], row.get("thread_id")) for row in collect(site.address(reply), code=1).rows] == [
        ("reply", None)
    ]


@pytest.mark.parametrize(
    ("site", "empty"),
    [
        ("bluesky", lambda cursor: {"feed": [], "cursor": cursor}),
        ("reddit", lambda cursor: {"data": {"children": [], "after": cursor}}),
        ("youtube", lambda cursor: {"items": [], "nextPageToken": cursor}),
    ],
    indirect=["site"],
)
def test_an_empty_page_ends_no_list_but_twenty_do_and_say_so(site, collect, empty):
    site.add("post")
    login = [Reply({"access_token": f"{KEY}token", "expires_in": 999, "scope": "*"})] * (site.name == "reddit")
    site.faults += [*login, empty("0")]
    assert collect(site.name).texts == {"post"}
    site.faults += [*login, *(empty(f"page{number}") for number in range(20))]
    assert "20 pages in a row had nothing" in collect(site.name).said


@on("bluesky")
def test_a_list_that_circles_or_counts_more_than_it_gives_is_reported(site, collect):
    hit = {"uri": site.id(site.add("kettle"))}
    for reply, said in (({"cursor": "same"}, "led back to a page"), ({"hitsTotal": 8}, "7 more hits counted")):
        site.canned["searchPosts"] = {"posts": [hit], **reply}
        got = collect("bluesky:kettle")
        assert (got.texts, said in got.said) == ({"kettle"}, True)


@on("hackernews")
def test_our_own_limits_on_a_period_are_reported(site, collect, monkeypatch):
    for number in range(4):
        site.add("kettle", age=number)
    assert "newest 2 threads taken: raise --limit" in collect("hackernews:kettle", "--since", "1d", "--limit", 2).said
    monkeypatch.setattr(collecting, "_MOST_HITS", 3)
    assert "only the first 3 hits" in collect("hackernews:kettle").said


def test_a_hot_list_that_is_newer_than_until_says_so(site, collect):
    site.add("post")
    got = collect(site.name, "--until", "30d")
    assert (got.rows, "--until" in got.said) == ([], True)


@on("hackernews")
def test_hacker_news_is_asked_again_past_its_limit_of_hits(site, collect, monkeypatch):
    monkeypatch.setattr(hackernews, "MOST_HITS", 6)
    posts = [site.add(f"kettle {number}", age=10 * number) for number in range(14)]
    got = collect("hackernews:kettle")
    assert (len(got.rows), "incomplete" in got.said) == (14, False)
    for post in posts:
        post.time = posts[0].time
    assert "8 more hits counted than the API gave" in collect("hackernews:kettle").said


@on("hackernews")
def test_hacker_news_finds_whole_words_and_no_user_names(site, collect):
    hits = [
        {"title": "A rustic kettle"},
        {"comment_text": "Tea", "author": "rust"},
        {"comment_text": "Rustic, but in<p>Rust&#x27;s style"},
        {"title": "A language", "url": "https://rust-lang.test"},
    ]
    site.canned["search"] = {"hits": [hit | {"objectID": site.add(f"hit {n}").number} for n, hit in enumerate(hits)]}
    assert collect("hackernews:rust -style").texts == {"hit 2", "hit 3"}
    asked = site.requests[0].query
    assert (asked["queryType"], "author" in asked["restrictSearchableAttributes"]) == ("prefixNone", False)


@on("mastodon")
def test_a_post_that_reached_mastodon_late_ends_no_list(site, collect):
    for number in range(4):
        site.add(f"kettle {number}", age=10 * number)
    site.add("kettle, late", age=2 * DAY).arrived = time.time() - 5
    site.add("kettle of old", age=3 * DAY)
    assert collect("mastodon/kettle", "--since", "1h").texts == {f"kettle {number}" for number in range(4)}


@on("mastodon")
def test_mastodons_ids_tell_what_arrived_in_the_period(site, collect):
    post = site.add("kettle", age=2 * DAY)
    site.add("reply", post)
    site.posts[number := int(time.time() * 1_000) << 16] = post
    site.canned = {"max_id": [], "/timelines/": [{"id": str(number), "created_at": iso(post.time)}]}
    assert collect("mastodon/kettle", "--since", "1h").texts == {"kettle", "reply"}


@on("mastodon")
@pytest.mark.parametrize("tag", ["हिन्दी", "น้ำชา", "col·lecció"])
def test_a_hashtag_is_found_in_any_script_with_a_token_and_no_search_of_text(site, collect, monkeypatch, tag):
    monkeypatch.setenv("THREADTONE_MASTODON_TOKEN", KEY)
    site.add(f"#{tag}")
    site.canned["/search"] = {"statuses": []}
    for source in (f"mastodon/{tag}", f"mastodon:#{tag}", f"mastodon:{tag}"):
        assert collect(source).texts == {f"#{tag}"}
    assert "no search of text" in collect(f"mastodon:red {tag}").said


@on("reddit")
def test_a_reddit_search_that_ends_before_its_period_is_reported(site, collect, monkeypatch):
    monkeypatch.setattr(reddit, "_MAY_BE_CUT", 4)
    for number in range(3):
        site.add("kettle", age=number * DAY + 9)
    assert "3 of them newer than --until" in collect("reddit:kettle", "--until", "30d").said
    assert "incomplete" not in collect("reddit:kettle", "--until", "1d").said
    site.add("kettle", age=3 * DAY)
    assert "ended the list after 4 posts" in collect("reddit:kettle", "--since", "7d").said
    assert "incomplete" not in collect("reddit:kettle", "--since", "2d").said


@on("youtube")
def test_a_youtube_search_that_may_be_cut_is_reported(site, collect, monkeypatch):
    monkeypatch.setattr(youtube, "_MAY_BE_CUT", 1)
    site.add("kettle")
    assert "ended the search after 1 " in collect("youtube:kettle").said


@on("youtube")
@pytest.mark.parametrize(("units", "mode"), [(30, ()), (24 * 30, ("--once",))], ids=["a day's", "an hour's"])
def test_youtubes_quota_is_shared_out_among_the_videos(site, collect, monkeypatch, units, mode):
    monkeypatch.setenv("THREADTONE_YOUTUBE_DAILY_UNITS", str(units))
    videos = [site.add(f"video {number}") for number in range(3)]
    for video in videos * 60:
        site.add("comment", video)
    got = collect("youtube", *mode)
    assert 28 <= len(site.requests) <= 30
    assert min(sum(row["thread_id"] == site.id(video) for row in got.rows) for video in videos) >= 10
    assert got.said.count("to spare the quota") == 3
