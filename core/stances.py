"""From a comment's stances on several names of one subject to its stance on the subject."""

from collections.abc import Iterable
from typing import Final, NamedTuple

from .analysis import POLARITIES, Polarity, Stance

COUNTED_FROM: Final = 0.4
"""A side with this chance is counted. The model is seldom sure, and even odds would miss more than they spare."""
UNNAMED_FROM: Final = 0.1
"""The same for an unnamed thing. The model cannot see that the thread has a candidate, so its chances are far lower."""


class Side(NamedTuple):
    chance: float
    polarity: Polarity
    name: str

    @property
    def thing(self) -> str:
        """In words for a reader."""
        return " ".join(self.name.split()) or "something unnamed"


def side_taken(stances: Iterable[Stance], level: float = COUNTED_FROM) -> Side | None:
    """The likeliest side on any of the names, if it is likely enough to count."""
    sides = (Side(getattr(stance, side), side, stance.name) for stance in stances for side in POLARITIES)
    return max((side for side in sides if side.chance >= level), default=None)


def sides_taken(stances: Iterable[Stance]) -> list[Side]:
    """Name by name."""
    return [side for stance in stances if (side := side_taken([stance]))]


def as_label(stances: Iterable[Stance]) -> tuple[Stance, ...]:
    """Each side that counts, made certain."""
    return tuple(
        Stance(side.name, *(float(side.polarity == each) for each in POLARITIES)) for side in sides_taken(stances)
    )
