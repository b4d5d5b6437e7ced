"""Stored results, read back as the analyses that they were."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, Final

from sqlalchemy import Connection, Row, select

from ...core.analysis import FLAGS, INTENTS, Analysis, Opinion, Span
from ...core.spans import ROLES
from ..counts.model_topics import model_topics
from ..db.sql import among
from ..db.tables import opinions, results

JUDGEMENTS: Final = (*FLAGS, "emotion", "attitude", *INTENTS, "network")

_CURRENT = select(results).where(among(results.c.comment_pk, "pks"), results.c.is_current)
_OPINIONS = select(opinions).where(among(opinions.c.result_pk, "pks")).order_by(opinions.c.pk)


def current_analyses(connection: Connection, comment_pks: Collection[int]) -> dict[int, Analysis]:
    """The current result of each of these comments that has one."""
    rows = connection.execute(_CURRENT, {"pks": comment_pks}).all()
    return dict(zip((row.comment_pk for row in rows), shown_analyses(connection, rows), strict=True))


def shown_analyses(connection: Connection, rows: Collection[Row[Any]]) -> list[Analysis]:
    """As `analyses_of`, for current results, with the model's topic wherever a label gives none."""
    labelled = [row.comment_pk for row in rows if row.source != "model"]
    return analyses_of(connection, rows, model_topics(connection, labelled) if labelled else None)


def analyses_of(
    connection: Connection, rows: Collection[Row[Any]], lent: Mapping[int, Row[Any]] | None = None
) -> list[Analysis]:
    """Turn rows of `results` back into what was stored."""
    found = defaultdict(list)
    for row in connection.execute(_OPINIONS, {"pks": [row.pk for row in rows]}):
        topic = lent[row.pk].topic if row.topic is None and lent and row.pk in lent else row.topic
        found[row.result_pk].append(_opinion(row._asdict() | {"topic": topic}))
    return [
        Analysis(
            **row.named._asdict(),
            opinions=tuple(found[row.pk]),
            evidence=tuple(map(_span, row.evidence or ())),
            **{name: getattr(row, name) for name in JUDGEMENTS},
        )
        for row in rows
    ]


def _span(stored: str) -> Span:
    start, text = stored.split(" ", 1)
    return Span(int(start), int(start) + len(text), text)


def _opinion(row: dict[str, Any]) -> Opinion:
    fields = {name: row[name] for name in ("polarity", "meant", "about", "compared_to", "confidence", "topic")}
    for role in ROLES:
        fields[role] = row[role] and Span(row[f"{role}_start"], row[f"{role}_end"], row[role])
    return Opinion(**fields)
