"""The topics of a stance label, in place of those that the model gave the comment's opinions on that subject."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from ...core.stance_labels import MARKS, MAX_TOPICS
from ...core.subjects import Rules
from ...core.topic_keys import topic_key
from ..db.sql import among
from ..db.tables import opinions
from .facts import Label
from .stances import SIGNS, Mention, Stance

_TOPICS = select(opinions.c.pk, opinions.c.topic).where(among(opinions.c.pk, "pks"), opinions.c.topic != "")


class _Reason(NamedTuple):
    sign: int
    topic: str
    opinion_pk: int
    """Below zero, where no opinion's is."""
    step: int


def with_reasons(
    connection: Connection, rules: Rules, mentions: set[Mention], decided: Mapping[Stance, Sequence[Label]]
) -> set[Mention]:
    """`decided` has the labels behind some stances. Each of their topics gets a mention, with an opinion or without."""
    by_place = defaultdict(list)
    for row in mentions:
        by_place[row.comment_pk, row.subject_key].append(row)
    asked = {stance: labels for stance, labels in decided.items() if any(each.topics is not None for each in labels)}
    pks = {row.opinion_pk for stance in asked for row in by_place[stance.comment_pk, stance.subject_key]}
    topics = {pk: topic_key(topic) for pk, topic in connection.execute(_TOPICS, {"pks": pks})} if pks else {}
    for stance, labels in asked.items():
        place = stance.comment_pk, stance.subject_key
        by_place[place] = list(_paired(stance, _reasons(rules, stance.subject_key, labels), by_place[place], topics))
    return {row for rows in by_place.values() for row in rows}


def _reasons(rules: Rules, key: str, labels: Sequence[Label]) -> list[_Reason]:
    found: dict[tuple[int, str], _Reason] = {}
    for label in labels:
        step = rules.lineage(rules.subject_of(label.subject_key)).index(key)
        for number, topic in enumerate(label.topics or ()):
            reason = _Reason(SIGNS[MARKS[topic[0]]], topic[1:], -(label.pk * MAX_TOPICS + number), step)
            found.setdefault((reason.sign, topic_key(reason.topic)), reason)
    return list(found.values())


def _paired(
    stance: Stance, reasons: Sequence[_Reason], rows: Sequence[Mention], topics: Mapping[int, str]
) -> Iterator[Mention]:
    """A reason takes the opinion on its topic as its evidence, or else the surest one left on its side."""
    left = sorted(rows, key=lambda row: (-row.confidence, row.opinion_pk))

    def evidence(reason: _Reason) -> list[Mention]:
        sided = [row for row in left if row.sign == reason.sign]
        return [row for row in sided if topics.get(row.opinion_pk) == topic_key(reason.topic)]

    for reason in sorted(reasons, key=lambda reason: not evidence(reason)):
        taken = evidence(reason) or [row for row in left if row.sign == reason.sign][:1]
        left = [row for row in left if row not in taken]
        yield from (row._replace(topic=reason.topic, confidence=1.0) for row in taken)
        if not taken:
            place = (reason.opinion_pk, reason.step, stance.comment_pk, stance.subject_key, stance.voice)
            yield Mention(*place, reason.sign, 1.0, None, None, None, None, None, None, topic=reason.topic)
    # The reader saw nothing on the other side, so the model misread such an opinion.
    sides = {stance.sign, *(reason.sign for reason in reasons)}
    yield from (row._replace(topic="") for row in left if not stance.sign or row.sign in sides)
