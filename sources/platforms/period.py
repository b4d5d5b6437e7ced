"""The part of a thread that lies between `--since` and `--until`."""

from collections.abc import Sequence
from datetime import datetime

from ...core.comments import Comment, Unreadable
from .source import Query


def within(items: Sequence[Comment | Unreadable], query: Query) -> list[Comment | Unreadable]:
    """The comments written in the query's period, with the posts and parents that they answer, and those gone."""
    comments = {item.id: item for item in items if isinstance(item, Comment)}
    gone = {id_ for id_, comment in comments.items() if comment.deleted or comment.removed}
    kept: set[str] = set()
    waiting = [id_ for id_, comment in comments.items() if id_ not in gone and _inside(comment.created_at, query)]
    while waiting:
        if (id_ := waiting.pop()) in comments and id_ not in kept:
            kept.add(id_)
            waiting += filter(None, (comments[id_].parent_id, comments[id_].thread_id))
    return [item for item in items if isinstance(item, Unreadable) or item.id in gone or item.id in kept]


def _inside(time: datetime | None, query: Query) -> bool:
    return not time or not ((query.since and time < query.since) or (query.until and time >= query.until))
