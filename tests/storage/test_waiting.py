"""No writer waits for ever: not for a lock, nor for a frozen holder of one, nor for a frozen server."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread

import pytest
from servers import eventually
from sqlalchemy import make_url

from threadtone import Comment
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.db import schema
from threadtone.storage.db.database import Database, DatabaseUnavailableError

on_postgresql = pytest.mark.parametrize("new_db_url", ["postgresql"], indirect=True)
ONE = [Comment(id="1", text="tea is good")]
IDS = "SELECT id FROM comments ORDER BY id"

# It freezes itself with the lock held and a row written. Once thawed, it tries again as a worker would.
FREEZING = """
import os, signal, sys
from threadtone.storage.db import database, postgresql

def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)

def amid_a_batch(connection):
    def rows():
        yield [1]
        freeze()
    connection.connection.cursor().executemany("SELECT %s", rows())

def amid_a_result(connection):
    rows = connection.connection.cursor().stream("SELECT repeat('x', 1000000) FROM generate_series(1, 50)")
    next(rows), freeze(), list(rows)

postgresql.SILENT_HOLDER_SECONDS = 1
db = database.Database(sys.argv[1])
for pause in ({"idle": lambda _: freeze(), "batch": amid_a_batch, "result": amid_a_result}[sys.argv[2]], bool):
    try:
        with db.write() as connection:
            connection.exec_driver_sql("INSERT INTO meta VALUES ('thawed', '')")
            try:
                pause(connection)
            except postgresql.psycopg.Error:
                pass
    except database.DatabaseUnavailableError:
        print("cut off")
"""


@pytest.fixture(autouse=True)
def _short_tries(monkeypatch):
    monkeypatch.setattr("threadtone.storage.db.database._TRY_SECONDS", 0.1)


@pytest.fixture
def impatient(db, monkeypatch):
    monkeypatch.setattr("threadtone.storage.db.postgresql.SILENT_HOLDER_SECONDS", 1)


def test_a_wait_for_the_lock_is_logged_and_ends(db, rows, monkeypatch, caplog):
    monkeypatch.setattr("threadtone.storage.db.database.LOCK_SECONDS", 0.5)
    with db.write(), pytest.raises(DatabaseUnavailableError, match="locked by another writer"):
        save_comments(db, ONE)
    assert caplog.text.count("waiting for the write lock") == 1
    save_comments(db, ONE)
    assert rows(IDS) == [("1",)]


def test_a_writer_that_is_stopping_gives_up_only_if_it_must_wait(db, rows, caplog):
    db.stopping.set()
    with db.write(), pytest.raises(DatabaseUnavailableError, match="locked by another writer"):
        save_comments(db, ONE)
    save_comments(db, ONE)
    assert (rows(IDS), caplog.text) == ([("1",)], "")


@on_postgresql
@pytest.mark.parametrize("when", ["idle", "batch", "result"])
def test_a_frozen_writer_is_cut_off_and_recovers(db, db_url, rows, impatient, when):
    thawed = "SELECT COUNT(*) FROM meta WHERE name = 'thawed'"
    with subprocess.Popen([sys.executable, "-c", FREEZING, db_url, when], stdout=subprocess.PIPE, text=True) as frozen:
        try:
            assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])
            save_comments(db, ONE)
            assert (rows(IDS), rows(thawed)) == ([("1",)], [(0,)])
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert (frozen.communicate(timeout=60)[0], frozen.returncode) == ("cut off\n", 0)
    assert rows(thawed) == [(1,)]


@on_postgresql
def test_a_migration_that_computes_for_long_is_not_cut_off(new_db_url, impatient, monkeypatch):
    create_views = schema.create_views
    monkeypatch.setattr(schema, "create_views", lambda connection: (time.sleep(1.5), create_views(connection)))
    with Database(new_db_url()) as db:
        assert db.migrated


@on_postgresql
def test_a_silent_process_loses_its_turn(db, impatient):
    def is_free():
        with db.turn("outbox") as connection:
            return connection is not None

    with ExitStack() as stack:
        stack.enter_context(db.turn("outbox"))
        eventually(is_free, seconds=30)
        with pytest.raises(DatabaseUnavailableError):
            stack.close()


@on_postgresql
def test_a_read_only_server_is_a_passing_fault(db, db_url, cli, jsonl):
    url = make_url(db_url)
    url = url.update_query_dict({"options": f"{url.query['options']} -cdefault_transaction_read_only=on"})
    address = url.render_as_string(hide_password=False)
    with Database(address) as standby, pytest.raises(DatabaseUnavailableError, match="is read-only"):
        save_comments(standby, ONE)
    assert "is read-only" in cli("analyze", jsonl({"id": "1", "text": "a"}), "--db", address, code=1).stderr


@on_postgresql
def test_nothing_is_kept_in_the_session(db, step, rows):
    step.process([Comment(id=str(number), text="tea is good") for number in range(10)])
    assert rows("SELECT current_setting('jit'), current_setting('TimeZone')") == [("off", "UTC")]
    with db.write() as connection:
        for _ in range(10):
            connection.exec_driver_sql("SELECT 1")
        assert connection.exec_driver_sql("SELECT COUNT(*) FROM pg_prepared_statements").scalar() == 0
    with db.engine.connect() as connection:
        changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction%'"
        assert connection.connection.execute(changed).fetchall() == []


@contextmanager
def _relay(host, port):
    """Yields its port, and an event that makes it pass nothing on, as a frozen server would."""
    frozen = Event()

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                if not frozen.is_set():
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while True:
                ends = [
                    stack.enter_context(end) for end in (listener.accept()[0], socket.create_connection((host, port)))
                ]
                for pair in (ends, ends[::-1]):
                    Thread(target=pump, args=pair, daemon=True).start()

    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], frozen


@on_postgresql
def test_a_slow_query_is_awaited_but_a_frozen_server_is_not(db_url, monkeypatch):
    url = make_url(db_url).update_query_dict({"connect_timeout": "2"})
    monkeypatch.setattr("threadtone.storage.db.postgresql.SILENT_SERVER_SECONDS", 0.2)
    with (
        _relay(url.host, url.port or 5432) as (port, frozen),
        Database(url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)) as db,
    ):

        def ask(freeze):
            with db.read() as connection:
                freeze()
                return connection.exec_driver_sql("SELECT 1 FROM pg_sleep(0.5)").scalar()

        with pytest.raises(DatabaseUnavailableError, match="stopped answering"):
            ask(frozen.set)
        frozen.clear()
        assert ask(bool) == 1
