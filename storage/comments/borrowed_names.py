"""An opinion or a stance may have a name that stands only in a parent or a title. That name goes when they do."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Final

from sqlalchemy import Connection, bindparam, delete, func, or_, select, update

from ...core.analysis import CONTEXT_LENGTH
from ...core.copies import Copy
from ..counts.recount import recount
from ..db.audit_tables import stance_labels
from ..db.learning_tables import labels
from ..db.named import Named
from ..db.sql import among
from ..db.subject_tables import subjects
from ..db.tables import comments, opinions, results, threads
from .outbox import mark_for_output
from .results import MODEL
from .stance_currency import choose_current_stances

_NAMING: Final = ("about", "compared_to")
_STREAMED: Final = 100

_parents = comments.alias("parents")
_TEXTS: Final = {
    "own": comments.c.text,
    "withheld": comments.c.withheld["text"].as_string(),
    "own_title": comments.c.title,
    "title": threads.c.title,
    "parent": func.substr(_parents.c.text, 1, CONTEXT_LENGTH),
    **{f"labelled_{name}": labels.c[name] for name in ("text", "parent", "title")},
}
_DEPENDANTS = (
    select(*results.c["pk", "comment_pk", "source", "named"], *comments.c["parent_id", "thread"])
    .add_columns(*(text.label(name) for name, text in _TEXTS.items()))
    .select_from(comments.join(results).outerjoin(labels, labels.c.result_pk == results.c.pk))
    .outerjoin(_parents, (_parents.c.id == comments.c.parent_id) & (_parents.c.platform == comments.c.platform))
    .outerjoin(threads, (threads.c.id == comments.c.thread) & (threads.c.platform == comments.c.platform))
    .where(comments.c.platform == bindparam("platform"))
    .where(or_(among(comments.c.parent_id, "ids"), among(comments.c.thread, "threads"), among(comments.c.pk, "pks")))
    .execution_options(yield_per=_STREAMED)
)
# A declared subject is the user's word. The judge has any other from the comments.
_JUDGED = select(*stance_labels.c["pk", "comment_pk", "subject"]).where(
    among(stance_labels.c.comment_pk, "pks"),
    stance_labels.c.source == "judge",
    stance_labels.c.subject_key.not_in(select(subjects.c.key).where(subjects.c.declared)),
)
_OPINIONS = select(*opinions.c["result_pk", "pk", *_NAMING]).where(among(opinions.c.result_pk, "pks"))
_RENAME = update(results).where(results.c.pk == bindparam("result"))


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

    chosen = {"platform": platform, "ids": words, "threads": titles, "pks": labelled}
    blanked: dict[str, list[int]] = defaultdict(list)
    changed, taken, renamed = set(), dict[int, int](), []
    for dependants in connection.execute(_DEPENDANTS, chosen).partitions():
        said, judged = defaultdict[int, list[tuple[int, str, str]]](list), defaultdict(list)
        for result_pk, pk, *names in connection.execute(_OPINIONS, {"pks": [row.pk for row in dependants]}):
            said[result_pk] += [(pk, column, name) for column, name in zip(_NAMING, names, strict=True) if name]
        for label in connection.execute(_JUDGED, {"pks": {row.comment_pk for row in dependants}}):
            judged[label.comment_pk].append((label.pk, label.subject.casefold()))
        for row in (row for row in dependants if any(row.named) or said[row.pk] or judged[row.comment_pk]):
            left = "\0".join(getattr(row, text) or "" for text in _TEXTS).casefold()
            lost = words.get(row.parent_id, "") + titles.get(row.thread, "") + cut.get(row.pk, "").casefold()
            # A person may know a name by themselves. The model has it from the context, perhaps before an edit.
            borrowed = {
                name
                for name in (*row.named.spellings, *(name for *_, name in said[row.pk]))
                if name.casefold() not in left and (row.source == MODEL or _is_in(name.casefold(), lost))
            }
            if borrowed:
                changed.add(row.comment_pk)
                renamed.append({"result": row.pk, "named": _without(row.named, borrowed)})
                for pk, column, _ in (each for each in said[row.pk] if each[2] in borrowed):
                    blanked[column].append(pk)
            taken |= {
                pk: row.comment_pk for pk, name in judged[row.comment_pk] if name not in left and _is_in(name, lost)
            }
    if renamed:
        connection.execute(_RENAME, renamed)
    for column, pks in blanked.items():
        blank = update(opinions).where(among(opinions.c.pk, "pks")).values({column: None, f"{column}_key": None})
        connection.execute(blank, {"pks": pks})
    if taken:
        connection.execute(delete(stance_labels).where(among(stance_labels.c.pk, "pks")), {"pks": taken})
        choose_current_stances(connection, taken.values())
    mark_for_output(connection, changed)
    recount(connection, {*changed, *taken.values()}, erasing=True)


def _without(named: Named, names: Collection[str]) -> Named:
    words = (tuple(name for name in each if name not in names) for each in (named.names, named.nouns))
    return Named(tuple(each for each in named.stances if each.name not in names), *words)


def _is_in(name: str, text: str) -> bool:
    """Not as a part of a longer word in Latin letters, as `tea` is of `steam`. A plural counts."""
    edge = "(?!(?<=[a-z])[a-z])"
    return bool(re.search(f"{edge}{re.escape(name)}(?:e?s)?{edge}", text))
