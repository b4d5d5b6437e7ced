"""Some exports repeat a post's title on each comment's row. It must not outlast the post there, readable or not."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Final

from sqlalchemy import Connection, bindparam, func, or_, select, update

from ...core.unreadable_owners import without_post
from ..db.sql import among
from ..db.tables import comments, unreadable

_STREAMED: Final = 100

_posts, _replies = comments.alias("posts"), comments.alias("replies")
_HERE = comments.c.platform == bindparam("platform")
_IS_ERASED = (_posts.c.thread == _posts.c.id) & _posts.c.deleted & ~_posts.c.removed
_ERASED = select(_posts.c.id).where(_posts.c.platform == bindparam("platform"), among(_posts.c.id, "ids"), _IS_ERASED)
# Unlike a join or EXISTS, these subqueries cannot be planned as a scan of their table.
_OWN_POST = select(_posts.c.pk).filter_by(id=comments.c.thread, platform=comments.c.platform).where(_IS_ERASED)
_LOOSE_REPLY = select(_replies.c.pk).filter_by(parent_id=comments.c.id, platform=comments.c.platform, thread_id=None)
_PLACED_ROW = select(unreadable.c.digest).filter_by(place=comments.c.id)
_IN_ERASED, _HAS_LOOSE_REPLY, _PLACES_A_ROW = (
    each.limit(1).scalar_subquery().is_not(None) for each in (_OWN_POST, _LOOSE_REPLY, _PLACED_ROW)
)
_TITLE = func.coalesce(comments.c.title, comments.c.withheld["title"].as_string())
_TITLED = select(comments.c.id, _TITLE).where(_HERE, among(comments.c.thread, "posts"), _TITLE.is_not(None))
_RIVALLED = (
    select(comments.c.id, _TITLE, unreadable.c.content)
    .join(unreadable, (unreadable.c.comment_id == comments.c.id) & (unreadable.c.platform == comments.c.platform))
    .where(_HERE, among(unreadable.c.place, "posts"), comments.c.thread != unreadable.c.place, _TITLE.is_not(None))
)
_JOINED = select(comments.c.thread).where(
    among(comments.c.pk, "pks"),
    comments.c.thread != comments.c.id,
    _IN_ERASED,
    or_(_TITLE.is_not(None), _HAS_LOOSE_REPLY, _PLACES_A_ROW),
)
_ERASED_PLACES = select(*comments.c["id", "platform"]).where(among(comments.c.id, "places"), _IN_ERASED)
_PLACES = select(comments.c.id, comments.c.thread).where(_HERE, among(comments.c.thread, "posts")).subquery()
_ROWS = (
    select(*unreadable.c["digest", "content", "reason", "comment_id", "of_post"], _PLACES.c.thread)
    .join(_PLACES, _PLACES.c.id == unreadable.c.place)
    .where(func.coalesce(unreadable.c.platform, bindparam("platform")) == bindparam("platform"))
    .execution_options(yield_per=_STREAMED)
)
_REWRITE = update(unreadable).where(unreadable.c.digest == bindparam("at"))


def erased_posts(connection: Connection, platform: str, ids: Collection[str]) -> set[str]:
    return set(connection.scalars(_ERASED, {"platform": platform, "ids": ids})) if ids else set()


def titled_in(connection: Connection, platform: str, posts: Collection[str]) -> dict[str, str]:
    """By id, the title of each comment in these posts' threads, and of any that took it from a rival there."""
    if not posts:
        return {}
    named = {"platform": platform, "posts": posts}
    rivalled = connection.execute(_RIVALLED, named).all()
    taken = {
        id_: title for id_, title, rival in rivalled if f'"title":{json.dumps(title, ensure_ascii=False)}' in rival
    }
    return taken | dict(connection.execute(_TITLED, named).all())


def joined_erased_posts(connection: Connection, pks: Collection[int]) -> set[str]:
    """The erased posts into whose threads these comments may have brought a title: their own, or one under them."""
    return set(connection.scalars(_JOINED, {"pks": pks})) if pks else set()


def cut_from_unreadable(
    connection: Connection, platform: str, posts: Collection[str], titles: Mapping[str, str]
) -> None:
    """Call once `posts` are tombstones, with the `titles` that they had. The rest of each row stays."""
    rows = connection.execute(_ROWS, {"platform": platform, "posts": posts}).mappings() if posts else ()
    cuts = ((row, _cut(row, titles.get(row["thread"]))) for row in rows)
    if changed := [cut | {"at": row["digest"]} for row, cut in cuts if any(cut[k] != row[k] for k in cut)]:
        connection.execute(_REWRITE, changed)


def cut_if_erased(connection: Connection, rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """New rows for `unreadable`, less what they repeat of a post that is erased."""
    erased: dict[str, set[str | None]] = defaultdict(set)
    for id_, platform in connection.execute(_ERASED_PLACES, {"places": {row["place"] for row in rows} - {None}}):
        erased[id_] |= {platform, None}
    return [row | _cut(row) if row["platform"] in erased[row["place"]] else row for row in rows]


def _cut(row: Mapping[Any, Any], title: str | None = None) -> dict[str, Any]:
    values = [*(row["of_post"] or ()), *filter(None, [title])]
    content, reason, id_ = without_post(row["content"], values), row["reason"], row["comment_id"]
    # Where cells have slipped, the reason may quote the title. Where it is the first cell, it was taken for the id.
    for value in values:
        reason = reason.replace(repr(value[:40]), "''")
    is_cut = id_ and id_ in row["content"] and id_ not in content
    return {"content": content, "reason": reason, "comment_id": None if is_cut else id_, "of_post": None}
