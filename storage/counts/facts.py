"""The derived rows as plain values, for a reader that keeps a copy of them up to date."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Connection, bindparam, case, cast, extract, func, select

from ..db.sql import among
from ..db.subject_tables import WHOLE, intents, mentions, recounts, stances
from ..db.tables import comments

Rows = Sequence[Sequence[Any]]

_RECOUNTS = select(recounts).where(recounts.c.pk > bindparam("after")).order_by(recounts.c.pk).limit(bindparam("size"))
_WHOLES = (
    select(*comments.c["pk", "platform", "community", "tag", "author", "thread"])
    .add_columns(*stances.c["opinions", "sign", "confidence", "subtext", "sarcastic", "labelled"])
    .join_from(stances, comments, comments.c.pk == stances.c.comment_pk)
    # The concatenation keeps a planner from walking every comment by the index on subjects.
    .where(among(stances.c.comment_pk, "pks"), stances.c.subject_key.concat("") == WHOLE)
)
_SECONDS = {
    # Both databases would round a fraction up, and so move a comment into the next hour.
    "sqlite": extract("epoch", func.substr(stances.c.created_at, 1, 19)),
    "postgresql": cast(func.floor(extract("epoch", stances.c.created_at)), BigInteger),
}
_STANCES = select(*stances.c["comment_pk", "subject_key", "sign", "confidence", "worded_sign", "labelled"]).where(
    among(stances.c.comment_pk, "pks"), stances.c.subject_key != WHOLE
)
_MENTIONS = (
    select(
        *mentions.c["comment_pk", "subject_key", "sign", "confidence", "step", "about_key", "rival_key", "opinion_pk"]
    )
    .add_columns(func.coalesce(mentions.c.theme_pk, 0), func.coalesce(mentions.c.closeness, 0.0))
    .where(among(mentions.c.comment_pk, "pks"))
)
_INTENTS = select(intents).where(among(intents.c.comment_pk, "pks"))


@dataclass(frozen=True, slots=True)
class Changes:
    """Some comments that were recounted, and all the rows that they have now. Ask next for those after `through`."""

    through: int
    pks: list[int]
    wholes: Rows
    stances: Rows
    mentions: Rows
    intents: Rows


def changes_after(connection: Connection, after: int, size: int) -> Changes | None:
    """A comment that changes while this reads may come back mixed, but is then among the next changes too."""
    marks = connection.execute(_RECOUNTS, {"after": after, "size": size}).all()
    if not marks:
        return None
    pks = [mark.comment_pk for mark in marks]
    seconds = case((stances.c.hour.is_not(None), _SECONDS[connection.dialect.name]))
    queries = (_WHOLES.add_columns(seconds), _STANCES, _MENTIONS, _INTENTS)
    return Changes(marks[-1].pk, pks, *(connection.execute(query, {"pks": pks}).all() for query in queries))
