"""The tables of stance labels, and of the audits that draw comments for them."""

from typing import Final

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from .sql import Json, Pk, Time
from .tables import metadata

TRUST: Final = 0.7
"""The frame holds the model's chances times this. In full they would add more of its noise than they take away."""


def _comment(*, primary_key: bool = True) -> Column[int]:
    target = ForeignKey("comments.pk", ondelete="CASCADE")
    return Column("comment_pk", Pk, target, primary_key=primary_key, nullable=False, autoincrement=False)


# One reader's word on one text of a comment. `subject` is as they spelt it, and `source` is `person` or `judge`.
# Of the labels of a comment's present text on one subject, the latest person's is current, or else the latest judge's.
stance_labels = Table(
    "stance_labels",
    metadata,
    Column("pk", Pk, primary_key=True),
    _comment(primary_key=False),
    *(Column(name, Text, nullable=False) for name in ("subject_key", "subject", "stance", "source", "made_by", "text")),
    Column("topics", Json),
    Column("made_at", Time, nullable=False),
    Column("is_current", Boolean, nullable=False),
    Index("stance_labels_by_comment", "comment_pk", "subject_key"),
    Index("stance_labels_by_subject", "subject_key"),
    sqlite_autoincrement=True,
)

# After a draw, each comment of the subject's frame has had a chance of at least `rate` times its weight.
audit_draws = Table(
    "audit_draws",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("subject_key", Text, nullable=False),
    Column("rate", Double, nullable=False),
    Column("made_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

# Each comment that could be drawn, from `first_draw` on, with the model's chances of each side as they were then.
# They never change: a model that has since learned from the answers would hide its errors on just those comments.
audit_frame = Table(
    "audit_frame",
    metadata,
    Column("subject_key", Text, primary_key=True),
    _comment(),
    Column("first_draw", Pk, nullable=False),
    *(Column(name, Double, nullable=False) for name in ("weight", "positive", "negative", "neutral")),
    Index("audit_frame_by_comment", "comment_pk"),
)

# The comments that were drawn, in a random order. `asked` says that a label was given as an answer to the draw.
audit_picks = Table(
    "audit_picks",
    metadata,
    Column("subject_key", Text, primary_key=True),
    _comment(),
    Column("draw_pk", Pk, nullable=False),
    Column("place", Integer, nullable=False),
    Column("asked", Boolean, nullable=False),
    Index("audit_picks_by_comment", "comment_pk"),
)
