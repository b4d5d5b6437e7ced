"""A comment's age, as retention reckons it. Both are spelt as in the index `comments_by_age`, or it is not used."""

from datetime import datetime
from typing import Any, Final

from sqlalchemy import text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from ...core.times import EARLIEST_CREDIBLE
from .sql import Time

IN_AGE_INDEX: Final = text("deleted = removed")
"""True of all but tombstones. No other query implies this spelling, so no planner walks the index for one of those."""


class Oldest(FunctionElement[datetime]):
    """A comment is no younger than its stay here, even with no time, one in the future, or 1970 for "unknown"."""

    type = Time()
    inherit_cache = True


@compiles(Oldest)
def _oldest(element: Oldest, compiler: SQLCompiler, **options: Any) -> str:
    times = ", ".join(
        f"CASE WHEN {name} >= '{EARLIEST_CREDIBLE.date()}' THEN {name} ELSE '9999-12-31' END"
        for name in ("created_at", "observed_at", "stored_at")
    )
    return f"{'MIN' if compiler.dialect.name == 'sqlite' else 'LEAST'}({times})"
