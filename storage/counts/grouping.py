"""Keeping the families true to the comments. Only the decisions that a change can alter are made again."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from typing import Final

from sqlalchemy import ColumnElement, Connection, Select, case, delete, func, select, union

from ...core.families import FEWEST_USES, MISTYPED, RAREST, Kin, Name
from ...core.name_forms import outline, terms_of
from ...core.subjects import Filed, Rules
from ..db.bulk import ForEachPair, Pair, insert_rows
from ..db.family_tables import families, name_terms, name_witnesses, tally_name_threads
from ..db.sql import among
from .filing import Families, Member, Moves, refile
from .name_uses import Changes
from .replacing import replace_rows

_THREADS_READ: Final = 32
"""So many of a name's threads stand for them all. A new thread is seldom among them, so a decision settles."""

_WITH_TERMS = select(name_terms.c.key).where(among(name_terms.c.term, "terms"))
_LEAST = case((families.c.uses > FEWEST_USES * RAREST, families.c.uses // RAREST), else_=FEWEST_USES)
_ALIKE = union(
    select(*name_terms.c["term", "key"]).where(
        among(families.c.key, "keys"), name_terms.c.term == families.c.key, name_terms.c.uses >= _LEAST
    ),
    select(*name_terms.c["term", "key"]).where(among(name_terms.c.term, "outlines"), name_terms.c.uses >= MISTYPED),
)
_MADE = select(families.c.key).where(among(families.c.maker, "keys"))

_places = tally_name_threads
_WATCHING = union(
    select(name_witnesses.c.key).where(among(name_witnesses.c.key, "keys")),
    select(name_witnesses.c.key).where(
        among(name_witnesses.c.witness, "keys"),
        _places.c.key == name_witnesses.c.key,
        among(_places.c.thread, "threads"),
    ),
)


@ForEachPair
def _shared(key: ColumnElement[str], other: ColumnElement[str]) -> Select[int, int]:
    """How many of the first name's threads have the other too, and how many were read."""
    sample = select(_places.c.thread).filter_by(key=key).order_by("thread").limit(_THREADS_READ)
    ours = sample.correlate_except(_places).subquery()
    both = (_places.c.key == other) & (_places.c.thread == ours.c.thread)
    return select(func.count(_places.c.key), func.count()).outerjoin_from(ours, _places, both)


def follow_uses(connection: Connection, stored: Families, rules: Rules, changes: Changes) -> Moves:
    """Regroup after some comments' names have changed."""
    old = stored.load(changes.names)
    gone = {key: each.filed.subject_key for key, each in old.items() if not changes.names[key]}
    counted = [_counted(name, old.get(key), rules) for key, name in changes.names.items() if name]
    counted = [each for each in counted if each != old.get(each.name.key)]
    changed = gone.keys() | {each.name.key for each in counted}
    stored.save(counted)
    stored.drop(gone)
    doubted = set[str]()
    if changed:
        before = [old[key] for key in changed & old.keys()]
        replace_rows(connection, name_terms, _terms(before), _terms(counted))
        doubted = changed | _near(connection, stored, [each.name for each in (*counted, *before)])
    if changes.places:
        keys, threads = map(set, zip(*changes.places, strict=True))
        doubted.update(connection.scalars(_WATCHING, {"keys": keys, "threads": threads}))
    if not doubted:
        return {}
    return gone | refile(connection, stored, rules, changed | _decide(connection, stored, rules, doubted))


def follow_rules(connection: Connection, stored: Families, old: Rules, new: Rules) -> Moves:
    """Regroup after a user's change."""
    spelt = old.spelt_out | new.spelt_out
    doubted = {*connection.scalars(_WITH_TERMS, {"terms": spelt}), *connection.scalars(_MADE, {"keys": spelt})}
    _decide(connection, stored, new, doubted)
    return refile(connection, stored, new, connection.scalars(select(families.c.key)).all())


def _counted(name: Name, old: Member | None, rules: Rules) -> Member:
    if old:
        return old._replace(name=old.name._replace(spelling=name.spelling, uses=name.uses, nouns=name.nouns))
    return Member(name, None, Filed(rules.subject_of(name.key)))


def _terms(members: Collection[Member]) -> set[tuple[str, int, str]]:
    return {(term, name.uses, name.key) for name, *_ in members for term in terms_of(name.spelling)}


def _near(connection: Connection, stored: Families, names: Collection[Name]) -> set[str]:
    """The keys of the names whose decisions read these ones."""
    telling = [(name, terms_of(name.spelling)) for name in names if name.uses >= FEWEST_USES]
    shorter = stored.load({term for _, terms in telling for term in terms})
    near = {t for name, terms in telling for t in terms if t in shorter and name.uses >= shorter[t].name.uses // RAREST}
    outlines = (term for name in names if name.uses >= MISTYPED for term in outline(name.key))
    return near | set(connection.scalars(_WITH_TERMS, {"terms": {*(name.key for name in names), *outlines}}))


def _decide(connection: Connection, stored: Families, rules: Rules, keys: Collection[str]) -> set[str]:
    """Decide anew on these names, and on those that read what changes. Returns the keys of all that changed."""
    witnesses: dict[str, set[str]] = {}
    are_shared: dict[Pair, bool] = {}

    def occurs_with(key: str, other: str) -> bool:
        witnesses[key].add(other)
        return are_shared.get((key, other), False)

    changed = set[str]()
    while keys:
        members = stored.load(keys)
        witnesses |= {key: set() for key in keys}
        known, alike = _neighbours(connection, stored, [each.name for each in members.values()])
        placed, undecided = {}, set(members)
        # A decision that asks something new is made again, once the questions of all are answered together.
        while undecided:
            for key in undecided:
                witnesses[key], like = set(), [name for term in (key, *outline(key)) for name in alike[term]]
                kin = Kin(members[key].name, known, like, rules, partial(occurs_with, key))
                placed[key] = members[key]._replace(name=kin.placed, head=kin.head())
            asked = {(key, other) for key in undecided for other in witnesses[key]} - are_shared.keys()
            are_shared |= {pair: 3 * row[0] >= row[1] for pair, (row,) in _shared(connection, asked).items()}
            undecided = {key for key, other in asked if are_shared[key, other]}
        decided = [each for key, each in placed.items() if each != members[key]]
        replaced = [each.name for key, each in placed.items() if each.name != members[key].name]
        stored.save(decided)
        changed |= {each.name.key for each in decided}
        keys = _near(connection, stored, replaced) if replaced else ()
    connection.execute(delete(name_witnesses).where(among(name_witnesses.c.key, "keys")), {"keys": witnesses})
    insert_rows(connection, name_witnesses, [(key, other) for key, others in witnesses.items() for other in others])
    return changed


def _neighbours(
    connection: Connection, stored: Families, names: Collection[Name]
) -> tuple[dict[str, Name], dict[str, list[Name]]]:
    """The names among these ones' terms, by key, and those that have these ones as terms, by term."""
    chosen = {"keys": [name.key for name in names], "outlines": {term for name in names for term in outline(name.key)}}
    pairs = connection.execute(_ALIKE, chosen).all()
    keys = {key for _, key in pairs}.union(*(terms_of(name.spelling) for name in names))
    known = {key: each.name for key, each in stored.load(keys).items()}
    alike = defaultdict(list)
    for term, key in pairs:
        alike[term].append(known[key])
    return known, alike
