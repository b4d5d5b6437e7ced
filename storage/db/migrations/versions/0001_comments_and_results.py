"""Comments, their results, and the work that is still to do."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0001"
down_revision = None

PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")
JSON = sa.JSON().with_variant(JSONB, "postgresql")
TIME = sa.DateTime(timezone=True)


def optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def owner(name: str, table: str, **options: Any) -> sa.Column[int]:
    return sa.Column(name, PK, sa.ForeignKey(f"{table}.pk", ondelete="CASCADE"), nullable=False, **options)


def numbered(table: str, *columns: sa.Column[Any], **options: Any) -> None:
    op.create_table(table, sa.Column("pk", PK, primary_key=True), *columns, **options)


def where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table("meta", *required(sa.Text, "name", "value"), sa.PrimaryKeyConstraint("name"))

    numbered(
        "comments",
        *required(sa.Text, "platform", "id"),
        *optional(sa.Text, "thread_id", "parent_id", "community", "author", "tag"),
        *optional(sa.BigInteger, "score"),
        *optional(TIME, "created_at", "edited_at", "observed_at"),
        *required(sa.Boolean, "deleted"),
        *optional(sa.Text, "url", "title"),
        *required(sa.Text, "text"),
        *optional(JSON, "extra"),
        *required(sa.LargeBinary, "precedence"),
        *optional(JSON, "inherited"),
    )
    op.create_index("comments_key", "comments", ["id", "platform"], unique=True)
    op.create_index("comments_by_parent", "comments", ["parent_id", "platform"])
    op.create_index("comments_by_thread", "comments", ["thread_id", "platform"])
    op.create_index("comments_by_time", "comments", ["created_at"])
    titled_post = where("parent_id IS NULL AND title IS NOT NULL")
    op.create_index("comments_titled", "comments", ["thread_id", "platform", "id"], **titled_post)

    op.create_table("threads", *required(sa.Text, "id", "platform", "title"), sa.PrimaryKeyConstraint("id", "platform"))

    op.create_table(
        "pending",
        owner("comment_pk", "comments", primary_key=True, autoincrement=False),
        *required(PK, "cause_pk"),
        *optional(sa.Text, "error"),
    )
    op.create_index("pending_by_cause", "pending", ["cause_pk"])

    numbered(
        "results",
        owner("comment_pk", "comments"),
        *required(sa.Text, "source", "made_by"),
        *required(TIME, "made_at"),
        *required(sa.LargeBinary, "fingerprint"),
        *required(sa.Boolean, "is_current"),
        *optional(sa.Double, "subtext", "sarcasm", "metaphor", "exaggeration", "homophone"),
        *optional(sa.Text, "emotion", "attitude"),
        *optional(JSON, "evidence"),
        sqlite_autoincrement=True,
    )
    op.create_index("results_by_comment", "results", ["comment_pk"])
    op.create_index("results_current", "results", ["comment_pk"], unique=True, **where("is_current"))

    numbered(
        "opinions",
        owner("result_pk", "results"),
        *required(sa.Text, "polarity", "meant"),
        *required(sa.Double, "confidence"),
        *optional(sa.Text, "about", "about_key", "compared_to", "compared_to_key", "holder"),
        *optional(sa.Integer, "holder_start", "holder_end"),
        *optional(sa.Text, "target"),
        *optional(sa.Integer, "target_start", "target_end"),
        *required(sa.Text, "expression"),
        *required(sa.Integer, "expression_start", "expression_end"),
        sqlite_autoincrement=True,
    )
    op.create_index("opinions_by_result", "opinions", ["result_pk"])
    op.create_index("opinions_by_name", "opinions", ["about_key"])

    numbered("outbox", owner("comment_pk", "comments"), sqlite_autoincrement=True)
    op.create_index("outbox_by_comment", "outbox", ["comment_pk"], unique=True)

    op.create_table(
        "unreadable",
        *required(sa.Text, "digest", "source", "reason", "content"),
        *required(TIME, "seen_at"),
        sa.PrimaryKeyConstraint("digest"),
    )
