"""Which comments can stand for a finding. Reports and pages show them, and the judge checks them first."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain
from math import log10
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Row, bindparam, false, func, select

from ..core.sentences import LINK, is_asserted, passage_round, sentence_round, width
from ..core.topics import likeness, topic_vectors
from ..core.words import plain_words, stored_words
from .counts.stances import SIGNS
from .db.family_tables import families
from .db.sql import among
from .db.subject_tables import mentions, stances, subjects, tally_subjects
from .db.tables import comments, opinions, results

WHOLE_WIDTH: Final = 320
"""A label's topic may point at no words. Its comment is then shown whole, if it is no wider than this."""
_WEIGHED: Final = 200
_BARE_BREAK: Final = re.compile(r"(?<![\s.!?:…。！？：])[ \t]*\n\s*")
_BACKGROUND: Final = 500
LEAST_MERIT: Final = 0.18
_LEAST_SURE: Final = 0.5
_LEAST_TYPICAL: Final = 0.5
"""Under this cosine, an opinion is seldom on the topic that the model gave it."""
_TELLING: Final = 20
"""A word speaks fully for a topic if that topic's opinions have it this many times as often as others do."""
_STEM: Final = 5
_VOTED_DOWN: Final = 0.6

SOURCE: Final = comments.c["pk", "text", "score", "author", "platform", "community", "created_at", "url"]
_WORDING = opinions.c["topic_code", "expression", "target"]
_named, _alike = subjects.alias("named"), mentions.alias("alike")
_SUREST = (
    select(func.max(_alike.c.confidence))
    .where(_alike.c.comment_pk == mentions.c.comment_pk, _alike.c.subject_key.concat("") == mentions.c.subject_key)
    .scalar_subquery()
)
_IS_TRUSTED = (stances.c.labelled == 1) | ((stances.c.sign == mentions.c.sign) & (stances.c.confidence >= _LEAST_SURE))
_CANDIDATES = (
    select(*SOURCE, *mentions.c["subject_key", "sign", "confidence", "about"], results.c.sarcasm)
    .add_columns(*opinions.c["expression_start", "expression_end", "polarity", "meant"])
    .add_columns(*_WORDING)
    .add_columns(stances.c.confidence.label("sure"), stances.c.labelled, _SUREST.label("surest"))
    .add_columns(mentions.c.step, _named.c.key.label("named"), _named.c.family.label("named_family"), subjects.c.family)
    .outerjoin_from(
        mentions,
        stances,
        (stances.c.comment_pk == mentions.c.comment_pk) & (stances.c.subject_key == mentions.c.subject_key),
    )
    .outerjoin(comments, comments.c.pk == mentions.c.comment_pk)
    .outerjoin(opinions, opinions.c.pk == mentions.c.opinion_pk)
    .outerjoin(results, results.c.pk == opinions.c.result_pk)
    .outerjoin(families, families.c.key == mentions.c.about_key)
    .outerjoin(_named, _named.c.key == families.c.subject_key)
    .outerjoin(subjects, subjects.c.key == mentions.c.subject_key)
    # With a plain join, PostgreSQL expects hardly any to pass, and sorts a whole topic in place of using its index.
    .where(func.coalesce(_IS_TRUSTED, false()))
    .limit(_WEIGHED)
)
_LARGEST = select(tally_subjects.c.subject_key).order_by(tally_subjects.c.comments.desc()).limit(10)
_SAMPLE = (
    select(mentions.c.opinion_pk)
    .where(among(mentions.c.subject_key, "keys"), mentions.c.theme_pk == bindparam("topic"))
    .order_by(mentions.c.closeness.desc(), mentions.c.opinion_pk.desc())
    .limit(_WEIGHED)
)
_CODES = select(*_WORDING).where(opinions.c.topic_code.is_not(None))
_MEMBERS = _CODES.where(opinions.c.pk.in_(_SAMPLE))
_TOPIC = select(mentions.c.theme_pk).where(mentions.c.opinion_pk == opinions.c.pk, mentions.c.step == 0)
_LATEST = _CODES.add_columns(_TOPIC.label("topic")).order_by(opinions.c.pk.desc()).limit(_BACKGROUND)
_SPREAD = _LATEST.where(among(opinions.c.pk, "pks"))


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


class _Background(NamedTuple):
    """Opinions from all over the database."""

    vectors: NDArray[np.float32]
    topics: NDArray[np.int64]
    stems: list[set[str]]


class _Yardstick(NamedTuple):
    """How well an opinion fits a topic, by its vector and by its words. Each is from 0 to 1."""

    by_vector: Callable[[Sequence[str]], list[float]]
    by_words: Callable[[Row[Any]], float]


