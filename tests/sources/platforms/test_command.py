"""`threadtone collect`: its destinations, its sources, plugins, and a real watching process."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import KEY, Reply
from servers import eventually

PLUGIN = """
from threadtone import Comment
from threadtone.sources.platforms import Query, Source, Thread

class Forum(Source):
    @classmethod
    def query_for(cls, url):
        return Query(thread=url.path[1:]) if url.hostname == "forum.test" else None

    def threads(self, query):
        if query.search == "crash":
            raise RuntimeError("the key is hunter2")
        return ["1", "2"]

    def thread(self, id_, known):
        return Thread([Comment(platform="forum", id=id_, text=f"topic {id_}")])
"""


@pytest.fixture
def site(start):
    site = start("hackernews")
    site.add("The lid is flimsy", site.add("The kettle is loud"))
    return site


def test_comments_are_stored_and_analysed_and_a_retry_adds_nothing(site, cli, db_url, rows, fake_loads):
    assert "2 new" in cli("collect", "hackernews", "--db", db_url, "--tag", "launch").stdout
    again = cli("collect", "hackernews", "--db", db_url, "--tag", "launch").stdout
    assert "0 new, 0 changed, 2 unchanged.\n0 analysed." in again
    assert sorted(rows("SELECT target FROM opinion_facts")) == [("kettle",), ("lid",)]
    assert rows("SELECT DISTINCT tag, author = 'writer' FROM comments") == [("launch", False)]


def test_a_file_needs_no_database_and_can_be_analysed_later(site, cli, collect, fake_loads):
    collect("hackernews")
    assert not Path("threadtone.db").exists()
    with Path("out.jsonl").open("a") as file:
        file.write('{"id": "cut off by a cra')
    site.add("Tea is good", site.posts[2])
    cli("collect", "hackernews", "--output", "out.jsonl")
    assert "3 new, 0 changed, 2 unchanged, 1 unreadable" in cli("analyze", "out.jsonl").stdout


def test_standard_output_carries_only_the_comments(site, cli):
    printed = cli("collect", "hackernews", "--output", "-").stdout
    assert [json.loads(line)["id"] for line in printed.splitlines()] == ["1", "2"]


def test_comments_reach_kafka_keyed_by_thread(site, cli, new_broker):
    kafka = pytest.importorskip("kafka")
    with new_broker() as broker:
        cli("collect", "hackernews", "--kafka", broker.address)
        consumer = kafka.KafkaConsumer(
            "threadtone.comments",
            bootstrap_servers=broker.address,
            auto_offset_reset="earliest",
            consumer_timeout_ms=30_000,
        )
        messages = [next(consumer), next(consumer)]
        consumer.close()
    assert [(message.key, json.loads(message.value)["id"]) for message in messages] == [(b"1", "1"), (b"1", "2")]
    assert not Path("threadtone.db").exists()


@pytest.mark.parametrize("mode", [(), ("--once",)], ids=str)
@pytest.mark.parametrize("other", ["mastodon", "youtube", "weibo", "https://example.test/page"])
def test_one_failing_source_stops_no_other_and_fails_the_run(site, collect, other, mode):
    got = collect(other, "hackernews", *mode, code=1)
    assert (len(got.rows), f"{other}: " in got.said) == (2, True)


def test_each_destination_has_its_own_cursors(site, cli, collect, fake_loads):
    assert [len(collect("hackernews", "--once").rows) for _ in range(2)] == [2, 0]
    assert "2 new" in cli("collect", "hackernews", "--once").stdout


def test_the_configured_sources_are_listed_and_collected(site, cli, collect):
    assert cli("collect", "--list").stdout == ""
    Path("threadtone.toml").write_text('sources = ["HackerNews:kettle is", "hackernews/ask"]')
    assert cli("collect", "--list").stdout == "hackernews:kettle is\nhackernews/ask\n"
    assert site.requests == []
    assert len(collect().rows) == 4


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([], "Name a thread's address or a source: bluesky, hackernews"),
        (["hackernews", "--since", "01/02/2026"], "Write 2026-03-02"),
        (["hackernews", "--since", "99999999999d"], "is no date or age"),
        (["hackernews", "--since", "2026-01-31", "--until", "2026-01-31"], "the next day"),
        (["hackernews", "--watch", "--until", "1h"], "Leave out one"),
        (["bluesky:kettle", "--once", "--until", "1h"], "Leave out one"),
        (["hackernews", "--search", " "], "--search is empty"),
        (["hackernews", "--output", "comments.csv"], "End its name in .jsonl"),
        (["hackernews", "--output", "absent/a.jsonl"], "Cannot write"),
        (["hackernews", "--output", "a.jsonl", "--publish"], "one place"),
        (["hackernews", "--tag", "x" * 200], "tag: "),
        (["hackernews/jobs"], "ask, show, new"),
        (["bilibili"], "give an export"),
        (["https://news.ycombinator.com/item?id=1", "--search", "a"], "cannot go with"),
        (["https://notyoutube.com/watch?v=abcdefghijk"], "no thread's address"),
        (["https://www.youtube.com/feed/subscribers"], "no thread's address"),
        (["http://[broken"], "no thread's address"),
        (["youtube", "--watch"], "THREADTONE_YOUTUBE_KEY"),
    ],
)
def test_a_mistake_is_refused_before_any_request(site, cli, arguments, remedy):
    assert remedy in cli("collect", *arguments, code=1).output
    assert site.requests == []


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(name, code):
        (tmp_path / f"{name}.py").write_text(code)
        (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[threadtone.sources]\nforum = {name}:Forum\nbad = no_such_module:A\n")
        monkeypatch.syspath_prepend(tmp_path)

    return install


def test_the_plugin_in_the_docs_works(site, collect, install, root, monkeypatch):
    page = (root / "docs/collecting.md").read_text(encoding="utf-8")
    install("documented_plugin", page.partition("```python")[2].partition("```")[0])
    monkeypatch.setenv("FORUM_URL", site.url)
    site.canned = {"/topics/7": [{"id": 1, "to": None, "text": "hello"}], "/topics": [{"id": 7}]}
    assert collect("forum").texts == {"hello"}


def test_another_package_adds_a_source(site, collect, install):
    install("forum_plugin", PLUGIN)
    assert collect("forum").texts == collect("forum", "--once").texts == {"topic 1", "topic 2"}
    assert collect("https://forum.test/7").texts == {"topic 7"}
    got = collect("bad", "forum:crash", "hackernews", code=1)
    assert len(got.rows) == 2
    assert ("no_such_module" in got.said, "RuntimeError" in got.said, "hunter2" in got.said) == (True, True, False)


def test_a_watch_outlasts_faults_and_a_kill_and_ends_on_a_signal(site, start, root, db_url, rows, monkeypatch):
    feed, down = start("bluesky"), start("youtube")
    down.broken = Reply({}, 429, {"Retry-After": 600})
    feed.drop_after = 2
    monkeypatch.setenv("THREADTONE_WATCH_SECONDS", "0.2")
    monkeypatch.setenv("THREADTONE_ALERT_SECONDS", "1")
    rule = 'name = "talk"\nsubject = "Tea"\nmeasure = "volume"\nlevel = 1\nmin_authors = 1\nwindow = "365d"'
    Path("threadtone.toml").write_text(f"[[alerts]]\n{rule}")
    command = [sys.executable, root / "tests/fake.py", "collect", "youtube", "hackernews", "bluesky:kettle", "--watch"]

    def wait_for(*targets):
        eventually(lambda: sorted(rows("SELECT target FROM opinion_facts")) == sorted((each,) for each in targets))

    with subprocess.Popen([*command, "--db", db_url], stderr=subprocess.DEVNULL) as first:
        try:
            wait_for("kettle", "lid")
            eventually(lambda: feed.cursors)
        finally:
            first.kill()
    site.posts[2].deleted = True
    site.add("Tea is good", site.posts[1])
    for name in ("spout", "handle", "cord"):
        feed.emit(feed.add(f"The kettle {name} is fine"))
    with subprocess.Popen([*command, "--db", db_url], stderr=subprocess.PIPE, text=True) as second:
        try:
            wait_for("kettle", "Tea", "spout", "handle", "cord")
            eventually(lambda: rows("SELECT * FROM alert_episodes"))
            second.send_signal(signal.SIGTERM)
            said = second.communicate(timeout=20)[1]
        finally:
            second.kill()
    assert (second.returncode, "Traceback" in said, KEY in said) == (0, False, False)
    assert rows("SELECT id, text FROM comments WHERE deleted") == [("2", "")]


def test_a_watch_ends_when_its_pipe_is_closed(site, root, monkeypatch):
    monkeypatch.setenv("THREADTONE_WATCH_SECONDS", "0.2")
    command = [sys.executable, root / "tests/fake.py", "collect", "hackernews", "--watch", "--output", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["id"] == "1"
            process.stdout.close()
            site.add("unheard", site.posts[1])
            process.wait(20)
            assert b"Traceback" not in process.stderr.read()
        finally:
            process.kill()
