"""How much each name is used: in which spellings and threads, and how often as a common noun."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from sqlalchemy import Connection, Select, select

from ...core.families import Name, name_from
from ...core.names import MAX_KEY_LENGTH, name_key
from ..db.bulk import add_rows
from ..db.family_tables import name_uses, tally_name_threads, tally_names
from ..db.sql import among
from .facts import Facts
from .replacing import replace_rows, stored_rows
from .stances import voice_of

_OWN, _JUDGED, _NOUN = range(3)

_SPELT = select(tally_names).where(among(tally_names.c.key, "keys"))

USING: Final[Select[int]] = select(name_uses.c.comment_pk).where(
    among(name_uses.c.key, "keys"), name_uses.c.spelling != ""
)


class Use(NamedTuple):
    comment_pk: int
    key: str
    spelling: str
    thread: int
    own: int
    noun: int


class Usage(NamedTuple):
    spelt: list[tuple[str, str, int, int, int]]
    """What to add to `tally_names`, as its rows."""
    placed: list[tuple[str, int]]
    """Each key with a thread in which it is used more or less than before."""


class Changes(NamedTuple):
    names: dict[str, Name | None]
    """Those whose counts have changed, by key. None is for one that is no longer used."""
    places: set[tuple[str, int]]


def note_uses(connection: Connection, facts: Mapping[int, Facts]) -> Usage:
    """Bring these comments' uses up to date. Gives the difference, which is yet to reach what all threads share."""
    old = set(map(Use._make, stored_rows(connection, name_uses, facts)))
    new = {use for each in facts.values() for use in _uses(each)}
    replace_rows(connection, name_uses, old, new)
    changed = [(weight, use) for weight, uses in ((-1, old - new), (1, new - old)) for use in uses if use.spelling]
    places = Counter[tuple[str, int]]()
    for weight, use in changed:
        places[use.key, use.thread] += weight
    placed = [place for place, count in places.items() if count]
    add_rows(connection, {tally_name_threads: [(*place, places[place]) for place in placed]})
    return Usage(_summed((use.key, use.spelling, n, n * use.own, n * use.noun) for n, use in changed), placed)


def count_usage(connection: Connection, usages: Collection[Usage]) -> Changes:
    spelt = _summed(row for each in usages for row in each.spelt)
    add_rows(connection, {tally_names: spelt})
    keys, found = {key for key, *_ in spelt}, defaultdict(list)
    for key, *counts in connection.execute(_SPELT, {"keys": keys}).all() if keys else ():
        found[key].append(counts)
    names = {key: name_from(key, found[key]) if key in found else None for key in keys}
    return Changes(names, {(key, thread) for each in usages for key, thread in each.placed})


def _uses(comment: Facts) -> Iterator[Use]:
    found: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for role, names in ((_OWN, comment.named.names), (_NOUN, comment.named.nouns)):
        for name in names:
            found[name_key(name)].append((role, name))
    for key, name in comment.judged_names():
        found[key].append((_JUDGED, name))
    found.pop("", None)
    thread = voice_of(comment.platform, comment.thread)
    for key, roles in found.items():
        role, name = min(roles)
        # A noun that is not judged is no use: the model marks many words that nobody takes for things.
        counted = ("", 0) if role == _NOUN else (name[:MAX_KEY_LENGTH], thread)
        yield Use(comment.pk, key, *counted, int(role == _OWN), int(max(roles)[0] == _NOUN))


def _summed(spelt: Iterable[Sequence[Any]]) -> list[tuple[str, str, int, int, int]]:
    names: dict[tuple[str, str], tuple[int, int, int]] = {}
    for key, spelling, comments, own, noun in spelt:
        was = names.get((key, spelling), (0, 0, 0))
        names[key, spelling] = (was[0] + comments, was[1] + own, was[2] + noun)
    return [(*name, *counts) for name, counts in names.items() if any(counts)]
