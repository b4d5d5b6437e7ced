"""How often the opinions and stances spell each name each way."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from sqlalchemy import Connection, Table, bindparam, select, update

from ...core.names import name_key
from ...core.subjects import Rules
from ..db.bulk import Rows
from ..db.sql import among
from ..db.subject_tables import spellings
from .stances import Mention, Stance

_FILED = select(*spellings.c["key", "subject_key"]).where(among(spellings.c.key, "keys")).distinct()
_REFILE = update(spellings).where(spellings.c.key == bindparam("moved")).values(subject_key=bindparam("to"))


def count_spellings(
    rules: Rules, gone: Iterable[Mention | Stance], come: Iterable[Mention | Stance]
) -> dict[Table, Rows]:
    """What to add. A row that falls is there already, and keeps its subject."""
    counts = Counter(_spelt(come))
    counts.subtract(_spelt(gone))
    return {spellings: [(*name, rules.subject_of(name[0]) if n > 0 else "", n) for name, n in counts.items() if n]}


def refile_spellings(connection: Connection, subjects: Mapping[str, str]) -> None:
    """`subjects` has the subject of each name's key."""
    filed = connection.execute(_FILED, {"keys": subjects}).all()
    if moved := [{"moved": key, "to": subjects[key]} for key, was in filed if was != subjects[key]]:
        connection.execute(_REFILE, moved)


def _spelt(rows: Iterable[Mention | Stance]) -> Iterator[tuple[str, str]]:
    for row in rows:
        if isinstance(row, Stance):
            names = [(row.spelling and name_key(row.spelling), row.spelling)]
        else:
            names = [(row.about_key, row.about), (row.compared_to_key, row.compared_to)] if row.step == 0 else []
        yield from ((key, name) for key, name in names if key and name)
