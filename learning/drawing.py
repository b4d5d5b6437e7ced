"""Drawing comments for the gate to test on, with nobody to name a subject."""

from typing import Final

from sqlalchemy import select

from ..storage.audits.drawing import draw
from ..storage.audits.picks import unanswered
from ..storage.counts.recount import finish_recount
from ..storage.db.database import Database
from ..storage.db.sql import among
from ..storage.db.subject_tables import tally_subjects
from .judge.brief import subjects_in_use

_SMALLEST_DRAW: Final = 50
"""An audit with only a few answers says nothing."""

_BY_SIZE: Final = (
    select(tally_subjects.c.subject_key)
    .where(among(tally_subjects.c.subject_key, "keys"), tally_subjects.c.comments > 0)
    .order_by(tally_subjects.c.comments.desc(), tally_subjects.c.subject_key)
)


def top_up(db: Database, size: int) -> dict[str, int]:
    """Draw for the most discussed subjects until `size` await an answer. Gives how many, by name. Safe to repeat."""
    finish_recount(db)
    with db.read() as connection:
        in_use, wanted = subjects_in_use(connection), size - len(unanswered(connection))
        keys = connection.scalars(_BY_SIZE.limit(max(1, wanted // _SMALLEST_DRAW)), {"keys": in_use}).all()
    shares = {key: len(range(number, wanted, len(keys))) for number, key in enumerate(keys)}
    return {in_use[key].name: len(draw(db, key, share)) for key, share in shares.items() if share}
