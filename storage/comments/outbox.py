"""Marks for the output topic. A mark's `pk` is the `sequence` of its message."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

from sqlalchemy import BigInteger, Connection, Text, bindparam, case, cast, delete, func, insert, select, update

from ...core.analysis import Analysis
from ...core.batches import batched
from ..db.database import Database
from ..db.locks import before_commit
from ..db.schema import read_meta
from ..db.sql import among
from ..db.tables import comments, meta, outbox, results
from .analyses import analyses_of

# The last sequence given out. Until a worker has started the output, it is absent and nothing is marked.
_SEQUENCE: Final = "output_sequence"
_LAST, _NOW = cast(meta.c.value, BigInteger), bindparam("now", type_=BigInteger)
_TAKE_NUMBERS = (
    update(meta)
    .where(meta.c.name == _SEQUENCE)
    .values(value=cast(case((_LAST > _NOW, _LAST), else_=_NOW) + bindparam("count", type_=BigInteger), Text))
    .returning(meta.c.value)
)
_UNMARK = delete(outbox).where(among(outbox.c.comment_pk, "pks"))
_NUMBER = bindparam("after", type_=BigInteger) + func.row_number().over(order_by=comments.c.pk)
_MARK = insert(outbox).from_select(
    ["pk", "comment_pk"], select(_NUMBER, comments.c.pk).where(among(comments.c.pk, "pks"))
)
_BYTES = func.length(comments.c.text) + func.coalesce(func.length(cast(comments.c.extra, Text)), 0)
_WEIGHT = select(_BYTES).where(comments.c.pk == outbox.c.comment_pk).scalar_subquery().label("weight")
_OLDEST = select(outbox.c.comment_pk, outbox.c.pk, _WEIGHT).order_by(outbox.c.pk).limit(bindparam("size"))
_COMMENTS = select(comments).where(among(comments.c.pk, "pks"))
_RESULTS = select(results).where(among(results.c.comment_pk, "pks"), results.c.is_current)
# A mark that is locked is being replaced.
_UNLOCKED = select(outbox.c.pk).where(among(outbox.c.pk, "pks")).with_for_update(skip_locked=True).correlate(None)
_SENT = delete(outbox).where(outbox.c.pk.in_(_UNLOCKED))


@dataclass(frozen=True, slots=True)
class Change:
    """A comment as it is now. A later change of it has a higher `sequence`. A deleted one has no analysis."""

    sequence: int
    comment: Mapping[str, Any]
    made_by: str | None
    analysis: Analysis | None


def start_output(db: Database, *, keep_marks: bool) -> None:
    """From now on, changes are marked. The first call drops marks from before, unless told to keep them."""
    with db.write() as connection:
        if read_meta(connection, _SEQUENCE) is None:
            connection.execute(insert(meta).values(name=_SEQUENCE, value="0"))
            if not keep_marks:
                connection.execute(delete(outbox))


def mark_for_output(connection: Connection, pks: Collection[int]) -> None:
    """Call in the transaction that changes these comments' current results, so that both happen or neither."""
    if pks and read_meta(connection, _SEQUENCE) is not None:
        connection.execute(_UNMARK, {"pks": pks})
        before_commit(connection, _mark, pks)


def _mark(connection: Connection, pks: Collection[int]) -> None:
    # A restore takes the counter back, but not the clock. In microseconds, it stays exact as a JSON number.
    last = connection.execute(_TAKE_NUMBERS, {"now": time.time_ns() // 1_000, "count": len(pks)}).scalar_one()
    connection.execute(_MARK, {"pks": pks, "after": int(last) - len(pks)})


def drain_outbox(db: Database, send: Callable[[Sequence[Change]], None], size: int) -> bool:
    """Hand a batch of the oldest changes to `send`, and clear their marks only if it returns. True if more wait.

    On PostgreSQL one process sends at a time, and the others return False. No writer waits for `send`.
    """
    # Without its snapshot, an edit between two queries would pair a text with the spans of another.
    with db.turn("outbox") as connection:
        if connection is None:
            return False
        oldest = connection.execute(_OLDEST, {"size": size + 1}).all()
        marks = {row.comment_pk: row.pk for row in next(batched(oldest, size, lambda row: row.weight), ())}
        if marks:
            send(_changes(connection, marks))
            db.write_beside(lambda writer: writer.execute(_SENT, {"pks": marks.values()}))
    return len(marks) < len(oldest)


def _changes(connection: Connection, marks: Mapping[int, int]) -> list[Change]:
    rows = connection.execute(_RESULTS, {"pks": marks}).all()
    current = {
        row.comment_pk: (row.made_by, analysis)
        for row, analysis in zip(rows, analyses_of(connection, rows), strict=True)
    }
    # A comment that was edited since its mark has no result yet, and will be marked again with the next.
    return [
        Change(marks[row.pk], row._asdict(), *current.get(row.pk, (None, None)))
        for row in connection.execute(_COMMENTS, {"pks": marks})
        if row.deleted or row.pk in current
    ]
