"""A report as plain text in blocks. Only a format adds markup, so no user's words can be taken for any."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from .chart import Chart


@dataclass(frozen=True, slots=True)
class Run:
    """Some words that stand out. `style` is `strong`, `muted`, `positive` or `negative`."""

    text: str
    style: str = ""
    url: str | None = None


Line = Sequence[str | Run]


@dataclass(frozen=True, slots=True)
class Paragraph:
    line: Line
    style: str = ""


@dataclass(frozen=True, slots=True)
class Bullets:
    lines: Sequence[Line]


@dataclass(frozen=True, slots=True)
class Figures:
    """The few numbers that head a report, each as its name, its value and a note."""

    items: Sequence[tuple[str, Run, str]]


@dataclass(frozen=True, slots=True)
class Cell:
    line: Line
    shade: float = 0
    """From -1 to 1."""


@dataclass(frozen=True, slots=True)
class Table:
    """The first column has words, and the others have numbers."""

    heads: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True, slots=True)
class Quotation:
    anchor: str
    parts: tuple[str, str, str]
    """The words before those that it is quoted for, those, and the ones after."""
    source: Line


@dataclass(frozen=True, slots=True)
class Entry:
    """One finding, with its evidence."""

    heading: str
    note: str = ""
    blocks: Sequence["Block"] = ()
    tone: str = "neutral"
    bar: float | None = None
    mark: str = ""
    """Its number in the chart."""
    badge: str = ""


@dataclass(frozen=True, slots=True)
class Plot:
    chart: Chart
    table: Table
    """The same numbers, for a format that has no pictures."""


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


Block = Paragraph | Bullets | Figures | Table | Quotation | Entry | Plot | Heading


@dataclass(frozen=True, slots=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, slots=True)
class Document:
    subject: str
    title: str
    subtitle: str
    opening: Sequence[Block]
    sections: Sequence[Section]


def plain(line: Line) -> str:
    return "".join(each if isinstance(each, str) else each.text for each in line)


def address(url: str | None) -> str | None:
    """A comment's address is its writer's text too, so only one on the web is followed."""
    followed = url and url.lower().startswith(("http://", "https://", "#"))
    return quote(url, safe="%/:?&=#+,;@") if url and followed else None
