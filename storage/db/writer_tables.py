"""The tables through which writers on PostgreSQL work side by side. On SQLite they stay empty."""

from sqlalchemy import JSON, BigInteger, Column, Table

from .columns import key, required
from .sql import Pk
from .tables import metadata

# The hash of each thing that a transaction has locked. It deletes them at once, so no other ever sees a row.
name_locks = Table("name_locks", metadata, key("key", BigInteger))

# What each batch has yet to add to the tallies of names. After the Unix time `reserved_until`, it is late.
ungrouped = Table(
    "ungrouped",
    metadata,
    Column("pk", Pk, primary_key=True),
    *required(JSON, "usage"),
    *required(BigInteger, "reserved_until"),
)
