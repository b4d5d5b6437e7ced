"""The model's topics for the opinions of a label, which need not give any."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, func, select

from ..db.sql import among
from ..db.tables import opinions, results

_theirs, _model = opinions.alias("theirs"), results.alias("model")
_OVERLAPPING = (
    select(opinions.c.pk, *_theirs.c["topic", "topic_code"])
    .join_from(results, opinions)
    .join(_model, (_model.c.comment_pk == results.c.comment_pk) & (_model.c.source == "model"))
    .join(_theirs, _theirs.c.result_pk == _model.c.pk)
    .where(among(results.c.comment_pk, "pks"), results.c.is_current, results.c.source != "model")
    .where(
        _theirs.c.expression_start < opinions.c.expression_end, opinions.c.expression_start < _theirs.c.expression_end
    )
    .order_by(
        _theirs.c.target_start.is_not_distinct_from(opinions.c.target_start),
        -func.abs(_theirs.c.expression_start - opinions.c.expression_start),
        -_theirs.c.pk,
    )
)


def model_topics(connection: Connection, comment_pks: Collection[int]) -> dict[int, Row[Any]]:
    """For each opinion of these comments' current labels, the `topic` and `topic_code` of the model's that it overlaps.

    Of several, the one with the same target is taken, and then the nearest.
    """
    return {row.pk: row for row in connection.execute(_OVERLAPPING, {"pks": comment_pks})}
