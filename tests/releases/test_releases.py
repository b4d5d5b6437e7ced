"""What users stored with each release opens whole. `make.py` made each folder here, with that release."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url, select, text

import threadtone
from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers.counting.selection import selecting
from threadtone.answers.counting.totals import totals
from threadtone.core.search import parse_search
from threadtone.learning import material
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.word_index import Hits
from threadtone.storage.counts.recount import finish_recount
from threadtone.storage.db.database import Database
from threadtone.storage.db.subject_tables import SUMS
from threadtone.storage.db.tables import comments

import tiny
from fake import FakeModel, code_of

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/labels.jsonl"))


@pytest.fixture(params=FOLDERS, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def before(release, db_url, monkeypatch, tmp_path):
    """Restores the release's database for the commands, and gives what the release itself read from it."""
    url = make_url(db_url)

    def unpacked(ending):
        return gzip.decompress((release / f"{url.get_backend_name()}.{ending}.gz").read_bytes())

    if url.get_backend_name() == "sqlite":
        Path(url.database).write_bytes(unpacked("db"))
    else:
        import psycopg

        # Into the test's own schema, and without psql's commands.
        script = re.sub(r"(?m)\bpublic\.|^\\.*|^SELECT pg_catalog.set_config.*", "", unpacked("sql").decode())
        with psycopg.connect(db_url) as connection:
            connection.execute(script)
    monkeypatch.setenv("THREADTONE_DB", db_url)
    monkeypatch.setenv("THREADTONE_ENCODERS", str(release))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return json.loads(unpacked("json"))


def lines(text):
    return list(map(json.loads, text.splitlines()))


def assert_holds(now, then):
    """The same rows in any order. Later releases may add columns."""
    assert then
    for row in now:
        for opinion in row["opinions"] if isinstance(row.get("opinions"), list) else ():
            assert opinion.pop("topic") is None
    assert sorted(json.dumps({name: row[name] for name in then[0]}) for row in now) == sorted(map(json.dumps, then))


def test_its_comments_results_counts_labels_and_models_are_all_there(before, cli):
    # A theme that nobody named was only derived, and gives way to topics.
    named = [row for row in before.pop("subject_themes") if row["theme"] == "wear and tear"]
    members = [row for row in before["opinion_facts"] if row["theme_id"] == 2]
    assert_holds(lines(cli("sql", "SELECT * FROM opinion_facts WHERE theme_id = 2", "--json").stdout), members)
    assert_holds(lines(cli("sql", "SELECT * FROM subject_themes WHERE theme_id < 3", "--json").stdout), named)
    before["opinion_facts"] = [
        {name: row[name] for name in row if name != "theme_id"} for row in before["opinion_facts"]
    ]
    for view in before.keys() - {"labels", "models"}:
        assert_holds(lines(cli("sql", f"SELECT * FROM {view}", "--json").stdout), before[view])
    assert re.search(r"Kettle +Foldo +kett\* +kettlebell", cli("subjects", "list").stdout)
    cli("labels", "export", "labels.jsonl")
    assert_holds(lines(Path("labels.jsonl").read_text(encoding="utf-8")), before["labels"])
    assert_holds(json.loads(cli("models", "list", "--json").stdout), before["models"])


def test_the_tallies_that_it_lacked_are_those_of_a_count_from_scratch(before, db_url):
    with Database(db_url) as db, selecting(db) as wholes:
        # Every comment has one or the other, and no tally knows this filter.
        for selection in (wholes, wholes.between(*wholes.period)):
            halves = [totals(selection.narrowed(subtext=answer)) for answer in ("yes", "no")]
            assert all(getattr(totals(selection), name) == sum(getattr(n, name) for n in halves) for name in SUMS)
        assert totals(wholes).comments == len(before["comment_facts"])


def test_its_promoted_model_subjects_authors_and_deletions_go_on_working(before, cli, jsonl):
    new = {"platform": "forum", "id": "new", "text": "The screen is awful.", "author": "a0"}
    cli("analyze", jsonl(new, {"platform": "forum", "id": "erased", "text": "The battery is slow."}))
    query = "SELECT subject, meant, made_by, author FROM opinion_facts WHERE comment_id IN ('new', 'erased')"
    [promoted] = (each["version"] for each in before["models"] if each["status"] == "promoted")
    [author] = (row["author"] for row in before["comment_facts"] if row["comment_id"] == "kettle-0")
    assert lines(cli("sql", query, "--json").stdout) == [
        {"subject": "Phone", "meant": "negative", "made_by": promoted, "author": author}
    ]


def test_its_comments_can_be_searched(before, db_url):
    with Database(db_url) as db, db.read() as connection:
        for typed, pattern in (("BATTERY", r"\bbattery\b"), ("卡了", "卡了")):
            expected = [row["comment_id"] for row in before["comment_facts"] if re.search(pattern, row["text"])]
            fits = Hits(connection, parse_search(typed)).hold(comments.c.pk)
            found = connection.scalars(select(comments.c.id).where(fits, ~comments.c.deleted))
            assert sorted(found) == sorted(expected) != []


def connected(db_url):
    """Without opening it as threadtone does, which would migrate it."""
    return create_engine(db_url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool).begin()


