"""The tables of subjects, and those that `recount` derives from them and from the results.

Derived rows have no foreign keys: they must outlive what they count, so that it can be subtracted from the tallies.
"""

from typing import Any, Final

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    Index,
    Integer,
    Table,
    Text,
    literal_column,
    text,
)

from .columns import key, partial_index, required
from .sql import Json, Pk, Time
from .tables import metadata

# Keys that no name folds to: that of opinions which name nothing, and that of a comment taken as a whole.
UNATTRIBUTED, WHOLE = "", " "

MEASURES: Final = (
    *("comments", "positive", "negative", "authors", "positive_authors", "negative_authors"),
    *("opinions", "worded_positive", "worded_negative", "subtext", "sarcastic", "opposing", "labelled"),
)
SUMS: Final = (
    *("comments", "judging", "positive", "negative"),
    *("worded_positive", "worded_negative", "subtext", "sarcastic", "labelled"),
)
"""What adds up over comments, whoever wrote them. `judging` comments hold an opinion, and only they are `labelled`."""

# A subject that is not declared has a row for as long as a comment names it. `family` is the key of its top ancestor.
subjects = Table(
    "subjects",
    metadata,
    key("key"),
    *required(Text, "name", "family"),
    *required(Boolean, "declared"),
    Column("parent_key", Text),
    Column("patterns", Json),
    Column("exclusions", Json),
    Column("exact", Boolean),
    Index("subjects_by_name", "name"),
    Index("subjects_declared", "key", sqlite_where=text("declared = 1"), postgresql_where=text("declared")),
)

thread_subjects = Table("thread_subjects", metadata, key("thread_id"), key("platform"), *required(Text, "subject_key"))

# One row for a current opinion's subject, at `step` 0, and one for each of that subject's ancestors.
mentions = Table(
    "mentions",
    metadata,
    key("opinion_pk", Pk),
    key("step", Integer),
    *required(Pk, "comment_pk"),
    *required(Text, "subject_key"),
    *required(BigInteger, "voice"),
    *required(Integer, "sign"),
    *required(Double, "confidence"),
    *(Column(name, Text) for name in ("about_key", "about", "compared_to_key", "compared_to", "rival_key", "holder")),
    Column("theme_pk", Pk),
    Column("closeness", Double),
    Column("topic", Text),
    Index("mentions_by_comment", "comment_pk"),
    Index("mentions_by_theme", "subject_key", "theme_pk", "closeness", "opinion_pk"),
    partial_index("mentions_by_rival", "subject_key", "comment_pk", known="rival_key"),
    partial_index("mentions_against", "rival_key", "comment_pk", on=0),
    partial_index("mentions_by_holder", "subject_key", "holder"),
)

# One row for each analysed comment as a whole, and one for each subject that it judges. `voice` is a hash of the
# author with the subject, or for the whole comment with the thread. `spelling` is the name that the stance is on,
# where no opinion is about the subject.
stances = Table(
    "stances",
    metadata,
    key("comment_pk", Pk),
    key("subject_key"),
    *required(BigInteger, "voice"),
    *required(Text, "platform"),
    Column("thread_id", Text),
    Column("created_at", Time),
    Column("hour", Time),
    Column("day", Date),
    *required(Integer, "opinions", "sign", "worded_sign", "subtext", "sarcastic", "opposing"),
    *required(Double, "confidence"),
    Column("spelling", Text),
    *required(Integer, "labelled"),
    *(Column(name, Text) for name in ("community", "tag")),
    *(partial_index(f"stances_by_{name}", name, "subject_key", "created_at", on=0) for name in ("community", "tag")),
    Index("stances_by_voice", "voice"),
    # On SQLite it also has all that `SUMS` and the common filters read, so that a count need not fetch the rows.
    Index("stances_by_subject", "subject_key", "created_at"),
)

# A row for each intent of a comment as a whole, and for each subject that it counts for.
intents = Table(
    "intents",
    metadata,
    key("comment_pk", Pk),
    key("subject_key"),
    key("intent"),
    # On SQLite it also has `comment_pk`.
    Index("intents_by_subject", "subject_key", "intent"),
)

spellings = Table(
    "spellings",
    metadata,
    key("key"),
    key("name"),
    *required(Text, "subject_key"),
    *required(BigInteger, "mentions"),
    Index("spellings_by_subject", "subject_key"),
)


def _tally(name: str, *parts: Any, measures: tuple[str, ...] = MEASURES) -> Table:
    return Table(name, metadata, *parts, *required(BigInteger, *measures))


tally_subjects = _tally("tally_subjects", key("subject_key"))
Index("tally_subjects_by_size", tally_subjects.c.comments)
tally_hours = _tally("tally_hours", key("subject_key"), key("hour", Time), Index("tally_hours_by_time", "hour"))
tally_days = _tally("tally_days", key("subject_key"), key("day", Date), Index("tally_days_by_time", "day"))
tally_platforms = _tally("tally_platforms", key("subject_key"), key("platform"))
tally_threads = _tally("tally_threads", key("thread_id"), key("platform"))
Index("tally_threads_by_size", tally_threads.c.comments)
tally_subject_threads = _tally(
    "tally_subject_threads", key("subject_key"), key("thread_id"), key("platform"), measures=("comments",)
)
Index("tally_subject_threads_by_size", *tally_subject_threads.c["subject_key", "comments"])
# These two are of whole comments. An empty community or tag stands for none.
tally_places = _tally("tally_places", key("platform"), key("community"), key("tag"), measures=SUMS)
tally_whole_hours = _tally("tally_whole_hours", key("hour", Time), key("platform"), measures=SUMS)
tally_themes = _tally(
    "tally_themes", key("subject_key"), key("theme_pk", Pk), key("sign", Integer), measures=("comments", "authors")
)

# Comments whose derived rows are missing, or predate a change of families, subjects, topics or time zone. Until the
# Unix time `reserved_until`, one is left to the writer that has taken it on, or that has its thread.
RESERVED: Final = literal_column("reserved_until", BigInteger) > literal_column("0")
stale = Table(
    "stale",
    metadata,
    key("comment_pk", Pk),
    Column("reserved_until", BigInteger, nullable=False, server_default="0"),
    Index("stale_reserved", "comment_pk", sqlite_where=RESERVED, postgresql_where=RESERVED),
)
