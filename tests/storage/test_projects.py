"""Projects: what each has to itself, and how they are named and listed."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import make_url

import threadtone
from threadtone import ThreadtoneError
from threadtone.core.settings import load_settings
from threadtone.storage.cursors import Cursors
from threadtone.storage.db import database, schema
from threadtone.storage.db.database import Database, projects_at


@pytest.fixture
def postgres():
    """A database of its own, since a project's schema is beside the test's and not inside it."""
    server = os.environ.get("THREADTONE_TEST_POSTGRES") or pytest.skip("THREADTONE_TEST_POSTGRES is not set")
    import psycopg

    url, name = make_url(server).set(drivername="postgresql"), f"test_{uuid4().hex}"
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, monkeypatch):
    url = "shop[1].db" if request.param == "sqlite" else request.getfixturevalue("postgres")
    monkeypatch.setenv("THREADTONE_DB", url)
    return url


def test_each_project_has_its_own_comments_subjects_zone_cursors_and_erasure(url, cli, jsonl, fake_loads, monkeypatch):
    def comments(thing):
        return jsonl({"id": 1, "text": f"{thing} is great", "author": "ann"})

    def one(query, project):
        with threadtone.connect(project=project) as db:
            return [value for row in db.rows(query) for value in row.values()]

    cli("analyze", comments("Brewlark"))
    cli("analyze", comments("Tinwick"), "--project", "Tea-Pots")
    cli("--project", "tea_pots", "subjects", "add", "Spout")
    cli("time-zone", "Asia/Shanghai", "--project", "tea-pots")
    names = ["default", "tea-pots", "tea_pots"]
    assert [one("SELECT subject FROM subject_totals WHERE comments > 0", name) for name in names] == [
        ["Brewlark"],
        ["Tinwick"],
        [],
    ]
    assert ["Spout" in cli("subjects", "list", "--project", name).stdout for name in names] == [False, False, True]
    assert one("SELECT author FROM comments", "default") != one("SELECT author FROM comments", "tea-pots")
    with Database(url) as default, Database(url, project="tea-pots") as tea:
        Cursors(tea, "feed").save({"cursor": 1})
        assert Cursors(default, "feed").load() == {}
        with default.write(), tea.write(), default.turn("alerts") as first, tea.turn("alerts") as second:
            assert None not in (first, second)

    monkeypatch.setenv("THREADTONE_PROJECT", "TEA-POTS")
    assert [cli("time-zone", *flag).stdout for flag in ((), ("--project", "default"))] == ["Asia/Shanghai\n", "UTC\n"]
    assert "other projects were not searched: default, tea_pots" in cli("forget", "--author", "ann").stderr
    assert [one("SELECT text FROM comments", name) for name in names] == [["Brewlark is great"], [""], []]
    listed = [line.split() for line in cli("projects").stdout.splitlines() if "tea" in line or "default" in line]
    assert [(row[0], row[-1] == "yes") for row in listed] == [(name, name == "tea-pots") for name in names]


def test_reading_makes_no_project_and_the_first_write_says_that_it_does(url, cli):
    assert "no project yet" in cli("projects").stdout
    assert "no project named tae" in cli("sql", "SELECT 1", "--project", "tae", code=1).output
    assert (projects_at(url), list(Path().iterdir())) == ({}, [])
    said = [cli("subjects", "add", name, "--project", "tea").stderr for name in ("Lid", "Spout")]
    assert (said, list(projects_at(url))) == (["Started the new project tea.\n", ""], ["tea"])


def test_processes_that_start_one_project_at_once_migrate_it_once(url, monkeypatch):
    monkeypatch.setattr(database, "migrate", schema.migrate)

    def author(_):
        with Database(url, project="tea") as db:
            return db.stored_author("forum", "ann"), db.migrated

    with ThreadPoolExecutor() as pool:
        authors, migrated = zip(*pool.map(author, range(4)), strict=True)
    assert (len(set(authors)), sum(migrated)) == (1, 1)


def test_a_project_leaves_nothing_in_the_session_and_a_query_cannot_slip_out_of_it(postgres, cli):
    cli("subjects", "add", "Lid", "--db", postgres)
    with Database(postgres, project="tea") as db:
        with db.write() as connection:
            session = connection.connection.driver_connection
        assert session.execute("SELECT current_schema()").fetchone() == ("public",)
    for query in ("COMMIT; SELECT * FROM meta", "SHOW jit; COMMIT; DELETE FROM meta", "SELECT 1; COMMIT; TABLE meta"):
        assert "one SELECT" in cli("sql", query, "--db", postgres, "--project", "tea", code=1).output
    assert "threadtone_tea" in cli("sql", "SHOW search_path;", "--db", postgres, "--project", "tea").stdout


def test_a_role_works_in_the_schema_that_it_was_given_and_in_no_other(postgres):
    role = f"test_{uuid4().hex}"
    url = make_url(postgres).set(username=role, password=role).render_as_string(hide_password=False)
    with Database(postgres, project="tea") as owner:
        with owner.write() as connection:
            connection.exec_driver_sql(f"CREATE ROLE {role} LOGIN PASSWORD '{role}'")
            connection.exec_driver_sql(f"CREATE SCHEMA threadtone_kettles AUTHORIZATION {role}")
        try:
            Database(url, project="kettles").close()
            for other in ("tea", "new"):
                with pytest.raises(ThreadtoneError, match="neither use nor make"):
                    Database(url, project=other)
            assert list(projects_at(url)) == ["kettles", "tea"]
        finally:
            with owner.write() as connection:
                connection.exec_driver_sql(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


@pytest.mark.parametrize("name", ["", " ", "../up", "a.b", 'a"; DROP', "-a", "tea\n", "\u212aettle", "茶", "a" * 41])
def test_a_name_that_could_be_mistaken_is_refused(cli, name):
    assert "1 to 40 of a-z" in cli("subjects", "add", "Lid", f"--project={name}", code=1).output
    with pytest.raises(ThreadtoneError, match="1 to 40 of a-z"):
        threadtone.connect(project=name)
    assert list(Path().iterdir()) == []


def test_a_project_has_its_own_topics_unless_they_are_named_and_always_its_own_group():
    def kafka(**flags):
        found = load_settings(**flags)
        return found.kafka_topic, found.kafka_output_topic, found.kafka_dead_letter_topic, found.kafka_group

    assert kafka() == ("threadtone.comments", "threadtone.analyses", "threadtone.dead-letters", "threadtone")
    Path("threadtone.toml").write_text('project = "tea"')
    assert kafka() == (*(f"threadtone.tea.{n}" for n in ("comments", "analyses", "dead-letters")), "threadtone-tea")
    named = kafka(kafka_topic="shop", kafka_output_topic="off", kafka_group="ours")
    assert named == ("shop", None, "threadtone.tea.dead-letters", "ours-tea")
