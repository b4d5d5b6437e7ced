"""Bringing a database up to this release's tables and views."""

import secrets
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Final

from sqlalchemy import Connection, delete, insert, inspect, select

from ...core.errors import ThreadtoneError
from .tables import meta, metadata
from .views import VIEWS, create_views

MIGRATIONS: Final = Path(__file__).parent / "migrations"
# Not Alembic's usual name, which another program in the same database may use.
VERSION_TABLE: Final = "threadtone_version"

_REVISIONS: Final = sorted(path.name for path in MIGRATIONS.glob("versions/[0-9]*.py"))
_STAMP: Final = sha256(repr((_REVISIONS, VIEWS)).encode()).hexdigest()
# Alembic keeps the running migration in a global.
_ALEMBIC = Lock()


def is_up_to_date(connection: Connection) -> bool:
    """Needs neither a lock nor Alembic, so that opening is quick and a read-only role can do it."""
    return inspect(connection).has_table(VERSION_TABLE) and read_meta(connection, "schema") == _STAMP


def read_meta(connection: Connection, name: str) -> str | None:
    return connection.scalar(select(meta.c.value).where(meta.c.name == name))


def migrate(connection: Connection) -> None:
    """Run inside one write transaction, so that it happens once, and wholly or not at all."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    tables = set(inspect(connection).get_table_names())
    if VERSION_TABLE not in tables and (taken := sorted(tables & set(metadata.tables))):
        raise ThreadtoneError(
            f"This database has tables of another program that threadtone would need: {', '.join(taken)}.\n"
            "Give threadtone a database of its own with --db."
        )
    if connection.dialect.name == "postgresql":
        # Over millions of rows, a migration computes for longer than a writer may be silent, at every attempt.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        with _ALEMBIC:
            command.upgrade(config, "heads")
    except CommandError as error:
        raise ThreadtoneError(f"A newer threadtone wrote this database ({error}). Upgrade threadtone.") from None
    create_views(connection)
    connection.execute(delete(meta).where(meta.c.name == "schema"))
    connection.execute(insert(meta).values(name="schema", value=_STAMP))
    if read_meta(connection, "author_key") is None:
        connection.execute(insert(meta).values(name="author_key", value=secrets.token_hex(32)))
