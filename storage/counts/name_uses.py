"""How much each name is used: in which spellings and threads, and how often as a common noun."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Final, NamedTuple

from sqlalchemy import CompoundSelect, Connection, Select, delete, literal, select, true, union, union_all

from ...core.families import Name, name_from
from ...core.names import MAX_KEY_LENGTH
from ..db.audit_tables import stance_labels
from ..db.bulk import add_rows, insert_rows
from ..db.family_tables import name_uses, tally_name_threads, tally_names
from ..db.sql import among
from ..db.tables import comments, name_stances, opinions, result_names, results
from .stances import voice_of

_OWN, _JUDGED, _NOUN = range(3)

_CHOSEN = among(results.c.comment_pk, "pks") & results.c.is_current
_SOURCES: Final = (
    (result_names.c.name_key, result_names.c.name, _OWN, ~result_names.c.is_noun),
    (result_names.c.name_key, result_names.c.name, _NOUN, result_names.c.is_noun),
    (name_stances.c.name_key, name_stances.c.name, _JUDGED, true()),
    (opinions.c.about_key, opinions.c.about, _JUDGED, true()),
    (opinions.c.compared_to_key, opinions.c.compared_to, _JUDGED, true()),
)
_NAMED: Final[CompoundSelect[int, str, int, str]] = union_all(
    *(
        select(results.c.comment_pk, key, literal(role), name).join(key.table).where(_CHOSEN, key != "", which)
        for key, name, role, which in _SOURCES
    ),
    select(*stance_labels.c["comment_pk", "subject_key"], literal(_JUDGED), stance_labels.c.subject).where(
        among(stance_labels.c.comment_pk, "pks"), stance_labels.c.is_current, stance_labels.c.stance != "none"
    ),
)
_THREADS = select(*comments.c["pk", "platform", "thread"]).where(among(comments.c.pk, "pks"))
_OF_COMMENTS = among(name_uses.c.comment_pk, "pks")
_SPELT = select(tally_names).where(among(tally_names.c.key, "keys"))

KEYS_USED: Final = union(
    select(name_uses.c.key).where(_OF_COMMENTS), select(result_names.c.name_key).join(results).where(_CHOSEN)
)
"""Of the names and the nouns of the comments with these `pks`."""
USING: Final[Select[int]] = select(name_uses.c.comment_pk).where(among(name_uses.c.key, "keys"))


class Use(NamedTuple):
    comment_pk: int
    key: str
    spelling: str
    thread: int
    own: int
    noun: int


class Changes(NamedTuple):
    names: dict[str, Name | None]
    """Those whose counts have changed, by key. None is for one that is no longer used."""
    places: set[tuple[str, int]]
    """Each key with a thread in which it is used more or less than before."""


def count_uses(connection: Connection, pks: Collection[int]) -> Changes:
    """Bring these comments' uses up to date, and the tallies with them."""
    old = set(map(Use._make, connection.execute(select(name_uses).where(_OF_COMMENTS), {"pks": pks})))
    new = _uses(connection, pks)
    if not (changed := {use.comment_pk for use in old ^ new}):
        return Changes({}, set())
    connection.execute(delete(name_uses).where(_OF_COMMENTS), {"pks": changed})
    insert_rows(connection, name_uses, sorted(use for use in new if use.comment_pk in changed))
    spelt: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0, 0])
    placed: Counter[tuple[str, int]] = Counter()
    for weight, uses in ((-1, old - new), (1, new - old)):
        for use in uses:
            placed[use.key, use.thread] += weight
            for number, count in enumerate((1, use.own, use.noun)):
                spelt[use.key, use.spelling][number] += weight * count
    added = {name: counts for name, counts in spelt.items() if any(counts)}
    add_rows(connection, tally_names, [(*name, *added[name]) for name in added], ("comments", "own", "noun"))
    places = {place for place, count in placed.items() if count}
    add_rows(connection, tally_name_threads, [(*place, placed[place]) for place in places], ("comments",))
    return Changes(_names(connection, {key for key, _ in added}), places)


def _uses(connection: Connection, pks: Collection[int]) -> set[Use]:
    """A noun that is not judged is no use: the model marks many words that nobody takes for things."""
    found: dict[tuple[int, str], list[tuple[int, str]]] = defaultdict(list)
    for pk, key, role, name in connection.execute(_NAMED, {"pks": pks}):
        found[pk, key].append((role, name))
    threads = {pk: voice_of(platform, thread) for pk, platform, thread in connection.execute(_THREADS, {"pks": pks})}
    return {
        Use(pk, key, name[:MAX_KEY_LENGTH], threads[pk], int(role == _OWN), int(max(roles)[0] == _NOUN))
        for (pk, key), roles in found.items()
        for role, name in [min(roles)]
        if role != _NOUN
    }


def _names(connection: Connection, keys: Collection[str]) -> dict[str, Name | None]:
    spelt = defaultdict(list)
    for key, *counts in connection.execute(_SPELT, {"keys": keys}):
        spelt[key].append(counts)
    return {key: name_from(key, spelt[key]) if key in spelt else None for key in keys}
