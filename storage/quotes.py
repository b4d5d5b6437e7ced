"""Which comments can stand for a finding. Reports and pages show them, and the judge checks them first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import log10
from statistics import fmean
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, func, select

from ..core.sentences import LINK, is_asserted, passage_round, sentence_round, width
from ..core.topics import likeness
from .counts.stances import SIGNS
from .db.family_tables import families
from .db.sql import among
from .db.subject_tables import mentions, stances, subjects, tally_subjects
from .db.tables import comments, opinions, results

WHOLE_WIDTH: Final = 320
"""A label's topic may point at no words. Its comment is then shown whole, if it is no wider than this."""
_WEIGHED: Final = 200
_BARE_BREAK: Final = re.compile(r"(?<![\s.!?:…。！？：])[ \t]*\n\s*")
_BACKGROUND, _FEWEST_TO_TELL = 500, 20
LEAST_MERIT: Final = 0.15
_LEAST_SURE: Final = 0.5
_LEAST_TYPICAL: Final = 0.5
"""Under this cosine, an opinion is seldom on the topic that the model gave it."""

SOURCE: Final = comments.c["pk", "text", "score", "author", "platform", "community", "created_at", "url"]
_named, _alike = subjects.alias("named"), mentions.alias("alike")
_MENTIONS = mentions.outerjoin(opinions, opinions.c.pk == mentions.c.opinion_pk)
_SUREST = (
    select(func.max(_alike.c.confidence))
    .where(_alike.c.comment_pk == mentions.c.comment_pk, _alike.c.subject_key.concat("") == mentions.c.subject_key)
    .scalar_subquery()
)
_CANDIDATES = (
    select(*SOURCE, *mentions.c["subject_key", "sign", "confidence", "about"], results.c.sarcasm)
    .add_columns(*opinions.c["expression_start", "expression_end", "polarity", "meant", "topic_code"])
    .add_columns(stances.c.confidence.label("sure"), stances.c.labelled, _SUREST.label("surest"))
    .add_columns(mentions.c.step, _named.c.key.label("named"), _named.c.family.label("named_family"), subjects.c.family)
    .join_from(_MENTIONS, comments, comments.c.pk == mentions.c.comment_pk)
    .join(stances, (stances.c.comment_pk == mentions.c.comment_pk) & (stances.c.subject_key == mentions.c.subject_key))
    .outerjoin(results, results.c.pk == opinions.c.result_pk)
    .outerjoin(families, families.c.key == mentions.c.about_key)
    .outerjoin(_named, _named.c.key == families.c.subject_key)
    .outerjoin(subjects, subjects.c.key == mentions.c.subject_key)
    .where((stances.c.labelled == 1) | ((stances.c.sign == mentions.c.sign) & (stances.c.confidence >= _LEAST_SURE)))
    .limit(_WEIGHED)
)
_LARGEST = select(tally_subjects.c.subject_key).order_by(tally_subjects.c.comments.desc()).limit(10)
_SAMPLE = (
    select(mentions.c.opinion_pk)
    .where(among(mentions.c.subject_key, "keys"), mentions.c.theme_pk == bindparam("topic"))
    .order_by(mentions.c.closeness.desc(), mentions.c.opinion_pk.desc())
    .limit(_WEIGHED)
)
_CODES = select(*opinions.c["topic_code", "target", "about"]).where(opinions.c.topic_code.is_not(None))
_MEMBERS = _CODES.where(opinions.c.pk.in_(_SAMPLE))
_ON_TOPIC = exists().where(mentions.c.opinion_pk == opinions.c.pk, mentions.c.theme_pk + 0 == bindparam("topic"))
_OTHERS = _CODES.where(~_ON_TOPIC).order_by(opinions.c.pk.desc()).limit(_BACKGROUND)
_SPREAD = _OTHERS.where(among(opinions.c.pk, "pks"))


@dataclass(frozen=True, slots=True)
class Quote:
    comment_pk: int
    parts: tuple[str, str, str]
    """The words before those that it is quoted for, those, and the ones after. An ellipsis marks a cut sentence."""
    score: int | None
    author: str | None
    platform: str
    community: str | None
    created_at: datetime | None
    url: str | None
    checked: bool = False
    """By a person or a judge."""
    ironic: bool = False


def quote_from(row: Row[*tuple[Any, ...]], start: int, end: int, *, marked: bool = True, **marks: bool) -> Quote:
    """`row` has the columns of `SOURCE`."""
    text = row.text
    left, right = passage_round(text, start, end)
    start, end = (max(start, left), min(end, right)) if marked else (right, right)
    first, last = sentence_round(text, left, right)
    before, after = "…" * (first < left), "…" * (right < last)
    parts = (before + _tidy(text[left:start]), _tidy(text[start:end]), _tidy(text[end:right]) + after)
    return Quote(row.pk, parts, row.score, row.author, row.platform, row.community, row.created_at, row.url, **marks)


