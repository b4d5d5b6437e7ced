"""Feeds of any size for the benchmarks, from real files or from the package's own comments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from threadtone import Comment, Passage
from threadtone.pipeline.benchmark import written_comments
from threadtone.sources.files.reader import read_comments
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.pending import load_tasks, next_pending
from threadtone.storage.db.database import Database


def read_feed(paths: Sequence[Path]) -> list[Comment]:
    """Whole threads, from each platform in turn, so that any start of a mixed feed is mixed too."""
    rows = (row for path in paths for row in read_comments(path)) if paths else written_comments()
    distinct = {(row.platform, row.id): row for row in rows if isinstance(row, Comment) and row.text}
    platforms = defaultdict(lambda: defaultdict(list))
    for row in distinct.values():
        platforms[row.platform][row.thread_id or row.id].append(row)
    ordered = ([row for thread in threads.values() for row in thread] for threads in platforms.values())
    return [row for _, row in sorted((pair for rows in ordered for pair in enumerate(rows)), key=lambda pair: pair[0])]


def sized(feed: Sequence[Comment], size: int) -> list[Comment]:
    """A feed that is too short is repeated under new ids. A number after each text keeps the copies out of caches."""

    def copies() -> Iterator[Comment]:
        yield from feed
        for turn in count(1):
            for row in feed:
                ids = {
                    name: f"{id_}-{turn}" for name in ("id", "thread_id", "parent_id") if (id_ := getattr(row, name))
                }
                yield replace(row, text=f"{row.text} {turn}", **ids)

    return list(islice(copies(), size))


def passages_of(feed: Sequence[Comment]) -> list[Passage]:
    """Each comment with the parent and the title that a database gives it."""
    with TemporaryDirectory() as folder, Database(f"{folder}/feed.db") as db:
        for start in range(0, len(feed), 2_000):
            save_comments(db, feed[start : start + 2_000])
        pks = next_pending(db, 0, len(feed))
        with db.read() as connection:
            return [task.passage for task in load_tasks(connection, pks)]
