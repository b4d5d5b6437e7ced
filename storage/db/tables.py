"""The tables. A change here needs a migration, and a test fails until the two agree.

`pk` is a compact number for joins, private to one database. Indexes start with the id, not the platform: before a
table has statistics, a planner would otherwise walk all of one platform to find a few rows.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from ...core.analysis import FLAGS, INTENTS
from .columns import partial_index
from .named import PackedNames
from .sql import Json, Pk, Time

metadata = MetaData()

meta = Table("meta", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))

_TITLED_POST = text("parent_id IS NULL AND title IS NOT NULL")
# An id with a tilde. LIKE would need a percent sign, which each driver escapes differently.
IS_APART = text("replace(id, '~', '') != id")
comments = Table(
    "comments",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("thread_id", Text),
    Column("parent_id", Text),
    Column("community", Text),
    Column("author", Text),
    Column("tag", Text),
    Column("score", BigInteger),
    Column("created_at", Time),
    Column("edited_at", Time),
    Column("observed_at", Time),
    Column("deleted", Boolean, nullable=False),
    Column("url", Text),
    Column("title", Text),
    Column("text", Text, nullable=False),
    Column("extra", Json),
    Column("precedence", LargeBinary, nullable=False),
    Column("inherited", Json),
    # `thread_id` is what a copy stated, if any did. This is the thread by the rule of `core.threads`, and always set.
    Column("thread", Text),
    # A removed comment is `deleted` too, for as long as it is hidden: see `storage.comments.rows`.
    Column("removed", Boolean, nullable=False, server_default=false()),
    Column("withheld", Json),
    Column("checked_at", Time),
    Column("stored_at", Time),
    # `core.words.stored_words`. Its index differs between the databases: see `storage.comments.word_index`.
    Column("words", Text),
    Index("comments_key", "id", "platform", unique=True),
    # With the nulls in them, SQLite would walk all the comments that have no parent or no thread to find one.
    partial_index("comments_by_parent", "parent_id", "platform", on=0),
    partial_index("comments_by_thread", "thread_id", "platform", on=0),
    Index("comments_in_thread", "thread", "platform"),
    Index("comments_by_time", "created_at"),
    # There is also `comments_by_age`, on an expression that SQLAlchemy cannot compare: see `ages`.
    Index("comments_apart", "platform", "id", sqlite_where=IS_APART, postgresql_where=IS_APART),
    Index("comments_titled", "thread_id", "platform", "id", sqlite_where=_TITLED_POST, postgresql_where=_TITLED_POST),
)

# Only threads whose title is known have a row.
threads = Table(
    "threads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("platform", Text, primary_key=True),
    Column("title", Text, nullable=False),
)

# Comments that await analysis. `cause_pk` is the comment whose arrival outdated this one, and `error` says why the
# model failed on it. Until the Unix time `reserved_until`, some process is at work on it.
pending = Table(
    "pending",
    metadata,
    Column("comment_pk", Pk, ForeignKey("comments.pk", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("cause_pk", Pk, nullable=False),
    Column("error", Text),
    Column("reserved_until", BigInteger, nullable=False, server_default="0"),
    Index("pending_by_cause", "cause_pk"),
    Index("pending_by_reservation", "reserved_until"),
)

# A comment has at most one result of a model, and any number of labels. `source` is `model` or `person`, and
# `made_by` is the model's version or the person's name.
_CURRENT = text("is_current")
results = Table(
    "results",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("comment_pk", Pk, ForeignKey("comments.pk", ondelete="CASCADE"), nullable=False),
    Column("source", Text, nullable=False),
    Column("made_by", Text, nullable=False),
    Column("made_at", Time, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("is_current", Boolean, nullable=False),
    *(Column(flag, Double) for flag in FLAGS),
    Column("emotion", Text),
    Column("attitude", Text),
    # Each span is its start, a space and its words, which takes a quarter of the room of an object.
    Column("evidence", Json),
    *(Column(intent, Double) for intent in INTENTS),
    Column("network", Text),
    Column("named", PackedNames),
    Index("results_by_comment", "comment_pk"),
    Index("results_current", "comment_pk", unique=True, sqlite_where=_CURRENT, postgresql_where=_CURRENT),
    sqlite_autoincrement=True,
)

opinions = Table(
    "opinions",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("result_pk", Pk, ForeignKey("results.pk", ondelete="CASCADE"), nullable=False),
    Column("polarity", Text, nullable=False),
    Column("meant", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("about", Text),
    Column("about_key", Text),
    Column("compared_to", Text),
    Column("compared_to_key", Text),
    Column("holder", Text),
    Column("holder_start", Integer),
    Column("holder_end", Integer),
    Column("target", Text),
    Column("target_start", Integer),
    Column("target_end", Integer),
    Column("expression", Text, nullable=False),
    Column("expression_start", Integer, nullable=False),
    Column("expression_end", Integer, nullable=False),
    Column("topic", Text),
    Column("topic_code", Text),
    Index("opinions_by_result", "result_pk"),
    Index("opinions_by_name", "about_key"),
    sqlite_autoincrement=True,
)

# Comments whose current result, or deletion, has yet to reach the output topic. A new mark replaces the old one under
# a new `pk`, so a sender that deletes the `pk` it read never loses a later change.
outbox = Table(
    "outbox",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("comment_pk", Pk, ForeignKey("comments.pk", ondelete="CASCADE"), nullable=False),
    Index("outbox_by_comment", "comment_pk", unique=True),
    sqlite_autoincrement=True,
)

unreadable = Table(
    "unreadable",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("source", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("seen_at", Time, nullable=False),
    # The comment that it seems to be a copy of. With no platform, it may be on any.
    Column("platform", Text),
    Column("comment_id", Text),
    # The id of its thread, or else of a comment in that, and the cells in which it repeats the thread's post.
    Column("place", Text),
    Column("of_post", Json),
    Index("unreadable_by_comment", "comment_id"),
    Index("unreadable_by_place", "place"),
)

erased_unreadable = Table("erased_unreadable", metadata, Column("digest", Text, primary_key=True))
