"""The largest subjects, topics, rivals and threads of a selection."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import Connection, FromClause, case, func, literal_column, select

from ...core.analysis import Polarity
from ...storage.counts.stances import SIGNS
from ...storage.db.subject_tables import (
    SUMS,
    WHOLE,
    mentions,
    stances,
    subjects,
    tally_subject_threads,
    tally_themes,
    tally_threads,
)
from ...storage.db.tables import threads
from ...storage.db.theme_tables import themes
from ..themes import SHOWN
from .cells import OF_A_STANCE, cells_by_subject, is_tallied, sums_of
from .reasons import sides_of
from .selection import Selection
from .totals import Count, added, totals, totals_by_subject


@dataclass(frozen=True, slots=True)
class Topic:
    pk: int
    name: str
    comments: int
    authors: int


class SharedTopic(NamedTuple):
    pk: int
    name: str
    praised: int
    blamed: int


class Rival(NamedTuple):
    key: str
    name: str
    won: int
    """The comments that prefer the subject to it."""
    lost: int


def largest_subjects(
    selection: Selection, size: int, offset: int = 0, *, declared: bool = True, named: str = "", fewest: int = 1
) -> dict[str, str]:
    """The keys and names of those with no parent, or only of those not `declared`, whose names hold `named`."""
    rows: FromClause = cells_by_subject(selection, None)
    if selection.is_timed or not is_tallied(selection.about("")):
        # Each concatenation here keeps a planner from going through every subject in the order of an index.
        key = (rows.c.subject_key + literal_column("''")).label("subject_key")
        rows = select(key, func.sum(rows.c.comments).label("comments")).group_by(key.element).subquery()
    query = (
        select(*subjects.c["key", "name"])
        .join_from(rows, subjects, subjects.c.key == rows.c.subject_key.concat(""))
        .where(subjects.c.parent_key.is_(None) if declared else ~subjects.c.declared, rows.c.comments >= fewest)
        .where(*([subjects.c.name.icontains(named, autoescape=True)] if named else []))
        .order_by(rows.c.comments.desc(), func.lower(subjects.c.name), subjects.c.key)
    )
    return dict(selection.connection.execute(query.limit(size).offset(offset)).all())


def subject_totals(selection: Selection, size: int, *, declared: bool = True) -> list[tuple[str, Count]]:
    """Of the `largest_subjects`, by name."""
    names = largest_subjects(selection, size, declared=declared)
    return [(names[key], count) for key, count in totals_by_subject(selection, list(names)).items()]


def topics(selection: Selection, meant: Polarity, size: int) -> list[Topic]:
    """What the most authors praise the subject for, or blame it for."""
    if selection.given or selection.is_timed:
        comments, authors = (func.count(each.distinct()) for each in mentions.c["comment_pk", "voice"])
        # The concatenation makes a planner start from the stances, whose indexes know the time and the place.
        own = (mentions.c.comment_pk == stances.c.comment_pk) & (mentions.c.subject_key.concat("") == selection.key)
        counted = (
            select(mentions.c.theme_pk, comments.label("comments"), authors.label("authors"))
            .join_from(stances, mentions, own)
            .where(stances.c.subject_key == selection.key, *selection.passing(stances))
            .where(mentions.c.sign == SIGNS[meant], *selection.judged(mentions))
            .group_by(mentions.c.theme_pk)
        )
    else:
        counted = select(tally_themes).filter_by(subject_key=selection.key, sign=SIGNS[meant])
    rows = counted.subquery()
    query = select(themes.c.pk, SHOWN, *rows.c["comments", "authors"]).join_from(
        rows, themes, themes.c.pk == rows.c.theme_pk
    )
    query = query.where(SHOWN.is_not(None)).order_by(rows.c.authors.desc(), rows.c.comments.desc(), SHOWN)
    return [Topic(*row) for row in selection.connection.execute(query.limit(size))]


def shared_topics(connection: Connection, size: int = 50) -> list[SharedTopic]:
    """Over all subjects and all time. A comment counts once for each subject with no parent, and each side."""
    tally = tally_themes.c
    sides = (added(case((tally.sign == sign, tally.comments))) for sign in (1, -1))
    children = select(subjects.c.key).where(subjects.c.declared, subjects.c.parent_key != "")
    counted = select(tally.theme_pk, *sides, func.sum(tally.comments)).where(tally.subject_key.not_in(children))
    pk, praised, blamed, comments = (rows := counted.group_by(tally.theme_pk).subquery()).c
    query = (
        select(pk, SHOWN, praised, blamed).join_from(rows, themes, themes.c.pk == pk).order_by(comments.desc(), SHOWN)
    )
    return [SharedTopic(*row) for row in connection.execute(query.limit(size))]


def rivals(selection: Selection, size: int) -> list[Rival]:
    """What the most comments compare the subject with outright."""
    duels = selection.duels()
    comments, won, lost = sides_of(duels)
    query = (
        select(*subjects.c["key", "name"], won, lost)
        .join_from(duels, subjects, subjects.c.key == duels.c.rival)
        .group_by(subjects.c.key)
        .order_by(comments.desc(), subjects.c.key)
    )
    return list(map(Rival._make, selection.connection.execute(query.limit(size))))


def largest_threads(
    selection: Selection, size: int, offset: int = 0, *, titled: str = ""
) -> dict[tuple[str, str], Count]:
    """By platform and id, of those whose titles hold `titled`. A thread's net is over all of its selected comments."""
    if selection.is_timed or selection.given - {"platform"}:
        place, sums = stances.c["platform", "thread_id"], (added(OF_A_STANCE[name]).label(name) for name in SUMS)
        counted = (
            select(*place, *sums, func.count(stances.c.voice.distinct())).where(*selection.rows()).group_by(*place)
        )
    elif selection.key == WHOLE:
        counted = select(*tally_threads.c["platform", "thread_id"], *sums_of(tally_threads), tally_threads.c.authors)
    else:
        sizes = tally_subject_threads.c["platform", "thread_id", "comments"]
        counted = select(*sizes).filter_by(subject_key=selection.key)
    rows = counted.subquery()
    query = select(rows).where(rows.c.thread_id.is_not(None))
    if selection.scope.platform:
        query = query.where(rows.c.platform == selection.scope.platform)
    if titled:
        own = (threads.c.id == rows.c.thread_id) & (threads.c.platform == rows.c.platform)
        query = query.join_from(rows, threads, own).where(threads.c.title.icontains(titled, autoescape=True))
    query = query.order_by(rows.c.comments.desc(), rows.c.thread_id, rows.c.platform).limit(size).offset(offset)
    found = {
        (platform, id_): Count(*counts) if counts[1:] else totals(selection.narrowed(on=platform, thread=id_))
        for platform, id_, *counts in selection.connection.execute(query).all()
    }
    return {thread: replace(count, judging=count.comments) for thread, count in found.items()}
