"""The tables of alerts. They hold no comment's text and no address of a service."""

from sqlalchemy import Column, ForeignKey, Index, Table, Text

from .sql import Pk, Time
from .tables import metadata

# `raised_at` is the last check that found the measure still up.
alert_episodes = Table(
    "alert_episodes",
    metadata,
    Column("pk", Pk, primary_key=True),
    Column("rule", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("started_at", Time, nullable=False),
    Column("raised_at", Time, nullable=False),
    Column("ended_at", Time),
    Index("alert_episodes_by_rule", "rule", "pk"),
)

# `target` is a short digest of a service's URL. Until `held_until`, one process is sending.
alert_deliveries = Table(
    "alert_deliveries",
    metadata,
    Column("episode_pk", Pk, ForeignKey("alert_episodes.pk"), primary_key=True, autoincrement=False),
    Column("target", Text, primary_key=True),
    Column("held_until", Time),
    Column("sent_at", Time),
)
