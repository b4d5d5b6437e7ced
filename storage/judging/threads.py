"""Comments with what stands above them. Nothing here reads an author, an address or `extra`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Final

from sqlalchemy import Connection, Row, func, select

from ...core.analysis import CONTEXT_LENGTH
from ..db.sql import among
from ..db.subject_tables import stances
from ..db.tables import comments, threads

LONGEST: Final = 6_000
"""The judge reads so many code points of a comment."""
ANCESTORS: Final = 8

_COMMENTS = select(
    *comments.c["pk", "platform", "id", "parent_id", "thread", "community", "deleted"],
    func.substr(comments.c.text, 1, LONGEST).label("text"),
    func.substr(func.coalesce(comments.c.title, threads.c.title), 1, CONTEXT_LENGTH).label("title"),
).outerjoin(threads, (threads.c.id == comments.c.thread) & (threads.c.platform == comments.c.platform))
_BY_PK = _COMMENTS.where(among(comments.c.pk, "pks"), ~comments.c.deleted)
_BY_ID = _COMMENTS.where(among(comments.c.id, "ids"))
_DISCUSSED = (
    select(*comments.c["platform", "thread"], stances.c.subject_key, func.count().label("number"))
    .join_from(comments, stances, stances.c.comment_pk == comments.c.pk)
    .where(among(comments.c.thread, "threads"), among(stances.c.subject_key, "keys"))
    .group_by(*comments.c["platform", "thread"], stances.c.subject_key)
)

Key = tuple[str, str]
_Row = Row[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class Line:
    id: str
    parent_id: str | None
    text: str


@dataclass(frozen=True, slots=True)
class Branch:
    """A comment in its thread."""

    pk: int
    thread: Key
    community: str | None
    title: str | None
    above: tuple[Line, ...]
    """The post, then its nearest ancestors from the top down, less those that are gone."""
    own: Line

    @property
    def digest(self) -> str:
        """The same for comments that read the same, wherever they stand."""
        parts = (self.community, self.title, *(line.text for line in (*self.above, self.own)))
        return blake2b("\0".join(part or "" for part in parts).encode(), digest_size=16).hexdigest()


def load_branches(connection: Connection, pks: Collection[int]) -> dict[int, Branch]:
    """Deleted and removed comments have none."""
    rows = connection.execute(_BY_PK, {"pks": pks}).all()
    known: dict[Key, _Row] = {}
    level: Sequence[_Row] = rows
    for _ in range(ANCESTORS):
        wanted = {(row.platform, id_) for row in level for id_ in (row.parent_id, row.thread) if id_} - known.keys()
        found = connection.execute(_BY_ID, {"ids": {id_ for _, id_ in wanted}}) if wanted else ()
        level = [row for row in found if (row.platform, row.id) in wanted]
        known |= {(row.platform, row.id): row for row in level}
    return {row.pk: _branch(row, known) for row in rows}


def discussed(connection: Connection, places: Collection[Key], keys: Collection[str]) -> dict[Key, Counter[str]]:
    """For each of these threads, how many of its comments count under each of these subjects."""
    counts: dict[Key, Counter[str]] = defaultdict(Counter)
    chosen = {"threads": {thread for _, thread in places}, "keys": keys}
    for row in connection.execute(_DISCUSSED, chosen):
        counts[row.platform, row.thread][row.subject_key] = row.number
    return counts


def _branch(row: _Row, known: dict[Key, _Row]) -> Branch:
    chain, at = {row.id: row}, row
    while len(chain) <= ANCESTORS and (parent := known.get((row.platform, at.parent_id))):
        if parent.id in chain:
            break
        chain[parent.id] = at = parent
    if post := known.get((row.platform, row.thread)):
        chain.setdefault(post.id, post)
    above = [each for each in reversed(chain.values()) if each is not row and not each.deleted]
    lines = tuple(Line(each.id, each.parent_id, each.text[:CONTEXT_LENGTH]) for each in above)
    title = next((each.title for each in chain.values() if each.title and not each.deleted), None)
    # A YouTube channel and a Reddit profile go by their author's name.
    community = None if row.platform == "youtube" or (row.community or "").startswith("u_") else row.community
    return Branch(row.pk, (row.platform, row.thread), community, title, lines, Line(row.id, row.parent_id, row.text))
