"""The rows that `recount` derives in order to tell which subject an unnamed stance is on."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text

from .sql import Pk
from .tables import metadata

# A row for each subject that a comment names. `lot` is a hash of the comment's id, which shuffles a thread's rows
# in the same way however they arrived.
namings = Table(
    "namings",
    metadata,
    Column("comment_pk", Pk, primary_key=True, autoincrement=False),
    Column("place", Integer, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("thread_id", "platform")),
    Column("lot", BigInteger, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("subject_key", "name")),
    Index("namings_in_order", "thread_id", "platform", "lot", "place"),
    sqlite_with_rowid=False,
)

# The comments in which the model finds a stance on a thing that they, their parent and the title do not name.
unnamed_stances = Table(
    "unnamed_stances",
    metadata,
    Column("comment_pk", Pk, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("thread_id", "platform")),
    Column("community_key", Text),
    Index("unnamed_stances_by_thread", "thread_id", "platform"),
    Index("unnamed_stances_by_community", "community_key"),
)
