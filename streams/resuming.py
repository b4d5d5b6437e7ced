"""Where a worker reads on from. The database's offsets decide, since a restore takes them back with the rows."""

import logging
from collections.abc import Collection

from ..core.logs import log
from ..storage.comments.offsets import Offset, Place, Progress, load_offsets, set_offsets
from ..storage.db.database import Database
from .broker import Broker
from .partitions import KEPT_IN_SQL, Partition, survey


def resume(db: Database, broker: Broker, group: str, places: Collection[Place], *, from_the_start: bool) -> Progress:
    """Take over these partitions. `from_the_start` counts where neither the database nor the group has an offset."""
    # In this order, an offset that another worker stores meanwhile cannot seem to lie past the topic's end.
    stored = load_offsets(db, group)
    with broker.admin() as admin:
        partitions = survey(admin, {topic for topic, _ in places}, group)
    starts, changed = {}, {}
    for place in filter(partitions.__contains__, places):
        partition, known = partitions[place], stored.get(place)
        starts[place] = start = Offset(partition.topic_id, _start(place, partition, known, from_the_start))
        # Stored at once, so that no backup has rows of a partition without its offset.
        if not (known and known.covers(start) and known.next_offset <= partition.end):
            changed[place] = start
    set_offsets(db, group, changed)
    return Progress(db, group, starts)


def _start(place: Place, partition: Partition, known: Offset | None, from_the_start: bool) -> int:
    topic, number = place
    if known and (known.topic_id != partition.topic_id or known.next_offset > partition.end):
        log("topic replaced", logging.WARNING, topic=topic, partition=number)
        return partition.first
    # What the group read into a database that kept the offset is not in this one, which is new or an earlier backup.
    stored = known.next_offset if known else partition.first if partition.note == KEPT_IN_SQL else None
    # The group's offset is the lower one after an operator has rewound it, to read the topic again.
    offsets = [each for each in (stored, partition.committed) if each is not None]
    start = min(offsets, default=partition.first if from_the_start else partition.end)
    if start < partition.first:
        log("messages expired", logging.WARNING, topic=topic, partition=number, offsets=partition.first - start)
    elif start < (partition.committed or 0):
        log("reading again", topic=topic, partition=number, offsets=(partition.committed or 0) - start)
    return min(max(start, partition.first), partition.end)
