"""The retry and rate policy, through each client, and that no key gets out."""

import gzip
import logging
import time
from contextlib import closing

import pytest
from loopback import KEY, Mastodon, Reply
from loopback.site import iso

from threadtone.core.settings.sources import SourceSettings
from threadtone.sources.platforms import web


@pytest.fixture
def thread(site):
    site.add("reply", site.add("post"))
    return {"post", "reply"}


@pytest.mark.parametrize("fault", ["drop", "cut", "hang", Reply(b"<html>", 503), Reply({}, 429)], ids=str)
def test_a_passing_fault_is_tried_again(site, thread, collect, monkeypatch, fault):
    if fault == "hang":
        monkeypatch.setenv("THREADTONE_COLLECT_TIMEOUT_SECONDS", "0.3")
    site.faults += [fault]
    assert collect(site.name).texts == thread
    assert site.requests[0].address == site.requests[1].address


def test_a_429_is_waited_out_by_the_platforms_own_header(site, thread, collect):
    headers = {
        "bluesky": {"RateLimit-Reset": time.time() + 1.4},
        "mastodon": {"X-RateLimit-Reset": iso(time.time() + 1.4)},
        "reddit": {"X-Ratelimit-Reset": "0.4"},
    }
    site.faults += [Reply({}, 429, headers.get(site.name, {"Retry-After": "0.4"}))]
    began = time.monotonic()
    assert collect(site.name).texts == thread
    assert site.requests[1].time - began >= 0.4


def test_a_spent_allowance_is_waited_out_before_any_429(start, collect):
    site = start("hackernews")
    site.add("post")
    site.faults += [Reply({"hits": [{"objectID": "1"}]}, 200, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 0.3})]
    collect("hackernews")
    assert site.requests[1].time - site.requests[0].time >= 0.3


def test_sources_on_one_host_share_its_rate(start, collect, monkeypatch):
    site = start("hackernews")
    monkeypatch.setenv("THREADTONE_COLLECT_REQUESTS_PER_SECOND", "10")
    began = time.monotonic()
    collect(*(f"hackernews:word{number}" for number in range(5)))
    assert site.requests[4].time - began >= 0.4


def test_a_pause_of_hours_fails_at_once(site, collect):
    site.broken = Reply({}, 429, {"Retry-After": 7_200})
    assert "pause of 120 minutes" in collect(site.name, code=1).said
    assert len(site.requests) == 1


def test_a_lasting_fault_fails_after_a_few_attempts(site, collect):
    site.broken = Reply({}, 500)
    assert "answered 500, 5 times" in collect(site.name, code=1).said
    assert len(site.requests) == 5


@pytest.mark.parametrize("body", [None, b"", []], ids=repr)
def test_an_empty_list_is_no_failure(site, collect, body):
    if site.name == "reddit":
        site.canned["/hot"] = Reply(body)
    else:
        site.broken = Reply(body)
    assert collect(site.name).said == f"{site.name}: 0 comments.\n"


@pytest.mark.parametrize("body", [None, b""], ids=repr)
def test_an_empty_thread_is_reported_and_deletes_nothing(site, thread, collect, body):
    for part in ("/item", "getPostThread", "/statuses/1", "/comments/", "part=snippet"):
        site.canned[part] = Reply(body)
    got = collect(site.name)
    assert (got.rows, "incomplete" in got.said) == ([], True)


@pytest.mark.parametrize("body", [b"<html>Log in</html>", "text", b"[" * 100_000], ids=["html", "string", "nested"])
def test_a_reply_of_another_shape_fails_with_a_message(site, collect, body):
    site.broken = Reply(body)
    assert collect(site.name, code=1).said.startswith(f"{site.name}: ")


def test_a_reply_that_unpacks_past_the_limit_is_refused(start, collect, monkeypatch):
    site = start("mastodon")
    site.broken = Reply(gzip.compress(b"[" + b" " * 20_000 + b"]"), headers={"Content-Encoding": "gzip"})
    assert "0 comments" in collect("mastodon").said
    monkeypatch.setattr(web, "MAX_REPLY_BYTES", 10_000)
    assert "over 10,000 bytes" in collect("mastodon", code=1).said


