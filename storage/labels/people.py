"""The names that people sign their labels with."""

import unicodedata

from sqlalchemy import Connection, select

from ..comments.judged import BLIND
from ..comments.results import PERSON
from ..db.audit_tables import stance_labels
from ..db.learning_tables import labels
from ..db.tables import results

_SIGNED = (
    select(results.c.made_by).where(results.c.pk.in_(select(labels.c.result_pk)), results.c.source == PERSON)
).union(select(stance_labels.c.made_by).where(stance_labels.c.source == PERSON))


def known_person(connection: Connection, name: str) -> str:
    """The spelling that this person has signed with before, if any. Case, spaces and punctuation tell nobody apart."""
    name = " ".join(name.split()).removesuffix(BLIND)
    signed = sorted(each.removesuffix(BLIND) for each in connection.scalars(_SIGNED))
    return next((each for each in signed if _folded(each) == _folded(name)), name)


def _folded(name: str) -> str:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(each for each in plain if unicodedata.category(each)[0] not in "PZC") or plain
