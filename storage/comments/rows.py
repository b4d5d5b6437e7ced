"""A comment as a row of `comments`.

A removed comment's row is a tombstone's, so that no reader can show it by mistake. What a deletion would have erased
waits in `withheld`.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from operator import add
from typing import Any

from sqlalchemy import Connection, Text, bindparam, cast, func, select

from ...core.batches import batched
from ...core.copies import APART, APART_LENGTH, ERASED, Copy
from ..db.sql import among
from ..db.tables import IS_APART, comments

NAMED = (comments.c.platform == bindparam("platform")) & among(comments.c.id, "ids")

_LENGTHS = (func.coalesce(func.length(cast(comments.c[name], Text)), 0) for name in (*ERASED, "withheld"))
_SIZES = select(comments.c.pk, reduce(add, _LENGTHS)).where(NAMED)
_COPIES = select(*(column for column in comments.c if column.name not in ("thread", "stored_at", "words"))).where(
    among(comments.c.pk, "pks")
)
_APART = select(comments.c.id).where(
    comments.c.platform == bindparam("platform"),
    IS_APART,
    among(func.substr(comments.c.id, 1, func.length(comments.c.id) - APART_LENGTH, type_=Text), "ids"),
)


def row_of(copy: Copy) -> dict[str, Any]:
    if not copy["removed"]:
        return copy | {"withheld": None}
    return copy | ERASED | {"deleted": True, "withheld": {name: copy[name] for name in ERASED}}


def stored_copies(connection: Connection, platform: str, ids: Collection[str]) -> Iterator[dict[int, Copy]]:
    """The stored comments with these ids, by `pk`, in batches that are bounded in bytes."""
    sizes = dict(connection.execute(_SIZES, {"platform": platform, "ids": ids}).all()) if ids else {}
    for pks in batched(sizes, len(sizes), sizes.__getitem__):
        copies = {}
        for row in connection.execute(_COPIES, {"pks": pks}):
            copy = row._asdict()
            pk, withheld = copy.pop("pk"), copy.pop("withheld")
            copies[pk] = copy if withheld is None else copy | withheld | {"deleted": False}
        yield copies


def kept_apart(connection: Connection, platform: str, ids: Collection[str]) -> dict[str, str]:
    """The comments that came with one of these ids and were given another: each one's first id, by its new one."""
    found: Iterable[str] = connection.scalars(_APART, {"platform": platform, "ids": ids}) if ids else []
    return {id_: APART.sub("", id_) for id_ in found if APART.search(id_)}
