"""The thread that each comment is in, whether or not it names one."""

import sqlalchemy as sa
from alembic import op

from threadtone.core.threads import inherited_threads

revision = "0006"
down_revision = "0005"

_LOOSE = "c.thread_id IS NULL AND c.parent_id IS NOT NULL"
_PARENTS = "comments c LEFT JOIN comments p ON p.id = c.parent_id AND p.platform = c.platform"


def upgrade() -> None:
    op.add_column("comments", sa.Column("thread", sa.Text))
    op.execute("UPDATE comments SET thread = COALESCE(thread_id, id)")
    connection = op.get_bind()
    loose = sa.text(f"SELECT c.pk, c.id, c.parent_id, p.thread FROM {_PARENTS} WHERE {_LOOSE} AND c.platform = :name")
    for name in connection.scalars(sa.text(f"SELECT DISTINCT platform FROM comments c WHERE {_LOOSE}")).all():
        rows = connection.execute(loose, {"name": name}).all()
        known = {row.parent_id: row.thread for row in rows if row.thread}
        threads = inherited_threads({row.id: row.parent_id for row in rows}, known)
        placed = [{"pk": row.pk, "thread": threads[row.id]} for row in rows]
        connection.execute(sa.text("UPDATE comments SET thread = :thread WHERE pk = :pk"), placed)
    op.create_index("comments_in_thread", "comments", ["thread", "platform"])
    op.execute(f"INSERT INTO stale SELECT pk FROM comments c WHERE {_LOOSE} EXCEPT SELECT comment_pk FROM stale")
    # These were analysed without the title that they now have.
    op.execute(
        f"INSERT INTO pending (comment_pk, cause_pk) SELECT c.pk, c.pk FROM {_PARENTS} "
        "JOIN threads t ON t.id = c.thread AND t.platform = c.platform "
        f"WHERE {_LOOSE} AND NOT c.deleted AND c.title IS NULL AND t.title != COALESCE(p.title, '') "
        "AND c.pk NOT IN (SELECT comment_pk FROM pending)"
    )
