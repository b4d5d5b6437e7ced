"""Which comments the judge should read next. It follows from the results and the labels, and keeps no state."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Final, Literal

from sqlalchemy import Connection, bindparam, exists, func, select

from ..audits.picks import unanswered
from ..counts.recount import load_rules
from ..db.audit_tables import stance_labels
from ..db.sql import among
from ..db.subject_tables import mentions, stances
from ..db.tables import comments, results
from ..quotes import Quoter
from .doubts import most_doubted

Why = Literal["audit", "alert", "quote", "doubt", "all"]

TOPICS_SHOWN, QUOTES_SHOWN = 10, 2
"""For each side of a subject, and for each of those topics."""
_WEIGHED: Final = 20_000
_FEWEST_QUOTES: Final = 20
"""Each request pays for the rules again, so a few quotes go with those that would take their places."""

_LABELS = select(func.count()).where(
    stance_labels.c.comment_pk == comments.c.pk, stance_labels.c.is_current, among(stance_labels.c.subject_key, "keys")
)
_READABLE = select(comments.c.pk).where(~comments.c.deleted, comments.c.text != "")
_LACKS_STANCE = _LABELS.scalar_subquery() < bindparam("subjects")
_WAS_READ = exists().where(
    stance_labels.c.comment_pk == comments.c.pk, stance_labels.c.is_current, stance_labels.c.source == "judge"
)
_READ = select(comments.c.pk).where(among(comments.c.pk, "pks"), _WAS_READ)
_RESULT = exists().where(results.c.comment_pk == comments.c.pk, results.c.is_current)
_BY_MODEL, _LACKS_LABEL = _RESULT.where(results.c.source == "model"), ~_RESULT.where(results.c.source != "model")
_IS_LABELLED = exists().where(
    stance_labels.c.comment_pk == stances.c.comment_pk,
    stance_labels.c.subject_key == stances.c.subject_key,
    stance_labels.c.is_current,
)
_UNCHECKED = (
    select(stances.c.comment_pk)
    .join(results, (results.c.comment_pk == stances.c.comment_pk) & results.c.is_current)
    .where(stances.c.subject_key == bindparam("key"), among(stances.c.comment_pk, "pks"))
    .where(results.c.source == "model")
)
_LARGEST_TOPICS = (
    select(mentions.c.theme_pk)
    .where(mentions.c.theme_pk.is_not(None))
    .group_by(mentions.c.theme_pk)
    .order_by(func.count(mentions.c.comment_pk.distinct()).desc(), mentions.c.theme_pk)
    .limit(TOPICS_SHOWN)
)

Find = Callable[[Connection, Collection[str], bool], list[int]]
"""From the keys of the subjects in use, and whether full labels are wanted, to comments, the most wanted first."""


def drawn(connection: Connection, keys: Collection[str], full: bool) -> list[int]:
    return list(dict.fromkeys(pick.comment_pk for pick in unanswered(connection) if pick.subject_key in keys))


def quoted(connection: Connection, keys: Collection[str], full: bool) -> list[int]:
    """The quotes of each subject's largest topics, those of the very largest first."""
    shown, spare, declared, quoter = [], [], load_rules(connection).declared, Quoter(connection)
    for key in keys:
        quotes = list(_quotes(connection, quoter, key))
        lacking = set(unchecked(connection, key, [pk for *_, pk in quotes], full))
        if key not in declared and not full:
            lacking -= set(connection.scalars(_READ, {"pks": lacking}))
        quotes = [(place, rank, pk) for place, rank, pk in quotes if pk in lacking]
        ranks = {rank for place, rank, _ in quotes if place < QUOTES_SHOWN}
        shown += [(rank, pk) for place, rank, pk in quotes if place < QUOTES_SHOWN]
        spare += [(place, pk) for place, rank, pk in quotes if rank in ranks]
    wanted = dict.fromkeys(pk for _, pk in sorted(shown))
    return list(wanted | dict.fromkeys(pk for _, pk in sorted(spare)))[: max(len(wanted), _FEWEST_QUOTES)]


def doubted(connection: Connection, keys: Collection[str], full: bool) -> list[int]:
    """The most discussed subjects change by themselves, so only a declared one is worth a second reading."""
    declared = [key for key in load_rules(connection).declared if key in keys]
    unasked = _LACKS_STANCE if declared else _LACKS_STANCE & ~_WAS_READ
    lacking = _BY_MODEL if full else _BY_MODEL & unasked
    newest = _READABLE.where(lacking).order_by(comments.c.pk.desc()).limit(_WEIGHED)
    pks = connection.scalars(newest, {"keys": declared or keys, "subjects": len(declared or keys)}).all()
    return most_doubted(connection, pks, keys)


def unjudged(connection: Connection, keys: Collection[str], full: bool) -> list[int]:
    """Every comment, since one can judge a subject that neither it nor its thread names."""
    chosen = _READABLE.where(_LACKS_STANCE | _LACKS_LABEL if full else _LACKS_STANCE)
    ordered = chosen.order_by(*comments.c["platform", "thread", "pk"])
    return list(connection.scalars(ordered, {"keys": keys, "subjects": len(keys)}))


def unchecked(connection: Connection, key: str, pks: Collection[int], full: bool) -> list[int]:
    """Those of `pks` that count under a subject on the model's word alone."""
    found = set(connection.scalars(_UNCHECKED if full else _UNCHECKED.where(~_IS_LABELLED), {"key": key, "pks": pks}))
    return [pk for pk in pks if pk in found]


def _quotes(connection: Connection, quoter: Quoter, key: str) -> Iterator[tuple[int, int, int]]:
    """Each comment after its place in its topic, and that topic's rank."""
    for sign in (-1, 1):
        side = (mentions.c.subject_key == key) & (mentions.c.sign == sign)
        for rank, theme in enumerate(connection.scalars(_LARGEST_TOPICS.where(side)).all()):
            # A topic with no opinion that is fit to quote needs a check most of all.
            best = islice(quoter.best(side, topic=theme, least=-1), _FEWEST_QUOTES)
            yield from ((place, rank, quote.comment_pk) for place, quote in enumerate(best))
