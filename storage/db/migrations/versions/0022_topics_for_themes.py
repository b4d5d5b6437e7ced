"""Topics take the place of themes. A theme that a user named becomes a topic, with its id and its members.

The other themes were only ever derived, and the recount files their opinions anew.
"""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

from threadtone.core.batches import batched
from threadtone.core.topic_keys import topic_key, wording_key

revision = "0022"
down_revision = "0021"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_JSON = sa.JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")
_EXAMPLES_EACH = 8
_MEMBERS = """
    SELECT o.pk, n.pk AS theme_pk, r.comment_pk, o.meant, o.expression, o.expression_start, o.target, o.about,
           p.closeness
    FROM phrases p
    JOIN themes t ON t.pk = p.theme_pk
    JOIN themes n ON n.pk = COALESCE(t.joined_pk, t.pk) AND n.name IS NOT NULL
    JOIN opinions o ON o.pk = p.opinion_pk
    JOIN results r ON r.pk = o.result_pk
    ORDER BY p.closeness DESC, o.pk
"""


def upgrade() -> None:
    _empty_views("subject_opinions", "subject_themes")
    for name, kind in (("key", sa.Text), ("label", sa.Text), ("keywords", _JSON), ("examples", _JSON)):
        op.add_column("themes", sa.Column(name, kind))
    op.add_column("mentions", sa.Column("topic", sa.Text))
    op.create_table(
        "theme_spellings",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("key", "name")),
        sa.Column("mentions", sa.BigInteger, nullable=False),
    )
    _keep_members()
    op.drop_table("phrases")
    op.execute("DELETE FROM meta WHERE name = 'themed_through'")
    op.execute("DELETE FROM themes WHERE name IS NULL")
    op.execute("UPDATE themes SET label = name, name = NULL")
    for name in ("embedder", "meant", "centre"):
        op.drop_column("themes", name)
    op.create_index("themes_by_key", "themes", ["key"], unique=True)
    _index_where("themes_changed", "themes", "(key IS NULL OR name IS NOT NULL OR joined_pk IS NOT NULL)")
    op.execute("UPDATE mentions SET theme_pk = NULL, closeness = NULL WHERE theme_pk NOT IN (SELECT pk FROM themes)")
    _join_sides()
    _tally_by_side()
    op.execute(
        "INSERT INTO stale SELECT m.comment_pk FROM mentions m JOIN opinions o ON o.pk = m.opinion_pk "
        "WHERE o.target IS NOT NULL OR o.topic IS NOT NULL OR EXISTS (SELECT 1 FROM themes) "
        "EXCEPT SELECT comment_pk FROM stale"
    )


def _empty_views(*names: str) -> None:
    """They read what is about to go. Dropping them would take users' grants and own views along."""
    connection = op.get_bind()
    inspector, on_sqlite = sa.inspect(connection), connection.dialect.name == "sqlite"
    for name in set(names) & set(inspector.get_view_names()):
        columns = [
            (sa.null() if on_sqlite else sa.cast(sa.null(), each["type"])).label(each["name"])
            for each in inspector.get_columns(name)
        ]
        if on_sqlite:
            op.execute(f"DROP VIEW {name}")
        create = "CREATE" if on_sqlite else "CREATE OR REPLACE"
        op.execute(f"{create} VIEW {name} AS {sa.select(*columns).compile(connection)}")


def _keep_members() -> None:
    members = op.create_table(
        "theme_members",
        sa.Column("pk", _PK, primary_key=True, autoincrement=False),
        sa.Column("theme_pk", _PK, sa.ForeignKey("themes.pk", ondelete="CASCADE"), nullable=False),
        sa.Column("comment_pk", _PK, sa.ForeignKey("comments.pk", ondelete="CASCADE"), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("meant", "wording_key", "expression")),
        sa.Column("expression_start", sa.Integer, nullable=False),
        sa.Column("closeness", sa.Double, nullable=False),
        sa.Column("code", sa.Text),
    )
    op.create_index("theme_members_by_comment", "theme_members", ["comment_pk"])
    op.create_index("theme_members_by_wording", "theme_members", ["wording_key"])
    _index_where("theme_members_examples", "theme_members", "(code IS NULL OR code != '')")
    examples: dict[int, set[str]] = defaultdict(set)
    for rows in batched(op.get_bind().execute(sa.text(_MEMBERS)).mappings().all(), 10_000):
        kept = []
        for row in rows:
            key = wording_key(row["meant"], row["expression"], row["target"], row["about"])
            given = {name: row[name] for name in members.c.keys() & row.keys()}
            chosen = examples[row["theme_pk"]]
            if is_example := key not in chosen and len(chosen) < _EXAMPLES_EACH:
                chosen.add(key)
            kept.append(given | {"wording_key": key, "code": None if is_example else ""})
        op.bulk_insert(members, kept)


def _join_sides() -> None:
    """Praise and blame could each have a theme of one name."""
    firsts: dict[str, int] = {}
    for pk, label in op.get_bind().execute(sa.text("SELECT pk, label FROM themes ORDER BY pk")).all():
        if (first := firsts.setdefault(topic_key(label), pk)) != pk:
            op.execute(f"UPDATE themes SET joined_pk = {first} WHERE pk = {pk}")
            op.execute(f"UPDATE mentions SET theme_pk = {first} WHERE theme_pk = {pk}")


def _tally_by_side() -> None:
    op.drop_table("tally_themes")
    op.create_table(
        "tally_themes",
        sa.Column("subject_key", sa.Text, primary_key=True),
        sa.Column("theme_pk", _PK, primary_key=True),
        sa.Column("sign", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("comments", "authors")),
    )
    op.execute(
        "INSERT INTO tally_themes "
        "SELECT subject_key, theme_pk, sign, COUNT(DISTINCT comment_pk), COUNT(DISTINCT voice) "
        "FROM mentions WHERE theme_pk IS NOT NULL GROUP BY 1, 2, 3"
    )


def _index_where(name: str, table: str, condition: str) -> None:
    op.create_index(name, table, ["pk"], sqlite_where=sa.text(condition), postgresql_where=sa.text(condition))
