"""An opinion or a stance may have a name that stands only in a parent or a title. That name goes when they do."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Final

from sqlalchemy import Connection, Row, bindparam, delete, func, or_, select, update

from ...core.analysis import CONTEXT_LENGTH
from ...core.copies import Copy
from ..counts.recount import recount
from ..db.learning_tables import labels
from ..db.sql import among
from ..db.tables import comments, name_stances, opinions, results, threads
from .outbox import mark_for_output
from .results import MODEL

_NAMES: Final = ("about", "compared_to")
_STREAMED: Final = 100

_parents = comments.alias("parents")
_DEPENDANTS = (
    select(results.c.pk.label("result_pk"), *results.c["comment_pk", "source"], *comments.c["parent_id", "thread"])
    .add_columns(comments.c.text, comments.c.withheld["text"].as_string(), comments.c.title)
    .add_columns(threads.c.title, func.substr(_parents.c.text, 1, CONTEXT_LENGTH), *labels.c["text", "parent", "title"])
    .select_from(comments.join(results).outerjoin(labels, labels.c.result_pk == results.c.pk))
    .outerjoin(_parents, (_parents.c.id == comments.c.parent_id) & (_parents.c.platform == comments.c.platform))
    .outerjoin(threads, (threads.c.id == comments.c.thread) & (threads.c.platform == comments.c.platform))
    .where(comments.c.platform == bindparam("platform"))
    .where(or_(among(comments.c.parent_id, "ids"), among(comments.c.thread, "threads"), among(comments.c.pk, "pks")))
    .execution_options(yield_per=_STREAMED)
)
_WORDS_LEFT: Final = slice(5, len(_DEPENDANTS.selected_columns))
_NAMING = _DEPENDANTS.join(opinions, opinions.c.result_pk == results.c.pk).add_columns(*opinions.c["pk", *_NAMES])
_JUDGING = _DEPENDANTS.join(name_stances, name_stances.c.result_pk == results.c.pk).add_columns(
    *name_stances.c["place", "name"]
)
_UNJUDGE = delete(name_stances).filter_by(result_pk=bindparam("result"), place=bindparam("number"))


def erase_borrowed_names(connection: Connection, platform: str, erased: Sequence[Copy], cut: Mapping[int, str]) -> None:
    """`erased` are comments as they were. Call once their rows and their threads' titles are gone.

    `cut` is the context that each label lost with them, which may be from before an edit.
    """
    if not (erased or cut):
        return
    labelled = connection.scalars(select(results.c.comment_pk).where(among(results.c.pk, "pks")), {"pks": cut}).all()
    words = {copy["id"]: f"{copy['text']}\0{copy['title'] or ''}".casefold() for copy in erased}
    titles: dict[str, str] = defaultdict(str)
    for copy in erased:
        if copy["title"] and not copy["parent_id"]:
            titles[copy["thread_id"]] += f"\0{copy['title'].casefold()}"

    def is_borrowed(name: str | None, row: Row[*tuple[Any, ...]]) -> bool:
        name, left = (name or "").casefold(), "\0".join(filter(None, row[_WORDS_LEFT])).casefold()
        lost = words.get(row.parent_id, "") + titles.get(row.thread, "") + cut.get(row.result_pk, "").casefold()
        # A person may know a name by themselves. The model has it from the context, perhaps before an edit.
        return name not in left and (row.source == MODEL or _is_in(name, lost))

    chosen = {"platform": platform, "ids": words, "threads": titles, "pks": labelled}
    borrowed: dict[str, dict[int, int]] = defaultdict(dict)
    for row in connection.execute(_NAMING, chosen):
        for field in _NAMES:
            if is_borrowed(getattr(row, field), row):
                borrowed[field][row.pk] = row.comment_pk
    stances = {
        (row.result_pk, row.place): row.comment_pk
        for row in connection.execute(_JUDGING, chosen)
        if is_borrowed(row.name, row)
    }
    if stances:
        connection.execute(_UNJUDGE, [{"result": result, "number": place} for result, place in stances])
    for field, pks in borrowed.items():
        blank = update(opinions).where(among(opinions.c.pk, "pks")).values({field: None, f"{field}_key": None})
        connection.execute(blank, {"pks": pks})
    changed = {pk for pks in borrowed.values() for pk in pks.values()} | {*stances.values()}
    mark_for_output(connection, changed)
    recount(connection, changed)


def _is_in(name: str, text: str) -> bool:
    """Not as a part of a longer word in Latin letters, as `tea` is of `steam`. A plural counts."""
    edge = "(?!(?<=[a-z])[a-z])"
    return bool(re.search(f"{edge}{re.escape(name)}(?:e?s)?{edge}", text))
