"""All that the counts of a comment follow from, read once for each recount."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from ...core.analysis import INTENTS
from ...core.names import name_key
from ..db.audit_tables import stance_labels
from ..db.named import Named
from ..db.sql import among
from ..db.subject_tables import thread_subjects
from ..db.tables import comments, opinions, results

_COMMENTS = (
    select(*comments.c["pk", "id", "platform", "thread", "author", "created_at", "community", "tag", "score"])
    .add_columns(thread_subjects.c.subject_key, *results.c["pk", "source", "made_at", "network", "named"])
    .add_columns(*results.c["subtext", "sarcasm", "attitude", *INTENTS])
    .outerjoin_from(comments, results, (results.c.comment_pk == comments.c.pk) & results.c.is_current)
    .outerjoin(
        thread_subjects,
        (thread_subjects.c.thread_id == comments.c.thread) & (thread_subjects.c.platform == comments.c.platform),
    )
    .where(among(comments.c.pk, "pks"))
)
_OPINIONS = (
    select(*opinions.c["result_pk", "pk", "polarity", "meant", "confidence"])
    .add_columns(*opinions.c["about_key", "about", "compared_to_key", "compared_to", "holder"])
    .where(among(opinions.c.result_pk, "pks"))
)
_LABELS = (
    select(*stance_labels.c["comment_pk", "subject_key", "subject", "stance", "source", "made_at", "pk", "topics"])
    .where(among(stance_labels.c.comment_pk, "pks"), stance_labels.c.is_current)
    .order_by(stance_labels.c.pk)
)

Label = Row[*tuple[Any, ...]]


@dataclass(slots=True)
class Facts:
    """A comment with its current result and its current stance labels."""

    opinions: list[Row[*tuple[Any, ...]]]
    labels: list[Label]
    pk: int
    id: str
    platform: str
    thread: str
    author: str | None
    created_at: datetime | None
    community: str | None
    tag: str | None
    score: int | None
    default_key: str | None
    """That of its thread's default subject."""
    result_pk: int | None
    """With no result, the rest is empty too."""
    source: str
    made_at: datetime
    network: str | None
    named: Named
    subtext: float | None
    sarcasm: float | None
    attitude: str | None
    request: float | None
    question: float | None
    problem: float | None

    def judged_names(self) -> Iterator[tuple[str, str]]:
        """The key and the spelling of each thing that it judges, or compares with."""
        yield from ((name_key(each.name), each.name) for each in self.named.stances)
        for *_, about_key, about, other_key, other, _ in self.opinions:
            yield from (pair for pair in ((about_key, about), (other_key, other)) if pair[0])
        yield from ((each.subject_key, each.subject) for each in self.labels if each.stance != "none")

    def name_keys(self) -> set[str]:
        return {*map(name_key, self.named.spellings), *(key for key, _ in self.judged_names())}


def load_facts(connection: Connection, pks: Collection[int]) -> dict[int, Facts]:
    if not pks:
        return {}
    facts = {row[0]: Facts([], [], *row) for row in connection.execute(_COMMENTS, {"pks": pks}).all()}
    by_result = {each.result_pk: each for each in facts.values() if each.result_pk}
    for row in connection.execute(_OPINIONS, {"pks": by_result}).all() if by_result else ():
        by_result[row[0]].opinions.append(row)
    for row in connection.execute(_LABELS, {"pks": facts}):
        facts[row.comment_pk].labels.append(row)
    return facts
