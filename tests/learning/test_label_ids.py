"""A label whose text is not that of the stored comment is never lost."""

import pytest

from threadtone import Comment
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.labels.stored import load_labels


def lines(name):
    return [{"id": number, "text": f"{name} {number}", "opinions": []} for number in range(3)]


@pytest.mark.parametrize("first", [["labels", "import"], ["analyze"]])
def test_two_files_that_count_alike_keep_all_their_labels(cli, jsonl, db_url, rows, fake_loads, first):
    for command in (first, ["labels", "import"]):
        for name in "ab":
            cli(*command, jsonl(*lines(name)), "--db", db_url)
    assert "0 labels stored, 3 unchanged" in cli("labels", "import", jsonl(*lines("b")), "--db", db_url).stdout
    found = sorted(rows("SELECT text, source FROM comment_facts"))
    assert found == [(line["text"], "person") for name in "ab" for line in lines(name)]


def test_a_label_of_another_text_of_a_dated_comment_is_kept_and_not_shown(cli, jsonl, db, db_url, rows):
    save_comments(db, [Comment(id="0", text="edited", created_at=60)])
    assert "1 are of another text" in cli("labels", "import", jsonl(lines("a")[0]), "--db", db_url).stderr
    assert [(label.passage.text, label.outdated) for label in load_labels(db)] == [("a 0", True)]
    assert rows("SELECT text, source FROM comment_facts") == [("edited", None)]


def test_a_label_of_a_removed_comment_waits_for_its_return(cli, jsonl, db, db_url, rows):
    save_comments(db, [Comment(id="0", text="a 0"), Comment(id="0", removed=True)])
    cli("labels", "import", jsonl(lines("a")[0]), "--db", db_url)
    assert load_labels(db) == []
    save_comments(db, [Comment(id="0", text="a 0", observed_at=60)])
    assert rows("SELECT text, source FROM comment_facts") == [("a 0", "person")]
