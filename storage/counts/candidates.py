"""Which subject a stance is on, where the comment, its parent and the title do not name it.

The candidates are the community and what the thread names most. They follow from the stored results alone, so the
order of arrival has no say, and no model runs when they change.

A thread is ranked by a sample of `SAMPLE` namings: those with the lowest lots. A reply enters the sample with a chance
that falls as the thread grows, so in any order of arrival the mean cost of a reply is bounded, recounts included.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, Final, NamedTuple

from sqlalchemy import Connection, Row, select, union

from ...core.analysis import UNNAMED
from ...core.names import MAX_KEY_LENGTH, name_key
from ...core.stances import UNNAMED_FROM
from ...core.subjects import Rules
from ..db.bulk import ForEachPair, Pair
from ..db.candidate_tables import namings, unnamed_stances
from ..db.family_tables import name_uses
from ..db.locks import require_names
from ..db.sql import among
from .facts import Facts
from .replacing import replace_rows, stored_rows
from .stances import voice_of

SAMPLE: Final = 300
FEWEST_NAMINGS: Final = 5
"""A subject that fewer comments name is seldom the one that an unnamed stance is on."""

_sampled = ForEachPair(
    lambda thread, platform: (
        select(*namings.c["subject_key", "name", "lot", "place"])
        .filter_by(thread_id=thread, platform=platform)
        .order_by(*namings.c["lot", "place"])
        .limit(SAMPLE)
    )
)
_WAITING = select(unnamed_stances.c.comment_pk)
_waiting = ForEachPair(lambda thread, platform: _WAITING.filter_by(thread_id=thread, platform=platform))
_one_waiting = ForEachPair(lambda thread, platform: _WAITING.filter_by(thread_id=thread, platform=platform).limit(1))

SWAYED: Final = select(
    union(
        select(name_uses.c.comment_pk).where(among(name_uses.c.key, "swaying")),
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


def rank_names(connection: Connection, facts: Mapping[int, Facts], rules: Rules) -> set[int]:
    """Note what these comments name. Returns the comments whose candidates that changes."""
    unnamed = {
        (each.pk, each.thread, each.platform, each.community and name_key(each.community))
        for each in filter(has_unnamed, facts.values())
    }
    replace_rows(connection, unnamed_stances, stored_rows(connection, unnamed_stances, facts), unnamed)
    old = stored_rows(connection, namings, facts)
    new: set[tuple[Any, ...]] = {row for each in facts.values() for row in _namings(each, rules)}
    threads = {(row.thread_id, row.platform) for row in map(_Naming._make, old ^ new)}
    require_names(connection, lambda _: [thread for thread, _ in threads])
    before = _leaders(connection, [each for each, waiting in _one_waiting(connection, threads).items() if waiting])
    replace_rows(connection, namings, old, new)
    changed = [each for each, leader in _leaders(connection, before).items() if leader != before[each]]
    return {row.comment_pk for rows in _waiting(connection, changed).values() for row in rows}


def has_unnamed(comment: Facts) -> bool:
    """Not if it is labelled: a guess would pass for the word of whoever made the label."""
    unnamed = (each for each in comment.named.stances if each.name == UNNAMED and comment.source == "model")
    return any(max(each.positive, each.negative, each.neutral) >= UNNAMED_FROM for each in unnamed)


def likeliest_names(connection: Connection, comments: Collection[Facts], rules: Rules) -> dict[int, str]:
    """For each that has a candidate, a name of the likeliest one.

    The model has judged the subjects that it saw by their names, so they are no candidates.
    """
    leaders = _leaders(connection, {(each.thread, each.platform) for each in comments})
    guesses = {}
    for each in comments:
        seen = {rules.subject_of(name_key(stance.name)) for stance in each.named.stances}
        seen.update(rules.subject_of(row.subject_key) for row in _namings(each, rules))
        candidates = leaders[each.thread, each.platform]
        # Most communities are named after no product, so only the user can say that one is.
        if each.community and (key := rules.subject_of(name_key(each.community))) in rules.declared:
            candidates = [(key, each.community), *candidates]
        if name := next((name for key, name in candidates if key not in seen), None):
            guesses[each.pk] = name
    return guesses


def _namings(comment: Facts, rules: Rules) -> Iterable[_Naming]:
    found: dict[str, _Naming] = {}
    _, names, nouns = comment.named
    for place, name in enumerate(names + nouns):
        key = rules.subject_of(name_key(name))
        if key and key not in found and (key in rules.declared or place < len(names)):
            lot = voice_of(comment.id, "")
            found[key] = _Naming(comment.pk, place, comment.thread, comment.platform, lot, key, name[:MAX_KEY_LENGTH])
    return found.values()


def _leaders(connection: Connection, threads: Collection[Pair]) -> dict[Pair, Sequence[tuple[str, str]]]:
    return {each: _leader(sorted(rows, key=itemgetter(2, 3))) for each, rows in _sampled(connection, threads).items()}


def _leader(sample: Sequence[Row[*tuple[Any, ...]]]) -> Sequence[tuple[str, str]]:
    """The subject that the thread names most, with a spelling, or nothing. The lot decides the spelling, and a tie."""
    spelt = {row[0]: row[1] for row in reversed(sample)}
    most = Counter(row[0] for row in sample).most_common(1)
    return [(key, spelt[key]) for key, count in most if count >= FEWEST_NAMINGS]
