"""The table that a worker keeps beside the rows."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from .tables import metadata

# Every message before `next_offset` is stored. `topic_id` is Kafka's, and changes when a topic is made again.
topic_offsets = Table(
    "topic_offsets",
    metadata,
    Column("consumer_group", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("partition", Integer, primary_key=True, autoincrement=False),
    Column("topic_id", Text, nullable=False),
    Column("next_offset", BigInteger, nullable=False),
)
