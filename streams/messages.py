"""The JSON on the output topic."""

from ..core.analysis import public_fields
from ..core.messages import FIELDS, versioned
from ..storage.comments.outbox import Change


def analysis_message(change: Change, *, truncated: bool = False) -> bytes:
    """A comment with its current result, or its deletion or removal. A truncated message only names the comment."""
    if truncated:
        body = {name: change.comment[name] for name in ("platform", "id", "deleted", "removed")} | {"truncated": True}
    else:
        body = {name: change.comment[name] for name in FIELDS}
        body |= {"made_by": change.made_by, "analysis": change.analysis and public_fields(change.analysis)}
    return versioned({"sequence": change.sequence, **body})
