"""What a judge is shown of a report, and where its summary goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .blocks import Bullets, Document, Entry, Figures, Heading, Paragraph, Quotation, Run, plain


def evidence_in(document: Document) -> tuple[str, list[tuple[str, dict[str, str]]]]:
    """The headline, and each finding that has quotes, with their texts by their anchors."""
    figures = (item for block in document.opening if isinstance(block, Figures) for item in block.items)
    headline = [document.title, *(f"{name}: {value.text}, {note}" for name, value, note in figures)]
    return ". ".join(headline), list(_findings(document))


def with_summary(document: Document, sentences: Sequence[tuple[str, Sequence[str]]], judge: str) -> Document:
    """Each sentence links to its quotes."""
    numbers: dict[str, int] = {}
    line: list[str | Run] = []
    for text, anchors in sentences:
        links = [Run(f"[{numbers.setdefault(each, len(numbers) + 1)}]", "muted", f"#{each}") for each in anchors]
        line += [f"{text.strip()} ", *links, " "]
    credit = f"This summary was written by {judge}, from the counts below. Each bracket leads to a comment behind it."
    return replace(document, opening=[Paragraph(line[:-1], "lead"), Paragraph([credit], "muted"), *document.opening])


def _findings(document: Document) -> Iterator[tuple[str, dict[str, str]]]:
    for section in document.sections:
        heading = ""
        for block in section.blocks:
            if isinstance(block, Heading):
                heading = block.text
            elif isinstance(block, Entry):
                said = [plain(each.line) for each in block.blocks if isinstance(each, Paragraph)]
                said += [plain(line) for each in block.blocks if isinstance(each, Bullets) for line in each.lines]
                quotes = {each.anchor: "".join(each.parts) for each in block.blocks if isinstance(each, Quotation)}
                if quotes:
                    yield " / ".join(filter(None, [section.title, heading, block.heading, block.note, *said])), quotes