def best_quotes(
    connection: Connection, *conditions: ColumnElement[bool], topic: int | None = None, least: float = LEAST_MERIT
) -> Iterator[Quote]:
    """Of the `mentions` that meet the conditions, those fit to quote: the best first, and one for each author."""
    query = _CANDIDATES.where(*conditions, *([mentions.c.theme_pk == topic] if topic else []))
    surest = mentions.c.closeness if topic else mentions.c.confidence
    rows = connection.execute(query.order_by(surest.desc(), mentions.c.opinion_pk.desc())).all()
    merits = map(_merit, rows, _typicality(connection, rows, topic))
    weighed = [(merit * acclaim(row.score), row) for merit, row in zip(merits, rows, strict=True) if merit > least]
    weighed.sort(key=lambda pair: (-pair[1].labelled, -pair[0]))
    return one_each(_quote(row) for _, row in weighed if _is_fit(row))


def one_each(quotes: Iterable[Quote]) -> Iterator[Quote]:
    """Without a second quote of one author, or a copy of another's words."""
    seen: set[object] = set()
    for quote in quotes:
        marks = {(quote.platform, quote.author or quote.comment_pk), "".join(quote.parts).casefold()}
        if seen.isdisjoint(marks):
            seen |= marks
            yield quote


def acclaim(score: int | None) -> float:
    """What votes multiply a quote's merit by. They choose between sure quotes, and cannot lift a doubtful one far."""
    return 1 + 0.1 * log10(1 + min(max(score or 0, 0), 1_000))


def _typicality(connection: Connection, rows: Sequence[Row[Any]], topic: int | None) -> list[float]:
    """How like its topic each opinion is. It is 1 where there is no vector or no topic, or too few to tell by."""
    unknown = [1.0] * len(rows)
    if not topic or not (own := [row.topic_code for row in rows if row.topic_code]):
        return unknown
    first, last = (connection.execute(select(end(opinions.c.pk))).scalar_one() for end in (func.min, func.max))
    pks = range(first, last + 1, (last - first) // _BACKGROUND + 1)
    background = connection.execute(_SPREAD, {"pks": pks, "topic": topic}).all()
    if len(background) < _BACKGROUND // 2:
        # Erasure and re-analysis leave gaps.
        background = connection.execute(_OTHERS, {"topic": topic}).all()
    if len(background) < _BACKGROUND // 5:
        return unknown
    keys = {row.subject_key for row in rows}
    members = connection.execute(_MEMBERS, {"keys": keys, "topic": topic}).all()
    # A name can read like a topic, as "OSS" does like software, and then draws in whatever is said of it.
    usual = fmean(map(_is_of_a_name, background))
    if len(members) >= _FEWEST_TO_TELL and fmean(map(_is_of_a_name, members)) > max(2 / 3, 2 * usual):
        return [0.0] * len(rows)
    # A small subject's few opinions would all be near their own middle.
    members = connection.execute(_MEMBERS, {"keys": {*keys, *connection.scalars(_LARGEST)}, "topic": topic}).all()
    alike, others = ([row.topic_code for row in each] for each in (members, background))
    cosines = dict(zip(own, likeness(own, alike or own, others), strict=True))
    return [cosines.get(row.topic_code, 1.0) for row in rows]


def _is_of_a_name(row: Row[*tuple[Any, ...]]) -> bool:
    """Whether the opinion's target is the thing's own name, and no part or quality of it."""
    target, about = ((each or "").casefold() for each in (row.target, row.about))
    return bool(target and about) and (target in about or about in target)


def _merit(row: Row[Any], typicality: float) -> float:
    """It grows with the chance that the words are on this topic, of this subject, and on this side. 0 is unfit."""
    if row.labelled:
        return 2 + typicality
    is_own = row.named and (row.step == 0 or row.named_family == row.family)
    if SIGNS[row.meant] != row.sign or typicality < _LEAST_TYPICAL or (row.named and not is_own):
        return 0
    naming = (1 if _is_named_near(row) else 0.75) if is_own else 0.5
    # Where the model took no side, the stance has the confidence of an opinion, which promises far less.
    sure = _LEAST_SURE if row.sure == row.surest else row.sure
    sincere = 1 - (row.sarcasm or 0) * (row.sign > 0)
    return float(sure * row.confidence * typicality**2 * naming * sincere)


def _is_named_near(row: Row[Any]) -> bool:
    text, name = row.text, row.about
    return name in text and name in text[slice(*sentence_round(text, row.expression_start, row.expression_end))]


def _is_fit(row: Row[Any]) -> bool:
    if row.expression_start is None:
        return width(row.text) <= WHOLE_WIDTH
    return is_asserted(row.text, row.expression_start, row.expression_end)


def _quote(row: Row[Any]) -> Quote:
    if row.expression_start is None:
        return quote_from(row, 0, len(row.text), marked=False, checked=True)
    ironic = row.polarity not in (row.meant, "neutral")
    return quote_from(row, row.expression_start, row.expression_end, checked=bool(row.labelled), ironic=ironic)


def _tidy(text: str) -> str:
    """On one line, a title or an item of a list would run into the next sentence."""
    return _BARE_BREAK.sub(" / ", LINK.sub("(link)", text))
