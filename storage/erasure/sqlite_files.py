"""Clearing erased text out of SQLite's files: out of its log and the gaps in its pages."""

import time
from collections.abc import Callable
from typing import Final

from ...core.errors import ThreadtoneError
from ..db.database import Database

PATIENCE_SECONDS = 30.0
# A checkpoint holds the write lock for as long as it waits for readers, so each try is short.
_TRY_MILLISECONDS: Final = 50
_PAUSE_SECONDS: Final = 0.25


def clean_files(db: Database, on_wait: Callable[[], None]) -> None:
    """Return once the files hold nothing that was erased, or raise. `on_wait` is called if a reader is in the way."""
    if db.engine.dialect.name != "sqlite":
        return
    # Behind a reader that never ends, the rewrite would only fill the log.
    _empty_log(db, on_wait)
    with db.read() as connection:
        # `secure_delete` misses the copies that a row leaves behind when pages are split or merged.
        connection.exec_driver_sql("VACUUM")
    _empty_log(db, on_wait)


def _empty_log(db: Database, on_wait: Callable[[], None]) -> None:
    began, has_told = time.monotonic(), False
    with db.read() as connection:
        connection.detach()
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_TRY_MILLISECONDS}")
        while True:
            # The first copies all that it can with no lock, which leaves the second little to do.
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                return
            waited = time.monotonic() - began
            if waited > PATIENCE_SECONDS:
                raise ThreadtoneError(
                    "The comments are gone from the tables, but their text is still in the database's files, because "
                    "another program is in the middle of a query or a transaction.\n"
                    "Let it finish or close it, and run this command again."
                )
            if waited > 1 and not has_told:
                on_wait()
                has_told = True
            time.sleep(_PAUSE_SECONDS)
