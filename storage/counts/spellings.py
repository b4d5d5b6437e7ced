"""How often each name is spelt each way, and the undeclared subjects that those names make."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import Connection, delete, insert, select

from ...core.names import name_key
from ...core.subjects import Rules
from ..db.bulk import add_rows
from ..db.sql import among
from ..db.subject_tables import spellings, subjects
from .stances import Mention, Stance

_SPELT = select(*spellings.c["key", "name", "mentions"]).where(among(spellings.c.key, "keys"))
_UNDECLARED = among(subjects.c.key, "keys") & ~subjects.c.declared
_NAMES = select(*subjects.c["key", "name"]).where(_UNDECLARED)
_FORGET = delete(subjects).where(_UNDECLARED)
_INSERT = insert(subjects)


def count_spellings(
    connection: Connection, rules: Rules, gone: Iterable[Mention | Stance], come: Iterable[Mention | Stance]
) -> None:
    counts = Counter(_spelt(come))
    counts.subtract(_spelt(gone))
    if rows := [(key, name, rules.subject_of(key), count) for (key, name), count in counts.items() if count]:
        add_rows(connection, spellings, rows, ("mentions",))
        name_undeclared(connection, rules, {key for key, *_ in rows})


def name_undeclared(connection: Connection, rules: Rules, keys: Collection[str]) -> None:
    """Give each of these keys that no declared subject takes a subject of its own, named by its commonest spelling."""
    loose = [key for key in keys if key not in rules.declared and rules.subject_of(key) == key]
    spelt = connection.execute(_SPELT, {"keys": loose}).all()
    rarest_first = sorted(spelt, key=lambda row: (-row.mentions, len(row.name), row.name), reverse=True)
    wanted = {key: name for key, name, _ in rarest_first}
    stored = {row.key: row.name for row in connection.execute(_NAMES, {"keys": keys})}
    if wrong := [key for key in stored if stored[key] != wanted.get(key)]:
        connection.execute(_FORGET, {"keys": wrong})
    if missing := [key for key in wanted if stored.get(key) != wanted[key]]:
        connection.execute(
            _INSERT, [{"key": key, "name": wanted[key], "family": key, "declared": False} for key in missing]
        )


def _spelt(rows: Iterable[Mention | Stance]) -> Iterator[tuple[str, str]]:
    for row in rows:
        if isinstance(row, Stance):
            names = [(row.spelling and name_key(row.spelling), row.spelling)]
        else:
            names = [(row.about_key, row.about), (row.compared_to_key, row.compared_to)] if row.step == 0 else []
        yield from ((key, name) for key, name in names if key and name)
