"""The views, which are public. They are made anew whenever this text changes.

Add columns only at the end: PostgreSQL then replaces a view in place, and users' grants and own views survive.
"""

from typing import Final

from sqlalchemy import Connection

from .estimate_sql import AUDITED, checks, estimates, topic_estimates
from .history_tables import HISTORY
from .net_sql import NET, NET_HIGH, NET_LOW
from .rollup_tables import MOST_VOTES
from .subject_tables import MEASURES

_COUNTS = ", ".join(f"t.{name}" for name in MEASURES if name != "labelled") + (
    f", {NET} AS net, CAST(t.positive_authors - t.negative_authors AS DOUBLE PRECISION) / t.authors AS net_by_author"
)
_INTERVAL = f"{NET_LOW} AS net_low, {NET_HIGH} AS net_high, t.labelled"
_PLACE = "c.platform, c.id AS comment_id, c.thread_id, c.parent_id, c.community, c.author, c.tag, c.score"
_COMMENT = f"{_PLACE}, c.url, c.extra"


def _polarity(sign: str) -> str:
    return f"CASE {sign} WHEN 1 THEN 'positive' WHEN -1 THEN 'negative' ELSE 'neutral' END"


def _by_subject(table: str, column: str) -> str:
    return f"""
        SELECT s.name AS subject, t.{column}, {_COUNTS}, {_INTERVAL}
        FROM {table} t JOIN subjects s ON s.key = t.subject_key
    """


def _by_votes(rows: str, *columns: str, praise: str = "t.sign", blame: str = "t.sign") -> str:
    grouped = "".join(f", t.{name}" for name in columns)
    weight = f"CASE WHEN c.score > {MOST_VOTES} THEN {MOST_VOTES} ELSE c.score END"
    return f"""
        SELECT v.*, CAST(positive_votes - negative_votes AS DOUBLE PRECISION) / votes AS net_by_votes
        FROM (
            SELECT s.name AS subject{grouped}, CAST(SUM({weight}) AS BIGINT) AS votes,
                   CAST(SUM(CASE WHEN {praise} > 0 THEN {weight} ELSE 0 END) AS BIGINT) AS positive_votes,
                   CAST(SUM(CASE WHEN {blame} < 0 THEN {weight} ELSE 0 END) AS BIGINT) AS negative_votes
            FROM {rows} t JOIN subjects s ON s.key = t.subject_key JOIN comments c ON c.pk = t.comment_pk
            WHERE c.score > 0
            GROUP BY s.name, s.key{grouped}
        ) v
    """


_DATED = "(SELECT subject_key, comment_pk, sign, day, hour FROM stances WHERE hour IS NOT NULL)"
_ON_TOPICS = """(
    SELECT m.subject_key, m.comment_pk, h.pk AS theme_id, COALESCE(h.name, h.label) AS theme,
           MAX(m.sign) AS best, MIN(m.sign) AS worst
    FROM mentions m JOIN themes h ON h.pk = m.theme_pk
    GROUP BY m.subject_key, m.comment_pk, h.pk
)"""

