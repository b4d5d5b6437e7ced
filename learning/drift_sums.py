"""What a model said of the comments in a stretch of time, summed by thread."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Final

from sqlalchemy import Connection, Row, case, column, func, select, table

from ..storage.comments.results import MODEL
from ..storage.db.tables import comments, opinions, results

_TIME: Final = func.coalesce(comments.c.created_at, comments.c.observed_at)
_ANALYSED: Final = select().select_from(comments.join(results)).where(results.c.source == MODEL)
_CHECKS: Final = table("subject_checks", *map(column, ("comment_pk", "stance", "expected", "chance", "asked")))


def latest_time(connection: Connection) -> datetime | None:
    """Of the analysed comments, leaving out those dated in the future."""
    return connection.scalar(_ANALYSED.add_columns(func.max(_TIME)).where(datetime.now(UTC) >= _TIME))


def commonest_version(connection: Connection, since: datetime, until: datetime) -> str | None:
    made = _ANALYSED.add_columns(results.c.made_by).where(since < _TIME, until >= _TIME).group_by(results.c.made_by)
    return connection.scalar(made.order_by(func.count().desc(), results.c.made_by).limit(1))


def thread_sums(
    connection: Connection, version: str, since: datetime, until: datetime
) -> Sequence[Row[*tuple[Any, ...]]]:
    """For each thread: `comments`, `opinions`, `confidence`, `with_opinion`, `judged` for subtext, `with_subtext`.

    The last sums probabilities, so that it also moves when few comments are near the level from which they count.
    """
    each = (
        _ANALYSED.add_columns(
            comments.c.platform,
            comments.c.thread,
            results.c.subtext,
            func.count(opinions.c.pk).label("opinions"),
            func.coalesce(func.sum(opinions.c.confidence), 0).label("confidence"),
        )
        .outerjoin(opinions, opinions.c.result_pk == results.c.pk)
        .where(results.c.made_by == version, since < _TIME, until >= _TIME)
        .group_by(comments.c.pk, results.c.pk)
        .subquery()
    )
    sums = select(
        func.count().label("comments"),
        func.sum(each.c.opinions).label("opinions"),
        func.sum(each.c.confidence).label("confidence"),
        func.count(case((each.c.opinions > 0, 1))).label("with_opinion"),
        func.count(each.c.subtext).label("judged"),
        func.coalesce(func.sum(each.c.subtext), 0).label("with_subtext"),
    )
    return connection.execute(sums.group_by(each.c.platform, each.c.thread)).all()


def audit_sums(connection: Connection, since: datetime, until: datetime) -> Sequence[Row[*tuple[Any, ...]]]:
    """For each thread, of the audits' checks in which the reader or the model saw a stance: how many were `checked`,
    how many `stances` of the feed they stand for, and on how many of those the model is `wrong`."""
    stance, expected, weight = _CHECKS.c.stance, _CHECKS.c.expected, 1.0 / _CHECKS.c.chance
    sums = select(
        func.count().label("checked"),
        func.sum(weight).label("stances"),
        func.sum(case((stance != expected, weight), else_=0.0)).label("wrong"),
    )
    chosen = sums.join_from(_CHECKS, comments, comments.c.pk == _CHECKS.c.comment_pk).where(
        _CHECKS.c.asked, (stance != "none") | (expected != "none"), since < _TIME, until >= _TIME
    )
    return connection.execute(chosen.group_by(comments.c.platform, comments.c.thread)).all()
