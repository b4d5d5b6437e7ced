"""The largest subjects, topics, rivals and threads of a selection."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from heapq import nlargest
from typing import NamedTuple

from sqlalchemy import Connection, Subquery, case, func, literal, literal_column, select, tuple_, union_all

from ...core.analysis import Polarity
from ...storage.counts.stances import SIGNS
from ...storage.db.rollup_tables import Facet
from ...storage.db.subject_tables import (
    SUMS,
    WHOLE,
    mentions,
    stances,
    subjects,
    tally_subject_threads,
    tally_subjects,
    tally_themes,
    tally_threads,
)
from ...storage.db.tables import comments, threads
from ...storage.db.theme_tables import themes
from ..themes import SHOWN
from .cells import OF_A_STANCE, UNKNOWN, added, cells_by_subject, has_one_cell, is_tallied, sums_of
from .facets import by_facet
from .selection import Conditions, Selection, remembered
from .totals import Count, are_few, count_comments, totals_by_subject

MOST_READ, _MOST_CONTENDERS = 100_000, 5_000

Thread = tuple[str, str]
"""Its platform and its id."""


@dataclass(frozen=True, slots=True)
class Topic:
    pk: int
    name: str
    comments: int
    authors: int | None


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
    wanted = [subjects.c.parent_key.is_(None) if declared else ~subjects.c.declared]
    wanted += [subjects.c.name.icontains(named, autoescape=True)] if named else []
    # The names are searched in one pass, where a join would look up each subject in the order of their sizes.
    found = select(subjects.c.key).where(*wanted).correlate(None)
    keys = _contenders(selection, offset + size, fewest, wanted) if _has_many_rows(selection) else None
    rows = cells_by_subject(selection, keys) if has_one_cell(selection) else _sizes(selection, keys)
    query = (
        select(*subjects.c["key", "name"])
        .join_from(rows, subjects, subjects.c.key == rows.c.subject_key.concat(""))
        .where(*wanted, rows.c.comments >= fewest, *([rows.c.subject_key.in_(found)] if named else []))
        .order_by(rows.c.comments.desc(), func.lower(subjects.c.name), subjects.c.key)
    )
    return dict(selection.connection.execute(query.limit(size).offset(offset)).all())


def _sizes(selection: Selection, keys: Collection[str] | None) -> Subquery:
    rows = cells_by_subject(selection, keys)
    # Each concatenation here keeps a planner from going through every subject in the order of an index.
    key = (rows.c.subject_key + literal_column("''")).label("subject_key")
    return select(key, func.sum(rows.c.comments).label("comments")).group_by(key.element).subquery()


def _has_many_rows(selection: Selection) -> bool:
    """Whether to count all subjects at once would read that many, where rollups could spare it."""
    wholes = selection.about(WHOLE)
    if not (wholes.is_rolled and is_tallied(wholes)) or has_one_cell(selection):
        return False
    return count_comments(wholes.narrowed(**dict.fromkeys(wholes.given - {"community", "tag"}))) > MOST_READ


def _contenders(selection: Selection, size: int, fewest: int, wanted: Conditions) -> list[str] | None:
    """No subject has more under a filter than in all, so those that are too small in all need no count.

    None if too many are left.
    """
    tally, sizes = tally_subjects.c, dict[str, int]()
    ranked = select(tally.subject_key).order_by(tally.comments.desc(), tally.subject_key)
    ranked = ranked.join(subjects, subjects.c.key == tally.subject_key.concat("")).where(*wanted)
    done, least = 0, fewest
    while done < _MOST_CONTENDERS:
        limit = max(size, done)
        keys = selection.connection.scalars(ranked.where(tally.comments >= least).limit(limit).offset(done)).all()
        if not keys:
            return [key for key, number in sizes.items() if number >= least]
        sizes |= dict(selection.connection.execute(select(_sizes(selection, keys))).all())
        done, least = done + limit, max([least, *nlargest(size, sizes.values())[size - 1 :]])
    return None


def subject_totals(selection: Selection, size: int, *, declared: bool = True) -> list[tuple[str, Count]]:
    """Of the `largest_subjects`, by name."""
    names = largest_subjects(selection, size, declared=declared)
    return [(names[key], count) for key, count in totals_by_subject(selection, list(names)).items()]


def topics(selection: Selection, meant: Polarity, size: int) -> list[Topic]:
    """What the most authors praise the subject for, or blame it for. If they are not counted, the most comments."""
    return _topics(selection)[SIGNS[meant]][:size]


@remembered
def _topics(selection: Selection) -> dict[int, list[Topic]]:
    """By sign."""
    if not (selection.given or selection.is_timed):
        rows = select(tally_themes).filter_by(subject_key=selection.key).subquery()
    elif are_few(selection, count_comments(selection)):
        number, authors = (func.count(each.distinct()) for each in mentions.c["comment_pk", "voice"])
        keys = mentions.c["theme_pk", "sign"]
        rows = selection.opinions(*keys, number.label("comments"), authors.label("authors")).group_by(*keys).subquery()
    else:
        sides = by_facet(selection, Facet.TOPIC)
        signs = union_all(*(select(literal(sign).label("sign")) for sign in (1, -1))).subquery()
        side = case((signs.c.sign > 0, sides.c.positive), else_=sides.c.negative)
        counted = select(sides.c.theme_pk, signs.c.sign, side.label("comments"), UNKNOWN.label("authors"))
        rows = counted.join_from(sides, signs, side > 0).subquery()
    query = select(rows.c.sign, themes.c.pk, SHOWN, *rows.c["comments", "authors"])
    query = query.join_from(rows, themes, themes.c.pk == rows.c.theme_pk).where(SHOWN.is_not(None))
    found: dict[int, list[Topic]] = {sign: [] for sign in SIGNS.values()}
    for sign, *fields in selection.connection.execute(
        query.order_by(rows.c.authors.desc(), rows.c.comments.desc(), SHOWN)
    ):
        found[sign].append(Topic(*fields))
    return found


def shared_topics(connection: Connection, size: int = 50) -> list[SharedTopic]:
    """Over all subjects and all time. A comment counts once for each subject with no parent, and each side."""
    tally = tally_themes.c
    sides = (added(case((tally.sign == sign, tally.comments))) for sign in (1, -1))
    children = select(subjects.c.key).where(subjects.c.declared, subjects.c.parent_key != "")
    counted = select(tally.theme_pk, *sides, func.sum(tally.comments)).where(tally.subject_key.not_in(children))
    pk, praised, blamed, number = (rows := counted.group_by(tally.theme_pk).subquery()).c
    query = select(pk, SHOWN, praised, blamed).join_from(rows, themes, themes.c.pk == pk).order_by(number.desc(), SHOWN)
    return [SharedTopic(*row) for row in connection.execute(query.limit(size))]


def rivals(selection: Selection, size: int) -> list[Rival]:
    """What the most comments compare the subject with outright."""
    rows = by_facet(selection, Facet.RIVAL)
    query = select(*subjects.c["key", "name"], *rows.c["positive", "negative"])
    query = query.join_from(rows, subjects, subjects.c.key == rows.c.item).order_by(rows.c.comments.desc(), rows.c.item)
    return list(map(Rival._make, selection.connection.execute(query.limit(size))))


def largest_threads(selection: Selection, size: int, offset: int = 0, *, titled: str = "") -> dict[Thread, Count]:
    """Of those whose titles hold `titled`. A thread's net is over all of its selected comments."""
    if selection.is_timed or selection.given - {"platform"}:
        sizes = by_facet(selection, Facet.THREAD)
        counted = select(sizes.c.platform, sizes.c.item.label("thread_id"), sizes.c.comments)
    elif selection.key == WHOLE:
        counted = select(*tally_threads.c["platform", "thread_id"], *sums_of(tally_threads), tally_threads.c.authors)
    else:
        counted = select(*tally_subject_threads.c["platform", "thread_id", "comments"])
        counted = counted.filter_by(subject_key=selection.key)
    rows = counted.subquery()
    query = select(rows)
    if selection.scope.platform:
        query = query.where(rows.c.platform == selection.scope.platform)
    if titled:
        named = select(threads.c.id, threads.c.platform).where(threads.c.title.icontains(titled, autoescape=True))
        query = query.where(tuple_(rows.c.thread_id, rows.c.platform).in_(named))
    query = query.order_by(rows.c.comments.desc(), rows.c.thread_id, rows.c.platform).limit(size).offset(offset)
    found = {(platform, id_): Count(*counts) for platform, id_, *counts in selection.connection.execute(query)}
    found = found if "authors" in rows.c else thread_totals(selection, found)
    return {thread: replace(count, judging=count.comments) for thread, count in found.items()}


def thread_totals(selection: Selection, chosen: Collection[Thread]) -> dict[Thread, Count]:
    """In the order given."""
    inside = select(comments.c.pk).where(comments.c.thread.in_([id_ for _, id_ in chosen]))
    place, sums = stances.c["platform", "thread_id"], (added(OF_A_STANCE[name]) for name in SUMS)
    query = select(*place, *sums, func.count(stances.c.voice.distinct())).where(*selection.rows(inside))
    rows = selection.connection.execute(query.group_by(*place))
    found = {(platform, id_): Count(*counts) for platform, id_, *counts in rows}
    return {thread: found.get(thread, Count()) for thread in chosen}
