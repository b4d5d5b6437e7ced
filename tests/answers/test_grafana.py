"""The dashboard's queries, as the role that reader.sql makes. Grafana itself is not run."""

import json
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime
from uuid import uuid4

import psycopg
import pytest

from threadtone import Comment
from threadtone.storage.db.views import VIEWS

pytestmark = pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)
ELEVEN = NOON.replace(hour=11)
PASSWORD = "it's a $ecret"


@pytest.fixture
def role(db_url):
    yield (name := f"reader_{uuid4().hex}")
    with psycopg.connect(db_url, autocommit=True) as owner:
        if owner.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount:
            owner.execute(f"DROP OWNED BY {name}; DROP ROLE {name}")


@pytest.fixture
def make_role(root, db_url, role):
    psql = shutil.which("psql") or pytest.skip("psql is not installed")
    command = [psql, "--no-psqlrc", db_url, "--file", root / "docker/grafana/reader.sql", "--set", f"role={role}"]
    return lambda password=PASSWORD: subprocess.run(
        command, env=os.environ | {"READER_PASSWORD": password}, capture_output=True, text=True
    )


@pytest.fixture
def reader(db, db_url, role, make_role):
    assert [make_role().stderr for _ in range(2)] == ["", ""]
    with psycopg.connect(db_url, user=role, password=PASSWORD, options="", autocommit=True) as connection:
        yield connection


def test_every_query_gives_the_right_answer(root, db, post, reader):
    post(NOON, 3, "O'Lark is lovely", url="javascript:alert(1)")
    post(NOON, 1, "O'Lark is good", url="https://forum.example/1")
    post(NOON, 3, "Tinwick is good")
    post(NOON.replace(year=2020), 3, "Tinwick is bad", platform="blog")
    dashboard, chosen = json.loads((root / "docker/grafana/dashboards/threadtone.json").read_text()), {}

    def run(query):
        query = re.sub(
            r"\$__timeFilter\((\w+)\)", r"\1 BETWEEN '2026-03-09T00:00:00Z' AND '2026-03-11T00:00:00Z'", query
        )
        return reader.execute(re.sub(r"\$\{(\w+):sqlstring}", lambda name: f"'{chosen[name[1]]}'", query)).fetchall()

    subjects, rivals = dashboard["templating"]["list"]
    assert run(subjects["query"]) == [("Tinwick", "tinwick"), ("O'Lark", "olark")]
    chosen["subject"] = "olark"
    [(_, chosen["rival"])] = run(rivals["query"])
    answers = {panel["title"]: run(*(each["rawSql"] for each in panel["targets"])) for panel in dashboard["panels"]}
    assert sorted(row[1:] for row in answers.pop("Latest comments")) == [
        *[("negative", "O'Lark is lovely", "forum", None)] * 3,
        ("positive", "O'Lark is good", "forum", "https://forum.example/1"),
    ]
    assert answers == {
        "In all": [(4, 4, -0.5, 0.75)],
        "Net sentiment by hour": [(ELEVEN, "O'Lark", -0.5), (ELEVEN, "Tinwick", 1)],
        "Authors by hour": [(ELEVEN, 3, 0, 1)],
        "Blamed for": [("lovely", 3, 4, 3)],
        "Praised for": [("good", 1, 4, 1)],
        "Sarcasm and subtext by hour": [(ELEVEN, 0.75, 0)],
        "By platform": [("blog", "Tinwick", -1, 3, 3), ("forum", "O'Lark", -0.5, 4, 4), ("forum", "Tinwick", 1, 3, 3)],
        "Most discussed": [("Tinwick", 6, 6, 0), ("O'Lark", 4, 4, -0.5)],
        "Most contested threads": [("kettles", "forum", 4, 3, 7), ("kettles", "blog", 0, 3, 3)],
    }


def test_the_role_reads_every_view_but_cannot_write_or_see_the_author_key(reader):
    for view in VIEWS:
        reader.execute(f"SELECT * FROM {view}")
    reader.execute("SET default_transaction_read_only = off")
    for statement in (
        "SELECT * FROM meta",
        "DELETE FROM comments",
        "UPDATE comments SET text = ''",
        "CREATE TABLE t ()",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(statement)


def test_the_role_cannot_read_what_a_moderator_removed(reader, step):
    step.process([Comment(id=id_, text="Words", observed_at=60) for id_ in ("shown", "hidden")])
    step.process([Comment(id="hidden", removed=True, observed_at=120)])
    assert reader.execute("SELECT id FROM comments c WHERE c::text LIKE '%Words%'").fetchall() == [("shown",)]


def test_the_script_says_what_it_lacks(make_role):
    for password, message in (("", "Set READER_PASSWORD"), (PASSWORD, "no views yet")):
        run = make_role(password)
        assert (run.returncode, message in run.stderr) == (3, True)
