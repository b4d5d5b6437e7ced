"""The index of the words in the comments, and the condition that searches it.

On PostgreSQL it is a GIN index on `comments`, which the server keeps up. SQLite's is in `postings`, and must be told
of each change.
"""

from collections.abc import Collection
from typing import Any, Final
from weakref import finalize

import numpy as np
from sqlalchemy import ColumnElement, Connection, Text, and_, bindparam, case, cast, func, literal, or_, select
from sqlalchemy.dialects.postgresql import TSQUERY

from ...core.search import Search, Term
from ..db import postings
from ..db.sql import among
from ..db.tables import comments

MOST_LISTED = 20_000
_TEXTS: Final = (
    select(*comments.c["pk", "text", "words"]).where(among(comments.c.pk, "pks"), comments.c.text != "").order_by("pk")
)


class Hits:
    """The comments that a search finds, for one transaction."""

    def __init__(self, connection: Connection, search: Search) -> None:
        self._connection, self._search = connection, search
        self._fits = postings.fitting(connection, search) if connection.dialect.name == "sqlite" else None
        self.number = None if self._fits is None or not search.wanted else int(np.count_nonzero(self._fits))
        """With those that are not analysed yet. None if the index cannot tell by itself."""
        self.left_out = None if self._fits is None or search.wanted else int(np.count_nonzero(~self._fits))
        """The same for those that it does not find, if it has only unwanted words."""
        self.are_few = self.number is not None and self.number <= MOST_LISTED
        """Whether a query had best start from them. PostgreSQL's planner can tell for itself."""
        if self._fits is None:
            # With less room, the server notes only the page of a match, and must then read the words of all on it.
            connection.exec_driver_sql("SET LOCAL work_mem = '128MB'")

    def hold(self, pk: ColumnElement[Any]) -> ColumnElement[bool]:
        """True of a column of comments' `pk`s where it is among them, and of a tombstone's if no word is wanted."""
        if self._fits is None:
            return self._on_postgresql(pk)
        if self.are_few:
            return among(pk, np.flatnonzero(self._fits).tolist())
        # SQLAlchemy's cache of statements keeps the first values of each, and these are a byte for every comment.
        lent = [self._fits.data]
        finalize(self._connection, lent.clear)
        return func.substr(bindparam(None, callable_=lambda: lent[0]), pk + 1, 1) == b"\1"

    def _on_postgresql(self, pk: ColumnElement[Any]) -> ColumnElement[bool]:
        search, other = self._search, comments.alias()
        conditions: list[ColumnElement[bool]] = []
        if search.wanted:
            fits = and_(*(or_(*(_has(other, term) for term in group)) for group in search.wanted))
            conditions.append(pk.in_(select(other.c.pk).where(fits)))
        if search.unwanted:
            spoilt = or_(*(_has(other, term) for term in search.unwanted))
            conditions.append(~select(other.c.pk).where(other.c.pk == pk, spoilt).exists())
        return and_(*conditions)


def index(connection: Connection, pks: Collection[int]) -> None:
    """Call once these comments have their new texts."""
    if pks and connection.dialect.name == "sqlite":
        postings.add(connection, connection.execute(_TEXTS, {"pks": pks}))


def unindex(connection: Connection, pks: Collection[int]) -> None:
    """Call while these comments still have their old texts."""
    if pks and connection.dialect.name == "sqlite":
        postings.remove(connection, connection.execute(_TEXTS, {"pks": pks}))


def _has(source: Any, term: Term) -> ColumnElement[bool]:
    """The index knows which words a comment has, and the text says whether they follow each other.

    A `tsvector` could keep their places too, but only the first 16,383, and it would have to be stored.
    """
    query = " & ".join(f"'{word}'" for word in term.words) + ":*" * term.is_prefix
    has = func.threadtone_words(source.c.text, source.c.words).bool_op("@@")(cast(literal(query, Text), TSQUERY))
    if len(term.words) == 1:
        return has
    plain = "(?:^|[^a-z0-9])" + "[^a-z0-9]+".join(term.words) + "(?:$|[^a-z0-9])" * (not term.is_prefix)
    stored = f" {' '.join(term.words)}{' ' * (not term.is_prefix)}"
    return has & case(
        (source.c.words.is_(None), source.c.text.collate("C").bool_op("~*")(plain)),
        else_=func.strpos(" " + source.c.words + " ", stored) > 0,
    )
