"""A database of comments, for scripts and notebooks."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .answers.exports.rows import Choice, read_rows
from .answers.searching import Matches, search_comments
from .answers.sql import distinct_names, run_query
from .core.errors import ThreadtoneError
from .core.settings import Settings
from .core.times import period_from
from .pipeline.assembly import step_from
from .pipeline.batch import Tally
from .sources.files.in_memory import rows_in
from .sources.files.options import FileOptions, zone_from
from .sources.files.reader import FileReader
from .storage.comments.lookup import stored_comments
from .storage.counts.recount import time_zone
from .storage.opening import database_from

if TYPE_CHECKING:
    import pyarrow

_log = logging.getLogger("threadtone")


class Database:
    """What `threadtone.connect` returns."""

    def __init__(self, settings: Settings) -> None:
        self._db = database_from(settings)
        self._presets = settings.presets
        self._step = step_from(self._db, settings)

    def add(
        self,
        comments: Any,
        *,
        analyze: bool = True,
        keep: Sequence[str] = (),
        sheets: Sequence[str] = (),
        timezone: str | None = None,
        **reading: Any,
    ) -> Tally:
        """Store and analyse a file, a DataFrame, an Arrow table, or Comments or dictionaries. Safe to repeat.

        The options are the flags of `threadtone analyze`: also `columns`, `tag`, `platform`, `thread`, `encoding`,
        `markup` and `date_order`.
        """
        zone = zone_from(timezone) if timezone else None
        options = FileOptions(
            keep=_listed(keep), sheets=_listed(sheets), timezone=zone, presets=self._presets, **reading
        )
        with closing(FileReader(options, _log.warning)) as reader:
            reader.ledger.stored = partial(stored_comments, self._db)
            if isinstance(comments, str | PathLike):
                items = reader.read(Path(comments).expanduser())
            else:
                name = type(comments).__name__
                items = reader.read(Path(name), rows_in(comments, name))
            tally = sum(self._step.store(items), Tally())
            reader.warn_of_missing_titles()
        if tally.unreadable:
            _log.warning("%d rows are no comments. The table `unreadable` has them, with why.", tally.unreadable)
        return tally + self.analyze() if analyze else tally

    def analyze(self) -> Tally:
        """Analyse all that awaits it, whoever stored it."""
        tally = sum(self._step.catch_up(), Tally())
        if tally.failed:
            _log.warning("The model failed on %d comments. The view `failed_comments` says why.", tally.failed)
        if tally.waiting:
            raise ThreadtoneError(f"{tally.waiting:,} comments stay queued, since their network cannot be loaded.")
        return tally

    def rows(self, source: str, /, **values: Any) -> list[dict[str, Any]]:
        """The rows of a view, by its name, or of one read-only query.

        For a view, `values` are `subject`, `platform`, `since`, `until`, `search` and `saved`, as for `export`.
        For a query, they are the values of its `:name` placeholders.
        """
        if source.isidentifier():
            with read_rows(self._db, self._choice(source, **values)) as rows:
                return [dict(zip(rows.columns, row, strict=True)) for row in rows]
        names, found = self._query(source, values)
        return [dict(zip(names, row, strict=True)) for row in found]

    def arrow(self, source: str, /, **values: Any) -> "pyarrow.Table":
        """The same as `rows`, as an Arrow table."""
        from .answers.exports.arrow import arrow_batches, arrow_table

        if source.isidentifier():
            with read_rows(self._db, self._choice(source, **values)) as rows:
                return arrow_batches(rows).read_all()
        return arrow_table(*self._query(source, values))

    def search(
        self,
        words: str,
        /,
        *,
        subject: str | None = None,
        platform: str | None = None,
        since: Any = None,
        until: Any = None,
        limit: int = 100,
    ) -> Matches:
        """The `total` of the comments that have these words, and the newest of those `comments`."""
        return search_comments(self._db, words, limit, subject, platform, *self._period(since, until))

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<threadtone database {self._db.name}>"

    def _choice(
        self,
        view: str,
        subject: str | None = None,
        platform: str | None = None,
        since: Any = None,
        until: Any = None,
        search: str | None = None,
        saved: str | None = None,
    ) -> Choice:
        return Choice(view, subject, platform, *self._period(since, until), search, saved)

    def _period(self, since: Any, until: Any) -> tuple[datetime | None, datetime | None]:
        with self._db.read() as connection:
            return period_from(since and str(since), until and str(until), time_zone(connection))

    def _query(self, query: str, values: Mapping[str, Any]) -> tuple[list[str], Sequence[Sequence[Any]]]:
        with run_query(self._db, query, values) as result:
            return distinct_names(result.keys()), result.all()


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
