"""The tables of topics, which the views and the commands call themes."""

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, Integer, Table, Text, text

from .sql import Json, Pk
from .tables import metadata

CHANGED = text("(key IS NULL OR name IS NOT NULL OR joined_pk IS NOT NULL)")
"""True of the topics that a user has added, renamed or joined."""

# A topic that opinions name has a `key`, and its `label` is their commonest spelling, for as long as there are any.
# One that a user added has no key, and its label is the user's. `examples` maps each sentence to its vectors.
# `name` is a user's, and outranks the label. A topic counts as `joined_pk`, if any, which is never joined itself.
themes = Table(
    "themes",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("name", Text),
    Column("joined_pk", Pk),
    Column("key", Text),
    Column("label", Text),
    Column("keywords", Json),
    Column("examples", Json),
    Index("themes_by_key", "key", unique=True),
    Index("themes_changed", "pk", sqlite_where=CHANGED, postgresql_where=CHANGED),
    sqlite_autoincrement=True,
)

theme_spellings = Table(
    "theme_spellings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("mentions", BigInteger, nullable=False),
)

# The opinions that a named theme had in release 0.1, by their place in the comment, which outlasts a re-analysis.
# The most typical serve as its examples. `code` is their vector: null until a model has read them, and empty if none.
IS_EXAMPLE = text("(code IS NULL OR code != '')")
theme_members = Table(
    "theme_members",
    metadata,
    Column("pk", Pk, primary_key=True, autoincrement=False),
    Column("theme_pk", Pk, ForeignKey("themes.pk", ondelete="CASCADE"), nullable=False),
    Column("comment_pk", Pk, ForeignKey("comments.pk", ondelete="CASCADE"), nullable=False),
    *(Column(name, Text, nullable=False) for name in ("meant", "wording_key", "expression")),
    Column("expression_start", Integer, nullable=False),
    Column("closeness", Double, nullable=False),
    Column("code", Text),
    Index("theme_members_by_comment", "comment_pk"),
    Index("theme_members_by_wording", "wording_key"),
    Index("theme_members_examples", "pk", sqlite_where=IS_EXAMPLE, postgresql_where=IS_EXAMPLE),
)
