"""The tallies that are kept only for large subjects, so that their pages read no row for each comment.

A small subject is quick to count from its rows, and has nearly as many cells as comments.
"""

from datetime import UTC, date, datetime
from enum import IntEnum
from typing import Final

from sqlalchemy import BigInteger, Boolean, Column, Date, Index, Integer, Table, Text, text

from ...core.analysis import INTENTS
from .columns import key, required
from .sql import Pk, Time
from .subject_tables import SUMS
from .tables import metadata

# No comment that counts in a period is as early as these.
ALL_HOURS, ALL_DAYS, NO_DAY = datetime(1970, 1, 1, tzinfo=UTC), date(1970, 1, 1), date(1970, 1, 2)

LEVELS: Final = (0.3, 0.5, 0.7, 0.9)
"""The confidences that the dashboard offers."""
TRAITS: Final = {each: 1 << bit for bit, each in enumerate((*INTENTS, "subtext", "sarcasm", *LEVELS))}
"""The bits of `traits`. A level's is set where the confidence is that or more."""
SIDES: Final = ("comments", "positive", "negative")
VOTES: Final = ("votes", "positive_votes", "negative_votes")
"""The same, with each comment counted as often as its score."""
MOST_VOTES: Final = 2**31 - 1
"""No comment weighs more, so no sum overflows."""
WELL_VOTED: Final = text("votes >= 20")


class Facet(IntEnum):
    """What a subject's comments are counted by. A comment counts once for each `item` and `theme_pk` that it has."""

    MENTION = 0
    """Neither: these are the comments that name the subject or take a stance on it."""
    TOPIC = 1
    RIVAL = 2
    """Its `positive` comments prefer the subject."""
    RIVAL_TOPIC = 3
    NAMED = 4
    """The subjects that a request, a question or a problem names."""
    SPELLING = 5
    """All its cells are for `NO_DAY`."""
    THREAD = 6


FILTERED: Final = (Facet.MENTION, Facet.TOPIC, Facet.RIVAL, Facet.RIVAL_TOPIC)
"""These have cells for `ALL_DAYS` too, which know the filters."""

# `digest` is a hash of the subject's key, so no name outlasts its comments here. Writers keep its rollups from the
# moment it has a row. They are complete, and readers use them, once `unrolled` has been empty.
rolled_subjects = Table("rolled_subjects", metadata, key("digest", BigInteger), *required(Boolean, "is_complete"))
unrolled = Table("unrolled", metadata, key("comment_pk", Pk))

# What a comment's cells were made from besides its stances and mentions, so that they can be subtracted again.
rolled_comments = Table(
    "rolled_comments",
    metadata,
    key("comment_pk", Pk),
    *required(BigInteger, "votes"),
    *required(Integer, "intents"),
    *required(Text, "subjects"),
    *(Column(name, Text) for name in ("duels", "names")),
    Index("rolled_comments_by_votes", "votes", sqlite_where=WELL_VOTED, postgresql_where=WELL_VOTED),
)

# In both tallies, `place` is empty, or `c` and a community, or `t` and a tag. Each comment is in a cell with no place,
# and in one for each place that it has. Those know no `traits` but the intents: the product of the two would be large.

# Stances, for each hour and for `ALL_HOURS`.
tally_mixes = Table(
    "tally_mixes",
    metadata,
    *(key("subject_key"), key("place"), key("hour", Time), key("platform"), key("traits", Integer)),
    *required(BigInteger, *SUMS, *VOTES),
    sqlite_with_rowid=False,
)

# A day's cells know only the platform and the intents. A comment's surest opinion may be on another side than
# the next, so a cell can have a side and no comment. It lasts while it has `parts`.
tally_facets = Table(
    "tally_facets",
    metadata,
    *(key("subject_key"), key("facet", Integer), key("place"), key("day", Date)),
    *(key("item"), key("theme_pk", Pk), key("platform"), key("traits", Integer)),
    *required(BigInteger, "parts", *SIDES, *VOTES),
    sqlite_with_rowid=False,
)
