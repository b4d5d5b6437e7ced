"""Quotes for a topic, a comparison, a wish, or for their votes. Each list has the best first."""

from collections.abc import Iterator, Sequence
from typing import Any, Final

from sqlalchemy import Row, func, select

from ..core.analysis import Polarity
from ..core.search import Search, parse_search
from ..core.sentences import is_borrowed, is_question, sentences, width
from ..core.words import words_of
from ..storage.counts.stances import SIGNS
from ..storage.db.sql import among
from ..storage.db.subject_tables import intents, mentions, stances
from ..storage.db.tables import comments, results
from ..storage.quotes import LEAST_MERIT, SOURCE, WHOLE_WIDTH, Quote, Quoter, acclaim, one_each, quote_from
from .counting.attention import most_voted
from .counting.facets import names_in
from .counting.listing import newest
from .counting.scope import Intent
from .counting.selection import Selection, remembered

_WEIGHED: Final = 60
_LATEST: Final = 2_000
"""Where no index has the surest opinions first, quotes come from this many of the latest comments."""
_LIKELY: Final = 0.4
"""An intent counts from a lower chance, at which many a comment lacks it."""
_SURE: Final = 0.35
"""The merit that a comparison needs if no topic speaks for it."""


def quotes_on(selection: Selection, meant: Polarity, topic: int | None = None) -> Iterator[Quote]:
    """Of praise or of blame, on one topic or on any."""
    return _best(selection, topic, SIGNS[meant])


def most_voted_quotes(selection: Selection) -> Iterator[Quote]:
    """The openings of the comments that name the subject. Votes are no reason to trust a side, so they claim none."""
    pks = most_voted(selection, _WEIGHED)
    rows = {row.pk: row for row in selection.connection.execute(select(*SOURCE).where(comments.c.pk.in_(pks)))}
    opened = ((rows[pk], _own_sentences(rows[pk].text)) for pk in pks)
    return one_each(quote_from(row, *own[0], marked=False) for row, own in opened if own)


def quotes_preferring(selection: Selection, rival: str, winner: int, topic: int | None = None) -> Iterator[Quote]:
    """Of comparisons that name both. `winner` is 1 for the subject, and -1 for the rival with this key."""
    duels = (row for row in _latest_duels(selection) if topic in (None, row.theme_pk))
    chosen = [row.opinion_pk for row in duels if (row.rival, row.sign) == (rival, winner)]
    named = (func.replace(comments.c.text, name, "") != comments.c.text for name in mentions.c["about", "compared_to"])
    return _quoter(selection).best(
        among(mentions.c.opinion_pk, chosen),
        mentions.c.step == 0,
        *named,
        topic=topic,
        least=LEAST_MERIT if topic else _SURE,
    )


def quotes_voicing(selection: Selection) -> Iterator[Quote]:
    """Of the intent that the selection is `voicing`, and of its topic if it has one.

    An intent is the whole comment's, so it takes a comment that can be shown whole, or a sentence that asks.
    """
    intent, topic = selection.scope.voicing or "question", selection.scope.theme
    if topic and intent == "problem":
        return quotes_on(selection, "negative", topic)
    query = (
        select(*SOURCE, results.c[intent].label("chance"), (results.c.source != "model").label("checked"))
        .add_columns(selection.probing.names_it(comments.c.pk).label("names_it"))
        .join_from(comments, results, (results.c.comment_pk == comments.c.pk) & results.c.is_current)
        .where(among(comments.c.pk, list(_voicing(selection))))
        .where(results.c[intent] >= _LIKELY)
        .order_by(results.c[intent].desc(), comments.c.pk)
    )
    rows = selection.connection.execute(query.limit(_WEIGHED)).all()
    ranked = sorted(rows, key=lambda row: (not row.checked, -row.chance * acclaim(row.score) * (1 + row.names_it / 2)))
    words = " ".join(word.folded for word in words_of(selection.scope.naming or ""))
    shown = ((row, _shown(row.text, intent, parse_search(f'"{words}"') if words else None)) for row in ranked)
    return one_each(quote_from(row, *at, checked=row.checked, marked=False) for row, at in shown if at)


def _best(selection: Selection, topic: int | None, sign: int | None = None) -> Iterator[Quote]:
    if topic and not (selection.given or selection.is_timed):
        chosen = mentions.c.subject_key == selection.key
        return _quoter(selection).best(chosen, *([] if sign is None else [mentions.c.sign == sign]), topic=topic)
    latest = _latest_opinions(selection.narrowed(theme=None))
    pks = [pk for pk, theme_pk, side in latest if topic in (None, theme_pk) and sign in (None, side)]
    own = selection.unindexed(mentions.c.subject_key) == selection.key
    return _quoter(selection).best(among(mentions.c.opinion_pk, pks), own, topic=topic)


@remembered
def _latest_opinions(selection: Selection) -> Sequence[Row[int, int | None, int]]:
    # These two are asked of each opinion, and not of the comment's stance.
    plain = selection.narrowed(polarity=None, confidence=None)
    pks = _latest_voicing(plain) if selection.scope.voicing else newest(plain, _LATEST)
    query = select(*mentions.c["opinion_pk", "theme_pk", "sign"]).where(among(mentions.c.comment_pk, list(pks)))
    own = selection.unindexed(mentions.c.subject_key) == selection.key
    return selection.connection.execute(query.where(own, *selection.judged(mentions))).all()


@remembered
def _latest_duels(selection: Selection) -> Sequence[Row[Any]]:
    sides = (each.order_by(mentions.c.comment_pk.desc()).limit(_LATEST) for each in selection.duels())
    return [row for side in sides for row in selection.connection.execute(side)]


@remembered
def _latest_voicing(selection: Selection) -> Sequence[int]:
    voiced = intents.alias()
    query = select(voiced.c.comment_pk).filter_by(subject_key=selection.key, intent=selection.scope.voicing)
    is_selected = selection.probing.pks().where(stances.c.comment_pk == voiced.c.comment_pk).exists()
    query = query.where(*selection.near(voiced.c.comment_pk), is_selected).order_by(voiced.c.comment_pk.desc())
    return selection.connection.scalars(query.limit(_LATEST)).all()


@remembered
def _names_voiced(selection: Selection) -> Sequence[Row[int, str]]:
    return selection.connection.execute(names_in(_latest_voicing(selection))).all()


def _voicing(selection: Selection) -> Sequence[int]:
    """The comments that may be quoted."""
    if theme := selection.scope.theme:
        return [each.comment_pk for each in _best(selection, theme)]
    if name := selection.scope.naming:
        key = selection.rules.key_of(name)
        return [pk for pk, named in _names_voiced(selection.narrowed(naming=None)) if named == key]
    return _latest_voicing(selection)


def _quoter(selection: Selection) -> Quoter:
    return selection.known.setdefault(Quoter, Quoter(selection.connection))


def _shown(text: str, intent: Intent, search: Search | None) -> tuple[int, int] | None:
    own = _own_sentences(text)
    asking = [each for each in own if is_question(text[slice(*each)])]
    if own and width(text) <= WHOLE_WIDTH and (asking or intent != "question"):
        choices = [(own[0][0], own[-1][1])]
    else:
        # Further on, a question is more often rhetorical, or a part of something that is told.
        choices = [each for each in asking if intent == "question" and (search or each in own[:2])]
    return next((each for each in choices if not search or search.spans(text[slice(*each)])), None)


def _own_sentences(text: str) -> list[tuple[int, int]]:
    return [each for each in sentences(text) if not is_borrowed(text, each[0])]
