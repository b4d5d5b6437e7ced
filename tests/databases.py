"""New databases for tests, in a small part of the time that the migrations take."""

from contextlib import contextmanager
from secrets import token_hex
from uuid import uuid4

from sqlalchemy import event, inspect, make_url
from sqlalchemy.util import LRUCache

from threadtone.storage.db.schema import VERSION_TABLE, migrate

_OWN = "pg_class WHERE relnamespace = current_schema()::regnamespace"
_TABLES = f"SELECT relname FROM {_OWN} AND relkind = 'r'"
# This differs once anything but rows has changed, be it a definition, a privilege or the planner's statistics.
_SHAPE = f"""
    SELECT md5(string_agg(concat_ws(
        ' ', oid, relname, relnatts, relchecks, relacl, reloptions, relkind = 'r' AND reltuples >= 0,
        (SELECT nspacl FROM pg_namespace WHERE oid = relnamespace),
        (SELECT string_agg(xmin::text, ',') FROM pg_rewrite WHERE ev_class = pg_class.oid),
        (SELECT count(*) FROM pg_trigger WHERE tgrelid = pg_class.oid),
        (SELECT count(*) FROM pg_statistic WHERE starelid = pg_class.oid)
    ), ',' ORDER BY oid)) FROM {_OWN}
"""
_REWIND = f"SELECT setval(seqrelid, seqstart, false) FROM pg_sequence WHERE seqrelid IN (SELECT oid FROM {_OWN})"


class SharedStatements(LRUCache):
    """A cache of compiled statements for all engines. SQLAlchemy's key would tell each engine's dialect apart."""

    def get(self, key, default=None):
        return super().get((type(key[0]), *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((type(key[0]), *key[1:]), compiled)


class Databases:
    """Alembic runs once for each kind of database, and later empty ones get its outcome.

    On PostgreSQL they take over the tables of a test that has ended, emptied, if that changed nothing but rows.
    """

    def __init__(self, server):
        self._url = server and make_url(server).set(drivername="postgresql")
        self._scripts, self._first_rows = {}, {}
        self._shapes, self._spares, self._connection = {}, [], None

    def migrate(self, connection):
        if inspect(connection).get_table_names():
            return migrate(connection)
        run, kind = connection.exec_driver_sql, connection.dialect.name
        schema = kind == "postgresql" and run("SELECT current_schema()").scalar()
        if schema in self._shapes and self._spares:
            spare, self._shapes[schema] = self._spares.pop()
            run(f"DROP SCHEMA {schema}; ALTER SCHEMA {spare} RENAME TO {schema}")
        else:
            self._build(connection)
            if schema in self._shapes:
                tables = run(_TABLES).scalars().all()
                run(";".join(f"ALTER TABLE {table} SET (autovacuum_enabled = off)" for table in tables))
                self._shapes[schema] = run(_SHAPE).scalar()
        for table, rows in self._first_rows.items():
            run(f"DELETE FROM {table}")
            run(f"INSERT INTO {table} VALUES {rows}")
        return run(f"UPDATE meta SET value = '{token_hex(32)}' WHERE name = 'author_key'")

    def _build(self, connection):
        run, kind = connection.exec_driver_sql, connection.dialect.name
        if kind in self._scripts:
            for statement in self._scripts[kind]:
                run(*statement)
            return
        ran = []
        event.listen(connection, "before_cursor_execute", lambda _, __, *call: ran.append(call[:2]))
        migrate(connection)
        if kind == "sqlite":
            ran = run("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY rowid").all()
        self._scripts[kind] = [call for call in ran if not call[0].lstrip().startswith("SELECT")]
        for table in ("meta", VERSION_TABLE):
            rows = ("', '".join(row) for row in run(f"SELECT * FROM {table}"))
            self._first_rows[table] = ", ".join(f"('{row}')" for row in rows)

    @contextmanager
    def schema(self):
        """The address of an empty schema on the PostgreSQL server."""
        import psycopg

        if not self._connection or self._connection.closed:
            self._connection = psycopg.connect(self._url.render_as_string(hide_password=False), autocommit=True)
        name = f"test_{uuid4().hex}"
        self._connection.execute(f"CREATE SCHEMA {name}")
        self._shapes[name] = None
        try:
            yield self._url.update_query_dict({"options": f"-csearch_path={name}"}).render_as_string(False)
        finally:
            self._give_back(name)

    def _give_back(self, name):
        run, shape = self._connection.execute, self._shapes.pop(name)
        run(f"SET search_path = {name}")
        if not shape or run(_SHAPE).fetchone() != (shape,):
            run(f"DROP SCHEMA {name} CASCADE")
            return
        used = ", ".join(table for (table,) in run(f"{_TABLES} AND pg_relation_size(oid) > 0"))
        spare = f"test_{uuid4().hex}"
        run(f"TRUNCATE {used} CASCADE; {_REWIND}; ALTER SCHEMA {name} RENAME TO {spare}")
        self._spares.append((spare, shape))

    def close(self):
        if self._connection:
            with self._connection:
                for spare, _ in self._spares:
                    self._connection.execute(f"DROP SCHEMA {spare} CASCADE")
