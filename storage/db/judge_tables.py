"""The ledger of what the judge was asked. It holds no comment's words."""

from sqlalchemy import BigInteger, Column, ForeignKey, Index, Integer, Table, Text

from .sql import Json, Pk, Time
from .tables import metadata

# `way` is `command`, `background` or `file`. `asked` holds the kind, the subjects and the ids that an answer may name,
# with a digest in place of an undeclared subject's name.
# `cost` is what it takes of a budget. Until `held_until`, which an answer clears, nobody else asks for its comments.
judge_requests = Table(
    "judge_requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("model", Text, nullable=False),
    Column("way", Text, nullable=False),
    Column("asked", Json, nullable=False),
    Column("cost", Integer, nullable=False),
    Column("made_at", Time, nullable=False),
    Column("held_until", Time),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Index("judge_requests_by_time", "made_at"),
    Index("judge_requests_by_hold", "held_until"),
)

# One row for each comment of a request, until its text changes or goes. Comments that read the same have one `digest`,
# and share an `entry`. `why` is the reason for which it was chosen, and `outcome` is `judged`, `refused`, or null.
judge_entries = Table(
    "judge_entries",
    metadata,
    Column("comment_pk", Pk, ForeignKey("comments.pk", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("request_id", Text, ForeignKey("judge_requests.id", ondelete="CASCADE"), primary_key=True),
    Column("entry", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("why", Text, nullable=False),
    Column("outcome", Text),
    Index("judge_entries_by_request", "request_id"),
    Index("judge_entries_by_digest", "digest"),
)

# What the judge proposes for a name or a topic: another name to join, or what to call the topic. With no `proposal`,
# the judge saw it and would change nothing.
judge_proposals = Table(
    "judge_proposals",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("thing", Text, primary_key=True),
    Column("proposal", Text),
)
