"""What training and the gate need to know of labelled comments: the names in them, and how they were drawn."""

from collections import defaultdict
from collections.abc import Collection
from typing import Final

from sqlalchemy import Connection, select, text

from ...core.names import name_key
from ...core.subjects import Rules
from ..counts.candidates import likeliest_names
from ..counts.facts import load_facts
from ..db.learning_tables import label_splits
from ..db.sql import among
from ..db.subject_tables import spellings
from ..db.tables import results

_MOST_SPELLINGS: Final = 1_000

_NAMED = select(*results.c["comment_pk", "named"]).where(
    among(results.c.comment_pk, "pks"), results.c.named.is_not(None)
)
_SPELLINGS = (
    select(spellings.c.name)
    .where(among(spellings.c.subject_key, "keys"))
    .order_by(spellings.c.mentions.desc(), spellings.c.name)
    .limit(_MOST_SPELLINGS)
)
_SAMPLED = select(label_splits.c.comment_pk).where(label_splits.c.sampled, ~label_splits.c.assumed)
_CHECKS = text("SELECT comment_pk, subject, chance FROM subject_checks")


def names_in(connection: Connection, pks: Collection[int]) -> dict[int, set[str]]:
    """Those that the model found in each of these comments and its context."""
    found = defaultdict[int, set[str]](set)
    for pk, named in connection.execute(_NAMED, {"pks": pks}):
        found[pk].update(named.spellings)
    return found


def commonest_spellings(connection: Connection, keys: Collection[str]) -> list[str]:
    """Of the names that are filed under these subjects."""
    return list(connection.scalars(_SPELLINGS, {"keys": keys}))


def unnamed_subjects(connection: Connection, pks: Collection[int], rules: Rules) -> dict[int, str]:
    """For each comment that has one, the subject for which a stance on an unnamed thing would count."""
    facts = load_facts(connection, pks).values()
    guesses = likeliest_names(connection, facts, rules)
    defaults = {each.pk: each.default_key for each in facts if each.default_key is not None}
    return {pk: rules.subject_of(name_key(name)) for pk, name in guesses.items()} | defaults


def sampled_comments(connection: Connection) -> set[int]:
    """Those that were drawn with even chances."""
    return set(connection.scalars(_SAMPLED))


def audit_chances(connection: Connection) -> dict[int, dict[str, float]]:
    """For each comment that an audit checked, by the subject's key, the chance that it had of that."""
    chances = defaultdict[int, dict[str, float]](dict)
    for pk, subject, chance in connection.execute(_CHECKS):
        chances[pk][name_key(subject)] = chance
    return chances
