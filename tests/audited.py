"""A feed on which the stand-in model is far too kind to Foldo, and a reader who knows the truth."""

from datetime import UTC, datetime, timedelta

from threadtone import Comment
from threadtone.core.stance_labels import StanceLabel
from threadtone.storage.labels.stances import Reading, save_readings

START = datetime(2026, 3, 1, tzinfo=UTC)
# What is written, and what it means. The model takes the first three for praise and sees nothing in the last six.
KINDS = [
    ("Foldo is good", "positive", ("+speed",)),
    ("Foldo is fine", "positive", ()),
    ("Foldo is neat", "negative", ("-Price",)),
    ("Foldo is bad", "negative", ("-price", "-speed")),
    ("There go my notes", "negative", ("-data loss",)),
    ("Worth every cent, surely", "negative", ("-price",)),
    *[("Where can I get it", "none", ())] * 4,
]
NET, STANCES = -2 / 6, 0.6
TRUTH = {text: (stance, topics) for text, stance, topics in KINDS}


def feed(name, size, day=0, kinds=KINDS):
    return [
        Comment(
            id=f"{name}{n}",
            thread_id=f"{name}-{n % 7}",
            text=kinds[n % len(kinds)][0],
            created_at=START + timedelta(days=day, seconds=n),
        )
        for n in range(size)
    ]


def answer(db, pks, *, asked=True):
    with db.read() as connection:
        texts = dict(connection.exec_driver_sql("SELECT pk, text FROM comments").all())
    readings = [Reading(pk, texts[pk], StanceLabel("Foldo", *TRUTH[texts[pk]]), "judge", "a judge") for pk in pks]
    save_readings(db, readings, asked=asked)


def pks_of(picks):
    return [pick.comment_pk for pick in picks]