VIEWS: Final = {
    "opinion_facts": f"""
        SELECT {_PLACE}, c.created_at, c.url, c.extra,
               o.holder, o.holder_start, o.holder_end, o.target, o.target_start, o.target_end,
               o.expression, o.expression_start, o.expression_end, o.polarity, o.meant,
               o.about, o.about_key, o.compared_to, o.compared_to_key, o.confidence,
               r.subtext, r.sarcasm, r.source, r.made_by, c.pk AS comment_pk, o.pk AS opinion_pk,
               s.name AS subject, m.theme_pk AS theme_id, c.thread, r.request, r.question, r.problem, r.network,
               m.topic
        FROM opinions o
        JOIN results r ON r.pk = o.result_pk AND r.is_current
        JOIN comments c ON c.pk = r.comment_pk
        LEFT JOIN mentions m ON m.opinion_pk = o.pk AND m.step = 0
        LEFT JOIN subjects s ON s.key = m.subject_key
    """,
    "comment_facts": f"""
        SELECT {_PLACE}, c.created_at, c.url, c.extra, COALESCE(c.title, t.title) AS title, c.text,
               r.subtext, r.sarcasm, r.metaphor, r.exaggeration, r.homophone, r.emotion, r.attitude,
               {{evidence}} AS evidence,
               r.source, r.made_by, c.pk AS comment_pk, c.thread, r.request, r.question, r.problem, r.network
        FROM comments c
        LEFT JOIN results r ON r.comment_pk = c.pk AND r.is_current
        LEFT JOIN threads t ON t.id = c.thread AND t.platform = c.platform
        WHERE NOT c.deleted
    """,
    "names": """
        SELECT key, name, mentions FROM (
            SELECT key, name, CAST(SUM(mentions) OVER (PARTITION BY key) AS BIGINT) AS mentions,
                   ROW_NUMBER() OVER (PARTITION BY key ORDER BY mentions DESC, LENGTH(name), name {bytewise}) AS place
            FROM spellings
        ) ranked
        WHERE place = 1
    """,
    "failed_comments": """
        SELECT c.platform, c.id AS comment_id, p.error
        FROM pending p JOIN comments c ON c.pk = p.comment_pk
        WHERE p.error IS NOT NULL
    """,
    "subject_comments": f"""
        SELECT s.name AS subject, {_polarity("t.sign")} AS stance, {_polarity("t.worded_sign")} AS worded_stance,
               t.opinions, t.confidence, t.subtext, t.sarcastic, t.opposing, t.created_at, t.hour, t.day,
               {_COMMENT}, c.text, t.comment_pk, t.subject_key, c.thread, t.labelled
        FROM stances t
        JOIN subjects s ON s.key = t.subject_key
        LEFT JOIN comments c ON c.pk = t.comment_pk
    """,
    "subject_opinions": f"""
        SELECT s.name AS subject, m.step = 0 AS direct, {_polarity("m.sign")} AS meant, o.polarity, m.confidence,
               m.holder, o.target, o.expression, m.about, r.name AS rival, f.name AS rival_family,
               m.theme_pk AS theme_id, COALESCE(h.name, h.label) AS theme, m.closeness,
               c.created_at, {_COMMENT}, c.text, m.comment_pk, m.opinion_pk, c.thread
        FROM mentions m
        JOIN subjects s ON s.key = m.subject_key
        LEFT JOIN subjects r ON r.key = m.rival_key
        LEFT JOIN subjects f ON f.key = r.family
        LEFT JOIN themes h ON h.pk = m.theme_pk
        LEFT JOIN opinions o ON o.pk = m.opinion_pk
        LEFT JOIN comments c ON c.pk = m.comment_pk
    """,
    "comparisons": f"""
        SELECT s.name AS subject, r.name AS rival, f.name AS rival_family, {_polarity("m.sign")} AS meant,
               m.voice AS author_key, m.comment_pk, m.opinion_pk,
               m.theme_pk AS theme_id, (SELECT COALESCE(name, label) FROM themes WHERE pk = m.theme_pk) AS theme
        FROM mentions m
        JOIN subjects s ON s.key = m.subject_key
        JOIN subjects r ON r.key = m.rival_key
        JOIN subjects f ON f.key = r.family
        WHERE m.rival_key IS NOT NULL
    """,
    "subject_totals": f"""
        SELECT s.name AS subject, (SELECT name FROM subjects WHERE key = s.parent_key) AS parent, s.declared,
               {_COUNTS}, t.subject_key, {_INTERVAL}
        FROM tally_subjects t JOIN subjects s ON s.key = t.subject_key
    """,
    "subject_history": HISTORY,
    "subject_hours": _by_subject("tally_hours", "hour"),
    "subject_days": _by_subject("tally_days", "day"),
    "subject_platforms": _by_subject("tally_platforms", "platform"),
    "subject_themes": f"""
        SELECT s.name AS subject, t.theme_pk AS theme_id, COALESCE(h.name, h.label) AS theme,
               {_polarity("t.sign")} AS meant,
               t.comments, t.authors, a.comments AS subject_comments, a.authors AS subject_authors
        FROM tally_themes t
        JOIN subjects s ON s.key = t.subject_key
        JOIN tally_subjects a ON a.subject_key = t.subject_key
        JOIN themes h ON h.pk = t.theme_pk
    """,
    "subject_intents": """
        SELECT s.name AS subject, i.intent, COUNT(*) AS comments
        FROM intents i JOIN subjects s ON s.key = i.subject_key
        GROUP BY s.name, s.key, i.intent
    """,
    "intent_comments": f"""
        SELECT s.name AS subject, i.intent, c.created_at, {_COMMENT}, c.text, i.comment_pk, c.thread
        FROM intents i
        JOIN subjects s ON s.key = i.subject_key
        JOIN comments c ON c.pk = i.comment_pk
    """,
    "intent_topics": """
        SELECT s.name AS subject, i.intent, h.pk AS theme_id, COALESCE(h.name, h.label) AS theme,
               COUNT(DISTINCT i.comment_pk) AS comments
        FROM intents i
        JOIN subjects s ON s.key = i.subject_key
        JOIN mentions m ON m.comment_pk = i.comment_pk AND m.subject_key = i.subject_key
        JOIN themes h ON h.pk = m.theme_pk
        WHERE i.intent <> 'problem' OR m.sign < 0
        GROUP BY s.name, s.key, i.intent, h.pk
    """,
    "subject_topics": """
        SELECT t.*, CAST(positive - negative AS DOUBLE PRECISION) / comments AS net
        FROM (
            SELECT s.name AS subject, h.pk AS theme_id, COALESCE(h.name, h.label) AS theme,
                   COUNT(DISTINCT m.comment_pk) AS comments,
                   COUNT(DISTINCT m.comment_pk) FILTER (WHERE m.sign > 0) AS positive,
                   COUNT(DISTINCT m.comment_pk) FILTER (WHERE m.sign < 0) AS negative
            FROM mentions m JOIN subjects s ON s.key = m.subject_key JOIN themes h ON h.pk = m.theme_pk
            GROUP BY s.name, s.key, h.pk
        ) t
    """,
    "subject_mentions": f"""
        WITH RECURSIVE lineage (key, above) AS (
            SELECT key, key FROM subjects
            UNION ALL
            SELECT l.key, s.parent_key FROM lineage l JOIN subjects s ON s.key = l.above WHERE s.parent_key IS NOT NULL
        )
        SELECT s.name AS subject, c.created_at, {_COMMENT}, c.text, m.comment_pk, c.thread
        FROM (
            SELECT subject_key, comment_pk FROM stances
            UNION
            SELECT l.above, u.comment_pk
            FROM lineage l JOIN families f ON f.subject_key = l.key JOIN name_uses u ON u.key = f.key AND u.own = 1
        ) m
        JOIN subjects s ON s.key = m.subject_key
        JOIN comments c ON c.pk = m.comment_pk
    """,
    "subject_votes": _by_votes("stances"),
    "subject_day_votes": _by_votes(_DATED, "day"),
    "subject_hour_votes": _by_votes(_DATED, "hour"),
    "subject_topic_votes": _by_votes(_ON_TOPICS, "theme_id", "theme", praise="t.best", blame="t.worst"),
    "saved_searches": "SELECT name AS search, words FROM searches",
    "subject_spellings": """
        SELECT s.name AS subject, p.name AS spelling, p.mentions
        FROM spellings p JOIN subjects s ON s.key = p.subject_key
    """,
    "thread_totals": f"""
        SELECT t.platform, t.thread_id,
               (SELECT title FROM threads WHERE id = t.thread_id AND platform = t.platform) AS title, {_COUNTS}
        FROM tally_threads t
    """,
    "subject_estimates": f"""
        SELECT s.name AS subject, COALESCE(e.net, u.net) AS net, COALESCE(e.low, u.net_low) AS low,
               COALESCE(e.high, u.net_high) AS high, COALESCE(e.audited, 0) AS audited,
               COALESCE(e.waiting, 0) AS waiting, e.net IS NOT NULL AS corrected,
               COALESCE(e.comments, u.comments, 0) AS comments, e.comments_low, e.comments_high, e.unchecked_share,
               u.net AS counted_net, COALESCE(u.comments, 0) AS counted_comments, s.declared, s.key AS subject_key
        FROM subjects s
        LEFT JOIN subject_totals u ON u.subject_key = s.key
        LEFT JOIN ({estimates(AUDITED)}) e ON e.subject_key = s.key
        WHERE u.comments > 0 OR e.audited IS NOT NULL
    """,
    "subject_topic_estimates": f"""
        SELECT s.name AS subject, e.topic, e.meant, e.share, e.low, e.high, e.found, e.audited, e.theme_pk AS theme_id
        FROM ({topic_estimates(AUDITED)}) e JOIN subjects s ON s.key = e.subject_key
    """,
    "subject_checks": f"""
        SELECT s.name AS subject, c.platform, c.id AS comment_id, k.stance, k.expected, k.chance, k.asked,
               k.comment_pk
        FROM ({checks(AUDITED)}) k
        JOIN subjects s ON s.key = k.subject_key
        JOIN comments c ON c.pk = k.comment_pk
    """,
    "attribution": """
        SELECT opinions, declared, opinions - declared - unattributed AS undeclared, unattributed
        FROM (
            SELECT CAST(COALESCE(SUM(t.opinions), 0) AS BIGINT) AS opinions,
                   CAST(COALESCE(SUM(t.opinions) FILTER (WHERE s.key IS NOT NULL), 0) AS BIGINT) AS declared,
                   CAST(COALESCE(SUM(t.opinions) FILTER (WHERE t.subject_key = ''), 0) AS BIGINT) AS unattributed
            FROM tally_subjects t LEFT JOIN subjects s ON s.key = t.subject_key AND s.declared
            WHERE s.parent_key IS NULL
        ) sums
    """,
}

