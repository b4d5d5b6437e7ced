"""What a subject's patterns would take, before they are saved."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from ..core.subjects import Rules, Subject, check_subject, matching
from ..storage.counts.recount import load_rules
from ..storage.db.subject_tables import spellings


@dataclass(frozen=True, slots=True)
class Taken:
    """Each list has the commonest name first."""

    pattern: str
    names: list[str]
    family: list[str]
    """The names that count under those now, and would come with them."""
    left: list[str]
    """Those that it matches, but that are excluded or ignored, or that another subject has a better claim to."""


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
