"""The opinions of the themes that users named in release 0.1. They stay members, and draw their like in."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, func, select

from ...core.topic_keys import wording_key
from ...core.topic_rules import AddedTopic, Match
from ..db.sql import among
from ..db.tables import comments
from ..db.theme_tables import IS_EXAMPLE, theme_members, themes

_members = theme_members.c
_OF_COMMENTS = select(theme_members).where(among(_members.comment_pk, "pks")).order_by(_members.pk)
_WORDED = (
    select(_members.wording_key, _members.theme_pk, closeness := func.max(_members.closeness))
    .where(among(_members.wording_key, "keys"))
    .group_by(_members.wording_key, _members.theme_pk)
    .order_by(closeness, _members.theme_pk)
)
_EXAMPLES = select(themes.c.label, *_members["theme_pk", "code", "meant"]).join(themes).where(IS_EXAMPLE)
_STILL_SAID = exists().where(
    comments.c.pk == _members.comment_pk,
    func.substr(comments.c.text, _members.expression_start + 1, func.length(_members.expression))
    == _members.expression,
)
_DROP = delete(theme_members).where(among(_members.comment_pk, "pks"), ~_STILL_SAID).returning(_members.theme_pk)


def member_examples(connection: Connection) -> list[AddedTopic]:
    """Such a theme had one side, and its name may suit no other."""
    rows = connection.execute(_EXAMPLES)
    return [AddedTopic(label, pk, (), (code,), meant) for label, pk, code, meant in rows if code]


def as_members(connection: Connection, opinions: Sequence[Row[Any]]) -> dict[int, Match]:
    """Those of the opinions that stand where a member stood and take its side, or else have a member's wording."""
    keys = {each.pk: wording_key(each.meant, each.expression, each.target, each.about) for each in opinions}
    worded = {key: Match(*match) for key, *match in connection.execute(_WORDED, {"keys": set(keys.values())})}
    found = {pk: worded[key] for pk, key in keys.items() if key in worded}
    members = defaultdict(list)
    for member in connection.execute(_OF_COMMENTS, {"pks": {each.comment_pk for each in opinions}}):
        members[member.comment_pk].append(member)
    for each in opinions:
        there = [m for m in members[each.comment_pk] if overlaps(m, each.expression_start, each.expression_end)]
        if there := [m for m in there if m.meant == each.meant]:
            member = max(there, key=lambda m: (m.pk == each.pk, m.wording_key == keys[each.pk]))
            found[each.pk] = Match(member.theme_pk, member.closeness)
    return found


def overlaps(member: Row[Any], start: int, end: int) -> bool:
    return bool(member.expression_start < end and start < member.expression_start + len(member.expression))


def drop_members(connection: Connection, comment_pks: Collection[int]) -> set[int]:
    """Forget the members whose words these comments no longer have. Gives their themes."""
    return set(connection.scalars(_DROP, {"pks": comment_pks}))
