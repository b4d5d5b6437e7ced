"""The tables through which writers on PostgreSQL work side by side. On SQLite they stay empty."""

from sqlalchemy import BigInteger, Column, Table

from .sql import Json, Pk
from .tables import metadata

# The hash of each name that a transaction has locked. It deletes them before it commits, so no other sees a row.
name_locks = Table("name_locks", metadata, Column("key", BigInteger, primary_key=True, autoincrement=False))

# A row for each change of some comments that their derived rows and the tallies have yet to follow.
uncounted = Table(
    "uncounted", metadata, Column("pk", Pk, primary_key=True), Column("comment_pks", Json, nullable=False)
)
