"""Tallies and indexes for counting in the database, in place of the log that the dashboard's copy followed."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

_SUMS = {
    "comments": "1 = 1",
    "judging": "opinions > 0",
    "positive": "sign > 0",
    "negative": "sign < 0",
    "worded_positive": "worded_sign > 0",
    "worded_negative": "worded_sign < 0",
    "subtext": "subtext = 1",
    "sarcastic": "sarcastic = 1",
    "labelled": "opinions > 0 AND labelled = 1",
}


def upgrade() -> None:
    op.drop_table("recounts")
    for name in ("community", "tag"):
        op.add_column("stances", sa.Column(name, sa.Text))
    op.execute("""
        UPDATE stances SET community = c.community, tag = c.tag FROM comments c
        WHERE c.pk = stances.comment_pk AND (c.community IS NOT NULL OR c.tag IS NOT NULL)
    """)
    for name in ("community", "tag"):
        _partial(f"stances_by_{name}", "stances", name, "subject_key", "created_at")
    _partial("mentions_against", "mentions", "rival_key")

    places = {"platform": "platform", "community": "COALESCE(community, '')", "tag": "COALESCE(tag, '')"}
    _tally("tally_places", places, _SUMS, "subject_key = ' '")
    _tally(
        "tally_whole_hours", {"hour": "hour", "platform": "platform"}, _SUMS, "subject_key = ' ' AND hour IS NOT NULL"
    )
    threads = {name: name for name in ("subject_key", "thread_id", "platform")}
    _tally("tally_subject_threads", threads, {"comments": "1 = 1"}, "subject_key != ' ' AND thread_id != ''")
    op.create_index("tally_subject_threads_by_size", "tally_subject_threads", ["subject_key", "comments"])
    op.create_index("tally_threads_by_size", "tally_threads", ["comments"])


def _partial(name: str, table: str, *columns: str) -> None:
    known = sa.text(f"{columns[0]} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=known, postgresql_where=known)


def _tally(table: str, keys: dict[str, str], sums: dict[str, str], where: str) -> None:
    op.create_table(
        table,
        *(
            sa.Column(name, sa.DateTime(timezone=True) if name == "hour" else sa.Text, primary_key=True)
            for name in keys
        ),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in sums),
    )
    cell, counts = ", ".join(keys.values()), ", ".join(f"COUNT(*) FILTER (WHERE {each})" for each in sums.values())
    op.execute(f"INSERT INTO {table} SELECT {cell}, {counts} FROM stances WHERE {where} GROUP BY {cell}")
