"""The rollups of large subjects, which are filled in the background, and comparisons in the order of their comments."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

_PK = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_VOTES = ("votes", "positive_votes", "negative_votes")
_SUMS = ("comments", "judging", "positive", "negative", "worded_positive", "worded_negative")


def _keys(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name, kind in kinds.items()]


def _counts(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger, nullable=False) for name in names]


def _index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def upgrade() -> None:
    op.create_table(
        "rolled_subjects", *_keys(digest=sa.BigInteger), sa.Column("is_complete", sa.Boolean, nullable=False)
    )
    op.create_table("unrolled", *_keys(comment_pk=_PK))
    op.create_table(
        "rolled_comments",
        *_keys(comment_pk=_PK),
        *_counts("votes"),
        sa.Column("intents", sa.Integer, nullable=False),
        sa.Column("subjects", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("duels", "names")),
    )
    _index("rolled_comments_by_votes", "rolled_comments", ["votes"], "votes >= 20")
    op.create_table(
        "tally_mixes",
        *_keys(subject_key=sa.Text, place=sa.Text, hour=sa.DateTime(timezone=True), platform=sa.Text),
        *_keys(traits=sa.Integer),
        *_counts(*_SUMS, "subtext", "sarcastic", "labelled", *_VOTES),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tally_facets",
        *_keys(subject_key=sa.Text, facet=sa.Integer, place=sa.Text, day=sa.Date),
        *_keys(item=sa.Text, theme_pk=_PK, platform=sa.Text, traits=sa.Integer),
        *_counts("parts", "comments", "positive", "negative", *_VOTES),
        sqlite_with_rowid=False,
    )
    for name, first in (("mentions_by_rival", "subject_key"), ("mentions_against", "rival_key")):
        op.drop_index(name)
        _index(name, "mentions", [first, "comment_pk"], "rival_key IS NOT NULL")
