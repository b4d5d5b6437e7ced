"""Storing the labels of a file. A stored comment is never changed, and a repeat changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Final, Literal

from ..core.analysis import Analysis, Opinion, Passage
from ..core.batches import batched
from ..core.comments import Comment
from ..core.copies import apart_id
from ..storage.comments.judged import BLIND
from ..storage.comments.lookup import ids_apart
from ..storage.comments.merging import save_comments
from ..storage.comments.results import PERSON
from ..storage.db.database import Database
from ..storage.labels.splits import pin_splits
from ..storage.labels.stored import adopt_unanimous, comments_named, load_labels, same_label, save_imported
from .label_files import Entry

Stored = Literal["new", "unchanged", "erased", "apart", "outdated"]
"""The last two are new labels whose text is not that of the stored comment: see `_placed`."""

_BATCH: Final = 500


def import_labels(
    db: Database, entries: Sequence[Entry], person: str, voters: int, *, sampled: bool | None = None
) -> Iterator[Stored]:
    """What became of each entry. `person` made those that name nobody.

    `sampled` is the user's word on whether they were drawn at random. An entry that denies it is always believed.
    """
    store_comments_of(db, entries)
    for batch in batched(entries, _BATCH):
        yield from _import_batch(db, batch, person, voters, sampled)


def store_comments_of(db: Database, entries: Sequence[Entry]) -> None:
    """Those that the database lacks, with their parents."""
    # A comment's present text goes before an earlier one, and both before a parent's quotation, which may be cut.
    own = map(_comment_of, sorted(entries, key=lambda entry: entry.outdated))
    _store_missing(db, [*own, *(_parent_of(entry) for entry in _new(db, entries) if entry.parent)])


def note_draws(db: Database, said: Iterable[tuple[int, bool | None]], sampled: bool | None) -> None:
    """`said` has each comment's `pk` with the file's word on whether it was drawn, and `sampled` is the user's."""
    drawn = [pk for pk, word in said if sampled is False or word or (sampled and word is None)]
    pin_splits(db, drawn, sampled=sampled is not False)


def _import_batch(
    db: Database, entries: Sequence[Entry], person: str, voters: int, sampled: bool | None
) -> Iterator[Stored]:
    placed = _placed(db, entries)
    stored = comments_named(db, [entry.comment.id for entry in placed])
    pairs = [(entry, stored[_key(entry.comment)]) for entry in placed]
    pks = [row.pk for _, row in pairs]
    # By comment, text and maker. None stands for anyone's decision, as SemEval's format leaves it.
    known = defaultdict[tuple[int, str, str | None], list[Analysis]](list)
    for label in load_labels(db, pks, overruled=True):
        judged = (label.comment_pk, label.passage.text)
        known[*judged, label.person + BLIND * label.blind].append(label.analysis)
        if not label.blind and label.source == PERSON:
            known[*judged, None].append(_bare(label.analysis))

    sides = {row.pk: entry.split for entry, row in pairs if entry.split}
    pin_splits(db, sides, sides=sides)
    note_draws(db, [(row.pk, entry.sampled) for entry, row in pairs], sampled)

    for given, (entry, row) in zip(entries, pairs, strict=True):
        judged, maker = (row.pk, entry.comment.text), (entry.judge or entry.person or person) + BLIND * entry.blind
        earlier = known[*judged, maker] + ([] if entry.blind else known[*judged, None])
        passage = Passage(entry.comment.text, entry.parent, entry.comment.title)
        if any(same_label(each, entry.analysis) for each in earlier):
            yield "unchanged"
        elif save_imported(db, row.pk, passage, entry.analysis, maker, judge=bool(entry.judge)):
            known[*judged, maker].append(entry.analysis)
            if entry.blind:
                adopt_unanimous(db, row.pk, voters)
            is_expected = entry.outdated or row.deleted or entry.comment.text == row.text
            yield "apart" if given.comment.id != row.id else "new" if is_expected else "outdated"
        else:
            yield "erased"


def _placed(db: Database, entries: Sequence[Entry]) -> list[Entry]:
    """The same entries, with another id for each that is of another comment than the one stored under its own.

    That takes a text which the stored comment never had, and no time that would make it a platform's own comment,
    which may have been edited. The label is then kept as one of an earlier text.
    """
    stored = comments_named(db, [entry.comment.id for entry in entries])
    odd = [entry.comment for entry in entries if entry.comment.text != stored[_key(entry.comment)].text]
    apart = {platform: ids_apart(db, platform, [each.id for each in odd]) for platform in {c.platform for c in odd}}
    judged = load_labels(db, [stored[_key(comment)].pk for comment in odd], overruled=True)
    earlier = {(label.comment_pk, label.passage.text) for label in judged}
    placed, new = [], []
    for entry in entries:
        comment, row = entry.comment, stored[_key(entry.comment)]
        is_known = entry.outdated or row.deleted or comment.text == row.text or (row.pk, comment.text) in earlier
        id_ = apart.get(comment.platform, {}).get((comment.id, comment.text))
        if not (id_ or is_known or row.created_at or row.edited_at or row.observed_at):
            # The ids of its thread and its parent may be another file's too.
            alone = replace(comment, id=(id_ := apart_id(comment)), thread_id=None, parent_id=None)
            new.append(replace(entry, comment=alone))
        placed.append(replace(entry, comment=replace(comment, id=id_)) if id_ else entry)
    _store_missing(db, [*map(_comment_of, new), *(_parent_of(entry) for entry in new if entry.parent)])
    return placed


def _bare(label: Analysis) -> Analysis:
    """What SemEval's format keeps of a label. That must not displace the whole."""
    return Analysis(tuple(Opinion(o.expression, o.polarity, o.polarity, o.target, o.holder) for o in label.opinions))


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
