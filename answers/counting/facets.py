"""A subject's comments by topic, rival, name or thread: from its rollups where they fit, and else from its rows."""

from collections.abc import Collection
from typing import Any, Final

from sqlalchemy import ColumnElement, Select, Subquery, case, func, literal, select, union_all

from ...storage.db.family_tables import families, name_uses
from ...storage.db.rollup_tables import ALL_DAYS, FILTERED, SIDES, VOTES, Facet, tally_facets
from ...storage.db.subject_tables import UNATTRIBUTED, WHOLE, mentions, stances
from ...storage.db.tables import comments
from .cells import WEIGHT, added, in_pieces, lens
from .selection import Among, Conditions, Selection, is_among

_Query = Select[*tuple[Any, ...]]

_KEYS: Final = {
    Facet.MENTION: (),
    Facet.TOPIC: ("theme_pk",),
    Facet.RIVAL: ("item",),
    Facet.RIVAL_TOPIC: ("item", "theme_pk"),
    Facet.NAMED: ("item",),
    Facet.SPELLING: ("item",),
    Facet.THREAD: ("item", "platform"),
}


def by_facet(
    selection: Selection, facet: Facet, *, weighed: bool = False, items: Collection[str] | None = None
) -> Subquery:
    """A row for each `item` or `theme_pk` that the facet has, or for these `items`, with its `SIDES`.

    When `weighed`, each comment counts as often as its votes.
    """
    keys, tally = _KEYS[facet], tally_facets.c

    def from_rows(part: Selection) -> _Query:
        each = _each(part, facet).subquery()
        weight: ColumnElement[int] = WEIGHT if weighed else literal(1)
        sides = (weight, *(case((side, weight), else_=0) for side in (each.c.best > 0, each.c.worst < 0)))
        query = select(*(each.c[name] for name in keys), *map(ColumnElement.label, sides, SIDES)).select_from(each)
        if weighed:
            query = query.join(comments, comments.c.pk == each.c.comment_pk).where(comments.c.score > 0)
        return query if items is None else query.where(each.c.item.in_(items))

    if (cells := rolled_cells(selection, facet)) is None:
        rows = from_rows(selection).subquery()
    else:
        sides = (tally[name].label(side) for name, side in zip(VOTES if weighed else SIDES, SIDES, strict=True))
        query = select(*(tally[name] for name in keys), *sides).filter_by(subject_key=selection.key, facet=facet.value)
        query = query.where(*cells, *([] if items is None else [tally.item.in_(items)]))
        rows = in_pieces(selection, {tally_facets: query}, from_rows)
    groups = [rows.c[name] for name in keys]
    query = select(*groups, *(added(rows.c[name]).label(name) for name in SIDES)).group_by(*groups)
    return query.having(func.sum(rows.c.comments) > 0).subquery()


def rolled_cells(selection: Selection, facet: Facet) -> Conditions | None:
    """On `tally_facets`, apart from the period. None if it does not know all that the selection asks."""
    tally, given = tally_facets.c, selection.given - {"mentioning"}
    if not selection.is_rolled or (selection.key == WHOLE and facet != Facet.THREAD) or selection.key == UNATTRIBUTED:
        return None
    if facet in FILTERED and not selection.is_timed:
        known = lens(selection, tally_facets, given, intents_by_place=True)
        return known and [*known, tally.day == ALL_DAYS]
    if not given <= ({"platform"} if facet == Facet.THREAD else {"platform", "intent", "voicing"}):
        return None
    if (facet == Facet.NAMED and "voicing" not in given) or (facet == Facet.SPELLING and selection.is_timed):
        return None
    return [*(lens(selection, tally_facets, given) or ()), *([] if selection.is_timed else [tally.day > ALL_DAYS])]


def _each(selection: Selection, facet: Facet) -> _Query:
    """A row for each comment and key, with the `best` and the `worst` of its signs there."""
    if facet in (Facet.MENTION, Facet.THREAD):
        signs = (stances.c.sign.label(name) for name in ("best", "worst"))
        query = select(stances.c.comment_pk, *signs)
        if facet == Facet.MENTION:
            return query.where(*selection.narrowed(mentioning=True).rows())
        thread = stances.c.thread_id.label("item")
        return query.add_columns(thread, stances.c.platform).where(*selection.rows(), thread.is_not(None))
    if facet == Facet.NAMED:
        query = names_in(selection.pks()).where(families.c.subject_key != selection.key)
        return query.add_columns(literal(0).label("best"), literal(0).label("worst"))
    if facet in (Facet.RIVAL, Facet.RIVAL_TOPIC):
        row = union_all(*selection.duels()).subquery().c
        query, item = select(row.comment_pk), row.rival
    else:
        row = mentions.c
        query, item = selection.opinions(row.comment_pk), row.about_key
    keys = [item.label(name) if name == "item" else row[name] for name in _KEYS[facet]]
    query = query.add_columns(*keys, func.max(row.sign).label("best"), func.min(row.sign).label("worst"))
    return query.where(*(each.is_not(None) for each in keys)).group_by(row.comment_pk, *keys)


def names_in(pks: Among) -> _Query:
    """Each of these comments, with the key of each subject that it names in its own text as an `item`."""
    return (
        select(name_uses.c.comment_pk, families.c.subject_key.label("item"))
        .join_from(name_uses, families, families.c.key == name_uses.c.key)
        .where(is_among(name_uses.c.comment_pk, pks), name_uses.c.own == 1, families.c.subject_key != UNATTRIBUTED)
        .distinct()
    )