class Rewording(FakeModel):
    """Another model, whose expressions are longer than those that the release stored."""

    def pipe(self, passages):
        for passage in passages:
            text = passage.text
            word = text.split()[-1].strip(".") if text else ""
            meant = "positive" if text.endswith("!") else "negative"
            opinion = Opinion(Span(0, len(text), text), meant, meant, topic=word, topic_code=code_of(word[:2]))
            yield Analysis((opinion,) if text else ())


def test_its_named_theme_keeps_its_members_takes_their_like_and_is_erased_with_them(before, db_url):
    named = "SELECT DISTINCT comment_id FROM opinion_facts WHERE theme_id = 2"
    with connected(db_url) as connection:
        connection.execute(text("CREATE VIEW mine AS SELECT theme, meant FROM subject_themes"))
    with Database(db_url) as db:

        def found(query):
            with db.read() as connection:
                return set(connection.scalars(text(query)))

        members, step = found(named), BatchStep(db, Rewording)
        assert len(members) > 20
        finish_recount(db)
        assert found(named) == members
        step.analyze(found("SELECT pk FROM comments WHERE NOT deleted"))
        texts = {"alike": "tea is awkward", "praise": "tea is awesome!", "unlike": "tea is odd"}
        step.process([Comment(id=id_, text=words) for id_, words in texts.items()])
        assert found(named) >= members | {"alike"}
        assert found(named) & {"praise", "unlike"} == set()
        assert "wear and tear" in found("SELECT theme FROM mine")
        step.process([Comment(platform="forum", id=id_, deleted=True) for id_ in found("SELECT id FROM comments")])
        finish_recount(db)
        assert (found(named), found("SELECT expression FROM theme_members")) == (set(), set())


def test_its_named_theme_takes_a_members_wording_from_a_model_without_topics(before, cli, jsonl):
    cli("analyze", jsonl({"id": "new", "text": "The screen is awful."}))
    query = "SELECT theme_id, theme FROM subject_opinions WHERE comment_id = 'new'"
    assert lines(cli("sql", query, "--json").stdout) == [{"theme_id": 2, "theme": "wear and tear"}]


def test_its_themes_of_praise_and_of_blame_with_one_name_become_one_topic(before, db_url, cli):
    with connected(db_url) as connection:
        connection.execute(text("UPDATE themes SET name = 'Wear and Tear' WHERE pk = 1"))
    found = lines(cli("sql", "SELECT * FROM subject_themes WHERE theme_id < 3", "--json").stdout)
    assert_holds(found, [row | {"theme_id": 1, "theme": "Wear and Tear"} for row in before["subject_themes"]])


def test_its_file_of_labels_is_imported_whole(release, cli):
    cli("labels", "import", release / "labels.jsonl")
    cli("labels", "export", "again.jsonl")
    assert_holds(*(lines(path.read_text(encoding="utf-8")) for path in (Path("again.jsonl"), release / "labels.jsonl")))


@pytest.mark.parametrize("release", [Path(__file__).parent / "0.1.0"], ids=["0.1.0"])
def test_its_imported_labels_count_as_random_only_once_the_user_says_so(before, cli, db_url):
    def random():
        cli("labels", "import", "labels.jsonl")
        return json.loads(cli("labels", "status", "--json").stdout)["random"]

    # Two test comments marked as random: one as the review queue left it, and one as an import did.
    with connected(db_url) as connection:
        queued, imported = connection.scalars(text("SELECT comment_pk FROM label_splits WHERE sampled LIMIT 2"))
        connection.execute(text(f"UPDATE label_splits SET split = 'test' WHERE comment_pk IN ({queued}, {imported})"))
        connection.execute(text(f"UPDATE results SET made_by = 'x' WHERE comment_pk = {queued} AND source = 'person'"))
    cli("labels", "export", "labels.jsonl")
    assert random() == 1
    cli("labels", "import", "--random", "labels.jsonl")
    assert random() == 2


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_its_model_is_retrained_and_gives_nothing_that_it_was_never_taught(before, cli, jsonl, monkeypatch):
    monkeypatch.setattr(material, "shipped", lambda _: list(tiny.examples()))
    said = {"stances": {"Kettle": "negative"}, "topics": {"Kettle": ["-speed"]}, "judge": "large"}
    cli("labels", "import", jsonl(*({"id": f"s{n}", "text": f"The kettle is slow {n}"} | said for n in range(20))))
    [promoted] = (each["version"] for each in before["models"] if each["status"] == "promoted")
    opinion = {"expression": {"start": 0, "end": 4}, "polarity": "negative", "topic": "speed"}
    whole = {"opinions": [opinion], "request": 0, "question": 0, "problem": 1}
    cli("labels", "import", jsonl(*({"id": n, "text": f"slow kettle {n}"} | said for n in range(12))))
    cli("labels", "import", jsonl(*({"id": n, "text": f"slow kettle {n}"} | whole for n in range(12))))
    made = json.loads(cli("retrain", "--min-new", 1, "--steps", 2, "--json").stdout)
    assert (made["parent"], "hold only stances" in made["reason"]) == (promoted, True)
    cli("models", "export", made["version"], "model")
    found = threadtone.load("model", encoders=os.environ["THREADTONE_ENCODERS"])("The screen is awful.")
    assert [(each.meant, each.topic) for each in found.opinions] == [("negative", None)]
    assert (found.stances, found.names, found.problem) == ((), (), None)
