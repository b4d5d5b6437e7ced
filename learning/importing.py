"""Storing the labels of a file. A stored comment is never changed, and a repeat changes nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Final, Literal

from ..core.batches import batched
from ..core.comments import Comment, Unreadable
from ..storage.comments import save_comments
from ..storage.database import Database
from ..storage.labels import comments_named, load_labels, same_label, save_blind
from ..storage.results import save_label
from ..storage.splits import pin_splits
from .label_files import Entry

Stored = Literal["new", "unchanged", "erased"]

_BATCH: Final = 500


def import_labels(db: Database, entries: Iterable[Entry], person: str, voters: int) -> Iterator[Stored | Unreadable]:
    """What became of each entry. `person` made those that name nobody."""
    for batch in batched(entries, _BATCH):
        _store_comments(db, batch)
        stored = comments_named(db, [entry.comment.id for entry in batch])
        rows = [stored[entry.comment.platform, entry.comment.id] for entry in batch]
        pairs = list(zip(batch, rows, strict=True))
        pin_splits(
            db, [row.pk for entry, row in pairs if entry.sampled and row.text == entry.comment.text], sampled=True
        )
        earlier = {
            (label.comment_pk, label.person, label.blind): label.analysis
            for label in load_labels(db, [row.pk for row in rows])
        }
        for entry, row in pairs:
            key = (row.pk, entry.person or person, entry.blind)
            if row.deleted:
                yield "erased"
            elif key in earlier and row.text == entry.comment.text and same_label(earlier[key], entry.analysis):
                yield "unchanged"
            elif fault := _save(db, entry, row.text, key[1], voters):
                yield Unreadable(f"{row.id} on {row.platform}", fault, "")
            else:
                earlier[key] = entry.analysis
                yield "new"


def _save(db: Database, entry: Entry, text: str, person: str, voters: int) -> str | None:
    platform, id_ = entry.comment.platform, entry.comment.id
    if text != entry.comment.text:
        return "the stored comment has another text; if this is another comment, import it with another --platform"
    if entry.blind:
        save_blind(db, platform, id_, entry.analysis, person, wanted=voters)
    else:
        save_label(db, platform, id_, entry.analysis, person)
    return None


def _store_comments(db: Database, entries: Sequence[Entry]) -> None:
    """Those that the database lacks, and their parents where a line quotes one."""
    stored = comments_named(db, [entry.comment.id for entry in entries])
    new: dict[tuple[str, str], Comment] = {}
    parents = []
    for entry in entries:
        comment = entry.comment
        if (key := (comment.platform, comment.id)) in stored or key in new:
            continue
        if entry.parent:
            id_ = comment.parent_id or f"parent-{sha256(entry.parent.encode()).hexdigest()[:16]}"
            # Lacking a thread, a titled comment with no parent took itself for the post.
            thread = None if comment.thread_id == comment.id else comment.thread_id
            comment = replace(comment, parent_id=id_, thread_id=thread)
            parents.append(Comment(platform=comment.platform, id=id_, thread_id=thread, text=entry.parent))
        new[key] = comment
    known = comments_named(db, [parent.id for parent in parents]).keys() | new.keys()
    save_comments(db, [*new.values(), *(each for each in parents if (each.platform, each.id) not in known)])
