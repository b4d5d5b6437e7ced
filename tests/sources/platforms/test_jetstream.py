"""Following Bluesky's live feed. Each call of `follow` is a new run, which resumes from the stored cursor."""

import pytest
from loopback import Reply

from threadtone.sources.platforms import jetstream
from threadtone.sources.platforms.jetstream import keyword_filter


@pytest.fixture
def site(start, monkeypatch):
    monkeypatch.setattr(jetstream, "_BATCH_SECONDS", 0.05)
    return start("bluesky")


@pytest.fixture
def follow(site, collect):
    return lambda since="1h", code=0: collect("bluesky:kettle", "--once", "--since", since, code=code)


def post(site, text, parent=None, **fields):
    site.emit(made := site.add(text, parent), **fields)
    return made


@pytest.mark.parametrize(
    ("search", "text", "matches"),
    [
        ("rust", "I like Rust.", True),
        ("rust", "I trust it", False),
        ("rust", "我用Rust写的", True),
        ("水壶", "这个水壶很吵", True),
        ("कम", "पानी की कमी", False),
        ("कमी", "पानी की कमी।", True),
        ("c++", "C++20 is out", True),
        ("red kettle", "the kettle is red", True),
        ("red kettle", "the kettle is blue", False),
        ('"red kettle"', "the kettle is red", False),
        ("kettle, toaster,", "my #toaster", True),
        ("kettle,", "anything", False),
    ],
)
def test_keywords_match_as_whole_words(search, text, matches):
    assert keyword_filter(search)(text) == matches


def test_a_match_brings_its_parent_its_root_and_its_later_replies(site, follow):
    root = site.add("root")
    parent = site.add("parent", root)
    post(site, "unrelated")
    match = post(site, "my kettle", parent)
    assert follow().texts == {"root", "parent", "my kettle"}
    post(site, "deeper", post(site, "answer", match))
    post(site, "beside the point", parent)
    got = follow()
    assert got.texts == {"answer", "deeper"}
    assert not any(row["created_at"].startswith("1999") for row in got.rows)


def test_only_what_was_kept_is_edited_or_deleted(site, follow):
    parent = site.add("parent")
    edited, left, paused = post(site, "kettle", parent), post(site, "kettle 2"), post(site, "kettle 3")
    other = post(site, "unrelated")
    follow()
    edited.edit("pot")
    site.emit(edited, "update")
    for each in (parent, other):
        site.emit(each, "delete")
    for each, status in ((left, "deleted"), (paused, "deactivated")):
        site.emit_raw(did=site.account(each), kind="account", account={"active": False, "status": status})
    got = follow()
    assert {id_: row["deleted"] for id_, row in got.by_id.items()} == {
        site.id(edited): False,
        site.id(parent): True,
        site.id(left): True,
        site.id(paused): False,
    }
    assert got.by_id[site.id(edited)]["edited_at"]
    assert (hidden := got.by_id[site.id(paused)])["removed"]
    site.emit_raw(did=site.account(paused), kind="account", account={"active": True})
    shown = follow().by_id[site.id(paused)]
    assert (shown["text"], shown["removed"], shown["observed_at"] > hidden["observed_at"]) == ("kettle 3", False, True)


def test_a_dropped_socket_loses_nothing(site, follow):
    wanted = {post(site, f"kettle {number}").text for number in range(6)}
    site.drop_after = 3
    first = follow(code=1)
    site.drop_after = None
    second = follow()
    assert "broke off" in first.said
    assert first.texts | second.texts == wanted
    assert len(first.rows) + len(second.rows) <= len(wanted) + 1


def test_the_cursor_stays_while_a_parent_cannot_be_fetched(site, follow):
    post(site, "kettle", site.add("parent"))
    site.broken = Reply({}, 503)
    assert follow(code=1).rows == []
    site.broken = None
    assert follow().texts == {"kettle", "parent"}


def test_odd_events_stall_nothing(site, follow):
    post(site, "kettle 1", reply={"parent": {"uri": "nonsense"}, "root": {"uri": "nonsense"}})
    post(site, "kettle 2", facets=[{"index": None}])
    post(site, "kettle with no parent", reply="nonsense")
    site.emit_raw(did="did:plc:odd", kind="commit", commit={"collection": "app.bsky.feed.post"})
    site.events.append((site.events[-1][0], "not JSON"))
    post(site, "kettle 3", site.add("gone"))
    site.posts[4].deleted = True
    got = follow()
    assert got.texts == {"kettle 1", "kettle 2", "kettle 3"}
    assert "3 unreadable" in got.said


def test_a_parent_with_an_address_that_bluesky_refuses_stalls_nothing(site, follow):
    for uri in ("did:plc:abc:/{}/1", "did:plc:abc/{}/..", "did:plc:abc/{}/refused"):
        above = {"uri": f"at://{uri.format('app.bsky.feed.post')}"}
        post(site, "odd kettle", reply={"parent": above, "root": above})
    post(site, "kettle", site.add("parent"))
    got = follow()
    assert (got.texts, len(got.rows)) == ({"odd kettle", "kettle", "parent"}, 5)
    assert "1 not looked up" in got.said


def test_authors_who_hide_are_left_out_and_hidden_once_they_start_to(site, follow):
    post(site, "shy kettle").private = True
    later = post(site, "kettle")
    got = follow()
    assert (got.texts, "1 left out" in got.said) == ({"kettle"}, True)
    for labels in ([{"val": "!no-unauthenticated"}], []):
        commit = {"collection": "app.bsky.actor.profile", "record": {"labels": {"values": labels}}}
        site.emit_raw(did=site.account(later), kind="commit", commit=commit)
        assert [(row["id"], row["removed"]) for row in follow().rows] == [(site.id(later), bool(labels))]


def test_a_shortened_link_is_made_whole_by_its_byte_offsets(site, follow):
    link = {"index": {"byteStart": 14, "byteEnd": 31}, "features": [{"uri": "https://shop.test/kettles/red"}]}
    post(site, "水壶 kettle shop.test/kett... 好", facets=[link])
    assert follow().texts == {"水壶 kettle https://shop.test/kettles/red 好"}


def test_a_start_before_the_feeds_memory_is_reported(site, follow):
    assert "only 36 hours" in follow("3d").said
