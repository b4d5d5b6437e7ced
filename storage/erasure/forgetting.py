"""Erasing comments by author, thread or age. Each becomes a deletion like any other, so a replay cannot undo it."""

import pickle
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from tempfile import TemporaryFile

from sqlalchemy import Connection, delete, select

from ...core.batches import batched
from ...core.errors import ThreadtoneError
from ..comments.borrowed_names import erase_borrowed_names
from ..comments.judged import erase_displaced
from ..comments.merging import erase
from ..comments.unreadable import erase_unreadable, rivals_among
from ..counts.recount import finish_recount
from ..db.audit_tables import audit_frame, audit_picks
from ..db.database import Database
from ..db.sql import among
from ..db.tables import comments
from .choosing import BATCH, HAS_CONTENT, Batch, Selection, batches, fitting_unreadable, platforms_of
from .kept_totals import Share, keep, shares_of

# The lock keeps two runs from both keeping one comment's totals.
_STILL_THERE = select(*comments.c["pk", "id"]).where(among(comments.c.pk, "pks"), HAS_CONTENT).with_for_update()


@dataclass(frozen=True, slots=True)
class Found:
    comments: Counter[str]
    """How many, by platform."""
    unreadable: set[str]
    """The digests of the unreadable rows."""
    spared: int


def find(db: Database, selection: Selection, on_batch: Callable[[Connection, Batch], None] | None = None) -> Found:
    """What `forget` would erase. By age alone it reads only the comments that are old enough and not yet erased."""
    counts, digests, spared = Counter[str](), set[str](), 0
    with db.snapshot() as connection:
        platforms = platforms_of(connection, selection)
        for batch in batches(db, connection, selection, platforms):
            counts += {batch.platform: len(batch.pks)}
            digests.update(batch.copies)
            spared += len(batch.spared)
            if on_batch:
                on_batch(connection, batch)
        if selection.author and len(counts) > 1:
            raise ThreadtoneError(
                f"{selection.author} has comments on {' and '.join(counts)}, and may be another person on each.\n"
                "Name one with --platform, and run the command for each that you mean."
            )
        # Whoever has that name on another platform is not meant.
        only_on = selection.platform or (None if selection.is_by_age_alone else next(iter(counts), None))
        digests.update(fitting_unreadable(db, connection, selection, platforms, only_on))
    return Found(counts, digests, spared)


def forget(db: Database, selection: Selection, *, keep_totals: bool = False) -> Found:
    """Erase what fits, and say what that was. After a crash, repeat the call. On SQLite, call `clean_files` next."""

    def plan(connection: Connection, batch: Batch) -> None:
        pickle.dump((batch, shares_of(connection, batch.pks) if keep_totals else []), planned)

    if keep_totals:
        finish_recount(db)
    # All is read before anything is erased, since each erasure can change what other comments count for.
    with TemporaryFile() as planned:
        found, end = find(db, selection, plan), planned.tell()
        for digests in batched(found.unreadable, BATCH):
            with db.write() as connection:
                # Age spares labels, and a thread's go with its comments.
                for rival in rivals_among(connection, digests) if selection.author else ():
                    erase_borrowed_names(connection, rival["platform"], [], erase_displaced(connection, rival))
                erase_unreadable(connection, digests)
        planned.seek(0)
        while planned.tell() < end:
            _erase(db, *pickle.load(planned))
            # SQLite has no queue for its lock: a waiting writer tries again ten times a second.
            time.sleep(0.1 * (planned.tell() < end))
    finish_recount(db)
    return found


def _erase(db: Database, batch: Batch, shares: list[Share]) -> None:
    with db.write() as connection:
        # A checked comment that is spared would go on speaking for the many like it that are erased.
        for table in (audit_picks, audit_frame):
            connection.execute(delete(table).where(among(table.c.comment_pk, "pks")), {"pks": batch.spared})
        ids: dict[int, str] = dict(connection.execute(_STILL_THERE, {"pks": batch.pks}).all())
        keep(connection, (share for share in shares if share.comment_pk in ids))
        erase(connection, batch.platform, ids.values())
