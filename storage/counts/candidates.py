"""Which subject a stance is on, where the comment, its parent and the title do not name it.

The candidates are the community and what the thread names most. They follow from the stored results alone, so the
order of arrival has no say, and no model runs when they change.

A thread is ranked by a sample of `SAMPLE` namings: those with the lowest lots. A reply enters the sample with a chance
that falls as the thread grows, so in any order of arrival the mean cost of a reply is bounded, recounts included.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Final, NamedTuple

from sqlalchemy import Connection, Row, Table, bindparam, delete, or_, select, union

from ...core.analysis import POLARITIES, UNNAMED
from ...core.names import MAX_KEY_LENGTH, name_key
from ...core.stances import UNNAMED_FROM
from ...core.subjects import Rules
from ..db.bulk import insert_rows
from ..db.candidate_tables import namings, unnamed_stances
from ..db.sql import among
from ..db.tables import comments, name_stances, result_names, results
from .stances import voice_of

SAMPLE: Final = 300
FEWEST_NAMINGS: Final = 5
"""A subject that fewer comments name is seldom the one that an unnamed stance is on."""

_Thread = tuple[str, str]

_CURRENT = comments.join(results, (results.c.comment_pk == comments.c.pk) & results.c.is_current)
_NAMES = (
    select(*comments.c["pk", "thread", "platform", "id"], result_names)
    .select_from(_CURRENT.join(result_names))
    .where(among(comments.c.pk, "pks"))
    .order_by(result_names.c.place)
)
_UNNAMED = (
    select(*comments.c["pk", "thread", "platform", "community"])
    .select_from(_CURRENT.join(name_stances))
    # A guess would pass for the word of whoever made a label.
    .where(among(comments.c.pk, "pks"), results.c.source == "model", name_stances.c.name == UNNAMED)
    .where(or_(*(name_stances.c[side] >= UNNAMED_FROM for side in POLARITIES)))
    .distinct()
)
_IN_SIGHT = union(
    select(comments.c.pk, name_stances.c.name_key)
    .select_from(_CURRENT.join(name_stances))
    .where(among(comments.c.pk, "pks")),
    select(*namings.c["comment_pk", "subject_key"]).where(among(namings.c.comment_pk, "pks")),
)
_SAMPLED = (
    select(*namings.c["subject_key", "name"])
    .filter_by(thread_id=bindparam("thread"), platform=bindparam("platform"))
    .order_by(*namings.c["lot", "place"])
    .limit(SAMPLE)
)
_WAITING = select(unnamed_stances.c.comment_pk).filter_by(thread_id=bindparam("thread"), platform=bindparam("platform"))
_HAS_ANY = select(_WAITING.exists())

SWAYED: Final = select(
    union(
        select(results.c.comment_pk).join(result_names).where(among(result_names.c.name_key, "swaying")),
        select(unnamed_stances.c.comment_pk).where(among(unnamed_stances.c.community_key, "swaying")),
    ).subquery()
)
"""The comments to recount when the names with the keys in `swaying` enter or leave a declared subject."""


class _Naming(NamedTuple):
    comment_pk: int
    place: int
    thread_id: str
    platform: str
    lot: int
    subject_key: str
    name: str


def rank_names(connection: Connection, pks: Collection[int], rules: Rules) -> set[int]:
    """Note what these comments name. Returns the comments whose candidates that changes."""
    unnamed = {
        (pk, thread, platform, community and name_key(community))
        for pk, thread, platform, community in connection.execute(_UNNAMED, {"pks": pks})
    }
    _replace(connection, unnamed_stances, _stored(connection, unnamed_stances, pks), unnamed)
    old, new = _stored(connection, namings, pks), _namings(connection.execute(_NAMES, {"pks": pks}), rules)
    threads = {(row.thread_id, row.platform) for row in map(_Naming._make, old ^ new)}
    before = {each: _leader(connection, each) for each in threads if connection.scalar(_HAS_ANY, _at(each))}
    _replace(connection, namings, old, new)
    changed = [each for each, leader in before.items() if leader != _leader(connection, each)]
    return {pk for each in changed for pk in connection.scalars(_WAITING, _at(each))}


def guess_names(connection: Connection, pks: Collection[int], rules: Rules) -> dict[int, str]:
    """For each of these comments that has an unnamed stance and a candidate, a name of the likeliest one."""
    return likeliest_names(connection, connection.execute(_UNNAMED, {"pks": pks}).all(), rules)


def likeliest_names(connection: Connection, unnamed: Sequence[Row[*tuple[Any, ...]]], rules: Rules) -> dict[int, str]:
    """Each row has a comment's `pk`, `thread`, `platform` and `community`.

    The model has judged the subjects that it saw by their names, so they are no candidates.
    """
    if not unnamed:
        return {}
    seen = defaultdict(set)
    for pk, key in connection.execute(_IN_SIGHT, {"pks": [row.pk for row in unnamed]}):
        seen[pk].add(rules.subject_of(key))
    leaders = {each: _leader(connection, each) for each in {(row.thread, row.platform) for row in unnamed}}
    guesses = {}
    for pk, thread, platform, community in unnamed:
        candidates = leaders[thread, platform]
        # Most communities are named after no product, so only the user can say that one is.
        if community and (key := rules.subject_of(name_key(community))) in rules.declared:
            candidates = [(key, community), *candidates]
        if name := next((name for key, name in candidates if key not in seen[pk]), None):
            guesses[pk] = name
    return guesses


def _namings(rows: Iterable[Row[Any]], rules: Rules) -> set[tuple[Any, ...]]:
    found: dict[tuple[int, str], _Naming] = {}
    for row in rows:
        key = rules.subject_of(row.name_key)
        if key and (key in rules.declared or not row.is_noun):
            lot, name = voice_of(row.id, ""), row.name[:MAX_KEY_LENGTH]
            found.setdefault((row.pk, key), _Naming(row.pk, row.place, row.thread, row.platform, lot, key, name))
    return set(found.values())


def _leader(connection: Connection, thread: _Thread) -> Sequence[tuple[str, str]]:
    """The subject that the thread names most, with a spelling, or nothing. The lot decides the spelling, and a tie."""
    sample = connection.execute(_SAMPLED, _at(thread)).all()
    spelt = {row.subject_key: row.name for row in reversed(sample)}
    most = Counter(row.subject_key for row in sample).most_common(1)
    return [(key, spelt[key]) for key, count in most if count >= FEWEST_NAMINGS]


def _at(thread: _Thread) -> dict[str, str]:
    return dict(zip(("thread", "platform"), thread, strict=True))


def _stored(connection: Connection, table: Table, pks: Collection[int]) -> set[tuple[Any, ...]]:
    return set(map(tuple, connection.execute(select(table).where(among(table.c.comment_pk, "pks")), {"pks": pks})))


def _replace(connection: Connection, table: Table, old: set[tuple[Any, ...]], new: set[tuple[Any, ...]]) -> None:
    if changed := {pk for pk, *_ in old ^ new}:
        connection.execute(delete(table).where(among(table.c.comment_pk, "pks")), {"pks": changed})
        insert_rows(connection, table, [row for row in new if row[0] in changed])
