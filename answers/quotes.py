"""Quotes for a topic, a comparison, a wish or a much-voted stance. Each list has the best first."""

from collections.abc import Iterator
from typing import Final

from sqlalchemy import select

from ..core.analysis import Polarity
from ..core.sentences import is_borrowed, is_question, sentences, width
from ..storage.counts.stances import SIGNS
from ..storage.db.subject_tables import mentions
from ..storage.db.tables import comments, results
from ..storage.quotes import SOURCE, WHOLE_WIDTH, Quote, acclaim, best_quotes, one_each, quote_from
from .counting.attention import most_voted
from .counting.reasons import opinions_in
from .counting.scope import Intent
from .counting.selection import Selection

_WEIGHED: Final = 60
_VOTED: Final = 25


def quotes_on(selection: Selection, meant: Polarity, topic: int | None = None) -> Iterator[Quote]:
    """Of praise or of blame, on one topic or on any."""
    return best_quotes(selection.connection, *opinions_in(selection), mentions.c.sign == SIGNS[meant], topic=topic)


def most_voted_quotes(selection: Selection, meant: Polarity) -> list[Quote]:
    """Of the most voted comments on one side, those that are fit to quote."""
    voted = mentions.c.comment_pk.in_(most_voted(selection.narrowed(polarity=meant), _VOTED))
    own = (mentions.c.subject_key == selection.key) & (mentions.c.sign == SIGNS[meant])
    return sorted(best_quotes(selection.connection, own, voted), key=lambda quote: -(quote.score or 0))


def quotes_preferring(selection: Selection, rival: str, winner: int, topic: int | None = None) -> Iterator[Quote]:
    """Of outright comparisons. `winner` is 1 for the subject, and -1 for the rival with this key."""
    duels = selection.duels()
    chosen = select(duels.c.opinion_pk).filter_by(rival=rival, sign=winner)
    return best_quotes(selection.connection, mentions.c.opinion_pk.in_(chosen), mentions.c.step == 0, topic=topic)


def quotes_voicing(selection: Selection, intent: Intent, topic: int | None = None) -> Iterator[Quote]:
    """An intent is the whole comment's, so it takes a comment that can be shown whole, or a sentence that asks."""
    voiced = selection.narrowed(voicing=intent)
    if topic and intent == "problem":
        return quotes_on(voiced, "negative", topic)
    pks = select(mentions.c.comment_pk).where(*opinions_in(voiced), mentions.c.theme_pk == topic) if topic else None
    query = (
        select(*SOURCE, results.c[intent].label("chance"), (results.c.source != "model").label("checked"))
        .join_from(comments, results, (results.c.comment_pk == comments.c.pk) & results.c.is_current)
        .where(comments.c.pk.in_(voiced.pks() if pks is None else pks))
        .order_by(results.c[intent].desc(), comments.c.pk)
    )
    rows = selection.connection.execute(query.limit(_WEIGHED)).all()
    ranked = sorted(rows, key=lambda row: (not row.checked, -row.chance * acclaim(row.score)))
    shown = ((row, _shown(row.text, intent)) for row in ranked)
    return one_each(quote_from(row, *at, checked=row.checked, marked=False) for row, at in shown if at)


def _shown(text: str, intent: Intent) -> tuple[int, int] | None:
    own = [each for each in sentences(text) if not is_borrowed(text, each[0])]
    if own and width(text) <= WHOLE_WIDTH:
        return own[0][0], own[-1][1]
    return next((each for each in own if intent == "question" and is_question(text[slice(*each)])), None)
