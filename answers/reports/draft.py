"""What the parts of one report share while it is written."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ...core.times import is_credible
from ...storage.quotes import Quote
from ..counting.selection import Selection
from ..counting.totals import Count
from ..estimates import Estimate, TopicShare, estimate_of, part_of, topic_shares
from ..wants import Halves
from ..wording import day, plural, signed
from .blocks import Line, Quotation, Run, Section, address


class Chapter(NamedTuple):
    section: Section
    brief: list[Line]
    """What the opening says of it."""


@dataclass(frozen=True, slots=True)
class Draft:
    selection: Selection
    names: dict[str, str]
    """The subject's and then its rivals', by their keys."""
    count: Count
    halves: Halves | None
    _quoted: set[int] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.names[self.selection.key]

    @property
    def rivals(self) -> list[str]:
        return list(self.names)[1:]

    def estimate(self, key: str) -> Estimate:
        """No audit speaks for the comments of a search."""
        part = part_of(self.selection)
        return estimate_of(self.selection.connection, key, part) if part else Estimate()

    def topic_shares(self) -> list[TopicShare]:
        part = part_of(self.selection)
        return topic_shares(self.selection.connection, self.selection.key, part) if part else []

    def quote(self, quotes: Iterable[Quote], size: int) -> list[Quotation]:
        """The first that the report does not have yet."""
        chosen = list(islice((each for each in quotes if each.comment_pk not in self._quoted), size))
        first = len(self._quoted) + 1
        self._quoted.update(each.comment_pk for each in chosen)
        return [Quotation(f"q{number}", each.parts, self._source(each)) for number, each in enumerate(chosen, first)]

    def _source(self, quote: Quote) -> Line:
        written = quote.created_at if quote.created_at and is_credible(quote.created_at) else None
        facts = [
            written and day(written.astimezone(self.selection.zone)),
            quote.score and quote.score > 0 and plural(quote.score, "vote"),
            quote.ironic and "ironic",
            quote.checked and "checked",
        ]
        place = quote.community or ("A comment" if quote.platform == "unknown" else quote.platform)
        return [Run(place, url=quote.url if address(quote.url) else None), *(f" · {each}" for each in facts if each)]


def net_run(net: float | None) -> Run:
    points = round(100 * (net or 0))
    return Run(signed(net), "positive" if points > 0 else "negative" if points else "strong")


def led(label: str, *rest: str | Run) -> Line:
    return [Run(label, "strong"), ": ", *rest]
