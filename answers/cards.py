"""What the dashboard shows of single comments and subjects, fetched by key."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from sqlalchemy import Connection, false, func, select

from ..core.analysis import CONTEXT_LENGTH, Analysis
from ..storage.comments.analyses import shown_analyses
from ..storage.comments.judges_labels import JUDGE
from ..storage.comments.results import PERSON
from ..storage.db.audit_tables import stance_labels
from ..storage.db.sql import among
from ..storage.db.subject_tables import mentions, spellings, subjects, thread_subjects
from ..storage.db.tables import comments, opinions, results, threads

_POST_SHOWN: Final = 100

_parents = comments.alias("parents")
_posts = comments.alias("posts")
_POSTER = (
    select(_posts.c.author)
    .where(_posts.c.id == comments.c.thread, _posts.c.platform == comments.c.platform)
    .scalar_subquery()
)
_CARDS = (
    select(*comments.c["pk", "platform", "id", "thread", "parent_id", "community", "created_at", "url", "text"])
    .add_columns(*comments.c["deleted", "removed"], func.coalesce(comments.c.title, threads.c.title))
    .add_columns(func.substr(_parents.c.text, 1, CONTEXT_LENGTH))
    .add_columns(comments.c.author, func.coalesce(comments.c.author == _POSTER, false()), comments.c.score)
    .outerjoin(_parents, (_parents.c.id == comments.c.parent_id) & (_parents.c.platform == comments.c.platform))
    .outerjoin(threads, (threads.c.id == comments.c.thread) & (threads.c.platform == comments.c.platform))
    .where(among(comments.c.pk, "pks"))
)
_TITLES = select(*threads.c["platform", "id", "title"]).where(among(threads.c.id, "ids"))
_POSTS = select(*comments.c["platform", "id"], func.substr(comments.c.text, 1, _POST_SHOWN)).where(
    among(comments.c.id, "ids")
)
_CURRENT = select(results).where(among(results.c.comment_pk, "pks"), results.c.is_current)
_JUDGES = select(*stance_labels.c["comment_pk", "made_by"]).where(
    among(stance_labels.c.comment_pk, "pks"), stance_labels.c.is_current, stance_labels.c.source == JUDGE
)
# A topic that a stance label gives may have no opinion behind it, and is then shown from the comment's start.
_MENTIONS = mentions.outerjoin(opinions, opinions.c.pk == mentions.c.opinion_pk)
_START = func.coalesce(opinions.c.expression_start, 0).label("expression_start")
_FILED = (
    select(*mentions.c["comment_pk", "subject_key", "theme_pk", "rival_key"], _START)
    .select_from(_MENTIONS)
    .where(among(mentions.c.comment_pk, "pks"))
)


@dataclass(frozen=True, slots=True)
class Card:
    """A comment with its context and its current result."""

    pk: int
    platform: str
    id: str
    thread_id: str
    parent_id: str | None
    community: str | None
    created_at: datetime | None
    url: str | None
    text: str
    deleted: bool
    removed: bool
    title: str | None
    parent: str | None
    author: str | None
    by_poster: bool
    """Whether its author wrote the thread's post."""
    score: int | None
    analysis: Analysis | None
    corrected_by: str | None
    result_pk: int
    """0 if there is no result."""
    judged_by: str | None


def load_cards(connection: Connection, pks: Sequence[int]) -> list[Card]:
    """In the order of `pks`."""
    rows = {row.pk: row for row in connection.execute(_CARDS, {"pks": pks})}
    current = connection.execute(_CURRENT, {"pks": pks}).all()
    judged = {
        row.comment_pk: (analysis, row.made_by if row.source == PERSON else None, row.pk)
        for row, analysis in zip(current, shown_analyses(connection, current), strict=True)
    }
    judges: dict[int, str] = dict(connection.execute(_JUDGES, {"pks": pks}).all())
    judges |= {row.comment_pk: row.made_by for row in current if row.source == JUDGE}
    more: dict[int, tuple[Any, ...]] = {pk: (*judged.get(pk, (None, None, 0)), judges.get(pk)) for pk in rows}
    return [Card(*(*rows[pk], *more[pk])) for pk in pks if pk in rows]


def filed_opinions(connection: Connection, pks: Collection[int]) -> dict[int, list[Any]]:
    """For each comment, under which subject, topic and rival each of its expressions counts."""
    filed = defaultdict(list)
    for row in connection.execute(_FILED, {"pks": pks}):
        filed[row.comment_pk].append(row)
    return filed


def subject_names(connection: Connection, keys: Collection[str]) -> dict[str, str]:
    rows = connection.execute(
        select(subjects.c.key, subjects.c.name).where(among(subjects.c.key, "keys")), {"keys": keys}
    )
    return {row.key: row.name for row in rows}


def thread_titles(connection: Connection, ids: Collection[str]) -> dict[tuple[str, str], str]:
    """A thread with no title, as on most microblogs, goes by the start of its post."""
    rows = (row for query in (_POSTS, _TITLES) for row in connection.execute(query, {"ids": ids}))
    return {(row[0], row[1]): row[2] for row in rows if row[2].strip()}


def thread_links(connection: Connection, ids: Collection[str]) -> dict[tuple[str, str], str | None]:
    """The addresses of their posts."""
    posts = select(*comments.c["platform", "id", "url"]).where(among(comments.c.id, "ids"))
    return {(platform, id_): url for platform, id_, url in connection.execute(posts, {"ids": ids})}


def default_subject(connection: Connection, platform: str, thread_id: str) -> str | None:
    chosen = select(thread_subjects.c.subject_key).filter_by(platform=platform, thread_id=thread_id)
    return connection.scalar(select(subjects.c.name).where(subjects.c.key == chosen.scalar_subquery()))


def commonest_spellings(connection: Connection, subject_key: str, size: int = 60, offset: int = 0) -> list[str]:
    """One for each folded name."""
    chosen = select(spellings.c.key, spellings.c.name).filter_by(subject_key=subject_key)
    names: dict[str, str] = {}
    for key, name in connection.execute(chosen.order_by(spellings.c.mentions.desc(), spellings.c.name)):
        names.setdefault(key, name)
    return list(names.values())[offset : offset + size]
