"""Names fall into families. A subject that was declared before takes no more than it did."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _key(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.add_column("subjects", sa.Column("exact", sa.Boolean))
    op.execute("UPDATE subjects SET exact = TRUE WHERE declared")
    op.create_table("ignored_names", _key("key"), *_required(sa.Text, "name"))
    op.create_table(
        "name_uses",
        _key("comment_pk", _PK),
        _key("key"),
        *_required(sa.Text, "spelling"),
        *_required(sa.BigInteger, "thread"),
        *_required(sa.Integer, "own", "noun"),
    )
    op.create_table("tally_names", _key("key"), _key("spelling"), *_required(sa.BigInteger, "comments", "own", "noun"))
    op.create_table(
        "tally_name_threads", _key("key"), _key("thread", sa.BigInteger), *_required(sa.BigInteger, "comments")
    )
    op.create_table(
        "families",
        _key("key"),
        *_required(sa.Text, "spelling"),
        *_required(sa.BigInteger, "uses", "nouns"),
        sa.Column("brand", sa.Text),
        *_required(sa.BigInteger, "brand_uses"),
        *(sa.Column(name, sa.Text) for name in ("maker", "head")),
        *_required(sa.Text, "subject_key"),
        sa.Column("maker_key", sa.Text),
    )
    op.create_table("name_terms", _key("term"), _key("uses", sa.BigInteger), _key("key"))
    op.create_table("name_witnesses", _key("key"), _key("witness"))
    for table in ("name_uses", "name_terms"):
        op.create_index(f"{table}_by_name", table, ["key"])
    for name in ("maker", "head", "subject_key"):
        op.create_index(f"families_by_{name}", "families", [name])
    op.create_index("name_witnesses_by_witness", "name_witnesses", ["witness"])
    op.execute("INSERT INTO stale SELECT comment_pk FROM stances EXCEPT SELECT comment_pk FROM stale")