# What each `{name}` in a view stands for.
_SPELLINGS: Final = {
    "sqlite": {
        "bytewise": "",
        "least": "MIN",
        "greatest": "MAX",
        "evidence": """(
            SELECT '[' || group_concat(
                printf('{"start": %d, "end": %d, "text": %s}', start, start + length(words), json_quote(words)), ', '
            ) || ']'
            FROM (
                SELECT CAST(value AS INTEGER) AS start, substr(value, instr(value, ' ') + 1) AS words
                FROM json_each(r.evidence)
            )
        )""",
    },
    "postgresql": {
        "bytewise": 'COLLATE "C"',
        "least": "LEAST",
        "greatest": "GREATEST",
        "evidence": """(
            SELECT jsonb_agg(
                jsonb_build_object('start', start, 'end', start + length(words), 'text', words) ORDER BY place
            )
            FROM jsonb_array_elements_text(r.evidence) WITH ORDINALITY AS spans (span, place),
                 CAST(split_part(span, ' ', 1) AS INTEGER) AS start, substr(span, strpos(span, ' ') + 1) AS words
        )""",
    },
}


def in_dialect(query: str, connection: Connection) -> str:
    return query.format_map(_SPELLINGS[connection.dialect.name])


def create_views(connection: Connection) -> None:
    dialect = connection.dialect.name
    for name, query in VIEWS.items():
        if dialect == "sqlite":
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        create = "CREATE" if dialect == "sqlite" else "CREATE OR REPLACE"
        statement = f"{create} VIEW {name} AS {in_dialect(query, connection)}"
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        if dialect == "postgresql":
            # By this, docker/grafana/reader.sql knows which views to grant.
            connection.exec_driver_sql(f"COMMENT ON VIEW {name} IS 'Made by threadtone.'")
