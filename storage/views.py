"""The views, which are public. They are made anew whenever this text changes.

Add columns only at the end: PostgreSQL then replaces a view in place, and users' grants and own views survive.
"""

from typing import Final

from sqlalchemy import Connection

VIEWS: Final = {
    "opinion_facts": """
        SELECT c.platform, c.id AS comment_id, c.thread_id, c.parent_id, c.community, c.author, c.tag, c.score,
               c.created_at, c.url, c.extra,
               o.holder, o.holder_start, o.holder_end, o.target, o.target_start, o.target_end,
               o.expression, o.expression_start, o.expression_end, o.polarity, o.meant,
               o.about, o.about_key, o.compared_to, o.compared_to_key, o.confidence,
               r.subtext, r.sarcasm, r.source, r.made_by, c.pk AS comment_pk, o.pk AS opinion_pk
        FROM opinions o
        JOIN results r ON r.pk = o.result_pk AND r.is_current
        JOIN comments c ON c.pk = r.comment_pk
    """,
    "comment_facts": """
        SELECT c.platform, c.id AS comment_id, c.thread_id, c.parent_id, c.community, c.author, c.tag, c.score,
               c.created_at, c.url, c.extra, COALESCE(c.title, t.title) AS title, c.text,
               r.subtext, r.sarcasm, r.metaphor, r.exaggeration, r.homophone, r.emotion, r.attitude, r.evidence,
               r.source, r.made_by, c.pk AS comment_pk
        FROM comments c
        LEFT JOIN results r ON r.comment_pk = c.pk AND r.is_current
        LEFT JOIN threads t ON t.id = c.thread_id AND t.platform = c.platform
        WHERE NOT c.deleted
    """,
    "names": """
        SELECT key, name, mentions FROM (
            SELECT key, name, CAST(SUM(COUNT(*)) OVER (PARTITION BY key) AS BIGINT) AS mentions,
                   ROW_NUMBER() OVER (PARTITION BY key ORDER BY COUNT(*) DESC, LENGTH(name), name {bytewise}) AS place
            FROM (
                SELECT about_key AS key, about AS name, result_pk FROM opinions WHERE about_key IS NOT NULL
                UNION ALL
                SELECT compared_to_key, compared_to, result_pk FROM opinions WHERE compared_to_key IS NOT NULL
            ) o
            JOIN results r ON r.pk = o.result_pk AND r.is_current
            GROUP BY key, name
        ) spellings
        WHERE place = 1
    """,
    "failed_comments": """
        SELECT c.platform, c.id AS comment_id, p.error
        FROM pending p JOIN comments c ON c.pk = p.comment_pk
        WHERE p.error IS NOT NULL
    """,
}

# What each `{name}` in a view stands for.
_SPELLINGS: Final = {"sqlite": {"bytewise": ""}, "postgresql": {"bytewise": 'COLLATE "C"'}}


def create_views(connection: Connection) -> None:
    dialect = connection.dialect.name
    for name, query in VIEWS.items():
        if dialect == "sqlite":
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        create = "CREATE" if dialect == "sqlite" else "CREATE OR REPLACE"
        statement = f"{create} VIEW {name} AS {query.format_map(_SPELLINGS[dialect])}"
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
