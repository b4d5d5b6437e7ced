"""Storing the labels of a file. A stored comment is never changed, and a repeat changes nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Final, Literal

from ..core.analysis import Analysis
from ..core.batches import batched
from ..core.comments import Comment, Unreadable
from ..storage.comments.merging import save_comments
from ..storage.comments.results import save_label
from ..storage.db.database import Database
from ..storage.labels.splits import pin_splits
from ..storage.labels.stored import comments_named, decided, labels_by_maker, load_labels, same_label, save_blind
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
        fitting = [(entry, row.pk) for entry, row in pairs if row.text == entry.comment.text]
        sides = {pk: entry.split for entry, pk in fitting if entry.split}
        pin_splits(db, sides, sides=sides)
        pin_splits(db, [pk for entry, pk in fitting if entry.sampled], sampled=True)
        earlier = labels_by_maker(db, [pk for _, pk in fitting])
        bare = {each.comment_pk: _bare(each.analysis) for each in decided(load_labels(db, [pk for _, pk in fitting]))}
        for entry, row in pairs:
            key = (row.pk, entry.person or person, entry.blind)
            known = filter(None, (earlier.get(key), None if entry.blind else bare.get(row.pk)))
            if row.deleted:
                yield "erased"
            elif row.text == entry.comment.text and any(same_label(each, entry.analysis) for each in known):
                yield "unchanged"
            elif fault := _save(db, entry, row.text, key[1], voters):
                yield Unreadable(f"{row.id} on {row.platform}", fault, "")
            else:
                earlier[key] = entry.analysis
                yield "new"


def _bare(label: Analysis) -> Analysis:
    """What SemEval's format keeps of a label. That must not displace the whole."""
    return Analysis(tuple(replace(each, meant=each.polarity, about=None, compared_to=None) for each in label.opinions))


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
