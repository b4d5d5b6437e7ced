"""The subjects that a request, a question or a problem counts for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from ...core.analysis import INTENTS
from ...core.flags import is_raised
from ...core.names import name_key
from ...core.subjects import Rules
from ..db.subject_tables import UNATTRIBUTED, intents
from .facts import Facts
from .replacing import replace_rows, stored_rows
from .stances import Stance


def raised_intents(comment: Facts) -> list[str]:
    return [each for each in INTENTS if is_raised(each, getattr(comment, each), comment.network)]


def file_intents(connection: Connection, facts: Mapping[int, Facts], rules: Rules, stances: Iterable[Stance]) -> None:
    """Under those that the comment takes a stance on, and those that it only names, as most questions do."""
    keys = defaultdict[int, set[str]](set)
    for stance in stances:
        keys[stance.comment_pk].add(stance.subject_key)
    rows = []
    for pk, comment in facts.items():
        if raised := raised_intents(comment):
            keys[pk].update(*(rules.lineage(rules.subject_of(name_key(name))) for name in comment.named.names))
            rows += [(pk, key, intent) for key in keys[pk] - {UNATTRIBUTED} for intent in raised]
    replace_rows(connection, intents, stored_rows(connection, intents, facts), set(rows))
