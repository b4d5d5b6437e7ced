"""What each label judged. It is kept through edits of the comment and its context, and erased with them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, Final

from sqlalchemy import Connection, Row, delete, exists, insert, select, update

from ...core.analysis import CONTEXT_LENGTH, Passage
from ...core.copies import Copy
from ..counts.recount import threads_of
from ..db.audit_tables import stance_labels
from ..db.judge_tables import judge_entries
from ..db.learning_tables import labels
from ..db.locks import require_names
from ..db.sql import among
from ..db.tables import comments, results
from .outbox import mark_for_output
from .pending import load_tasks
from .stance_currency import choose_current_stances, erase_stances

BLIND: Final = " (blind)"
"""Ends the `made_by` of a vote, which is never a comment's current result."""
IS_VOTE: Final = results.c.made_by.endswith(BLIND)
STANDS: Final = labels.c.overruled_by.is_(None)

_OF_COMMENTS = among(results.c.comment_pk, "pks")
_IS_LABEL = exists().where(labels.c.result_pk == results.c.pk)
_STILL_SAID = exists().where(
    results.c.pk == labels.c.result_pk,
    comments.c.pk == results.c.comment_pk,
    comments.c.text == labels.c.text,
    ~comments.c.deleted,
)
_COMPARE = (
    update(labels).where(labels.c.result_pk.in_(select(results.c.pk).where(_OF_COMMENTS))).values(outdated=~_STILL_SAID)
)
_DECIDED = (
    select(results.c.comment_pk, results.c.pk)
    .join(labels)
    .where(_OF_COMMENTS, ~IS_VOTE, STANDS, ~labels.c.outdated)
    .order_by(results.c.source == "person")
)
_RESTORE = update(results).where(among(results.c.pk, "pks")).values(is_current=True)
_UNASK = delete(judge_entries).where(among(judge_entries.c.comment_pk, "pks"))
_PLACES = select(*comments.c["platform", "id", "parent_id", "thread"])
_posts = comments.alias()
_HAS_POST = exists().where(_posts.c.id == labels.c.thread_id, _posts.c.platform == comments.c.platform)
_WITH_CONTEXT = (
    select(*labels.c["result_pk", "parent_id", "thread_id", "parent", "title"], results.c.comment_pk)
    .add_columns(comments.c.platform, _HAS_POST.label("has_post"))
    .select_from(labels.join(results).join(comments))
    .where(among(labels.c.parent_id, "ids") | among(labels.c.thread_id, "threads"))
)
_SET_CONTEXT = update(labels).where(among(labels.c.result_pk, "pks"))


def retire_results(connection: Connection, changed: Collection[int], erased: Collection[int]) -> dict[int, str]:
    """Call once the texts of `changed` are replaced or hidden, those of `erased` gone for good, and titles set.

    A label is current only for the text that it judged, but nothing short of an erasure deletes it. Returns the
    context that each remaining label lost.
    """
    lost = {}
    if changed or erased:
        # An answer that is still on its way is then for no comment.
        connection.execute(_UNASK, {"pks": {*changed, *erased}})
    if erased:
        connection.execute(delete(results).where(_OF_COMMENTS), {"pks": erased})
        erase_stances(connection, erased)
        lost = erase_context(connection, erased)
    if changed:
        connection.execute(delete(results).where(_OF_COMMENTS, ~_IS_LABEL), {"pks": changed})
        connection.execute(_COMPARE, {"pks": changed})
        choose_current_stances(connection, changed)
        mark_for_output(connection, restore_labels(connection, changed))
    return lost


def restore_labels(connection: Connection, pks: Collection[int]) -> list[int]:
    """Make each comment's decided label of its present text current, and nothing else. Return those that have one.

    A person's goes before a judge's.
    """
    connection.execute(update(results).where(_OF_COMMENTS).values(is_current=False), {"pks": pks})
    if best := dict(connection.execute(_DECIDED, {"pks": pks}).all()):
        connection.execute(_RESTORE, {"pks": best.values()})
    return list(best)


def keep_passage(connection: Connection, result_pk: int, comment_pk: int, passage: Passage, *, outdated: bool) -> None:
    place = connection.execute(_PLACES.where(comments.c.pk == comment_pk)).one()
    parent, title = (text and text[:CONTEXT_LENGTH] for text in (place.parent_id and passage.parent, passage.title))
    context = {"parent_id": place.parent_id, "thread_id": place.thread, "parent": parent, "title": title}
    connection.execute(insert(labels).values(result_pk=result_pk, text=passage.text, outdated=outdated, **context))


def erase_context(connection: Connection, erased: Collection[int]) -> dict[int, str]:
    """Take these comments' texts and titles out of the context of other comments' labels. Return what each lost."""
    gone = connection.execute(_PLACES.where(among(comments.c.pk, "pks")), {"pks": erased}).all()
    ids = {(row.platform, row.id) for row in gone}
    threads = ids | {(row.platform, row.thread) for row in gone if not row.parent_id}
    named = {"ids": [id_ for _, id_ in ids], "threads": [id_ for _, id_ in threads]}
    rows = connection.execute(_WITH_CONTEXT, named).all()
    # A labelled comment may have moved to another thread since.
    require_names(connection, threads_of([row.comment_pk for row in rows]))
    answers = [row for row in rows if (row.platform, row.parent_id) in ids]
    # With no post, the title may have come from the parent's row.
    under = [row for row in rows if (row.platform, row.thread_id) in threads] + [r for r in answers if not r.has_post]
    return _cut_context(connection, answers, under)


def erase_displaced(connection: Connection, rival: Copy) -> dict[int, str]:
    """As an erasure would, for a text that may have been labelled before another took its id."""
    text, id_, platform = rival["text"], rival["id"], rival["platform"]
    own = select(labels.c.result_pk).select_from(labels.join(results).join(comments))
    own = own.where(comments.c.platform == platform, comments.c.id == id_, labels.c.text == text, labels.c.outdated)
    connection.execute(delete(results).where(results.c.pk.in_(own)))
    displaced = select(comments.c.pk).filter_by(platform=platform, id=id_).where(comments.c.text != text)
    connection.execute(delete(stance_labels).filter_by(text=text).where(stance_labels.c.comment_pk.in_(displaced)))
    title = None if "parent_id" in rival else rival.get("title")
    named = {"ids": [id_], "threads": [rival["thread_id"]] if title else []}
    rows = connection.execute(_WITH_CONTEXT.where(comments.c.platform == platform), named).all()
    answers = [row for row in rows if (row.parent_id, row.parent) == (id_, text[:CONTEXT_LENGTH])]
    return _cut_context(connection, answers, [row for row in rows if title and row.title == title[:CONTEXT_LENGTH]])


def _cut_context(connection: Connection, parents: Sequence[Row[Any]], titles: Sequence[Row[Any]]) -> dict[int, str]:
    """Take the parent from some labels, and the title from others. Return the words that each label lost."""
    # A title that the comment still has is another comment's, or its own.
    now = {task.pk: task.passage.title for task in load_tasks(connection, [row.comment_pk for row in titles])}
    lost: dict[int, str] = defaultdict(str)
    for field, rows in (("parent", parents), ("title", [r for r in titles if r.title != now.get(r.comment_pk)])):
        if words := {row.result_pk: getattr(row, field) or "" for row in rows}:
            connection.execute(_SET_CONTEXT.values({field: None}), {"pks": words})
        for pk, text in words.items():
            lost[pk] += f"\0{text}"
    return lost
