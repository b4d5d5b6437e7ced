"""The comments that an audit can draw, each with a weight and with what the model expected of it.

No figure here can make an estimate wrong. A poor one only makes its interval wider.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from math import sqrt
from typing import Final, NamedTuple

from sqlalchemy import Connection, Text, bindparam, exists, func, select

from ...core.analysis import POLARITIES
from ...core.batches import batched
from ...core.names import name_key
from ...core.stances import COUNTED_FROM
from ..counts.recount import STALE_BATCH, load_rules
from ..counts.stances import SIGNS
from ..db.audit_tables import TRUST, audit_draws, audit_frame, stance_labels
from ..db.bulk import insert_rows
from ..db.database import Database
from ..db.sql import among
from ..db.subject_tables import WHOLE, stances, tally_threads
from ..db.tables import comments, pending, results

_UNMOVED: Final = 0.3
"""How much less often a stance is missed where the model sees no verdict on anything."""
_NAMING: Final = 0.1
"""The least chance of a stance in a comment that names the subject."""
_PRIOR_COMMENTS, _PRIOR_STANCES = 2, 20

_KEY = bindparam("key", type_=Text)
_ON_SUBJECT = stances.c.subject_key == _KEY
_AWAITED = exists().where(pending.c.comment_pk == comments.c.pk, pending.c.error.is_(None))
_NEW = select(comments.c.pk).where(
    ~comments.c.deleted,
    ~_AWAITED | exists().where(results.c.comment_pk == comments.c.pk),
    ~exists().where(audit_frame.c.subject_key == _KEY, audit_frame.c.comment_pk == comments.c.pk),
)
_BY_THREAD = (
    select(*stances.c["platform", "thread_id"], func.count())
    .where(_ON_SUBJECT)
    .group_by(*stances.c["platform", "thread_id"])
)
_PLACES = (
    select(*comments.c["pk", "platform", "thread"], func.coalesce(tally_threads.c.comments, 0).label("size"))
    .outerjoin(
        tally_threads,
        (tally_threads.c.thread_id == comments.c.thread) & (tally_threads.c.platform == comments.c.platform),
    )
    .where(among(comments.c.pk, "pks"), ~comments.c.deleted)
)
_COUNTED = select(*stances.c["comment_pk", "subject_key", "sign", "opinions"]).where(among(stances.c.comment_pk, "pks"))
_NAMED = select(*results.c["comment_pk", "named"]).where(among(results.c.comment_pk, "pks"), results.c.is_current)
_LABELS = select(*stance_labels.c["comment_pk", "stance"]).where(
    among(stance_labels.c.comment_pk, "pks"), stance_labels.c.subject_key.concat("") == _KEY, stance_labels.c.is_current
)
_LAST_DRAW = select(func.coalesce(func.max(audit_draws.c.pk), 0)).where(audit_draws.c.subject_key == _KEY)


class _Spread(NamedTuple):
    """Where a subject is judged: its share of all comments, and its stances in each thread."""

    share: float
    by_thread: Mapping[tuple[str, str], int]


def extend_frame(db: Database, key: str) -> None:
    """Add the comments that have come since the last draw. Those that await the model wait for the next."""
    with db.read() as connection:
        new = connection.scalars(_NEW.order_by(comments.c.pk), {"key": key}).all()
        by_thread = {(row[0], row[1]): row[2] for row in connection.execute(_BY_THREAD, {"key": key})}
        total = connection.execute(select(func.coalesce(func.sum(tally_threads.c.comments), 0))).scalar_one()
    spread = _Spread((sum(by_thread.values()) + _PRIOR_STANCES) / (int(total) + _PRIOR_STANCES), by_thread)
    for pks in batched(new, STALE_BATCH):
        with db.write() as connection:
            first_draw = connection.execute(_LAST_DRAW, {"key": key}).scalar_one() + 1
            rows = [(key, pk, first_draw, *figures) for pk, figures in _expected(connection, key, pks, spread)]
            insert_rows(connection, audit_frame, rows, "ON CONFLICT DO NOTHING")


def _expected(
    connection: Connection, key: str, pks: Collection[int], spread: _Spread
) -> Iterator[tuple[int, tuple[float, ...]]]:
    """Each comment's weight, and what it adds to the sums of each side.

    The weight is the root of the chance of a stance, which is about how far the model may be off. All get the
    subject's share of the feed on top, so that comments with no sign of it take a part of a draw, but never most of it.
    """
    rules, given = load_rules(connection), {"key": key, "pks": pks}
    chances: dict[int, list[float]] = defaultdict(lambda: [0.0] * len(POLARITIES))
    judging, naming = set(), set()

    def is_meant(name: str) -> bool:
        return key in rules.lineage(rules.subject_of(name_key(name)))

    for pk, named in connection.execute(_NAMED, given).all():
        if any(map(is_meant, named.names + named.nouns)):
            naming.add(pk)
        for stance in named.stances:
            sides = [getattr(stance, side) for side in POLARITIES]
            if sum(sides) >= COUNTED_FROM:
                judging.add(pk)
            if is_meant(stance.name):
                chances[pk] = max(chances[pk], sides, key=sum)
    for pk, subject_key, sign, opinions in connection.execute(_COUNTED, given):
        if subject_key == WHOLE and opinions:
            judging.add(pk)
        elif subject_key == key:
            side = [SIGNS[each] for each in POLARITIES].index(sign)
            chances[pk][side] = max(chances[pk][side], COUNTED_FROM)
    labels: dict[int, str] = dict(connection.execute(_LABELS, given).all())
    for row in connection.execute(_PLACES, given):
        pk, in_thread = row.pk, spread.by_thread.get((row.platform, row.thread), 0)
        nearby = max(in_thread / (row.size + _PRIOR_COMMENTS), _NAMING * (pk in naming))
        seen, moved = min(sum(chances[pk]), 1), 1 if pk in judging else _UNMOVED
        least = spread.share * sqrt(moved)
        if pk in labels:
            yield pk, (least * _UNMOVED, *(float(side == labels[pk]) for side in POLARITIES))
        else:
            yield pk, (least + sqrt(seen + (1 - seen) * nearby * moved), *(TRUST * chance for chance in chances[pk]))
