"""Markdown, HTML and BBCode to plain text, which keeps `> ` before quoted lines, backticks around code, and links."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any, Final

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from .analysis import MAX_TEXT_LENGTH
from .comments import storable
from .errors import ThreadtoneError

MAX_MARKUP_LENGTH: Final = 2 * MAX_TEXT_LENGTH
MAX_NESTING: Final = 100
# Parsing time follows the marks, not the length. Each unclosed `[` is searched again at every level of nesting.
MAX_MARKS: Final = 10_000
MAX_BRACKETS: Final = 1_000

_BLOCKS: Final = frozenset(
    {"p", "div", "hr", "section", "article", "dl", "dt", "dd", "table", *(f"h{n}" for n in range(1, 7))}
)
_SPACES = re.compile(r"[ \t\r\n\f]+")
_SPACE_RUNS = re.compile(r"  +")
_BLANK_LINES = re.compile(r"\n{3,}")
_MAY_BE_MARKDOWN = re.compile(r"[\\`*_\[<&|\t\r\f]|~~|^(?: {4}| *(?:[-+=#>:]|\d+[.)]))", re.MULTILINE)


class _Markdown(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url


# Raw HTML stays off, so that `<think>` is text. So do references, which would swallow a line like `[edit]: typo`.
_MARKDOWN = _Markdown("js-default", {"breaks": True, "maxNesting": MAX_NESTING}).disable("reference")


def markdown_to_text(markdown: str) -> str:
    """The text that a reader of this Markdown sees."""
    markdown = _checked(markdown)
    # Most comments hold no markup, and parsing one costs more than storing it.
    if not _MAY_BE_MARKDOWN.search(markdown):
        return _tidy(markdown)
    _limit(markdown.count("["), MAX_BRACKETS, "opening brackets")
    _limit(sum(map(markdown.count, "\\`*_~<>&|\n\r")), MAX_MARKS, "marks and line breaks")
    tokens = _MARKDOWN.parse(markdown)
    # The parser drops what lies deeper, without a word.
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        raise _too_deep()
    return _text_of(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def html_to_text(html: str) -> str:
    """The text that a reader of this HTML sees."""
    html = _checked(html)
    _limit(html.count("<"), MAX_MARKS, "tags")
    return _text_of(html)


def bbcode_to_text(code: str) -> str:
    """The text that a reader of this BBCode sees."""
    code = _checked(code)
    if "[" not in code:
        return _tidy(code)
    _limit(code.count("["), MAX_BRACKETS, "opening brackets")
    _limit(code.count("\n"), MAX_MARKS, "line breaks")
    return _text_of(_bbcode_parser().format(code))


@cache
def _bbcode_parser() -> Any:
    import bbcode

    parser = bbcode.Parser(replace_links=False, replace_cosmetic=False, max_tag_depth=MAX_NESTING)
    # Steam's tags, beyond the usual ones.
    for tag in ("h1", "h2", "h3", "p", "strike", "table", "tr", "td", "th", "spoiler", "noparse", "olist", "img"):
        element = {"olist": "ol", "img": "span"}.get(tag, tag)
        parser.add_simple_formatter(tag, f"<{element}>%(value)s</{element}>", render_embedded=tag != "noparse")
    parser.add_simple_formatter("*", "<li>%(value)s</li>", newline_closes=True, same_tag_closes=True)
    return parser


def _checked(markup: str) -> str:
    if len(markup) > MAX_MARKUP_LENGTH:
        raise ThreadtoneError(
            f"text: has {len(markup):,} characters, past the limit of {MAX_TEXT_LENGTH:,}; split or shorten it"
        )
    return storable(markup)


def _limit(found: int, limit: int, what: str) -> None:
    if found > limit:
        raise ThreadtoneError(
            f"text: its markup has {found:,} {what}, past the limit of {limit:,}; send it as plain text"
        )


def _too_deep() -> ThreadtoneError:
    return ThreadtoneError(f"text: its markup is nested past the limit of {MAX_NESTING} levels; send it as plain text")


def _tidy(text: str) -> str:
    # Reddit's editor fills an empty paragraph with a zero-width space.
    lines = (line.strip().strip("\u200b") for line in _SPACE_RUNS.sub(" ", text).split("\n"))
    return _BLANK_LINES.sub("\n\n", "\n".join(lines)).strip()


class _Finished(str):
    """A quote or a code block, whose spaces and line breaks are final."""


def _text_of(html: str) -> str:
    body = LexborHTMLParser(f"<body>{html}").body
    return _joined(_children(body, 0)) if body else ""


def _joined(pieces: Iterator[str]) -> str:
    blocks: list[str] = []
    loose: list[str] = []
    for piece in pieces:
        if isinstance(piece, _Finished):
            blocks += [_tidy("".join(loose)), piece]
            loose = []
        else:
            loose.append(piece)
    return "\n\n".join(filter(None, [*blocks, _tidy("".join(loose))]))


def _children(node: LexborNode, depth: int) -> Iterator[str]:
    if depth > MAX_NESTING:
        raise _too_deep()
    for child in node.iter(include_text=True):
        yield from _pieces(child, depth + 1)


def _pieces(node: LexborNode, depth: int) -> Iterator[str]:
    inside = _children(node, depth)
    match node.tag:
        case "-text":
            yield _SPACES.sub(" ", node.text())
        case "script" | "style" | "-comment":
            return
        case "br":
            yield "\n"
        case "img":
            yield _link(node.attributes.get("alt") or "", node.attributes.get("src"))
        case "a":
            yield _link("".join(inside).strip(), node.attributes.get("href"))
        case "code":
            code = _SPACES.sub(" ", node.text())
            yield f"`` {code} ``" if "`" in code else code and f"`{code}`"
        case "pre":
            code = node.text().strip("\n")
            yield _Finished(f"```\n{code}\n```")
        case "blockquote":
            quoted = _joined(inside)
            yield _Finished(quoted and "\n".join(f"> {line}".rstrip() for line in quoted.split("\n")))
        case "s" | "del" | "strike":
            # Struck words are taken back, often in jest, so the reader must still see the stroke.
            yield from ("~~", *inside, "~~")
        case "ul" | "ol":
            yield from ("\n\n", *_items(node, depth), "\n\n")
        case "tr":
            yield " | ".join(_joined(_children(cell, depth)) for cell in node.iter()) + "\n"
        case tag if tag in _BLOCKS:
            yield from ("\n\n", *inside, "\n\n")
        case _:
            yield from inside


def _items(node: LexborNode, depth: int) -> Iterator[str]:
    start = node.attributes.get("start") or ""
    numbers = count(int(start) if start.isdecimal() and len(start) < 10 else 1)
    items = []
    for child in node.iter(include_text=True):
        if text := _joined(_pieces(child, depth + 1)):
            marker = f"{next(numbers)}." if node.tag == "ol" else "-"
            # A quote or a fence counts only at the start of a line.
            items.append(marker + ("\n" if text.startswith((">", "```")) else " ") + text)
    yield _Finished("\n".join(items))


def _link(label: str, address: str | None) -> str:
    if not address or not address.startswith(("http://", "https://")) or label.startswith(("@", "#")):
        return label
    # Platforms shorten a long address in its label.
    shown = label.rstrip(".…").split("://")[-1]
    is_address = not label or ("." in shown and address.split("://", 1)[1].startswith((shown, f"www.{shown}")))
    return address if is_address else f"{label} ({address})"
