"""What was said of what a rule watches in a stretch of time, by when it was written. An author counts once."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Final

from sqlalchemy import Connection, and_, exists, func, select

from ...core.settings.alerts import AlertRule
from ...storage.db.sql import among
from ...storage.db.subject_tables import WHOLE, mentions, stances
from ...storage.db.tables import comments, opinions, results, threads
from ..counting.listing import newest
from ..counting.scope import Scope
from ..counting.selection import Selection
from ..counting.totals import AUTHOR, Leanings, leanings
from ..turns import Causes, Kind, explain, turn_at

_BEHIND: Final[dict[str, dict[str, Any]]] = {
    "negative": {"polarity": "negative"},
    "sarcasm": {"subtext": "sarcasm"},
    "volume": {},
}
_VETTED, _QUOTED = 100, 500
_REMARKS = (
    select(comments.c.pk, AUTHOR, *comments.c["platform", "thread"], func.coalesce(comments.c.title, threads.c.title))
    .add_columns(comments.c.url, *mentions.c["sign", "theme_pk"], func.coalesce(opinions.c.expression, ""))
    .outerjoin_from(
        comments, threads, (threads.c.id == comments.c.thread) & (threads.c.platform == comments.c.platform)
    )
    .where(among(comments.c.pk, "pks"))
    .order_by(mentions.c.confidence.desc().nulls_last(), mentions.c.opinion_pk, comments.c.pk)
)


@dataclass(frozen=True, slots=True)
class Remark:
    """One opinion, with the comment that holds it. A search also finds comments that hold none."""

    comment_pk: int
    author: str
    platform: str
    thread_id: str
    title: str | None
    url: str | None
    sign: int
    theme_id: int | None
    expression: str


class Authors:
    """Of a rule's subject and saved search, or of its `rival`. A subject need not have been mentioned yet."""

    def __init__(self, connection: Connection, rule: AlertRule, *, rival: bool = False) -> None:
        names: dict[str, Any] = {"subject": rule.subject, "saved": rule.saved}
        if rival:
            names["subject" if rule.subject else "saved"] = rule.rival
        self._connection, self._subject = connection, Selection.of(connection, Scope(**names))
        self.key, self.search = self._subject.key, self._subject.search

    def count(self, start: datetime, end: datetime) -> Leanings:
        return leanings(self._window(start, end))

    def first_time(self, start: datetime, end: datetime) -> datetime | None:
        times = select(stances.c.created_at).where(*self._window(start, end).rows())
        return self._connection.scalar(times.order_by(stances.c.created_at).limit(1))

    def written(self, start: datetime, end: datetime, seen: int) -> list[datetime]:
        """The times of the comments that have a result with a higher `pk` than `seen`."""
        is_new = exists().where(results.c.comment_pk == stances.c.comment_pk, results.c.pk > seen)
        times = select(stances.c.created_at).where(*self._window(start, end).rows(), is_new)
        return list(self._connection.scalars(times.distinct()))

    def newest(self, start: datetime, end: datetime) -> list[int]:
        return newest(self._window(start, end), _VETTED)

    def remarks(self, measure: str, start: datetime, end: datetime) -> list[Remark]:
        """The opinions in the newest comments that count towards `measure`, the surest first."""
        behind = self._window(start, end).narrowed(**_BEHIND[measure])
        # The concatenation keeps a planner from walking all the subject's opinions.
        own = mentions.c.step + 0 == 0 if self.key == WHOLE else mentions.c.subject_key.concat("") == self.key
        held = and_(mentions.c.comment_pk == comments.c.pk, own, *behind.judged(mentions))
        query = _REMARKS.join(mentions, held, isouter=self.key == WHOLE)
        query = query.outerjoin(opinions, opinions.c.pk == mentions.c.opinion_pk)
        return [Remark(*row) for row in self._connection.execute(query, {"pks": newest(behind, _QUOTED)})]

    def causes(self, kind: Kind, since: datetime, start: datetime, end: datetime) -> Causes:
        """What accounts for the change from the time before `start` to the window that starts there."""
        times = (each + timedelta.resolution for each in (since, start, end))
        return explain(self._subject, turn_at(self._subject, kind, *times))

    def _window(self, start: datetime, end: datetime) -> Selection:
        """It holds its end, and not its start."""
        return self._subject.between(start + timedelta.resolution, end + timedelta.resolution)
