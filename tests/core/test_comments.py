from datetime import UTC, datetime

import pytest

from threadtone import Comment, ThreadtoneError
from threadtone.core.comments import comment_from
from threadtone.core.names import name_key


@pytest.mark.parametrize(
    "time", ["2026-03-02T09:00:00Z", "2026-03-02T17:00:00+08:00", "2026-03-02 09:00:00", 1772442000, 1772442000000]
)
def test_times_become_utc(time):
    assert Comment(id="1", created_at=time).created_at == datetime(2026, 3, 2, 9, tzinfo=UTC)


def test_numbers_are_read_as_text_and_blanks_as_absent():
    comment = comment_from({"id": 2**70, "text": 10, "parent_id": " ", "score": "", "platform": None})
    assert comment == Comment(id=str(2**70), text="10")


def test_a_comment_that_names_itself_as_parent_is_top_level():
    assert Comment(id="1", parent_id="1").parent_id is None


def test_spaces_around_a_key_do_not_make_another_comment():
    assert Comment(platform=" forum ", id=" 1 ") == Comment(platform="forum", id="1")


def test_a_platform_has_one_spelling():
    assert {Comment(platform=name, id="1").platform for name in ("Reddit", "ＲＥＤＤＩＴ", "reddit.")} == {"reddit"}


def test_a_titled_post_starts_its_own_thread():
    assert Comment(id="1", title="Kettles").thread_id == "1"


def test_unstorable_characters_are_replaced_in_place():
    assert Comment(id="1", text="a\0b\ud83dc").text == "a\ufffdb\ufffdc"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"id": None}, "id: Field required"),
        ({"id": 5.2412e15}, "lost digits"),
        ({"id": "a\0"}, "NUL"),
        ({"id": "长" * 400}, "1,000 bytes"),
        ({"text": None}, "text: Field required"),
        ({"text": ["a"]}, "text:"),
        ({"text": "a" * 100_001}, "limit of 100,000"),
        ({"created_at": "yesterday"}, "created_at:"),
        ({"created_at": "0001-01-01T00:00:00+08:00"}, "out of range"),
        ({"score": 2**63}, "score:"),
    ],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(ThreadtoneError, match=message):
        comment_from({"id": "1", "text": "fine", **fields})


def test_spellings_of_one_name_share_a_key():
    names = ("OpenAI", "Open AI's", "ＯｐｅｎＡＩ", "open-ai", "🚀 OpenAI", "OpenAI👍🏽", "OpenAI®")
    assert set(map(name_key, names)) == {"openai"}


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("gpt5", ("GPT-5", "GPT5", "gpt 5")),
        ("qwen3-8b", ("Qwen3-8B", "Qwen 3 8B", "qwen3:8b", "Qwen3 – 8B")),
        ("gpt4.1", ("GPT-4.1", "gpt 4.1.")),
        ("mi1000", ("MI 1,000", "mi1000")),
        (".net", (".NET", "“.Net”", ".NET's")),
        ("net", ("net", "...net", "NET.")),
        ("US", ("US", "U.S.", "ＵＳ", "US's")),
        ("us", ("us", "Us")),
        ("amd", ("AMD", "amd")),
    ],
)
def test_a_key_is_shared_by_its_spellings_and_is_one_of_them(key, names):
    assert set(map(name_key, (key, *names))) == {key}


def test_different_names_keep_different_keys():
    names = (
        "C",
        "C++",
        "C#",
        "GPT-4.1",
        "GPT-41",
        "Qwen3-8B",
        "Qwen 38B",
        ".NET",
        "net",
        "US",
        "us",
        "!!!",
        "???",
        "🍎",
        "🤗",
    )
    assert len(set(map(name_key, names))) == len(names)
