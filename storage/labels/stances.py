"""Stance labels: a person's outranks a judge's, which outranks the model, for one comment and one subject."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Final, Literal

from sqlalchemy import Connection, delete, insert, select, update

from ...core.names import name_key
from ...core.stance_labels import Reader, StanceLabel
from ..comments.stance_currency import choose_current_stances
from ..counts.recount import recount
from ..db.audit_tables import audit_picks, stance_labels
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments

Outcome = Literal["new", "unchanged", "erased"]

_KEPT: Final = select(comments.c.pk).where(among(comments.c.pk, "pks"), ~comments.c.deleted | comments.c.removed)
_OF_COMMENTS: Final = among(stance_labels.c.comment_pk, "pks")
_STORED: Final = (
    select(stance_labels, *comments.c["platform", "id", "thread", "parent_id"])
    .add_columns((stance_labels.c.text != comments.c.text).label("outdated"))
    .join(comments)
    .where(~comments.c.deleted)
    .order_by(stance_labels.c.pk)
)


@dataclass(frozen=True, slots=True)
class Reading:
    """One reader's label of one text of a comment."""

    comment_pk: int
    text: str
    """What they read. The label is current only while the comment has this text."""
    label: StanceLabel
    source: Reader
    made_by: str


@dataclass(frozen=True, slots=True)
class StoredReading(Reading):
    pk: int
    """Higher for a later label."""
    platform: str
    id: str
    thread_id: str
    parent_id: str | None
    is_current: bool
    outdated: bool
    """Whether the comment has another text now."""


def save_readings(db: Database, readings: Collection[Reading], *, asked: bool = False) -> list[Outcome]:
    with db.write() as connection:
        return add_readings(connection, readings, asked=asked)


def add_readings(connection: Connection, readings: Collection[Reading], *, asked: bool = False) -> list[Outcome]:
    """Each takes the place of the same reader's label of the same text. Safe to repeat.

    `asked` says that the comments were read because an audit had drawn them, and for no other reason.
    """
    pks = connection.scalars(_KEPT, {"pks": {each.comment_pk for each in readings}}).all()
    stored = connection.execute(select(stance_labels).where(_OF_COMMENTS), {"pks": pks})
    known = {(r.comment_pk, r.subject_key, r.text, r.source, r.made_by): r for r in stored}
    left, now = set(pks), datetime.now(UTC)
    outcomes: list[Outcome] = []
    rows: dict[tuple[int, str, str, str, str], dict[str, object]] = {}
    for each in readings:
        label = each.label
        key = (each.comment_pk, label.key, each.text, each.source, each.made_by)
        topics = None if label.topics is None else list(label.topics)
        if each.comment_pk not in left:
            outcomes.append("erased")
        elif (
            key not in rows and (old := known.get(key)) and old.stance == label.stance and topics in (None, old.topics)
        ):
            outcomes.append("unchanged")
        else:
            outcomes.append("new")
            place = dict(zip(("comment_pk", "subject_key", "text", "source", "made_by"), key, strict=True))
            rows[key] = place | {"subject": label.subject.strip(), "stance": label.stance, "topics": topics}
    if rows:
        replaced = [known[key].pk for key in rows if key in known]
        connection.execute(delete(stance_labels).where(among(stance_labels.c.pk, "pks")), {"pks": replaced})
        connection.execute(insert(stance_labels).values(made_at=now, is_current=False), list(rows.values()))
        _apply(connection, {pk for pk, *_ in rows})
    for subject_key in {each.label.key for each in readings} if asked else ():
        answered = [each.comment_pk for each in readings if each.label.key == subject_key]
        _mark_asked(connection, subject_key, answered, asked=True)
    return outcomes


def take_back_answers(db: Database, subject_key: str, readings: Collection[Reading]) -> None:
    """These were picked, and so answer no draw. A comment that another reader has labelled stays answered."""
    theirs = {(each.comment_pk, each.source, each.made_by) for each in readings}
    pks = {each.comment_pk for each in readings}
    with db.write() as connection:
        stored = (each for each in load_readings(connection, pks) if each.label.key == subject_key)
        others = {each.comment_pk for each in stored if (each.comment_pk, each.source, each.made_by) not in theirs}
        _mark_asked(connection, subject_key, pks - others, asked=False)


def _mark_asked(connection: Connection, subject_key: str, pks: Collection[int], *, asked: bool) -> None:
    picks = update(audit_picks).filter_by(subject_key=subject_key).where(among(audit_picks.c.comment_pk, "pks"))
    connection.execute(picks.values(asked=asked), {"pks": pks})


def withdraw_reading(db: Database, comment_pk: int, subject: str, source: Reader, made_by: str) -> bool:
    """Delete a reader's label of a comment's present text. False if they have none."""
    text = select(comments.c.text).filter_by(pk=comment_pk).scalar_subquery()
    theirs = {"comment_pk": comment_pk, "subject_key": name_key(subject), "source": source, "made_by": made_by}
    with db.write() as connection:
        found = connection.execute(delete(stance_labels).filter_by(text=text, **theirs)).rowcount
        _apply(connection, [comment_pk])
    return bool(found)


def load_readings(connection: Connection, pks: Iterable[int] | None = None) -> list[StoredReading]:
    """The stance labels of these comments, or of all that are not removed, oldest first."""
    found = []
    for row in connection.execute(_STORED if pks is None else _STORED.where(_OF_COMMENTS), {"pks": pks}):
        label = StanceLabel(row.subject, row.stance, None if row.topics is None else tuple(row.topics))
        reading = (row.comment_pk, row.text, label, row.source, row.made_by)
        place = (row.platform, row.id, row.thread, row.parent_id)
        found.append(StoredReading(*reading, row.pk, *place, row.is_current, row.outdated))
    return found


def _apply(connection: Connection, pks: Collection[int]) -> None:
    choose_current_stances(connection, pks)
    recount(connection, pks)
