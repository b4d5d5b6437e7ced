"""Which comment a deletion is meant for, where several came with its id. A doubt must not erase another's comment."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection

from ...core.comments import Comment
from ...core.copies import APART, ERASED, MARKS, Copy, are_told_apart, copy_of
from .rows import kept_apart, stored_copies

Arrived = Mapping[str, list[Copy]]
"""The copies in one batch, by id."""


def deletion_of(platform: str, id_: str) -> Copy:
    return copy_of(Comment(platform=platform, id=id_, deleted=True))


def deleted_ids(arrived: Arrived) -> list[str]:
    return [id_ for id_, copies in arrived.items() if any(copy["deleted"] for copy in copies)]


def aim_deletions(connection: Connection, platform: str, arrived: Arrived) -> tuple[Arrived, list[str]]:
    """The same copies, with each deletion under the id of its comment, and the further comments that go with those."""
    if not (first_ids := {APART.sub("", id_) for id_ in deleted_ids(arrived)}):
        return arrived, []
    apart = {*kept_apart(connection, platform, first_ids), *filter(APART.search, arrived)}
    known = {id_: copy for id_, copies in arrived.items() for copy in copies if not copy["deleted"]} | {
        copy["id"]: {name: copy[name] for name in ("id", "deleted", *MARKS)}
        for copies in stored_copies(connection, platform, apart and apart | first_ids)
        for copy in copies.values()
    }
    namesakes = defaultdict(list)
    for id_ in sorted(apart & known.keys()):
        namesakes[APART.sub("", id_)].append(known[id_])
    aimed, further = defaultdict(list), []
    for id_, copies in arrived.items():
        for copy in copies:
            if not copy["deleted"]:
                aimed[id_].append(copy)
                continue
            meant, *more = _meant(copy, known.get(id_), namesakes[APART.sub("", id_)])
            aimed[meant].append(copy | ERASED if meant == id_ else deletion_of(platform, meant))
            further += more
    return aimed, further


def _meant(deletion: Copy, owner: Copy | None, namesakes: list[Copy]) -> list[str]:
    """`owner` has the deletion's id, and `namesakes` were kept apart from the comment that first had it."""
    fitting = [each for each in namesakes if not are_told_apart(each, deletion)]
    if owner and APART.search(owner["id"]):
        return [owner["id"]]
    if owner and not are_told_apart(owner, deletion):
        # Another text by the same author may be an edit that gave no time.
        author = deletion["author"] or owner["author"]
        edits = (each for each in fitting if author and each["author"] == author and not are_told_apart(each, owner))
        return [owner["id"], *(each["id"] for each in edits)]
    # A tombstone has no author. It stands for the deletion's comment, or a repeat would fall on the owner.
    named = [
        each["id"]
        for each in fitting
        if each["deleted"] or any(deletion[name] and each[name] for name in ("author", "created_at"))
    ]
    return named if owner and named else [deletion["id"], *named]
