"""People's labels. A decided one is its comment's current result. A blind one is a vote of the first round."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final

from sqlalchemy import Connection, Row, select

from ...core.agreement import Rounds
from ...core.analysis import Analysis, Passage
from ..comments.analyses import analyses_of
from ..comments.pending import load_tasks
from ..comments.results import PERSON, save_label
from ..db.database import Database
from ..db.learning_tables import label_splits
from ..db.sql import among
from ..db.tables import comments, results
from .splits import Split, splits_of, threads_of

# Under a name of its own, a vote is neither replaced by its maker's decision nor mistaken for an overruled one.
BLIND: Final = " (blind)"
UNANIMOUS: Final = "all who labelled it"

IS_DECIDED: Final = (results.c.source == PERSON) & results.c.is_current
IS_BLIND: Final = (results.c.source == PERSON) & ~results.c.is_current & results.c.made_by.endswith(BLIND)

_LABELS: Final = (
    select(results, comments.c.platform, comments.c.id, comments.c.parent_id, label_splits.c.sampled)
    .join_from(results, comments)
    .outerjoin(label_splits)
    .where(IS_DECIDED | IS_BLIND)
    .order_by(results.c.pk)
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
    analysis: Analysis
    person: str
    blind: bool
    split: Split
    sampled: bool


def load_labels(db: Database, pks: Collection[int] | None = None) -> list[Label]:
    """The labels of these comments, or of all, oldest first. An erased or edited comment has none."""
    with db.read() as connection:
        return _load(connection, pks)


def labels_by_maker(db: Database, pks: Collection[int]) -> dict[tuple[int, str, bool], Analysis]:
    """Every person's label of these comments, overruled ones too, by comment, person and whether it is blind."""
    chosen = select(results).where(results.c.source == PERSON, among(results.c.comment_pk, "pks"))
    with db.read() as connection:
        rows = connection.execute(chosen, {"pks": pks}).all()
        return {
            (row.comment_pk, row.made_by.removesuffix(BLIND), row.made_by.endswith(BLIND)): analysis
            for row, analysis in zip(rows, analyses_of(connection, rows), strict=True)
        }


def comments_named(db: Database, ids: Collection[str]) -> dict[tuple[str, str], Row[Any]]:
    """By platform and id."""
    chosen = select(*comments.c["pk", "platform", "id", "text", "deleted"]).where(among(comments.c.id, "ids"))
    with db.read() as connection:
        return {(row.platform, row.id): row for row in connection.execute(chosen, {"ids": ids})}


def decided(labels: Sequence[Label]) -> list[Label]:
    return [label for label in labels if not label.blind]


def rounds_of(labels: Sequence[Label]) -> list[Rounds]:
    """For each comment that was labelled blind, the votes and the decision."""
    votes = defaultdict(list)
    for label in labels:
        if label.blind:
            votes[label.comment_pk].append(label.analysis)
    decisions = {label.comment_pk: label.analysis for label in decided(labels)}
    return [Rounds(each, decisions.get(pk)) for pk, each in votes.items()]


def save_blind(db: Database, platform: str, id_: str, label: Analysis, person: str, *, wanted: int) -> None:
    """Store a vote. When `wanted` people have all said the same, that is adopted with no second round."""
    save_label(db, platform, id_, label, person + BLIND, current=False)
    with db.read() as connection:
        pks = connection.scalars(select(comments.c.pk).filter_by(platform=platform, id=id_)).all()
        labels = _load(connection, pks)
    if len(labels) >= wanted and not decided(labels) and all(same_label(each.analysis, label) for each in labels):
        save_label(db, platform, id_, label, UNANIMOUS)


def same_label(one: Analysis, other: Analysis) -> bool:
    same_opinions = Counter(one.opinions) == Counter(other.opinions)
    return same_opinions and replace(one, opinions=(), evidence=()) == replace(other, opinions=(), evidence=())


def _load(connection: Connection, pks: Collection[int] | None) -> list[Label]:
    chosen = _LABELS if pks is None else _LABELS.where(among(results.c.comment_pk, "pks"))
    rows = connection.execute(chosen, {"pks": pks}).all()
    analyses, labelled = analyses_of(connection, rows), {row.comment_pk for row in rows}
    passages = {task.pk: task.passage for task in load_tasks(connection, labelled)}
    threads = threads_of(connection, labelled)
    splits = splits_of(connection, threads)
    # These reads share no snapshot. A label that went meanwhile may have been read without its opinions.
    standing = set(
        connection.scalars(select(results.c.pk).where(among(results.c.comment_pk, "pks")), {"pks": labelled})
    )
    return [
        Label(
            pk=row.pk,
            comment_pk=row.comment_pk,
            platform=row.platform,
            id=row.id,
            thread_id=threads[row.comment_pk][1],
            parent_id=row.parent_id,
            passage=passages[row.comment_pk],
            analysis=analysis,
            person=row.made_by if row.is_current else row.made_by.removesuffix(BLIND),
            blind=not row.is_current,
            split=splits[row.comment_pk],
            sampled=bool(row.sampled),
        )
        for row, analysis in zip(rows, analyses, strict=True)
        if row.pk in standing
    ]
