"""The names and the common nouns that come with a result."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, select

from ...core.analysis import Analysis
from ...core.comments import storable
from ...core.names import name_key
from ..db.bulk import insert_rows
from ..db.sql import among
from ..db.tables import result_names

_OF_RESULTS = (
    select(*result_names.c["result_pk", "name", "is_noun"])
    .where(among(result_names.c.result_pk, "pks"))
    .order_by(result_names.c.place)
)


def save_names(connection: Connection, analyses: Mapping[int, Analysis]) -> None:
    """`analyses` are by their results' `pk`."""
    rows = [
        (pk, place, name, name_key(name), place >= len(analysis.names))
        for pk, analysis in analyses.items()
        for place, name in enumerate(map(storable, analysis.names + analysis.nouns))
    ]
    insert_rows(connection, result_names, rows)


def names_of(connection: Connection, result_pks: Collection[int]) -> dict[tuple[int, bool], tuple[str, ...]]:
    """By each result's `pk`, and by whether they are nouns."""
    found: dict[tuple[int, bool], tuple[str, ...]] = defaultdict(tuple)
    for pk, name, is_noun in connection.execute(_OF_RESULTS, {"pks": result_pks}):
        found[pk, is_noun] += (name,)
    return found