class Quoter:
    """Chooses quotes. It remembers what all topics are held against, so make one for each page or report."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._yardsticks: dict[tuple[int, frozenset[str]], _Yardstick | None] = {}

    def best(
        self, *conditions: ColumnElement[bool], topic: int | None = None, least: float = LEAST_MERIT
    ) -> Iterator[Quote]:
        """Of the `mentions` that meet the conditions, those fit to quote: the best first, and one for each author."""
        query = _CANDIDATES.where(*conditions, *([mentions.c.theme_pk == topic] if topic else []))
        surest = mentions.c.closeness if topic else mentions.c.confidence
        rows = self._connection.execute(query.order_by(surest.desc(), mentions.c.opinion_pk.desc())).all()
        codes = list(filter(None, (row.topic_code for row in rows)))
        yardstick = self._yardstick(topic, {row.subject_key for row in rows}) if topic and codes else None
        fits = dict(zip(codes, yardstick.by_vector(codes), strict=True)) if yardstick else {}

        def merit(row: Row[Any], closely: bool) -> float:
            fit = fits.get(row.topic_code, 1)
            if closely and yardstick and row.topic_code:
                fit *= yardstick.by_words(row)
            return _merit(row, fit, closely)

        return one_each(_quote(row) for row in _best_first(rows, merit, least) if _is_fit(row))

    def _yardstick(self, topic: int, keys: set[str]) -> _Yardstick | None:
        # A small subject's few opinions would all be near their own middle.
        if (asked := (topic, frozenset({*keys, *self._largest}))) not in self._yardsticks:
            self._yardsticks[asked] = self._measure(*asked)
        return self._yardsticks[asked]

    def _measure(self, topic: int, keys: frozenset[str]) -> _Yardstick | None:
        """None where too few opinions have vectors to tell."""
        background = self._background
        others = np.flatnonzero(background.topics != topic)
        if len(others) < _BACKGROUND // 5:
            return None
        if not (members := self._connection.execute(_MEMBERS, {"keys": keys, "topic": topic}).all()):
            return None
        cosines = likeness(topic_vectors([code for code, *_ in members]), background.vectors[others])
        inside = Counter(chain.from_iterable(_stems(*words) for _, *words in members))
        outside = Counter(chain.from_iterable(background.stems[each] for each in others.tolist()))

        def by_words(row: Row[Any]) -> float:
            # Mere praise or blame can have a topic's vector from its neighbours, but a reader sees no topic in it.
            stems = _stems(row.expression, row.target) - _stems(row.about)
            odds = max((max(inside[each] - 1, 0) / (outside[each] + 1) for each in stems), default=0)
            return 0.4 + 0.6 * min(1, odds * len(others) / len(members) / _TELLING)

        return _Yardstick(lambda codes: [each**2 * (each >= _LEAST_TYPICAL) for each in cosines(codes)], by_words)

    @cached_property
    def _background(self) -> _Background:
        connection = self._connection
        first, last = (connection.execute(select(end(opinions.c.pk))).scalar_one() for end in (func.min, func.max))
        rows = connection.execute(_SPREAD, {"pks": range(first, last + 1, (last - first) // _BACKGROUND + 1)}).all()
        if len(rows) < _BACKGROUND // 2:
            # Erasure and re-analysis leave gaps.
            rows = connection.execute(_LATEST).all()
        vectors, topics = topic_vectors([row.topic_code for row in rows]), np.array([row.topic or 0 for row in rows])
        return _Background(vectors, topics, [_stems(row.expression, row.target) for row in rows])

    @cached_property
    def _largest(self) -> Sequence[str]:
        return self._connection.scalars(_LARGEST).all()


def _best_first(rows: Sequence[Row[Any]], merit: Callable[[Row[Any], bool], float], least: float) -> Iterator[Row[Any]]:
    """To read a row's words closely is slow, and can only lower its merit, so it waits until the row is ahead."""

    def entry(number: int, closely: bool) -> list[tuple[int, float, int, bool]]:
        value = merit(row := rows[number], closely)
        return [(-row.labelled, -value * acclaim(row.score), number, closely)] if value > least else []

    queue = sorted(each for number in range(len(rows)) for each in entry(number, False))
    firsts: dict[tuple[str, int | None], int] = {}
    while queue:
        *_, number, is_read = heappop(queue)
        row = rows[number]
        if is_read:
            yield row
        # A text that is pasted many times is read once.
        elif firsts.setdefault((row.text, row.expression_start), number) == number and (again := entry(number, True)):
            heappush(queue, *again)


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
    return _VOTED_DOWN if score and score < 0 else 1 + 0.1 * log10(1 + min(score or 0, 1_000))


def _stems(*texts: str | None) -> set[str]:
    words = (stored_words(text) or plain_words(text) for text in texts if text)
    return {word[:_STEM] for each in words for word in each.split()}


def _merit(row: Row[Any], fit: float, closely: bool) -> float:
    """It grows with the chance that the words are on this topic, of this subject, and on this side. 0 is unfit."""
    if row.labelled:
        return 2 + fit
    is_own = row.named and (row.step == 0 or row.named_family == row.family)
    if SIGNS[row.meant] != row.sign or (row.named and not is_own):
        return 0
    # Where the sentence does not name the subject, it is about something else as often as not.
    naming = (0.6 if closely and not _is_named_near(row) else 1) if is_own else 0.4
    # Where the model took no side, the stance has the confidence of an opinion, which promises far less.
    sure = _LEAST_SURE if row.sure == row.surest else row.sure
    sincere = 1 - (row.sarcasm or 0) * (row.sign > 0)
    return float(sure * row.confidence * fit * naming * sincere)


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
