"""What was said of a subject in a stretch of time, by when it was written. An author counts once."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from sqlalchemy import Connection, CursorResult, bindparam, text

from ...storage.counts.recount import load_rules
from ...storage.db.sql import Time

_WITHIN: Final = "c.subject_key = :key AND c.created_at > :start AND c.created_at <= :end"
# A comment with no known author counts as by an author of its own.
_AUTHOR: Final = "COALESCE(c.platform || ' ' || c.author, CAST(c.comment_pk AS TEXT))"
_BEHIND: Final = {"negative": "c.stance = 'negative'", "sarcasm": "c.sarcastic = 1", "volume": "1 = 1"}

_COUNT: Final = f"""
    SELECT COUNT(*), COUNT(*) FILTER (WHERE leaning < 0), COUNT(*) FILTER (WHERE 2 * sarcastic >= comments),
           CAST(COALESCE(SUM(comments), 0) AS BIGINT)
    FROM (
        SELECT SUM(CASE c.stance WHEN 'positive' THEN 1 WHEN 'negative' THEN -1 ELSE 0 END) AS leaning,
               SUM(c.sarcastic) AS sarcastic, COUNT(*) AS comments
        FROM subject_comments c WHERE {_WITHIN} GROUP BY {_AUTHOR}
    ) authors
"""
_NEXT: Final = f"SELECT c.created_at FROM subject_comments c WHERE {_WITHIN} ORDER BY c.created_at LIMIT 1"
_NEWEST: Final = f"SELECT c.comment_pk FROM subject_comments c WHERE {_WITHIN} ORDER BY c.created_at DESC LIMIT 100"
_COMMENTS: Final = f"""
    SELECT c.comment_pk, c.subject, {_AUTHOR} AS author, c.platform, c.thread,
           (SELECT title FROM comment_facts WHERE comment_pk = c.comment_pk) AS title, c.url
    FROM subject_comments c WHERE {_WITHIN} AND {{behind}} ORDER BY c.created_at DESC, c.comment_pk LIMIT 500
"""
# The subject is picked out afterwards: as a condition, it tempts the planner to walk all its opinions.
_OPINIONS: Final = text("""
    SELECT comment_pk, subject, meant, theme_id, COALESCE(expression, '') FROM subject_opinions
    WHERE comment_pk IN :pks ORDER BY confidence DESC, opinion_pk
""").bindparams(bindparam("pks", expanding=True))
_THEME: Final = text("SELECT theme FROM subject_themes WHERE subject = :subject AND theme_id = :id")
_TEXT: Final = text("SELECT text FROM comment_facts WHERE comment_pk = :pk")


@dataclass(frozen=True, slots=True)
class Count:
    authors: int
    negative: int
    """Authors with more negative comments than positive ones."""
    sarcasm: int
    """Authors of whose comments at least half are sarcastic."""
    comments: int


@dataclass(frozen=True, slots=True)
class Remark:
    """One opinion, with the comment that holds it."""

    comment_pk: int
    subject: str
    author: str
    platform: str
    thread_id: str
    title: str | None
    url: str | None
    meant: str
    theme_id: int | None
    expression: str


class Authors:
    """One subject with its children, under any of its spellings. It need not have been mentioned yet."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.key = load_rules(connection).key_of(name)

    def count(self, start: datetime, end: datetime) -> Count:
        return Count(*self._run(_COUNT, start, end).one())

    def first_time(self, start: datetime, end: datetime) -> datetime | None:
        return self._run(_NEXT, start, end, created_at=Time).scalar()

    def newest(self, start: datetime, end: datetime) -> list[int]:
        return list(self._run(_NEWEST, start, end).scalars())

    def remarks(self, measure: str, start: datetime, end: datetime) -> list[Remark]:
        """The opinions in the newest comments that count towards `measure`, the surest first."""
        found = {row.comment_pk: row for row in self._run(_COMMENTS.format(behind=_BEHIND[measure]), start, end)}
        opinions = self._connection.execute(_OPINIONS, {"pks": list(found)}).all() if found else []
        remarks = [Remark(*found[pk], *opinion) for pk, subject, *opinion in opinions if subject == found[pk].subject]
        return [each for each in remarks if measure != "negative" or each.meant == "negative"]

    def theme_of(self, remark: Remark) -> str | None:
        return self._connection.scalar(_THEME, {"subject": remark.subject, "id": remark.theme_id})

    def text_of(self, remark: Remark) -> str:
        return self._connection.scalar(_TEXT, {"pk": remark.comment_pk}) or ""

    def _run(self, query: str, start: datetime, end: datetime, **types: Any) -> CursorResult[*tuple[Any, ...]]:
        statement = text(query).bindparams(bindparam("start", type_=Time), bindparam("end", type_=Time))
        return self._connection.execute(statement.columns(**types), {"key": self.key, "start": start, "end": end})
