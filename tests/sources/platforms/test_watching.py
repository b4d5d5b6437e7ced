"""Revisiting threads. Each round is made by a new Watch, as after a restart, on a clock that the test moves."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from loopback import Reply

from threadtone import Comment, ThreadtoneError
from threadtone.core.settings import load_settings
from threadtone.pipeline.collecting import Collector
from threadtone.pipeline.watching import Watch
from threadtone.sources.platforms import Query, Web
from threadtone.sources.platforms.registry import resolve
from threadtone.storage.cursors import Cursors
from threadtone.storage.db.database import Database

HOUR, DAY = 3_600, 86_400


def on(*names):
    return pytest.mark.parametrize("site", names, indirect=True)


class Watcher:
    name = "test"

    def __init__(self, db):
        self.db, self.ahead, self.down, self.said = db, 0, False, []

    def deliver(self, items):
        if self.down:
            raise ThreadtoneError("The destination is down.")
        self.got += items

    def __call__(self, source, *, later=0, fails=False):
        """What one round delivers: the text of each comment, or the id of one that is deleted (-) or removed (?)."""
        self.ahead, self.got, settings = self.ahead + later, [], load_settings()
        with closing(Web(settings)) as web:
            collector = Collector(resolve(source, Query()), settings, web, self, lambda line, _: self.said.append(line))
            Watch(collector, self.db, lambda: time.time() + self.ahead).round()
        assert fails in (None, collector.failed), self.said
        comments = [item for item in self.got if isinstance(item, Comment)]
        return sorted(f"-{c.id}" if c.deleted else f"?{c.id}" if c.removed else c.text for c in comments)


@pytest.fixture
def watch():
    with Database("cursors.db") as db:
        yield Watcher(db)


def test_only_new_replies_and_edits_are_delivered_again(site, watch):
    post = site.add("post")
    reply = site.add("tpyo", post)
    assert watch(site.name) == ["post", "tpyo"]
    assert watch(site.name, later=2 * HOUR) == []
    reply.edit("typo")
    site.add("new", reply)
    assert watch(site.name, later=2 * HOUR) == ["new", "typo"]


@on("hackernews", "bluesky", "mastodon", "reddit")
def test_a_deletion_is_delivered_once_and_an_absence_never(site, watch):
    post = site.add("post")
    deleted, absent = site.add("deleted", post), site.add("absent", post)
    watch(site.name)
    deleted.deleted = absent.hidden = True
    # On Bluesky the absent one's account is not shown either, as in a suspension.
    hidden = [f"?{site.id(absent)}"] * (site.name == "bluesky")
    assert watch(site.name, later=HOUR) == [f"-{site.id(deleted)}", *hidden]
    assert watch(site.name, later=HOUR) == []
    post.deleted = True
    assert watch(site.name, later=HOUR) == [f"-{site.id(post)}"]


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        *(("hackernews", "removed"), ("reddit", "removed"), ("mastodon", "removed"), ("bluesky", "hidden")),
        *(("mastodon", "private"), ("bluesky", "private")),
    ],
    indirect=["site"],
)
def test_a_removal_a_suspension_or_an_opt_out_hides_until_it_is_lifted(site, watch, cause):
    reply = site.add("reply", site.add("post"))
    watch(site.name)
    setattr(reply, cause, True)
    assert watch(site.name, later=HOUR) == [f"?{site.id(reply)}"]
    assert watch(site.name, later=HOUR) == []
    setattr(reply, cause, False)
    assert watch(site.name, later=HOUR) == ["reply"]


@on("youtube")
def test_on_youtube_nothing_is_taken_for_deleted(site, watch):
    post = site.add("post")
    reply = site.add("reply", post)
    watch(site.name)
    reply.deleted = True
    assert watch(site.name, later=2 * HOUR) == []
    post.deleted = True
    assert watch(site.name, later=2 * HOUR) == []
    assert "does not show" in watch.said[-1]


@on("hackernews", "bluesky", "mastodon", "reddit")
@pytest.mark.parametrize("fault", [Reply(b"<html>", 404), Reply(None), Reply({}, 500)], ids=["404", "null", "500"])
def test_an_outage_deletes_nothing(site, watch, fault):
    post = site.add("post")
    site.add("reply", post)
    watch(site.address(post))
    site.broken = fault
    assert watch(site.address(post), later=HOUR, fails=None) == []
    site.broken = None
    site.add("after", post)
    assert watch(site.address(post), later=HOUR) == ["after"]


@on("hackernews")
def test_a_thread_is_visited_less_as_it_cools_and_then_left(site, watch):
    post = site.add("post")
    visits = []
    for hour in range(4 * 24):
        site.requests.clear()
        watch("hackernews", later=HOUR)
        site.canned["search"] = {"hits": []}
        visits += [hour] * any("/items/" in request.address for request in site.requests)
    pauses = [later - earlier for earlier, later in pairwise(visits)]
    assert (pauses[0], pauses[-1], pauses) == (1, 6, sorted(pauses))
    assert 72 <= visits[-1] <= 79
    site.add("too late", post)
    assert watch("hackernews", later=DAY) == []


@on("hackernews")
def test_a_new_reply_warms_a_thread_and_a_vote_does_not(site, watch):
    post = site.add("post", age=DAY)
    watch("hackernews")
    post.score = 100
    assert watch("hackernews", later=HOUR) == []
    assert watch("hackernews", later=6 * HOUR) == ["post"]
    site.add("first", post)
    assert watch("hackernews", later=HOUR) == []
    assert watch("hackernews", later=6 * HOUR) == ["first"]
    site.add("second", post)
    assert watch("hackernews", later=301) == ["second"]


@on("hackernews", "mastodon", "reddit", "youtube")
def test_a_search_catches_up_on_all_that_was_posted_while_it_was_down(site, watch, monkeypatch):
    monkeypatch.setenv("THREADTONE_COLLECT_LIMIT", "1")
    site.add("kettle of old", age=DAY)
    site.add("kettle", age=HOUR)
    assert watch(f"{site.name}:kettle") == ["kettle"]
    missed = [site.add(f"kettle {number}", age=-number).text for number in range(5)]
    site.broken = Reply({}, 500)
    watch(f"{site.name}:kettle", later=2 * HOUR, fails=True)
    site.broken = None
    assert watch(f"{site.name}:kettle", later=2 * HOUR) == missed


@on("mastodon")
def test_a_post_that_reached_the_server_late_is_caught_up_on_with_those_behind_it(site, watch):
    watch("mastodon/kettle")
    site.add("kettle on time", age=-5)
    site.add("kettle, late", age=DAY).arrived = time.time() + 10
    assert watch("mastodon/kettle", later=301) == ["kettle on time", "kettle, late"]


@on("mastodon")
def test_hits_in_one_thread_are_watched_as_one(site, watch):
    post = site.add("kettle", age=5)
    site.add("kettle 2", post)
    assert watch("mastodon:kettle") == ["kettle", "kettle 2"]
    site.add("kettle 3", post, age=-1)
    assert watch("mastodon:kettle", later=301) == ["kettle 3"]


@on("hackernews")
def test_what_was_not_delivered_is_not_taken_for_seen(site, watch):
    site.add("post")
    watch.down = True
    watch("hackernews", fails=True)
    watch.down = False
    assert watch("hackernews", later=301) == ["post"]


@on("hackernews")
def test_a_gap_is_reported_once(site, watch):
    site.add("hidden", site.add("post")).hidden = True
    watch("hackernews")
    watch("hackernews", later=HOUR)
    assert sum("incomplete" in line for line in watch.said) == 1


def test_cursors_are_kept_by_source_and_can_be_removed_or_expire(db):
    one, other = Cursors(db, "one"), Cursors(db, "other")
    one.save({"a": {"\0": True}, "b": 2, "c": 3})
    other.save({"a": 0})
    one.save({"b": None, "c": 4})
    assert (one.load(), one.load(["c", "d"]), one.load([])) == ({"a": {"\0": True}, "c": 4}, {"c": 4}, {})
    other.expire(datetime.now(UTC) - timedelta(days=1))
    one.expire(datetime.now(UTC))
    assert (one.load(), other.load()) == ({}, {"a": 0})
