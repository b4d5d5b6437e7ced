"""Which thread an unreadable row is in, and what it repeats of that thread's post, so that a deletion can find it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Final, NamedTuple

from ...core.comments import Unreadable
from ...core.unreadable_owners import as_stored, holds, without_post
from .columns import Layout
from .paths import column_key
from .presets import POST_TEXTS
from .rows import Row

_POST_TEXTS: Final = frozenset(map(column_key, POST_TEXTS.split()))


class Post(NamedTuple):
    thread_id: str | None
    written_id: str | None
    cells: tuple[str, ...]


def post_in(row: Row, layout: Layout, thread_id: str | None) -> Post:
    names = [layout.columns.get("title"), *(name for name in layout.unread if column_key(name) in _POST_TEXTS)]
    cells = (row.record.get(name or "") for name in names)
    written = row.record.get(layout.columns.get("thread_id", ""))
    return Post(thread_id, written and str(written), tuple(cell for cell in cells if cell and isinstance(cell, str)))


def under(item: Unreadable, post: Post) -> Unreadable:
    return replace(item, thread_id=post.thread_id, of_post=post.cells)


def under_one_of(item: Unreadable, posts: Iterable[Post]) -> Unreadable:
    """For a row that could not be split into cells. The rows around it show which ids and titles to look for."""
    content = as_stored(item.content)
    unnamed = without_post(content, ())
    for post in posts:
        has_id = not post.written_id or (post.written_id in content and holds(content, post.written_id))
        if has_id and without_post(content, post.cells) != unnamed:
            return under(item, post)
    return item
