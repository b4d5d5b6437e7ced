"""Running a query that a user wrote."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any, Final

from sqlalchemy import CursorResult, text
from sqlalchemy.exc import StatementError

from ..core.comments import storable
from ..core.errors import ThreadtoneError
from ..storage.db.database import Database
from ..storage.db.space import is_out_of_space
from ..storage.db.views import VIEWS

# Few, because a row's size is not known until it has been fetched, and one may hold megabytes.
FETCHED_ROWS: Final = 32
# PostgreSQL sends a result piece by piece only through a cursor, which EXPLAIN and SHOW cannot have.
# Before Python 3.11.5, `*+` after a group can match wrongly.
_TAKES_A_CURSOR: Final = re.compile(
    r"(?>(?:[\s(]|--.*\n|/\*[\s\S]*?\*/)*)(?:select|with|table|values)\b", re.IGNORECASE
)


@contextmanager
def run_query(db: Database, query: str, values: Mapping[str, Any] | None = None) -> Iterator[CursorResult[Any]]:
    """Run a query as it was written, in a read-only transaction, so that a slip cannot change the data.

    `values` are those of its `:name` placeholders.
    """
    query = storable(query)
    options: dict[str, Any] = {"yield_per": FETCHED_ROWS} if _TAKES_A_CURSOR.match(query) else {}
    with db.read() as connection:
        sqlite = connection.dialect.name == "sqlite"
        # With no cursor PostgreSQL runs several statements, and after a COMMIT they could write, in another project.
        if not (sqlite or options) and re.search(r";\s*[^\s;]", query):
            raise ThreadtoneError("That is more than one statement. Write one SELECT.")
        connection.exec_driver_sql("PRAGMA query_only = ON" if sqlite else "SET TRANSACTION READ ONLY")
        try:
            if values:
                result = connection.execute(text(query), values, execution_options=options)
            else:
                result = connection.exec_driver_sql(query, execution_options=options | {"no_parameters": True})
            with result:
                if not result.returns_rows:
                    raise ThreadtoneError("That is not a query. Write one SELECT.")
                yield result
        except StatementError as error:
            if is_out_of_space(error):
                raise
            raise ThreadtoneError(
                f"The query failed: {error.orig}\nWrite one SELECT, on comments, unreadable, {', '.join(VIEWS)}."
            ) from None
        finally:
            if sqlite and not connection.invalidated:
                connection.exec_driver_sql("PRAGMA query_only = OFF")


def distinct_names(columns: Iterable[str]) -> list[str]:
    """A join can give two columns one name, and a dictionary would keep only the last."""
    names: list[str] = []
    for column in columns:
        numbered = (f"{column}_{number}" for number in count(2))
        names.append(next(name for name in numbered if name not in names) if column in names else column)
    return names
