"""The subjects that a request, a question or a problem counts for."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, select

from ...core.analysis import INTENTS
from ...core.flags import is_raised
from ...core.subjects import Rules
from ..db.bulk import insert_rows
from ..db.sql import among
from ..db.subject_tables import UNATTRIBUTED, intents
from ..db.tables import result_names, results
from .stances import Stance

_CURRENT = among(results.c.comment_pk, "pks") & results.c.is_current
_JUDGED = select(*results.c["comment_pk", "network", *INTENTS]).where(_CURRENT)
_NAMED = (
    select(results.c.comment_pk, result_names.c.name_key).join(result_names).where(_CURRENT, ~result_names.c.is_noun)
)
_DROP = delete(intents).where(among(intents.c.comment_pk, "pks"))


def file_intents(connection: Connection, pks: Collection[int], rules: Rules, stances: Iterable[Stance]) -> None:
    """Under those that the comment takes a stance on, and those that it only names, as most questions do."""
    connection.execute(_DROP, {"pks": pks})
    raised = {
        row.comment_pk: found
        for row in connection.execute(_JUDGED, {"pks": pks})
        if (found := [intent for intent in INTENTS if is_raised(intent, getattr(row, intent), row.network)])
    }
    if not raised:
        return
    keys = defaultdict[int, set[str]](set)
    for stance in stances:
        keys[stance.comment_pk].add(stance.subject_key)
    for pk, name_key in connection.execute(_NAMED, {"pks": raised}).all():
        keys[pk].update(rules.lineage(rules.subject_of(name_key)))
    rows = [(pk, key, intent) for pk in raised for key in keys[pk] - {UNATTRIBUTED} for intent in raised[pk]]
    insert_rows(connection, intents, rows)
