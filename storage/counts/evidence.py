"""Which subjects a comment's opinions count for, as the reasons for the sides that the model finds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from ...core.analysis import Polarity
from ...core.names import name_key
from ...core.stances import Side
from ...core.subjects import Rules

_OPPOSITE: Final = {"positive": "negative", "negative": "positive"}


class Filing(NamedTuple):
    meant: Polarity
    lineage: tuple[str, ...]
    """The opinion's subject, and that subject's ancestors."""
    backed: list[str]
    """Other subjects on which the comment takes the same side, and for which this may be the reason."""


def file_opinions(said: Sequence[tuple[str, Polarity]], sides: Mapping[str, Side], rules: Rules) -> list[Filing]:
    """`said` has each opinion's subject, which is empty if it names none, and the polarity that it means.

    One with no subject takes that of the surest like side. Those of a subject that all oppose its side were misread.
    A side is also backed by like opinions of what has no side, such as a part, and by all if it has none of its own.
    """
    polarities = defaultdict(set)
    for key, meant in said:
        polarities[key].add(meant)
    filed = []
    for key, meant in said:
        if not key and (alike := [side for side in sides.values() if side.polarity == meant]):
            key = rules.subject_of(name_key(max(alike).name))
        elif (side := sides.get(key)) and polarities[key] == {_OPPOSITE.get(side.polarity)}:
            meant = side.polarity
        filed.append((meant, rules.lineage(key)))
    bare = sides.keys() - {key for _, lineage in filed for key in lineage}
    filings = []
    for (named, _), (meant, lineage) in zip(said, filed, strict=True):
        open_to = bare if named in sides else sides.keys() - lineage
        filings.append(Filing(meant, lineage, sorted(key for key in open_to if sides[key].polarity == meant)))
    return filings