def test_one_failing_thread_stops_no_other_but_three_in_a_row_do(start, collect):
    site = start("hackernews")
    for number in range(1, 7):
        site.add(f"post {number}")
    site.canned["/items/2"] = Reply({}, 500)
    assert len(collect("hackernews", code=1).rows) == 6
    site.canned |= {"/items/3": Reply({}, 500), "/items/4": Reply({}, 500)}
    got = collect("hackernews", code=1)
    assert (got.texts, "other threads are not tried" in got.said) == ({f"post {n}" for n in (1, 2, 3, 4)}, True)


@pytest.mark.parametrize("site", ["mastodon", "reddit", "youtube"], indirect=True)
@pytest.mark.parametrize("status", [200, 302, 400, 401, 500])
def test_a_key_reaches_no_message_log_or_address(site, thread, collect, monkeypatch, caplog, status):
    monkeypatch.setenv("THREADTONE_MASTODON_TOKEN", KEY)
    caplog.set_level(logging.DEBUG)
    said = collect(site.name).said
    site.broken = Reply({"error": KEY, "items": KEY} if status != 200 else KEY.encode(), status, {"Location": "/moved"})
    said += collect(site.name, code=1).said
    addresses = " ".join(request.address for request in site.requests)
    assert KEY not in said + caplog.text + addresses
    assert "/moved" not in addresses


def test_a_key_that_cannot_be_sent_is_refused_without_being_shown(collect, monkeypatch):
    monkeypatch.setenv("THREADTONE_YOUTUBE_KEY", f"{KEY}\nmore")
    said = collect("youtube", code=1).said
    assert ("youtube_key" in said, KEY in said) == (True, False)


def test_a_plugins_address_keeps_its_own_query(start):
    site = start("hackernews")
    site.broken = Reply([])
    with closing(web.Web(SourceSettings())) as client:
        client.get(f"{site.url}/topics?forum=7", {"q": "tea pot", "page": None})
    assert site.requests[0].query == {"forum": "7", "q": "tea pot"}


def test_a_mastodon_token_goes_only_to_its_own_server(start, collect, monkeypatch):
    start("mastodon")
    monkeypatch.setenv("THREADTONE_MASTODON_TOKEN", KEY)
    with Mastodon() as other:
        assert collect(other.address(other.add("post"))).texts == {"post"}
    assert {request.headers["Authorization"] for request in other.requests} == {None}


def test_reddit_renews_a_token_that_ended_early_and_hears_the_users_agent(start, collect, monkeypatch):
    site = start("reddit")
    site.add("post")
    monkeypatch.setenv("THREADTONE_REDDIT_USER_AGENT", "linux:kettles:v1 (by /u/cook)")
    site.faults += [{"access_token": "ended", "expires_in": 86_400, "scope": "*"}]
    assert collect("reddit").texts == {"post"}
    assert all(request.headers["User-Agent"].startswith("linux:kettles:v1 (by /u/cook)") for request in site.requests)
    site.canned["/hot"] = Reply({}, 401)
    assert "Check the key" in collect("reddit", code=1).said


def test_bluesky_searches_with_a_login_and_renews_it(start, collect, monkeypatch):
    site = start("bluesky")
    site.add("kettle")
    monkeypatch.setenv("THREADTONE_BLUESKY_HANDLE", "@cook.test")
    assert "go together" in collect("bluesky:kettle", code=1).said
    monkeypatch.setenv("THREADTONE_BLUESKY_APP_PASSWORD", "wrong")
    assert "refused the login" in collect("bluesky:kettle", code=1).said
    monkeypatch.setenv("THREADTONE_BLUESKY_APP_PASSWORD", KEY)
    site.requests.clear()
    site.faults += [{"accessJwt": "old"}, {"cursor": "0"}, Reply({"error": "ExpiredToken"}, 400)]
    assert collect("bluesky:kettle").texts == {"kettle"}
    tokens = [request.headers["Authorization"] for request in site.requests]
    assert tokens == [None, "Bearer old", "Bearer old", None, f"Bearer {KEY}4", None]


def test_a_proxy_that_cannot_be_used_is_named(collect, monkeypatch, closed_port):
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("all_proxy", f"gopher://127.0.0.1:{closed_port}")
    assert "ALL_PROXY" in collect("hackernews", code=1).said


@pytest.mark.parametrize(("name", "variable"), [("reddit", "REDDIT_CLIENT_ID"), ("youtube", "YOUTUBE_KEY")])
def test_a_missing_key_is_named(collect, name, variable):
    assert f"THREADTONE_{variable}" in collect(name, code=1).said
