"""How often the opinions and stances spell each name each way."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from sqlalchemy import Connection, bindparam, update

from ...core.names import name_key
from ...core.subjects import Rules
from ..db.bulk import add_rows
from ..db.subject_tables import spellings
from .stances import Mention, Stance

_REFILE = update(spellings).where(spellings.c.key == bindparam("moved")).values(subject_key=bindparam("to"))


def count_spellings(
    connection: Connection, rules: Rules, gone: Iterable[Mention | Stance], come: Iterable[Mention | Stance]
) -> None:
    counts = Counter(_spelt(come))
    counts.subtract(_spelt(gone))
    rows = [(key, name, rules.subject_of(key), count) for (key, name), count in counts.items() if count]
    add_rows(connection, {spellings: rows})


def refile_spellings(connection: Connection, rules: Rules, keys: Collection[str]) -> None:
    if keys:
        connection.execute(_REFILE, [{"moved": key, "to": rules.subject_of(key)} for key in keys])


def _spelt(rows: Iterable[Mention | Stance]) -> Iterator[tuple[str, str]]:
    for row in rows:
        if isinstance(row, Stance):
            names = [(row.spelling and name_key(row.spelling), row.spelling)]
        else:
            names = [(row.about_key, row.about), (row.compared_to_key, row.compared_to)] if row.step == 0 else []
        yield from ((key, name) for key, name in names if key and name)
