"""Names that come from comments. The judge's tables hold only their digests, so that an erasure leaves none behind."""

from collections.abc import Collection
from hashlib import blake2b
from itertools import islice

from sqlalchemy import Connection, func, select

from ..db.subject_tables import subjects, tally_subjects

_LARGEST_FIRST = (
    select(*subjects.c["key", "name"])
    .outerjoin(tally_subjects, tally_subjects.c.subject_key == subjects.c.key)
    .order_by(func.coalesce(tally_subjects.c.comments, 0).desc())
)


def digest_of(key: str) -> str:
    return blake2b(key.encode(), digest_size=8).hexdigest()


def names_behind(connection: Connection, digests: Collection[str]) -> list[str]:
    """Of the subjects that are still there."""
    rows = connection.execute(_LARGEST_FIRST).all() if digests else ()
    return list(islice((name for key, name in rows if digest_of(key) in digests), len(digests)))
