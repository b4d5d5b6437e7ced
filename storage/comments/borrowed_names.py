"""An opinion may be about a name that stands only in its comment's parent or title. That name goes when they do."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final

from sqlalchemy import Connection, bindparam, func, or_, select, update

from ...core.analysis import CONTEXT_LENGTH
from ...core.copies import Copy
from ..counts.recount import recount
from ..db.learning_tables import labels
from ..db.sql import among
from ..db.tables import comments, opinions, results, threads
from .outbox import mark_for_output
from .results import MODEL

_NAMES: Final = ("about", "compared_to")
_STREAMED: Final = 100

_parents = comments.alias("parents")
_NAMING = (
    select(
        *opinions.c["pk", "result_pk", *_NAMES], *results.c["comment_pk", "source"], *comments.c["parent_id", "thread"]
    )
    .add_columns(comments.c.text, comments.c.withheld["text"].as_string(), opinions.c.target, comments.c.title)
    .add_columns(threads.c.title, func.substr(_parents.c.text, 1, CONTEXT_LENGTH), *labels.c["text", "parent", "title"])
    .select_from(comments.join(results).join(opinions).outerjoin(labels, labels.c.result_pk == results.c.pk))
    .outerjoin(_parents, (_parents.c.id == comments.c.parent_id) & (_parents.c.platform == comments.c.platform))
    .outerjoin(threads, (threads.c.id == comments.c.thread) & (threads.c.platform == comments.c.platform))
    .where(comments.c.platform == bindparam("platform"))
    .where(or_(among(comments.c.parent_id, "ids"), among(comments.c.thread, "threads"), among(comments.c.pk, "pks")))
    .execution_options(yield_per=_STREAMED)
)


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
    borrowed: dict[str, dict[int, int]] = defaultdict(dict)
    for row in connection.execute(_NAMING, {"platform": platform, "ids": words, "threads": titles, "pks": labelled}):
        left = "\0".join(filter(None, row[8:])).casefold()
        lost = words.get(row.parent_id, "") + titles.get(row.thread, "") + cut.get(row.result_pk, "").casefold()
        for field in _NAMES:
            name = (getattr(row, field) or "").casefold()
            # A person may know a name by themselves. The model has it from the context, perhaps before an edit.
            if name not in left and (row.source == MODEL or _is_in(name, lost)):
                borrowed[field][row.pk] = row.comment_pk
    for field, pks in borrowed.items():
        blank = update(opinions).where(among(opinions.c.pk, "pks")).values({field: None, f"{field}_key": None})
        connection.execute(blank, {"pks": pks})
    changed = {pk for pks in borrowed.values() for pk in pks.values()}
    mark_for_output(connection, changed)
    recount(connection, changed)


def _is_in(name: str, text: str) -> bool:
    """Not as a part of a longer word in Latin letters, as `tea` is of `steam`. A plural counts."""
    edge = "(?!(?<=[a-z])[a-z])"
    return bool(re.search(f"{edge}{re.escape(name)}(?:e?s)?{edge}", text))
