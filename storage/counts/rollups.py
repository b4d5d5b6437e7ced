"""What each comment adds to the rollups of large subjects. All of it adds up, so no other comment is read."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import add, sub
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, select

from ...core.names import name_key
from ...core.subjects import Rules
from ..db.bulk import Rows
from ..db.rollup_tables import (
    ALL_DAYS,
    ALL_HOURS,
    FILTERED,
    LEVELS,
    MOST_VOTES,
    NO_DAY,
    TRAITS,
    Facet,
    rolled_comments,
    rolled_subjects,
    tally_facets,
    tally_mixes,
)
from ..db.sql import among
from ..db.subject_tables import UNATTRIBUTED, WHOLE
from .facts import Facts
from .intents import raised_intents
from .replacing import replace_rows
from .stances import Mention, Stance, voice_of

Cell = tuple[Table, tuple[Any, ...], tuple[int, ...]]
_Part = tuple[Facet, str, int, float, int]
"""A facet, an item and a topic, and then a confidence and a sign."""

_DIGESTS = select(rolled_subjects.c.digest)
_ROLLED = select(rolled_comments).where(among(rolled_comments.c.comment_pk, "pks"))


class Rolled(NamedTuple):
    """The texts are JSON."""

    comment_pk: int
    votes: int
    intents: int
    subjects: str
    """The keys of the large subjects that it mentions."""
    duels: str | None
    """For each comparison of a large subject: its key, the rival's, the topic, the confidence and the sign."""
    names: str | None
    """If it has an intent, the keys of the subjects that it names."""


@lru_cache(maxsize=10_000)
def digest_of(key: str) -> int:
    return voice_of("", key)


def rolled_among(connection: Connection, pks: Collection[int]) -> set[int]:
    return set(connection.scalars(_ROLLED, {"pks": pks})) if pks else set()


def roll(
    connection: Connection,
    facts: Mapping[int, Facts],
    rules: Rules,
    old: Iterable[Stance | Mention],
    new: Iterable[Stance | Mention],
) -> list[Cell]:
    """What to add, where these comments had the `old` rows and now have the `new`. Pass it through `added_up`."""
    if not (digests := set(connection.scalars(_DIGESTS))):
        return []
    was = {row[0]: Rolled(*row) for row in connection.execute(_ROLLED, {"pks": facts})}
    before, after = _by_comment(old), _by_comment(new)
    now = {pk: rolled for pk, rows in after.items() if (rolled := _rolled(facts[pk], rows, rules, digests))}
    replace_rows(connection, rolled_comments, set(was.values()), set(now.values()))
    cells: dict[tuple[Table, tuple[Any, ...]], tuple[int, ...]] = {}
    changed = [pk for pk in facts if (was.get(pk), before[pk]) != (now.get(pk), after[pk])]
    for operation, kept, rows in ((sub, was, before), (add, now, after)):
        for pk in kept.keys() & changed:
            for table, key, sums in _cells(kept[pk], rows[pk]):
                cells[table, key] = tuple(map(operation, cells.get((table, key)) or (0,) * len(sums), sums))
    return [(*cell, sums) for cell, sums in cells.items()]


def added_up(cells: Iterable[Cell]) -> dict[Table, Rows]:
    """One statement may change a row only once."""
    tables: dict[Table, dict[tuple[Any, ...], tuple[int, ...]]] = defaultdict(dict)
    for table, key, sums in cells:
        tables[table][key] = tuple(map(add, tables[table][key], sums)) if key in tables[table] else sums
    return {table: [(*key, *sums) for key, sums in rows.items() if any(sums)] for table, rows in tables.items()}


def _by_comment(rows: Iterable[Stance | Mention]) -> dict[int, set[Stance | Mention]]:
    found = defaultdict(set)
    for row in rows:
        found[row.comment_pk].add(row)
    return found


def _rolled(comment: Facts, rows: Collection[Stance | Mention], rules: Rules, digests: set[int]) -> Rolled | None:
    named = {rules.subject_of(name_key(name)) for name in comment.named.names} - {UNATTRIBUTED}
    keys = {row.subject_key for row in rows}.union(*map(rules.lineage, named))
    large = [key for key in keys if digest_of(key) in digests]
    duels = [each for each in _duels(rows, rules) if digest_of(each[0]) in digests]
    if not (large or duels):
        return None
    intents = sum(TRAITS[each] for each in raised_intents(comment))
    names = named if intents and {*large} - {WHOLE, UNATTRIBUTED} else ()
    lists = (_packed(large), _packed(duels) if duels else None, _packed(names) if names else None)
    return Rolled(comment.pk, min(max(comment.score or 0, 0), MOST_VOTES), intents, *lists)


def _packed(values: Iterable[Any]) -> str:
    return json.dumps(sorted(values), ensure_ascii=False, separators=(",", ":"))


