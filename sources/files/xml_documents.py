"""XML as the record that JSON would give: attributes and children are fields, and repeated children are a list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Final, NoReturn
from xml.parsers import expat

from ...core.batches import batched
from ...core.errors import ThreadtoneError
from .nesting import holds_rows
from .rows import MAX_LINE_LENGTH, Record, Row, Table, too_long
from .spool import Spool

_DEEPEST: Final = 100
# XML forbids them, but blogs export what their readers pasted.
_CONTROLS: Final = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff]")


@dataclass(slots=True)
class _Element:
    attributes: Record
    children: dict[str, list[Any] | Spool] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    size: int = 0
    """The characters that it holds in memory."""

    def value(self) -> Any:
        text = "".join(self.texts).strip()
        if not self.attributes and not self.children:
            return text
        record = self.attributes | ({"text": text} if text else {})
        for name, values in self.children.items():
            first = next(iter(values))
            is_list = len(values) > 1 or (holds_rows(name) and isinstance(first, dict) and len(first) > 2)
            record[f"{name} (2)" if name in record else name] = values if is_list else first
        return record


class _Builder:
    def __init__(self) -> None:
        self.open = [_Element({})]
        self.unparsed = 0

    def start(self, _: str, attributes: Record) -> None:
        if len(self.open) > _DEEPEST:
            raise ThreadtoneError(f"the XML is nested past the limit of {_DEEPEST} levels")
        self.open.append(_Element(attributes, size=32 + sum(map(len, attributes.values()))))
        self.unparsed = 0

    def text(self, text: str) -> None:
        if self.open[-1].texts or not text.isspace():
            self.open[-1].texts.append(text)
            self.open[-1].size += len(text)

    def end(self, name: str) -> None:
        element, parent = self.open.pop(), self.open[-1]
        siblings = parent.children.setdefault(name, [])
        siblings.append(element.value())
        if isinstance(siblings, list):
            parent.size += element.size
            if parent.size > MAX_LINE_LENGTH and len(siblings) > 1:
                parent.children[name], parent.size = Spool(siblings), 0
        if parent.size > 10 * MAX_LINE_LENGTH:
            raise ThreadtoneError(f"an element is {too_long()}")


def xml_rows(pieces: Iterator[str], name: str) -> Table:
    builder, parser = _Builder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.text, _refuse_doctype
    try:
        is_first = True
        for lines in batched(pieces, 1_000, len):
            piece = _CONTROLS.sub("", "".join(lines))
            if is_first and (piece := piece.lstrip()):
                is_first = False
            builder.unparsed += len(piece)
            parser.Parse(piece)
            if builder.unparsed > MAX_LINE_LENGTH:
                raise ThreadtoneError(f"an element is {too_long()}")
        parser.Parse("", True)
    except (expat.ExpatError, ThreadtoneError) as error:
        fault = f"not XML ({expat.ErrorString(error.code)})" if isinstance(error, expat.ExpatError) else error
        raise ThreadtoneError(
            f"{name}:{parser.CurrentLineNumber}: {fault}.\nMend it there and run this again."
        ) from None
    for (root,) in builder.open[0].children.values():
        if isinstance(root, dict):
            yield Row(name, root, is_json=True)


def _refuse_doctype(kind: str, *_: object) -> NoReturn:
    """Only a DOCTYPE can declare entities, of which a few lines expand to gigabytes."""
    if kind.lower() == "html":
        raise ThreadtoneError("this is a web page, and not an export of its comments")
    raise ThreadtoneError("a DOCTYPE is not read, since its entities could expand without limit; remove it")
