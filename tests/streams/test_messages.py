"""The message, its schema, and the ways to read a foreign one."""

import json
import shutil
import sys
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from threadtone import Comment, ThreadtoneError
from threadtone.core.messages import comment_message
from threadtone.core.settings import load_settings
from threadtone.streams.decoding import message_reader

IDS = st.text("ab/1é中", min_size=1, max_size=5)
COMMENTS = st.builds(
    Comment,
    id=IDS,
    text=st.text(st.characters(), max_size=30),
    parent_id=st.none() | IDS,
    title=st.none() | st.text(max_size=5),
    score=st.none() | st.integers(-(2**63), 2**63 - 1),
    edited_at=st.none() | st.datetimes(),
    deleted=st.booleans(),
    extra=st.none() | st.dictionaries(st.text(max_size=3), st.none() | st.floats() | st.lists(st.integers())),
)


@pytest.fixture(scope="module")
def schema(root):
    document = json.loads((root / "docs" / "comment.schema.json").read_text())
    Draft202012Validator.check_schema(document)
    return Draft202012Validator(document)


def read(message, **settings):
    return message_reader(load_settings(**settings))(json.dumps(message).encode())


@given(COMMENTS)
def test_a_comment_fits_the_schema_and_comes_back_the_same(schema, comment):
    message = json.loads(comment_message(comment))
    schema.validate(message)
    assert read(message) == comment


def test_the_schema_names_every_field(schema):
    assert schema.schema["properties"].keys() == {field.name for field in fields(Comment)} | {"version", "format"}


@pytest.mark.parametrize(
    "message",
    [
        {"text": "a"},
        {"id": "1"},
        {"id": "1", "deleted": False},
        {"id": 1.5, "text": "a"},
        {"id": "1", "text": "a", "version": 2},
        {"id": "1", "text": "a", "format": "rtf"},
        {"id": "1", "text": "a" * 100_001},
    ],
)
def test_the_schema_and_the_worker_refuse_alike(schema, message):
    assert not schema.is_valid(message)
    with pytest.raises(ThreadtoneError):
        read(message)


def test_the_example_mapping_reads_replies_and_deletions_and_passes_over_likes(root):
    shutil.copy(root / "examples" / "jetstream.toml", "threadtone.toml")

    def event(collection="app.bsky.feed.post", **commit):
        return read({"did": "did:plc:a", "commit": {"collection": collection, "rkey": "k", **commit}})

    uri = "at://did:plc:a/app.bsky.feed.post/k"
    reply = event(record={"text": "Nice", "langs": ["en"], "reply": {"root": {"uri": "r"}, "parent": {"uri": "p"}}})
    assert (reply.platform, reply.id, reply.thread_id, reply.parent_id) == ("bluesky", uri, "r", "p")
    assert reply.extra == {"languages": ["en"]}
    assert event(record={"text": "A post"}).thread_id == uri
    deletion = event(operation="delete")
    assert (deletion.deleted, deletion.thread_id) == (True, None)
    assert event("app.bsky.feed.like") is None


def test_confluents_frame_is_taken_off_json_and_named_round_anything_else():
    read, frame = message_reader(load_settings()), b"\0\0\0\1\x2c"
    assert read(frame + b'{"id": 7, "text": "Love it"}') == Comment(id="7", text="Love it")
    with pytest.raises(ThreadtoneError, match=r"Confluent's frame, with schema 300.*kafka_decoder"):
        read(frame + b"\x027\x0eLove it")


def test_a_decoder_in_the_working_folder_lets_another_format_in(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "framing.py").write_text("def decode(data): return {'key': data[5], 'body': data[6:].decode()}")
    settings = load_settings(kafka_decoder="framing:decode", kafka_mapping={"id": "key", "text": "body"})
    assert message_reader(settings)(b"\0\0\0\0\1\x07Love it") == Comment(id="7", text="Love it")
    with pytest.raises(ThreadtoneError, match="IndexError"):
        message_reader(settings)(b"\0")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"kafka_mapping": {"id": "a", "body": "b"}}, "names body. The fields are: id, text"),
        ({"kafka_mapping": {"id": "a"}}, "needs both id and text"),
        ({"kafka_mapping": {"id": "a", "text": "msg-body"}}, "kafka_mapping.text is not JMESPath"),
        ({"kafka_decoder": "absent:decode"}, "MODULE:FUNCTION"),
        ({"kafka": "localhost"}, "HOST:PORT"),
        ({"kafka_output_topic": "threadtone.comments"}, "must differ"),
        ({"kafka_username": "me"}, "go together"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_message(settings, advice):
    with pytest.raises(ThreadtoneError, match=advice):
        message_reader(load_settings(**settings))
