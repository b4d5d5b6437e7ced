"""Reading a field set: labelled real comments, one JSON object a line, which no model is trained or tuned on."""

import json
from pathlib import Path
from typing import Any

from threadtone import Passage
from threadtone.models.corpora.examples import Example, LabelledOpinion, share_present


def read_field(path: Path) -> list[Example]:
    """A span is `[start, end]` or null, and a flag is 1, -1, or 0 for unsure."""

    def opinion(row: dict[str, Any]) -> LabelledOpinion:
        spans = {role: ((*row[role],),) if row[role] else () for role in ("expression", "target", "holder")}
        return LabelledOpinion(**spans, polarity=row["polarity"], meant=row["meant"], about=row["about"])

    return [
        Example(
            Passage(row["text"], row["parent"], row["title"]),
            tuple(map(opinion, row["opinions"])),
            named=True,
            labels={flag: share_present((row[flag] + 1) / 2) for flag in ("subtext", "sarcasm")},
        )
        for row in map(json.loads, path.read_bytes().splitlines())
    ]
