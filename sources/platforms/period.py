"""The part of a thread that lies between `--since` and `--until`."""

from collections.abc import Sequence
from datetime import datetime

from ...core.comments import Comment, Unreadable
from .source import Query


def within(items: Sequence[Comment | Unreadable], query: Query) -> list[Comment | Unreadable]:
    """The comments written in the query's period, with the posts and parents that they answer, and all deletions."""
    comments = {item.id: item for item in items if isinstance(item, Comment)}
    kept: set[str] = set()
    waiting = [id_ for id_, comment in comments.items() if not comment.deleted and _inside(comment.created_at, query)]
    while waiting:
        if (id_ := waiting.pop()) in comments and id_ not in kept:
            kept.add(id_)
            waiting += filter(None, (comments[id_].parent_id, comments[id_].thread_id))
    return [item for item in items if isinstance(item, Unreadable) or item.deleted or item.id in kept]


def _inside(time: datetime | None, query: Query) -> bool:
    return not time or not ((query.since and time < query.since) or (query.until and time >= query.until))
