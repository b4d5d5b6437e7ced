"""The index of the words in the comments, and the condition that searches it.

On PostgreSQL it is a GIN index on `comments`, which the server keeps up. On SQLite it is the FTS5 table `word_index`,
which holds no text, and must be told of each change.
"""

from collections.abc import Collection, Iterable
from typing import Any, Final

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Text,
    and_,
    case,
    cast,
    column,
    func,
    literal,
    or_,
    select,
    table,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from ...core.search import Search, Term
from ...core.words import plain_words
from ..db.sql import among
from ..db.tables import comments

SMALL_INDEX = 10_000
"""Up to this many comments, making SQLite's index anew is quick enough to do at each deletion."""
_FETCHED: Final = 200
_FTS = table("word_index", column("rowid"), column("words"))
# FTS5 takes rows fastest in this order.
_TEXTS = select(*comments.c["pk", "text", "words"]).where(comments.c.text != "").order_by(comments.c.pk)
_CHOSEN = _TEXTS.where(among(comments.c.pk, "pks"))


def matching(connection: Connection, search: Search, pk: ColumnElement[Any] = comments.c.pk) -> ColumnElement[bool]:
    """True of the comments that fit, for this transaction. Give `pk` if the query does not read `comments` itself."""
    fits: ColumnElement[bool]
    if connection.dialect.name == "sqlite":
        if search.wanted:
            query = " AND ".join(map(_fts_any, search.wanted))
            return pk.in_(_fts_rows(f"({query}) NOT {_fts_any(search.unwanted)}" if search.unwanted else query))
        fits = ~comments.c.deleted & comments.c.pk.not_in(_fts_rows(_fts_any(search.unwanted)))
    else:
        # With less room, the server notes only the page of a match, and must then read the words of all on that page.
        connection.exec_driver_sql("SET LOCAL work_mem = '128MB'")
        wanted = (or_(*(_has(comments, term) for term in group)) for group in search.wanted)
        fits = and_(*wanted) if search.wanted else ~comments.c.deleted
        if search.unwanted:
            other = comments.alias()
            spoilt = or_(*(_has(other, term) for term in search.unwanted))
            fits &= ~select(other.c.pk).where(other.c.pk == comments.c.pk, spoilt).exists()
    return fits if pk is comments.c.pk else pk.in_(select(comments.c.pk).where(fits).correlate(None))


def index(connection: Connection, pks: Collection[int]) -> None:
    """Call once these comments have their new texts."""
    _feed(connection, "INSERT INTO word_index (rowid, words) VALUES (?, ?)", pks)


def unindex(connection: Connection, pks: Collection[int]) -> None:
    """Call while these comments still have their old texts."""
    _feed(connection, "INSERT INTO word_index (word_index, rowid, words) VALUES ('delete', ?, ?)", pks)


def reindex(connection: Connection) -> None:
    """Make SQLite's index anew. Until then it keeps the words of erased texts, with a note that they are gone.

    FTS5's `optimize` does not always drop those, and its `secure-delete` needs SQLite 3.42.
    """
    connection.exec_driver_sql("INSERT INTO word_index (word_index) VALUES ('delete-all')")
    _feed(connection, "INSERT INTO word_index (rowid, words) VALUES (?, ?)", None)


def reindex_if_small(connection: Connection) -> None:
    if connection.dialect.name == "sqlite" and connection.scalars(select(func.max(comments.c.pk))).one() <= SMALL_INDEX:
        reindex(connection)


def _feed(connection: Connection, statement: str, pks: Collection[int] | None) -> None:
    if connection.dialect.name == "sqlite" and (pks is None or pks):
        for rows in connection.execute(_TEXTS if pks is None else _CHOSEN, {"pks": pks}).partitions(_FETCHED):
            # The tokenizer splits ASCII just as `plain_words` does, and faster.
            fed = [(pk, words or (text if text.isascii() else plain_words(text))) for pk, text, words in rows]
            connection.exec_driver_sql(statement, fed)


def _fts_any(terms: Iterable[Term]) -> str:
    return "({})".format(" OR ".join(f'"{" ".join(term.words)}"{"*" * term.is_prefix}' for term in terms))


def _fts_rows(query: str) -> Select[Any]:
    return select(_FTS.c.rowid).where(_FTS.c.words.bool_op("MATCH")(query))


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
