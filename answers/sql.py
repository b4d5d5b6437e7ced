"""Running a query that a user wrote."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import CursorResult
from sqlalchemy.exc import DBAPIError

from ..core.comments import storable
from ..core.errors import ThreadtoneError
from ..storage.db.database import Database
from ..storage.db.views import VIEWS


@contextmanager
def run_query(db: Database, query: str) -> Iterator[CursorResult[Any]]:
    """Run a query as it was written, in a read-only transaction, so that a slip cannot change the data."""
    with db.read() as connection:
        sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql("PRAGMA query_only = ON" if sqlite else "SET TRANSACTION READ ONLY")
        try:
            with connection.exec_driver_sql(storable(query), execution_options={"no_parameters": True}) as result:
                if not result.returns_rows:
                    raise ThreadtoneError("That is not a query. Write one SELECT.")
                yield result
        except DBAPIError as error:
            raise ThreadtoneError(
                f"The query failed: {error.orig}\nWrite one SELECT, on comments, unreadable, {', '.join(VIEWS)}."
            ) from None
        finally:
            if sqlite and not connection.invalidated:
                connection.exec_driver_sql("PRAGMA query_only = OFF")
