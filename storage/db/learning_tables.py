"""The tables of the learning loop. Labels themselves are rows of `results`."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, LargeBinary, Table, Text, text

from .sql import Json, Pk, Time
from .tables import metadata, results

_LABEL = text("source = 'person'")
Index("results_by_people", results.c.comment_pk, sqlite_where=_LABEL, postgresql_where=_LABEL)

# A labelled comment's side, kept because its thread may become known, or change, later. `sampled` says that it was
# not chosen for the model's answer on it.
label_splits = Table(
    "label_splits",
    metadata,
    Column("comment_pk", Pk, ForeignKey("comments.pk", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("split", Text, nullable=False),
    Column("sampled", Boolean, nullable=False),
)

# Versions share the networks that training left alone.
model_files = Table(
    "model_files",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# `last_label` is the highest `results.pk` among the labels that existed when training began.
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
