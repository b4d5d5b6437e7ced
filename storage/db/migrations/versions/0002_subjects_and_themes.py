"""Subjects, themes, and the tallies behind the views."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0002"
down_revision = "0001"

PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)
SUBJECT = {"subject_key": sa.Text}


def create(table: str, keys: dict[str, Any], required: dict[str, Any], optional: dict[str, Any] | None = None) -> None:
    """Each dictionary gives the type of some columns, whose names are split at spaces. Only `pk` numbers itself."""
    columns = [sa.Column(name, kind, primary_key=True, autoincrement=name == "pk") for name, kind in keys.items()]
    for group, nullable in ((required, False), (optional or {}, True)):
        columns += [sa.Column(name, kind, nullable=nullable) for names, kind in group.items() for name in names.split()]
    op.create_table(table, *columns, sqlite_autoincrement="pk" in keys)


def index(name: str, columns: str, **options: Any) -> None:
    op.create_index(name, name.partition("_by_")[0], columns.split(), **options)


def upgrade() -> None:
    lists = {"patterns exclusions": sa.JSON().with_variant(JSONB, "postgresql")}
    named = {"name family": sa.Text, "declared": sa.Boolean}
    create("subjects", {"key": sa.Text}, named, {"parent_key": sa.Text, **lists})
    index("subjects_by_name", "name")
    declared: dict[str, Any] = {"sqlite_where": sa.text("declared = 1"), "postgresql_where": sa.text("declared")}
    op.create_index("subjects_declared", "subjects", ["key"], **declared)
    create("thread_subjects", {"thread_id": sa.Text, "platform": sa.Text}, SUBJECT)
    create("spellings", {"key": sa.Text, "name": sa.Text}, {**SUBJECT, "mentions": sa.BigInteger})
    index("spellings_by_subject", "subject_key")

    create(
        "themes", {"pk": PK}, {"embedder meant": sa.Text, "centre": sa.LargeBinary}, {"name": sa.Text, "joined_pk": PK}
    )
    opinion = sa.ForeignKey("opinions.pk", ondelete="CASCADE")
    op.create_table(
        "phrases",
        sa.Column("opinion_pk", PK, opinion, primary_key=True, autoincrement=False),
        sa.Column("phrase", sa.Text, nullable=False),
        sa.Column("theme_pk", PK, nullable=False),
        sa.Column("closeness", sa.Double, nullable=False),
    )

    create(
        "mentions",
        {"opinion_pk": PK, "step": sa.Integer},
        {"comment_pk": PK, **SUBJECT, "voice": sa.BigInteger, "sign": sa.Integer, "confidence": sa.Double},
        {
            "about_key about compared_to_key compared_to rival_key holder": sa.Text,
            "theme_pk": PK,
            "closeness": sa.Double,
        },
    )
    index("mentions_by_comment", "comment_pk")
    index("mentions_by_voice", "voice")
    index("mentions_by_theme", "subject_key theme_pk closeness opinion_pk")
    for name, column in (("mentions_by_rival", "rival_key"), ("mentions_by_holder", "holder")):
        known = sa.text(f"{column} IS NOT NULL")
        index(name, f"subject_key {column}", sqlite_where=known, postgresql_where=known)

    counts = {"opinions sign worded_sign subtext sarcastic opposing": sa.Integer}
    create(
        "stances",
        {"comment_pk": PK, **SUBJECT},
        {"voice": sa.BigInteger, "platform": sa.Text, **counts, "confidence": sa.Double},
        {"thread_id": sa.Text, "created_at hour": TIME, "day": sa.Date},
    )
    index("stances_by_voice", "voice")
    index("stances_by_subject", "subject_key created_at")

    measures = {
        "comments positive negative authors positive_authors negative_authors": sa.BigInteger,
        "opinions worded_positive worded_negative subtext sarcastic opposing": sa.BigInteger,
    }
    create("tally_subjects", SUBJECT, measures)
    create("tally_hours", {**SUBJECT, "hour": TIME}, measures)
    create("tally_days", {**SUBJECT, "day": sa.Date}, measures)
    create("tally_platforms", {**SUBJECT, "platform": sa.Text}, measures)
    create("tally_threads", {"thread_id": sa.Text, "platform": sa.Text}, measures)
    create("tally_themes", {**SUBJECT, "theme_pk": PK}, {"comments authors": sa.BigInteger})
    index("tally_subjects_by_size", "comments")
    index("tally_hours_by_time", "hour")
    index("tally_days_by_time", "day")

    create("recounts", {"pk": PK}, {"comment_pk": PK})
    index("recounts_by_comment", "comment_pk", unique=True)
    create("stale", {"comment_pk": PK}, {})
    op.execute("INSERT INTO stale SELECT comment_pk FROM results WHERE is_current")
