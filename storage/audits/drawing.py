"""Drawing comments with known chances, by priority sampling (Duffield, Lund and Thorup, 2007).

Each comment has a random number from 0 to 1, and is drawn once that is under its weight times a rate. A draw raises
the rate just far enough to take as many as are wanted. So several draws add up to one, and new comments catch up first.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from heapq import nsmallest
from random import Random

from sqlalchemy import Connection, delete, exists, func, insert, select

from ..counts.recount import finish_recount
from ..db.audit_tables import audit_draws, audit_frame, audit_picks
from ..db.bulk import insert_rows
from ..db.database import Database
from ..db.tables import comments
from .frame import extend_frame
from .picks import PICKS, Pick

_IS_DRAWN = exists().where(
    audit_picks.c.subject_key == audit_frame.c.subject_key, audit_picks.c.comment_pk == audit_frame.c.comment_pk
)
_LEFT = (
    select(*audit_frame.c["comment_pk", "first_draw", "weight"])
    .join(comments)
    .where(~comments.c.deleted, ~_IS_DRAWN)
    .order_by(audit_frame.c.comment_pk)
)


def draw(db: Database, key: str, size: int, seed: int | None = None) -> list[Pick]:
    """Record a draw for a subject, from the comments not drawn yet. It is smaller only if they run out."""
    finish_recount(db)
    extend_frame(db, key)
    with db.write() as connection:
        earlier = select(*audit_draws.c["pk", "rate"]).filter_by(subject_key=key).order_by(audit_draws.c.pk)
        rates: dict[int, float] = dict(connection.execute(earlier).all())
        # One seed given twice must not give the same numbers twice.
        random = Random(None if seed is None else f"{seed} {len(rates)} {key}")
        first = nsmallest(size + 1, _turns(connection, key, rates, random))
        if not first:
            return []
        lightest = select(func.min(audit_frame.c.weight)).filter_by(subject_key=key)
        rate = first.pop()[0] if len(first) > size else 1 / connection.execute(lightest).scalar_one()
        made = insert(audit_draws).values(subject_key=key, rate=rate, made_at=datetime.now(UTC))
        draw_pk = connection.execute(made.returning(audit_draws.c.pk)).scalar_one()
        random.shuffle(first)
        insert_rows(connection, audit_picks, [(key, pk, draw_pk, n, False) for n, (_, pk) in enumerate(first)])
        return list(map(Pick._make, connection.execute(PICKS.where(audit_picks.c.draw_pk == draw_pk))))


def _turns(connection: Connection, key: str, rates: dict[int, float], random: Random) -> Iterator[tuple[float, int]]:
    """For each comment: the rate at which it is drawn, which is above all that it has outlasted, and its `pk`."""
    outlasted: dict[int, float] = {}
    for pk, first_draw, weight in connection.execute(_LEFT.where(audit_frame.c.subject_key == key)):
        if first_draw not in outlasted:
            outlasted[first_draw] = max((rate for draw_pk, rate in rates.items() if draw_pk >= first_draw), default=0)
        yield random.uniform(outlasted[first_draw], 1 / weight), pk


def restart(db: Database, key: str) -> None:
    """Forget a subject's draws. Its labels stay."""
    with db.write() as connection:
        for table in (audit_picks, audit_frame, audit_draws):
            connection.execute(delete(table).filter_by(subject_key=key))
