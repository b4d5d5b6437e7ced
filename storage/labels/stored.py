"""People's labels. A blind one is a vote of the first round. A decided one is current while its text is."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Final

from sqlalchemy import ColumnElement, Row, bindparam, case, exists, select

from ...core.agreement import Rounds
from ...core.analysis import Analysis, Passage
from ...core.conflicts import ConflictError
from ..comments.analyses import analyses_of
from ..comments.judged import BLIND, STANDS, erase_context
from ..comments.judges_labels import add_judges_label
from ..comments.pending import Task, load_tasks
from ..comments.results import PERSON, Seen, add_label, choose_current, delete_label, save_label, state_of
from ..db.database import Database
from ..db.learning_tables import label_splits, labels
from ..db.sql import among
from ..db.tables import comments, results
from .splits import Split, splits_of, threads_of

UNANIMOUS: Final = "all who labelled it"

_above = comments.alias()


def _shown(text: ColumnElement[str], source: ColumnElement[str]) -> ColumnElement[str | None]:
    """A label's parent or title, unless the comment that it came from is removed."""
    is_hidden = exists().where(_above.c.id == source, _above.c.platform == comments.c.platform, _above.c.removed)
    return case((~is_hidden, text)).label(text.key)


_LABELS: Final = (
    select(results, *labels.c["text", "parent_id", "outdated"])
    .add_columns(_shown(labels.c.parent, labels.c.parent_id), _shown(labels.c.title, labels.c.thread_id))
    .add_columns(comments.c.platform, comments.c.id, *label_splits.c["sampled", "assumed"])
    .select_from(labels.join(results).join(comments).outerjoin(label_splits))
    .order_by(results.c.pk)
)
_ERASED_ABOVE: Final = select(_above.c.pk).where(
    comments.c.pk == bindparam("pk"),
    _above.c.platform == comments.c.platform,
    _above.c.id.in_([comments.c.parent_id, comments.c.thread]),
    _above.c.deleted & ~_above.c.removed,
)


@dataclass(frozen=True, slots=True)
class Label:
    pk: int
    """Higher for a later label."""
    comment_pk: int
    platform: str
    id: str
    thread_id: str
    parent_id: str | None
    passage: Passage
    """As it was when the label was made."""
    analysis: Analysis
    person: str
    blind: bool
    split: Split
    sampled: bool
    assumed: bool
    """Whether nobody is known to have said that it was `sampled`."""
    outdated: bool
    """Whether the comment has another text now."""
    source: str
    """`person` or `judge`."""

    @property
    def random(self) -> bool:
        return self.sampled and not self.assumed


def load_labels(db: Database, pks: Collection[int] | None = None, *, overruled: bool = False) -> list[Label]:
    """The labels of these comments, or of all, oldest first.

    With `overruled` come those that later ones replaced too, and those of removed comments.
    """
    chosen = _LABELS if overruled else _LABELS.where(STANDS, ~comments.c.removed)
    chosen = chosen if pks is None else chosen.where(among(results.c.comment_pk, "pks"))
    with db.read() as connection:
        rows = connection.execute(chosen, {"pks": pks}).all()
        analyses, threads = analyses_of(connection, rows), threads_of(connection, {row.comment_pk for row in rows})
        splits = splits_of(connection, threads)
        # These reads share no snapshot. A label that went meanwhile may have been read without its opinions.
        left = set(connection.scalars(select(results.c.pk).where(among(results.c.comment_pk, "pks")), {"pks": threads}))
    return [
        Label(
            pk=row.pk,
            comment_pk=row.comment_pk,
            platform=row.platform,
            id=row.id,
            thread_id=threads[row.comment_pk][1],
            parent_id=row.parent_id,
            passage=Passage(row.text, row.parent, row.title),
            analysis=analysis,
            person=row.made_by.removesuffix(BLIND),
            blind=row.made_by.endswith(BLIND),
            split=splits[row.comment_pk],
            sampled=bool(row.sampled),
            assumed=bool(row.assumed),
            outdated=row.outdated,
            source=row.source,
        )
        for row, analysis in zip(rows, analyses, strict=True)
        if row.pk in left
    ]


