"""Removed comments, when a comment was stored, and whose copy an unreadable row is."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

from threadtone.core.unreadable_owners import own_key

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    time, json = sa.DateTime(timezone=True), sa.JSON().with_variant(JSONB, "postgresql")
    op.add_column("comments", sa.Column("removed", sa.Boolean, nullable=False, server_default=sa.false()))
    for name, kind in (("withheld", json), ("checked_at", time), ("stored_at", time)):
        op.add_column("comments", sa.Column(name, kind))
    apart = sa.text("replace(id, '~', '') != id")
    op.create_index("comments_apart", "comments", ["platform", "id"], sqlite_where=apart, postgresql_where=apart)
    # A comment was stored no later than it was analysed. One with a credible time needs no other.
    stored = sa.text(
        "UPDATE comments SET stored_at = COALESCE((SELECT MIN(made_at) FROM results WHERE comment_pk = comments.pk), "
        ":now) WHERE COALESCE(observed_at, created_at, :now) >= :now "
        "OR COALESCE(observed_at, created_at) < '1981-01-02'"
    )
    connection = op.get_bind()
    connection.execute(stored.bindparams(sa.bindparam("now", datetime.now(UTC), type_=time)))

    op.create_table("erased_unreadable", sa.Column("digest", sa.Text, primary_key=True))
    for name in ("platform", "comment_id"):
        op.add_column("unreadable", sa.Column(name, sa.Text))
    # One at a time, as a row may have millions of characters.
    for digest in connection.scalars(sa.text("SELECT digest FROM unreadable")).all():
        content = connection.scalar(sa.text("SELECT content FROM unreadable WHERE digest = :at"), {"at": digest})
        platform, id_ = own_key(content)
        owned = sa.text("UPDATE unreadable SET platform = :platform, comment_id = :id WHERE digest = :at")
        connection.execute(owned, {"platform": platform, "id": id_, "at": digest})
    op.create_index("unreadable_by_comment", "unreadable", ["comment_id"])
