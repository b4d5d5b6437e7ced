"""The stored families, and the subject that each name is counted for."""

from collections.abc import Collection, Iterable
from typing import Final, NamedTuple

from sqlalchemy import Connection, delete, insert, select, union

from ...core.families import Name
from ...core.subjects import NO_SUBJECT, Filed, Rules
from ..db.bulk import insert_rows
from ..db.family_tables import families
from ..db.sql import among
from ..db.subject_tables import subjects

_CHOSEN = among(families.c.key, "keys")
_ROWS = select(families).where(_CHOSEN)
_REPLACING: Final = "ON CONFLICT (key) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in families.c.keys()[1:]
)
_BELOW = union(*(select(families.c.key).where(among(column, "keys")) for column in families.c["head", "maker"]))
_MEMBERS = select(*families.c["key", "subject_key"]).where(among(families.c.subject_key, "keys"))
_UNDECLARED = among(subjects.c.key, "keys") & ~subjects.c.declared
_NAMED = select(*subjects.c["key", "name"]).where(_UNDECLARED)

Moves = dict[str, str]
"""The keys of the names whose comments need a recount, each with the subject that it had."""


class Member(NamedTuple):
    """A row of `families`."""

    name: Name
    head: str | None
    filed: Filed

    @property
    def above(self) -> list[str]:
        return [key for key in (self.head, self.name.maker) if key]

    @classmethod
    def of(cls, row: Iterable[object]) -> "Member":
        *name, head, subject_key, maker_key = row
        return cls(Name._make(name), head, Filed(subject_key, maker_key))  # type: ignore[arg-type]


class Families:
    """The rows that one transaction has asked for."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._members: dict[str, Member | None] = {}

    def load(self, keys: Collection[str]) -> dict[str, Member]:
        """Those of these names that are in use."""
        if missing := [key for key in keys if key not in self._members]:
            self._members |= dict.fromkeys(missing)
            self._members |= {row[0]: Member.of(row) for row in self._connection.execute(_ROWS, {"keys": missing})}
        return {key: member for key in keys if (member := self._members[key])}

    def load_with_subjects(self, keys: Collection[str]) -> None:
        self.load({each.filed.subject_key for each in self.load(keys).values()})

    def get(self, key: str) -> Member | None:
        return self._members[key] if key in self._members else self.load([key]).get(key)

    def filed(self, key: str) -> Filed | None:
        return member.filed if (member := self.get(key)) else None

    def save(self, members: Collection[Member]) -> None:
        insert_rows(self._connection, families, [(*each.name, each.head, *each.filed) for each in members], _REPLACING)
        self._members |= {each.name.key: each for each in members}

    def drop(self, keys: Collection[str]) -> None:
        if keys:
            self._connection.execute(delete(families).where(_CHOSEN), {"keys": keys})
            self._members |= dict.fromkeys(keys)


def refile(connection: Connection, stored: Families, rules: Rules, keys: Collection[str]) -> Moves:
    """File these names anew, and those below them."""
    moved: Moves = {}
    seen, remade = set(keys), set(keys) - stored.load(keys).keys()
    while keys:
        members = stored.load(keys)
        above = set(members)
        while further := {key for each in stored.load(above).values() for key in each.above} - above:
            above |= further
        filed = {key: _file(stored, rules, each) for key, each in members.items()}
        changed = {key: each.filed.subject_key for key, each in members.items() if each.filed != filed[key]}
        stored.save([members[key]._replace(filed=filed[key]) for key in changed])
        went = {key: was for key, was in changed.items() if was != filed[key].subject_key}
        moved = went | moved
        remade.update(key for key in changed if filed[key].subject_key == key)
        keys = connection.scalars(_BELOW, {"keys": went}).all() if went else ()
    _name_undeclared(connection, stored, rules, seen | moved.keys())
    # A subject with another maker has other rivals.
    return (dict(connection.execute(_MEMBERS, {"keys": remade}).all()) if remade else {}) | moved


def _file(stored: Families, rules: Rules, member: Member) -> Filed:
    maker = member.name.maker
    return Filed(_subject_of(stored, rules, member.name.key), maker and _subject_of(stored, rules, maker))


def _subject_of(stored: Families, rules: Rules, key: str) -> str:
    """That of the name's head, unless a user has said otherwise. Of names that head each other, the longest leads."""

    def own(key: str) -> str:
        return NO_SUBJECT if (member := stored.get(key)) and member.name.is_noun else key

    path = [key]
    while (subject := rules.taker(path[-1])) is None:
        head = member.head if (member := stored.get(path[-1])) else None
        if head is None or head in path:
            root = max(path[path.index(head or path[-1]) :], key=lambda key: (len(key), key))
            path, subject = path[: path.index(root) + 1], own(root)
            break
        path.append(head)
    for below in reversed(path[:-1]):
        if rules.refuses(subject, below):
            subject = own(below)
    return subject


def _name_undeclared(connection: Connection, stored: Families, rules: Rules, keys: Collection[str]) -> None:
    """A family that no declared subject takes is a subject, named by the commonest spelling of the name at its top."""
    tops = (each.name for key, each in stored.load(keys).items() if each.filed.subject_key == key)
    wanted = {name.key: name.spelling for name in tops if name.key not in rules.declared}
    named = {row.key: row.name for row in connection.execute(_NAMED, {"keys": keys})}
    if wrong := [key for key in named if named[key] != wanted.get(key)]:
        connection.execute(delete(subjects).where(_UNDECLARED), {"keys": wrong})
    if missing := [key for key in wanted if named.get(key) != wanted[key]]:
        rows = [{"key": key, "name": wanted[key], "family": key, "declared": False} for key in missing]
        connection.execute(insert(subjects), rows)
