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
    SELECT subject AS about, comments, positive, negative FROM subject_totals
    WHERE parent IS NULL ORDER BY comments DESC, LOWER(subject) LIMIT 10
"""

SUGGESTED = """
    SELECT subject AS name, comments, authors FROM subject_totals
    WHERE NOT declared ORDER BY comments DESC, subject LIMIT 20
"""
ATTRIBUTION = """
    SELECT opinions, CAST(ROUND(100.0 * declared / opinions) AS INTEGER) || '%' AS declared,
           CAST(ROUND(100.0 * undeclared / opinions) AS INTEGER) || '%' AS undeclared,
           CAST(ROUND(100.0 * unattributed / opinions) AS INTEGER) || '%' AS unattributed
    FROM attribution WHERE opinions > 0
"""
SPELLINGS = """
    SELECT spelling, mentions FROM subject_spellings WHERE subject = :subject ORDER BY mentions DESC, spelling LIMIT 20
"""
THEMES = """
    SELECT theme_id AS id, theme, comments, authors, subject_comments AS out_of FROM subject_themes
    WHERE subject = :subject AND meant = :meant ORDER BY authors DESC, comments DESC, theme_id LIMIT 10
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
