"""What a subject's patterns would take, before they are saved."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from sqlalchemy import Connection, func, select

from ..core.comments import storable
from ..core.names import name_key
from ..core.subjects import Rules, Subject, check_subject, matching
from ..storage.counts.recount import load_rules
from ..storage.db.subject_tables import spellings

_BETWEEN: Final = re.compile(r"(?<!\d),|,(?!\d{3}\b)|[，、;；]")
"""Not the comma of 1,000."""


@dataclass(frozen=True, slots=True)
class Taken:
    """Each list has the commonest name first."""

    pattern: str
    names: list[str]
    family: list[str]
    """The names that count under those now, and would come with them."""
    left: list[str]
    """Those that it matches, but that are excluded or ignored, or that another subject has a better claim to."""


def split_patterns(connection: Connection, subject: str, typed: Iterable[str]) -> tuple[str, ...]:
    """Patterns may have commas between. One that the subject has, or that is a name in the comments, stays whole."""
    stored = load_rules(connection).declared.get(name_key(storable(subject)), Subject(subject))
    lines = [storable(each).strip() for each in typed]

    def parts(line: str) -> list[str]:
        named = select(spellings.c.key).filter_by(key=name_key(line)).limit(1)
        is_whole = line in (*stored.patterns, *stored.exclusions) or ("*" not in line and connection.scalar(named))
        return [line] if is_whole else _BETWEEN.split(line)

    return tuple(part.strip() for line in lines for part in parts(line) if part.strip())


def preview_patterns(connection: Connection, subject: Subject) -> list[Taken]:
    """For its name, and then for each of its patterns."""
    check_subject(subject)
    old = load_rules(connection)
    rules = Rules([*old.declared.values(), subject], old.ignored.values())
    commonest = func.sum(spellings.c.mentions).over(partition_by=spellings.c.key)
    rows = select(*spellings.c["key", "name", "subject_key"]).order_by(commonest.desc(), spellings.c.mentions.desc())
    known: dict[str, tuple[str, str]] = {}
    for key, name, filed_under in connection.execute(rows):
        known.setdefault(key, (name, filed_under))

    def taken(pattern: str) -> Taken:
        matched = matching(pattern, known)
        won = {key for key in matched if rules.taker(key) == subject.key}
        family = (key for key, (_, head) in known.items() if head in won and rules.taker(key) is None)
        return Taken(
            pattern,
            [known[key][0] for key in matched if key in won],
            [known[key][0] for key in family if not rules.refuses(subject.key, key)],
            [known[key][0] for key in matched if key not in won],
        )

    return list(map(taken, dict.fromkeys((subject.name, *subject.patterns))))