def _duels(rows: Iterable[Stance | Mention], rules: Rules) -> Iterator[tuple[str, str, int, float, int]]:
    """From either side. A rival counts under its top ancestor, unless the subject shares that."""
    for row in rows:
        if isinstance(row, Mention) and row.rival_key and row.subject_key and row.sign and row.step == 0:
            lineages = rules.lineage(row.subject_key), rules.lineage(row.rival_key)
            level = max((each for each in LEVELS if row.confidence >= each), default=0)
            for (ours, theirs), sign in ((lineages, row.sign), (lineages[::-1], -row.sign)):
                rival = theirs[0] if theirs[-1] == ours[-1] else theirs[-1]
                yield from ((key, rival, row.theme_pk or 0, level, sign) for key in ours if key not in theirs)


def _cells(rolled: Rolled, rows: Collection[Stance | Mention]) -> Iterator[Cell]:
    stances = {row.subject_key: row for row in rows if isinstance(row, Stance)}
    whole, votes, intents = stances[WHOLE], rolled.votes, rolled.intents
    platform, day = whole.platform, whole.day or NO_DAY
    traits = intents + TRAITS["subtext"] * whole.subtext + TRAITS["sarcasm"] * whole.sarcastic
    places = [mark + name for mark, name in (("c", whole.community), ("t", whole.tag)) if name]

    def lenses(confidence: float) -> list[tuple[str, int]]:
        return [("", traits + _levels(confidence)), *((place, intents) for place in places)]

    parts: dict[str, list[_Part]] = defaultdict(list)
    for key in json.loads(rolled.subjects):
        if stance := stances.get(key):
            sums = _sums(stance, votes)
            for place, bits in lenses(stance.confidence):
                for hour in filter(None, (ALL_HOURS, stance.hour)):
                    yield tally_mixes, (key, place, hour, platform, bits), sums
            if stance.thread_id and key != UNATTRIBUTED:
                cell = (key, Facet.THREAD.value, "", day, stance.thread_id, 0, platform, 0)
                yield tally_facets, cell, _sides(1, stance.sign > 0, stance.sign < 0, votes)
        if key not in (WHOLE, UNATTRIBUTED):
            parts[key].append((Facet.MENTION, "", 0, stance.confidence if stance else 0, 0))
            parts[key] += ((Facet.NAMED, each, 0, 0, 0) for each in json.loads(rolled.names or "[]") if each != key)
    for row in rows:
        if isinstance(row, Mention) and (own := parts.get(row.subject_key)):
            own += [(Facet.TOPIC, "", row.theme_pk, row.confidence, row.sign)] if row.theme_pk else []
            own += [(Facet.SPELLING, row.about_key, 0, row.confidence, row.sign)] if row.about_key else []
    for key, rival, topic, level, sign in json.loads(rolled.duels or "[]"):
        parts[key].append((Facet.RIVAL, rival, 0, level, sign))
        parts[key] += [(Facet.RIVAL_TOPIC, rival, topic, level, sign)] if topic else []
    for key, own in parts.items():
        for facet, item, topic, confidence, sums in _once(own, votes):
            when = NO_DAY if facet == Facet.SPELLING else day
            yield tally_facets, (key, facet.value, "", when, item, topic, platform, intents), sums
            for place, bits in lenses(confidence) if facet in FILTERED else ():
                yield tally_facets, (key, facet.value, place, ALL_DAYS, item, topic, platform, bits), sums


def _once(parts: Sequence[_Part], votes: int) -> Iterator[tuple[Facet, str, int, float, tuple[int, ...]]]:
    """The comment counts at the confidence of its surest part, and on each side at that of the surest there.

    So the cells from any level upwards add up to a count of the parts that reach it.
    """
    seen: dict[tuple[Facet, str, int], set[int]] = defaultdict(set)
    for facet, item, topic, confidence, sign in sorted(parts, reverse=True):
        signs = seen[facet, item, topic]
        if not signs or (sign and sign not in signs):
            yield facet, item, topic, confidence, _sides(not signs, sign > 0, sign < 0, votes)
        signs.add(sign)


def _sides(comments: int, positive: int, negative: int, votes: int) -> tuple[int, ...]:
    return 1, comments, positive, negative, votes * comments, votes * positive, votes * negative


def _sums(stance: Stance, votes: int) -> tuple[int, ...]:
    """In the order of `SUMS` and `VOTES`."""
    judging = stance.subject_key != WHOLE or stance.opinions > 0
    sides = (stance.sign > 0, stance.sign < 0)
    worded = (stance.worded_sign > 0, stance.worded_sign < 0)
    flags = (stance.subtext, stance.sarcastic, judging * stance.labelled)
    return 1, judging, *sides, *worded, *flags, *(votes * each for each in (judging, *sides))


def _levels(confidence: float) -> int:
    return sum(TRAITS[level] for level in LEVELS if confidence >= level)
