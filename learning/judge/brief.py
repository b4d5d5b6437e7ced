"""The subjects and the topics in use, as the judge is told of them."""

from collections.abc import Collection
from typing import Final

from sqlalchemy import Connection, bindparam, select, text

from ...core.names import name_key
from ...core.subjects import Rules, Subject
from ...storage.audits.picks import unanswered
from ...storage.counts.recount import load_rules
from ...storage.db.sql import among
from ...storage.db.subject_tables import spellings, subjects, tally_subjects
from .questions import Listed
from .verdicts import topic_from

_LARGEST, _SPELLINGS, _PATTERNS, _TOPICS = 10, 4, 12, 50

_MOST_DISCUSSED: Final = (
    select(subjects.c.key)
    .join(tally_subjects, tally_subjects.c.subject_key == subjects.c.key)
    .order_by(tally_subjects.c.comments.desc(), subjects.c.key)
    .limit(_LARGEST)
)
_NAMES: Final = select(subjects.c.key, subjects.c.name).where(among(subjects.c.key, "keys")).order_by(subjects.c.key)
_COMMONEST: Final = (
    select(spellings.c.key, spellings.c.name)
    .where(spellings.c.subject_key == bindparam("key"), spellings.c.mentions > 1)
    .order_by(spellings.c.mentions.desc(), spellings.c.name)
    .limit(5 * _SPELLINGS)
)
_IN_USE: Final = text(f"""
    SELECT theme FROM subject_themes WHERE subject IN :names
    GROUP BY theme ORDER BY SUM(comments) DESC, theme LIMIT {_TOPICS}
""").bindparams(bindparam("names", expanding=True))


def subjects_in_use(connection: Connection, more: Collection[str] = ()) -> dict[str, Listed]:
    """By key: those declared, or else the most discussed, with those that an audit waits for, and `more`."""
    rules = load_rules(connection)
    keys = {*(rules.declared or connection.scalars(_MOST_DISCUSSED)), *more}
    keys |= {pick.subject_key for pick in unanswered(connection)}
    return {key: _listed(connection, rules, key, name) for key, name in connection.execute(_NAMES, {"keys": keys})}


def topics_in_use(connection: Connection, listed: Collection[Listed]) -> list[str]:
    names = connection.scalars(_IN_USE, {"names": [each.name for each in listed]})
    return list(dict.fromkeys(filter(None, map(topic_from, names))))


def _listed(connection: Connection, rules: Rules, key: str, name: str) -> Listed:
    subject = rules.declared.get(key, Subject(name))
    seen = {name_key(name): name}
    for spelling_key, spelling in connection.execute(_COMMONEST, {"key": key}):
        seen.setdefault(spelling_key, spelling)
    others = (*subject.patterns[:_PATTERNS], *list(seen.values())[1 : _SPELLINGS + 1])
    parent = rules.declared[subject.parent].name if subject.parent else None
    return Listed(name, parent, others, subject.exclusions[:_PATTERNS], key in rules.declared)
