"""A document as one HTML file that loads nothing, or as Markdown."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from pathlib import Path
from typing import Final

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...core.errors import ThreadtoneError
from ...core.whole_files import whole_file
from ..wording import flat
from .blocks import (
    Block,
    Bullets,
    Document,
    Entry,
    Figures,
    Heading,
    Line,
    Paragraph,
    Plot,
    Quotation,
    Run,
    Table,
    address,
)

# Beside CommonMark's signs, those of GitHub's tables, mathematics and bare links, and a list's at the start.
_MARKUP: Final = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=//)|(?<=www)\.|^[-+=]", re.I)
_NUMBERED: Final = re.compile(r"^(\d+)([.)])(?= |$)")

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"flat": flat, "address": address, "kind": lambda block: type(block).__name__}


def as_html(document: Document) -> str:
    return _TEMPLATES.get_template("report.html").render(document=document)


def as_markdown(document: Document) -> str:
    lines = (block.line for block in document.opening if isinstance(block, Paragraph))
    cited = {run.url for line in lines for run in line if isinstance(run, Run)}
    parts = [f"# {_text(document.title)}", _text(document.subtitle), *_blocks(document.opening, cited)]
    for section in document.sections:
        parts += [f"## {_text(section.title)}", *_blocks(section.blocks, cited)]
    return "\n\n".join(parts) + "\n"


_BY_ENDING: Final = {".html": as_html, ".htm": as_html, ".md": as_markdown, ".markdown": as_markdown}


def format_for(file: Path) -> Callable[[Document], str]:
    if file.suffix.lower() not in _BY_ENDING:
        raise ThreadtoneError(
            f"A report cannot be written as {file.name}. End the name with .html or .md.\n"
            "For a PDF, open the HTML file in a browser and print it."
        )
    return _BY_ENDING[file.suffix.lower()]


def file_name(subject: str, ending: str = "html") -> str:
    """A subject's name is its commenters' words, and may hold a path."""
    words = re.findall(r"[^\W_]+", subject)
    return f"{'-'.join(words)[:60] or 'report'}.{ending}"


def save(document: Document, path: Path) -> None:
    try:
        with whole_file(path) as file:
            file.write(format_for(path)(document).encode())
    except OSError as error:
        raise ThreadtoneError(f"Cannot write {path}: {error.strerror or error}.") from None


def _blocks(blocks: Sequence[Block], cited: Container[str | None]) -> Iterator[str]:
    level = 3
    for block in blocks:
        match block:
            case Heading(text):
                yield f"### {_text(text)}"
                level = 4
            case Paragraph(line):
                yield _line(line)
            case Bullets(lines):
                yield "\n".join(f"- {_line(line)}" for line in lines)
            case Figures(items):
                yield "\n".join(f"- {_text(name)}: {_strong(value.text)}, {_text(note)}" for name, value, note in items)
            case Table(heads, rows) | Plot(table=Table(heads, rows)):
                top = [list(map(_text, heads)), ["---", *["--:"] * (len(heads) - 1)]]
                cells = [*top, *([_line(cell.line) for cell in row] for row in rows)]
                yield "\n".join(f"| {' | '.join(row)} |" for row in cells)
            case Quotation(anchor, (before, words, after), source):
                target = f'<a id="{anchor}"></a>' * (f"#{anchor}" in cited)
                yield f"> {target}“{_text(before)}{_strong(words)}{_text(after)}”\n>\n> — {_line(source)}"
            case Entry():
                yield f"{'#' * level} {_text(block.heading)}" + f" ({block.badge})" * bool(block.badge)
                yield from [_text(block.note)] * bool(block.note)
                yield from _blocks(block.blocks, cited)


def _line(line: Line) -> str:
    return "".join(_text(each) if isinstance(each, str) else _run(each) for each in line)


def _run(run: Run) -> str:
    text = _strong(run.text) if run.style == "strong" else _text(run.text)
    return f"[{text}]({url})" if (url := address(run.url)) else text


def _strong(text: str) -> str:
    """Between a letter and a sign, the stars would be shown as they are."""
    return f"**{_text(text)}**" if text[:1].isalnum() and text[-1:].isalnum() else _text(text)


def _text(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", flat(text)))
