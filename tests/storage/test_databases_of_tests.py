"""The quick way in which other tests get a database gives what the migrations give."""

import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
from servers import postgres_programs
from sqlalchemy import make_url

from threadtone import Comment
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.db import database, schema
from threadtone.storage.db.database import Database

from fake import FakeModel


def dumped(address):
    Database(address).close()
    if (url := make_url(address)).database.endswith(".db"):
        with closing(sqlite3.connect(url.database)) as connection:
            dump = "\n".join(line for line in connection.iterdump() if "sqlite_sequence" not in line)
    else:
        programs = postgres_programs() or pytest.skip("PostgreSQL's pg_dump is not installed")
        name, server = url.query["options"].rpartition("=")[2], url.set(query={}).render_as_string(False)
        dump = subprocess.check_output([programs / "pg_dump", f"--schema={name}", server], text=True).replace(name, "")
    return sorted(re.sub(r"(?m)[0-9a-f]{64}|\nWITH \(autovacuum.*\)|^\\(un)?restrict.*", "", dump).splitlines())


def test_a_database_is_as_if_newly_migrated_whatever_earlier_tests_did(new_db_url, databases, monkeypatch):
    if new_db_url().startswith("postgresql"):
        for change in ("DROP INDEX comments_by_time", "UPDATE meta SET name = 'used' WHERE name = 'schema'"):
            with databases.schema() as address, Database(address) as db:
                BatchStep(db, FakeModel).process([Comment(id="a", text="Tea is good")])
                with db.write() as connection:
                    connection.exec_driver_sql(change)
    quick = [dumped(new_db_url()) for _ in range(2)]
    monkeypatch.setattr(database, "migrate", schema.migrate)
    assert quick == [dumped(new_db_url())] * 2
