"""The tables of the learning loop. Labels themselves are rows of `results`."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, LargeBinary, Table, Text, false, text

from .sql import Json, Pk, Time
from .tables import metadata, results

_LABEL = text("source = 'person'")
Index("results_by_people", results.c.comment_pk, sqlite_where=_LABEL, postgresql_where=_LABEL)

# One row for each result that a person made: what it judged, and the ids of the comments that its context came from.
# It is `outdated` while the comment has another text. `overruled_by` is the later label that took its place.
labels = Table(
    "labels",
    metadata,
    Column("result_pk", Pk, ForeignKey("results.pk", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("text", Text, nullable=False),
    *(Column(name, Text) for name in ("parent", "title", "parent_id", "thread_id")),
    Column("outdated", Boolean, nullable=False),
    Column("overruled_by", Pk),
    Index("labels_by_parent", "parent_id"),
    Index("labels_by_thread", "thread_id"),
)

# A labelled comment's side, kept because its thread may become known, or change, later. `sampled` says that it was
# drawn at random, and `assumed` that this may only be what an import by 0.1.0 took for granted.
label_splits = Table(
    "label_splits",
    metadata,
    Column("comment_pk", Pk, ForeignKey("comments.pk", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("split", Text, nullable=False),
    Column("sampled", Boolean, nullable=False),
    Column("assumed", Boolean, nullable=False, server_default=false()),
)

# Versions share the networks that training left alone.
model_files = Table(
    "model_files",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# `last_label` is the highest `results.pk` among the labels that existed when training began, and `last_reading`
# the highest `stance_labels.pk`.
model_versions = Table(
    "model_versions",
    metadata,
    Column("version", Text, primary_key=True),
    Column("origin", Text, nullable=False),
    Column("parent", Text),
    Column("networks", Json, nullable=False),
    Column("data_fingerprint", Text),
    Column("recipe", Json),
    Column("last_label", BigInteger, nullable=False),
    Column("created_at", Time, nullable=False),
    Column("last_reading", BigInteger, nullable=False, server_default="0"),
)

# Rows are only added, and the last one holds. `versions` is the promoted model, then those that rollbacks return to.
promotions = Table(
    "promotions",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("versions", Json, nullable=False),
    Column("reason", Text, nullable=False),
    Column("made_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("version", Text, nullable=False),
    Column("baseline", Text),
    Column("outcome", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("figures", Json, nullable=False),
    Column("test_fingerprint", Text, nullable=False),
    Column("made_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

drift_checks = Table(
    "drift_checks",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("version", Text, nullable=False),
    Column("drifted", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    Column("measures", Json, nullable=False),
    Column("made_at", Time, nullable=False),
    sqlite_autoincrement=True,
)
