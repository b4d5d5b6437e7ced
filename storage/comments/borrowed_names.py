"""An opinion or a stance may have a name that stands only in a parent or a title. That name goes when they do."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final

from sqlalchemy import Column, Connection, bindparam, delete, func, or_, select, update

from ...core.analysis import CONTEXT_LENGTH
from ...core.copies import Copy
from ..counts.recount import recount
from ..db.audit_tables import stance_labels
from ..db.learning_tables import labels
from ..db.sql import among
from ..db.subject_tables import subjects
from ..db.tables import comments, name_stances, opinions, result_names, results, threads
from .outbox import mark_for_output
from .results import MODEL
from .stance_currency import choose_current_stances

# Each column that holds a name, and that which tells its row from the others of a result.
_NAMES: Final = {
    opinions.c.about: opinions.c.pk,
    opinions.c.compared_to: opinions.c.pk,
    name_stances.c.name: name_stances.c.place,
    result_names.c.name: result_names.c.place,
}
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
    select(*results.c["pk", "comment_pk", "source"], *comments.c["parent_id", "thread"])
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
    borrowed: dict[Column[str], list[dict[str, int]]] = defaultdict(list)
    changed, taken = set(), dict[int, int]()
    for dependants in connection.execute(_DEPENDANTS, chosen).partitions():
        names = _names_of(connection, [row.pk for row in dependants])
        judged = defaultdict(list)
        for label in connection.execute(_JUDGED, {"pks": {row.comment_pk for row in dependants}}):
            judged[label.comment_pk].append((label.pk, label.subject.casefold()))
        for row in (row for row in dependants if names[row.pk] or judged[row.comment_pk]):
            left = "\0".join(getattr(row, text) or "" for text in _TEXTS).casefold()
            lost = words.get(row.parent_id, "") + titles.get(row.thread, "") + cut.get(row.pk, "").casefold()
            for column, number, name in names[row.pk]:
                # A person may know a name by themselves. The model has it from the context, perhaps before an edit.
                if name not in left and (row.source == MODEL or _is_in(name, lost)):
                    borrowed[column].append({"result": row.pk, "number": number})
                    changed.add(row.comment_pk)
            taken |= {
                pk: row.comment_pk for pk, name in judged[row.comment_pk] if name not in left and _is_in(name, lost)
            }
    for column, rows in borrowed.items():
        table = column.table
        where = (table.c.result_pk == bindparam("result"), _NAMES[column] == bindparam("number"))
        blank = {column.name: None, f"{column.name}_key": None}
        connection.execute((update(table).values(blank) if column.nullable else delete(table)).where(*where), rows)
    if taken:
        connection.execute(delete(stance_labels).where(among(stance_labels.c.pk, "pks")), {"pks": taken})
        choose_current_stances(connection, taken.values())
    mark_for_output(connection, changed)
    recount(connection, {*changed, *taken.values()})


def _names_of(connection: Connection, result_pks: Sequence[int]) -> dict[int, list[tuple[Column[str], int, str]]]:
    """Each result's names, folded, with the column that holds them and their row's number."""
    found = defaultdict(list)
    for column, number in _NAMES.items():
        result = column.table.c.result_pk
        chosen = select(result, number, column).where(among(result, "pks"), column.is_not(None))
        for pk, place, name in connection.execute(chosen, {"pks": result_pks}):
            found[pk].append((column, place, name.casefold()))
    return found


def _is_in(name: str, text: str) -> bool:
    """Not as a part of a longer word in Latin letters, as `tea` is of `steam`. A plural counts."""
    edge = "(?!(?<=[a-z])[a-z])"
    return bool(re.search(f"{edge}{re.escape(name)}(?:e?s)?{edge}", text))