def present_labels(db: Database, pks: Collection[int]) -> list[Label]:
    """People's labels of these comments' present texts."""
    return [label for label in load_labels(db, pks) if not label.outdated and label.source == PERSON]


def comments_named(db: Database, ids: Collection[str]) -> dict[tuple[str, str], Row[Any]]:
    """By platform and id."""
    chosen = select(*comments.c["pk", "platform", "id", "text", "deleted", "created_at", "edited_at", "observed_at"])
    with db.read() as connection:
        return {
            (row.platform, row.id): row
            for row in connection.execute(chosen.where(among(comments.c.id, "ids")), {"ids": ids})
        }


def decided(found: Sequence[Label]) -> list[Label]:
    return [label for label in found if not label.blind]


def rounds_of(found: Sequence[Label]) -> list[Rounds]:
    """For each text of a comment that was labelled blind, the votes and the decision."""
    votes = defaultdict(list)
    for label in found:
        if label.blind:
            votes[label.comment_pk, label.passage.text].append(label.analysis)
    decisions = {(d.comment_pk, d.passage.text): d.analysis for d in decided(found) if d.source == PERSON}
    return [Rounds(each, decisions.get(key)) for key, each in votes.items()]


def save_imported(db: Database, pk: int, passage: Passage, label: Analysis, maker: str, *, judge: bool = False) -> bool:
    """Store a label of this or an earlier text of a comment. False if the comment is deleted.

    The database gives the context that `passage` lacks. What it has erased does not come back as context.
    """
    with db.write() as connection:
        tasks = load_tasks(connection, [pk])
        if not (tasks or connection.scalar(select(comments.c.removed).filter_by(pk=pk))):
            return False
        # A removed comment's label becomes current when its text is shown again.
        now = tasks[0].passage if tasks else Passage("")
        outdated = passage.text != now.text
        # A post that opens with its title is read without one.
        title = (passage.title or now.title) if now.title or outdated else None
        judged = Passage(passage.text, passage.parent or now.parent, title)
        (add_judges_label if judge else add_label)(connection, Task(pk, judged), label, maker, outdated=outdated)
        erase_context(connection, connection.scalars(_ERASED_ABOVE, {"pk": pk}).all())
    return True


def adopt_unanimous(db: Database, pk: int, wanted: int) -> None:
    """Call after a vote. When `wanted` people have all said the same, that is adopted with no second round."""
    votes = present_labels(db, [pk])
    if len(votes) >= wanted and all(each.blind and same_label(each.analysis, votes[0].analysis) for each in votes):
        last = votes[-1]
        seen = Seen(last.passage.text, state_of(each.pk for each in votes), with_votes=True)
        # Whoever voted or decided since has the last word.
        with suppress(ConflictError):
            save_label(db, last.platform, last.id, last.analysis, UNANIMOUS, seen=seen)


def withdraw_vote(db: Database, pk: int, vote: int) -> None:
    """Take back a blind label, and with it a decision that only followed from all being agreed."""
    standing = select(*results.c["pk", "made_by"]).join(labels).where(STANDS, ~labels.c.outdated)
    with db.write() as connection:
        rows = connection.execute(standing.where(results.c.comment_pk == pk, results.c.source == PERSON))
        makers = {row.pk: row.made_by for row in rows}
        decisions = {each: maker for each, maker in makers.items() if not maker.endswith(BLIND)}
        if vote not in makers or set(decisions.values()) - {UNANIMOUS}:
            raise ConflictError("This comment was decided or changed meanwhile, so nothing was undone.")
        for each in (*decisions, vote):
            delete_label(connection, each)
        choose_current(connection, pk)


def same_label(one: Analysis, other: Analysis) -> bool:
    same_opinions = Counter(one.opinions) == Counter(other.opinions)
    return same_opinions and replace(one, opinions=(), evidence=()) == replace(other, opinions=(), evidence=())
