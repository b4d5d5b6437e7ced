"""The totals that outlive their comments, and the query that joins them to the tallies."""

from datetime import date
from typing import Final

from sqlalchemy import BigInteger, Date, Table, Text

from .columns import key, required
from .net_sql import NET
from .subject_tables import MEASURES
from .tables import metadata

# Authors do not add up: to count one once, it would have to be remembered who they were.
KEPT: Final = tuple(name for name in MEASURES if not name.endswith("authors"))
UNDATED: Final = date.min

# What `forget --keep-totals` erased. `name` is the subject's, whose own row goes with its last comment.
kept_totals = Table(
    "kept_totals", metadata, key("subject_key"), key("day", Date), *required(Text, "name"), *required(BigInteger, *KEPT)
)

_COLUMNS = ", ".join(KEPT)
_SUMS = ", ".join(f"CAST(SUM({name}) AS BIGINT) AS {name}" for name in (*KEPT, "erased"))
# No tally has the undated comments, which are those of all time less those of each day.
HISTORY: Final = f"""
    SELECT COALESCE(s.name, t.name) AS subject, t.day, {", ".join(f"t.{name}" for name in KEPT)}, {NET} AS net,
           t.erased, t.subject_key
    FROM (
        SELECT subject_key, day, MAX(name) AS name, {_SUMS} FROM (
            SELECT subject_key, NULLIF(day, '{UNDATED}') AS day, name, {_COLUMNS}, comments AS erased FROM kept_totals
            UNION ALL SELECT subject_key, day, NULL, {_COLUMNS}, 0 FROM tally_days
            UNION ALL SELECT subject_key, NULL, NULL, {_COLUMNS}, 0 FROM tally_subjects
            UNION ALL SELECT subject_key, NULL, NULL, {", ".join(f"-{name}" for name in KEPT)}, 0 FROM tally_days
        ) parts
        GROUP BY subject_key, day HAVING SUM(comments) > 0
    ) t
    LEFT JOIN subjects s ON s.key = t.subject_key
    WHERE COALESCE(s.name, t.name) IS NOT NULL
"""
