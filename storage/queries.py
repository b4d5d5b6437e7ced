"""The questions that the command line asks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import CursorResult
from sqlalchemy.exc import DBAPIError

from ..core.comments import storable
from ..core.errors import ThreadtoneError
from .database import Database
from .views import VIEWS

MOST_DISCUSSED = """
    SELECT n.name AS about, f.comments, f.positive, f.negative
    FROM (
        SELECT about_key, COUNT(DISTINCT comment_pk) AS comments,
               COUNT(DISTINCT comment_pk) FILTER (WHERE meant = 'positive') AS positive,
               COUNT(DISTINCT comment_pk) FILTER (WHERE meant = 'negative') AS negative
        FROM opinion_facts WHERE about_key IS NOT NULL
        GROUP BY about_key ORDER BY comments DESC, about_key LIMIT 10
    ) f
    JOIN names n ON n.key = f.about_key
    ORDER BY f.comments DESC, f.about_key
"""

LARGEST_THREADS = """
    SELECT c.platform, c.thread, c.comments, t.title
    FROM (
        SELECT platform, COALESCE(thread_id, id) AS thread, COUNT(*) AS comments
        FROM comments WHERE thread_id IS NOT NULL OR parent_id IS NULL
        GROUP BY 1, 2 ORDER BY 3 DESC, 2 LIMIT 20
    ) c
    LEFT JOIN threads t ON t.id = c.thread AND t.platform = c.platform
    ORDER BY c.comments DESC, c.thread
"""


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
