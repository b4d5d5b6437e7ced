"""The names and topics that the judge is shown, and what it proposes for them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, func, insert, select, text

from ..db.judge_tables import judge_proposals
from ..db.sql import among
from ..db.subject_tables import mentions, subjects, tally_subjects
from ..db.tables import opinions
from .names import digest_of

_FEWEST_COMMENTS, _NAMES, _TOPICS, _PHRASES, _PHRASE_LENGTH = 3, 60, 25, 4, 80

_LARGEST_NAMES = (
    select(*subjects.c["key", "name", "declared"])
    .join(tally_subjects, tally_subjects.c.subject_key == subjects.c.key)
    .where(tally_subjects.c.comments >= _FEWEST_COMMENTS)
    .order_by(tally_subjects.c.comments.desc(), subjects.c.key)
    .limit(_NAMES)
)
_LARGEST_TOPICS = text(f"""
    SELECT t.theme_id, MIN(t.theme), MIN(h.name) IS NOT NULL OR MIN(h.key) IS NULL
    FROM subject_themes t JOIN themes h ON h.pk = t.theme_id
    GROUP BY t.theme_id HAVING SUM(t.comments) >= {_FEWEST_COMMENTS}
    ORDER BY SUM(t.comments) DESC, t.theme_id LIMIT {_TOPICS}
""")
_TYPICAL = (
    select(opinions.c.target, opinions.c.expression)
    .join_from(mentions, opinions, opinions.c.pk == mentions.c.opinion_pk)
    .where(among(mentions.c.subject_key, "keys"), mentions.c.theme_pk == bindparam("theme"), mentions.c.step == 0)
    .order_by(func.coalesce(mentions.c.closeness, 0).desc(), mentions.c.opinion_pk)
    .limit(5 * _PHRASES)
)
_PROPOSED = select(*judge_proposals.c["thing", "proposal"]).where(judge_proposals.c.proposal.is_not(None))
_CHOSEN = among(judge_proposals.c.thing, "things")


@dataclass(frozen=True, slots=True)
class Thing:
    id: str
    """`name DIGEST` or `topic ID`, so that no comment's word is stored with a proposal."""
    name: str
    settled: bool
    """Whether a user has declared or named it."""
    phrases: tuple[str, ...] = ()


def names_in_sight(connection: Connection) -> list[Thing]:
    return [
        Thing(f"name {digest_of(key)}", name, declared) for key, name, declared in connection.execute(_LARGEST_NAMES)
    ]


def topics_in_sight(connection: Connection) -> list[Thing]:
    """Each with a few typical phrases."""
    keys = connection.scalars(_LARGEST_NAMES).all()
    found = []
    for pk, name, named in connection.execute(_LARGEST_TOPICS).all():
        typical = connection.execute(_TYPICAL, {"keys": keys, "theme": pk})
        phrases = dict.fromkeys(": ".join(filter(None, row))[:_PHRASE_LENGTH] for row in typical)
        found.append(Thing(f"topic {pk}", name, bool(named), tuple(phrases)[:_PHRASES]))
    return found


def is_new(connection: Connection, things: Collection[str]) -> bool:
    """Whether the judge has yet to see any of these."""
    return len(connection.execute(select(judge_proposals).where(_CHOSEN), {"things": things}).all()) < len(things)


def save_proposals(connection: Connection, proposed: Mapping[str, str | None]) -> None:
    connection.execute(delete(judge_proposals).where(_CHOSEN), {"things": proposed})
    rows = [{"kind": key.partition(" ")[0], "thing": key, "proposal": value} for key, value in proposed.items()]
    connection.execute(insert(judge_proposals), rows)


def open_proposals(connection: Connection) -> tuple[list[tuple[str, str]], list[tuple[int, str, str]]]:
    """Each name with the one that it should join, and each topic's id and name with a better one.

    Those that a user has settled meanwhile are left out.
    """
    proposed: dict[str, str] = dict(connection.execute(_PROPOSED).all())
    names = {each.id: each for each in names_in_sight(connection)}
    joins = [
        (each.name, into.name)
        for each in names.values()
        if not each.settled and (into := names.get(proposed.get(each.id, "")))
    ]
    renamings = [
        (int(each.id.removeprefix("topic ")), each.name, proposed[each.id])
        for each in topics_in_sight(connection)
        if not each.settled and proposed.get(each.id, each.name) != each.name
    ]
    return joins, renamings
