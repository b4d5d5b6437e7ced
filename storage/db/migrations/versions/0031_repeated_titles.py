"""An unreadable row knows its thread, and no row keeps the title of a post that was erased."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

from threadtone.core.unreadable_owners import cells, place_of, unescaped, without_post

revision = "0031"
down_revision = "0030"

_MOST_CELLS = 500
_IN_ERASED = """(
    SELECT pk FROM comments post WHERE post.id = comments.thread AND post.platform = comments.platform
    AND post.thread = post.id AND post.deleted AND NOT post.removed
) IS NOT NULL"""
_ROW = sa.text("SELECT content, comment_id, platform FROM unreadable WHERE digest = :at")
_TITLES = sa.text("SELECT id, title FROM threads WHERE id IN :ids").bindparams(sa.bindparam("ids", expanding=True))
_ERASED_ON = sa.text(f"SELECT platform FROM comments WHERE id = :place AND {_IN_ERASED}")
_REWRITE = sa.text("UPDATE unreadable SET place = :place, content = :content WHERE digest = :at")


def upgrade() -> None:
    op.add_column("unreadable", sa.Column("place", sa.Text))
    op.add_column("unreadable", sa.Column("of_post", sa.JSON().with_variant(JSONB, "postgresql")))
    connection = op.get_bind()
    # One at a time, as a row may have millions of characters.
    for digest in connection.scalars(sa.text("SELECT digest FROM unreadable")).all():
        content, id_, platform = connection.execute(_ROW, {"at": digest}).one()
        place = place_of(content) or _titled_thread(connection, content) or id_
        erased_on = connection.scalars(_ERASED_ON, {"place": place}).all()
        if erased_on and platform in (None, *erased_on):
            content = without_post(content, ())
        connection.execute(_REWRITE, {"place": place, "content": content, "at": digest})
    op.create_index("unreadable_by_place", "unreadable", ["place"])

    titled = f"title IS NOT NULL AND {_IN_ERASED}"
    op.execute(f"""
        INSERT INTO pending (comment_pk, cause_pk) SELECT pk, pk FROM comments WHERE {titled} ON CONFLICT DO NOTHING
    """)
    op.execute(f"UPDATE comments SET title = NULL WHERE {titled}")
    emptied = "json_set(withheld, '$.title', NULL)"
    if connection.dialect.name == "postgresql":
        emptied = "jsonb_set(withheld, '{title}', 'null')"
    op.execute(f"UPDATE comments SET withheld = {emptied} WHERE removed AND {_IN_ERASED}")


def _titled_thread(connection: sa.Connection, content: str) -> str | None:
    """A row of a table has no names on its cells. It is in a thread if it has both the id and the title."""
    found = connection.execute(_TITLES, {"ids": list(cells(unescaped(content)))[:_MOST_CELLS]}).all()
    return next((id_ for id_, title in found if without_post(content, [title]) != without_post(content, ())), None)
