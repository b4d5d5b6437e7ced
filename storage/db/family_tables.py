"""The tables by which names fall into families. `recount` derives all but `ignored_names`."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text

from .columns import key, required
from .sql import Pk
from .tables import metadata

ignored_names = Table("ignored_names", metadata, key("key"), *required(Text, "name"))

# A row for each name that a comment has or judges. `thread` is a hash, which puts threads in a random order.
# A common noun that it does not judge has no `spelling`, and is in no tally.
name_uses = Table(
    "name_uses",
    metadata,
    key("comment_pk", Pk),
    key("key"),
    *required(Text, "spelling"),
    *required(BigInteger, "thread"),
    *required(Integer, "own", "noun"),
    # On SQLite it also has `comment_pk` and `own`.
    Index("name_uses_by_name", "key"),
    sqlite_with_rowid=False,
)
tally_names = Table(
    "tally_names",
    metadata,
    key("key"),
    key("spelling"),
    *required(BigInteger, "comments", "own", "noun"),
    sqlite_with_rowid=False,
)
tally_name_threads = Table(
    "tally_name_threads",
    metadata,
    key("key"),
    key("thread", BigInteger),
    *required(BigInteger, "comments"),
    sqlite_with_rowid=False,
)

# A `core.families.Name`, the name that it falls under, and a `core.subjects.Filed`.
families = Table(
    "families",
    metadata,
    key("key"),
    *required(Text, "spelling"),
    *required(BigInteger, "uses", "nouns"),
    Column("brand", Text),
    *required(BigInteger, "brand_uses"),
    *(Column(name, Text) for name in ("maker", "head")),
    *required(Text, "subject_key"),
    Column("maker_key", Text),
    *(Index(f"families_by_{name}", name) for name in ("maker", "head", "subject_key")),
)

# These two tell which decisions a change can alter. The second has the names whose threads a decision has read.
name_terms = Table(
    "name_terms",
    metadata,
    key("term"),
    key("uses", BigInteger),
    key("key"),
    sqlite_with_rowid=False,
)
name_witnesses = Table(
    "name_witnesses", metadata, key("key"), key("witness"), Index("name_witnesses_by_witness", "witness")
)
