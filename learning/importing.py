"""Storing the labels of a file. A stored comment is never changed, and a repeat changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Final, Literal

from ..core.analysis import Analysis, Passage
from ..core.batches import batched
from ..core.comments import Comment, Unreadable
from ..storage.comments.judged import BLIND
from ..storage.comments.merging import save_comments
from ..storage.db.database import Database
from ..storage.labels.splits import pin_splits
from ..storage.labels.stored import adopt_unanimous, comments_named, load_labels, same_label, save_imported
from .label_files import Entry

Stored = Literal["new", "unchanged", "erased"]

_BATCH: Final = 500
_ANOTHER_TEXT: Final = (
    'the stored comment has another text; if it was edited since, add "outdated": true, '
    "and if this is another comment, import it with another --platform"
)


def import_labels(
    db: Database, entries: Sequence[Entry], person: str, voters: int, *, sampled: bool | None = None
) -> Iterator[Stored | Unreadable]:
    """What became of each entry. `person` made those that name nobody.

    `sampled` is the user's word on whether they were drawn at random. An entry that denies it is always believed.
    """
    # A comment's present text goes before an earlier one, and both before a parent's quotation, which may be cut.
    own = map(_comment_of, sorted(entries, key=lambda entry: entry.outdated))
    _store_missing(db, [*own, *(_parent_of(entry) for entry in _new(db, entries) if entry.parent)])
    for batch in batched(entries, _BATCH):
        yield from _import_batch(db, batch, person, voters, sampled)


def _import_batch(
    db: Database, entries: Sequence[Entry], person: str, voters: int, sampled: bool | None
) -> Iterator[Stored | Unreadable]:
    stored = comments_named(db, [entry.comment.id for entry in entries])
    pairs = [(entry, stored[_key(entry.comment)]) for entry in entries]
    pks = [row.pk for _, row in pairs]
    texts = {(row.pk, row.text) for _, row in pairs}
    # By comment, text and maker. None stands for anyone's decision, as SemEval's format leaves it.
    known = defaultdict[tuple[int, str, str | None], list[Analysis]](list)
    for label in load_labels(db, pks, overruled=True):
        texts.add(judged := (label.comment_pk, label.passage.text))
        known[*judged, label.person + BLIND * label.blind].append(label.analysis)
        if not label.blind:
            known[*judged, None].append(_bare(label.analysis))

    fitting = [(entry, row.pk) for entry, row in pairs if entry.outdated or (row.pk, entry.comment.text) in texts]
    sides = {pk: entry.split for entry, pk in fitting if entry.split}
    pin_splits(db, sides, sides=sides)
    drawn = [pk for entry, pk in fitting if sampled is False or entry.sampled or (sampled and entry.sampled is None)]
    pin_splits(db, drawn, sampled=sampled is not False)

    for entry, row in pairs:
        judged, maker = (row.pk, entry.comment.text), (entry.person or person) + BLIND * entry.blind
        earlier = known[*judged, maker] + ([] if entry.blind else known[*judged, None])
        passage = Passage(entry.comment.text, entry.parent, entry.comment.title)
        if any(same_label(each, entry.analysis) for each in earlier):
            yield "unchanged"
        elif not (row.deleted or entry.outdated or judged in texts):
            yield Unreadable(f"{row.id} on {row.platform}", _ANOTHER_TEXT, "")
        elif save_imported(db, row.pk, passage, entry.analysis, maker):
            known[*judged, maker].append(entry.analysis)
            if entry.blind:
                adopt_unanimous(db, row.pk, voters)
            yield "new"
        else:
            yield "erased"


def _bare(label: Analysis) -> Analysis:
    """What SemEval's format keeps of a label. That must not displace the whole."""
    return Analysis(tuple(replace(each, meant=each.polarity, about=None, compared_to=None) for each in label.opinions))


def _key(comment: Comment) -> tuple[str, str]:
    return comment.platform, comment.id


def _new(db: Database, entries: Sequence[Entry]) -> list[Entry]:
    stored = comments_named(db, [entry.comment.id for entry in entries])
    return [entry for entry in entries if _key(entry.comment) not in stored]


def _comment_of(entry: Entry) -> Comment:
    comment = entry.comment
    if not entry.parent:
        return comment
    id_ = comment.parent_id or f"parent-{sha256(entry.parent.encode()).hexdigest()[:16]}"
    # Lacking a thread, a titled comment with no parent took itself for the post.
    return replace(comment, parent_id=id_, thread_id=None if comment.thread_id == comment.id else comment.thread_id)


def _parent_of(entry: Entry) -> Comment:
    reply = _comment_of(entry)
    return Comment(
        platform=reply.platform, id=reply.parent_id or "", thread_id=reply.thread_id, text=entry.parent or ""
    )


def _store_missing(db: Database, comments: Iterable[Comment]) -> None:
    """Of several with one id, the first."""
    for batch in batched(comments, _BATCH):
        stored = comments_named(db, [comment.id for comment in batch])
        firsts = {_key(comment): comment for comment in batch} | {_key(comment): comment for comment in batch[::-1]}
        save_comments(db, [comment for key, comment in firsts.items() if key not in stored])
