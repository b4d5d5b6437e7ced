"""Telling a file's format, by its first bytes before its name."""

import io
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, takewhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Final

from ...core.errors import ThreadtoneError
from .delimited import delimited_rows
from .json_documents import Scanner, document_rows
from .jsonl import jsonl_rows
from .nesting import unnested
from .opening import open_bytes, pieces_of
from .options import FileOptions
from .rows import ENCODING_ADVICE, Note, Row, Table
from .xml_documents import xml_rows

_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1\x15"
_NOT_READ: Final = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz. Unpack it, as in `xzcat FILE | threadtone analyze -`",
    b"BZh91AY": "compressed with bzip2. Unpack it, as in `bzcat FILE | threadtone analyze -`",
    b"7z\xbc\xaf": "a 7z archive. Unpack it",
    b"Rar!\x1a": "a RAR archive. Unpack it",
    b"SQLite format": "a SQLite database. Export its table of comments as CSV",
    b"%PDF-": "a PDF. Export the comments as CSV",
}
_HEAD_LINES, _HEAD_LENGTH = 200, 65_536
_DOCUMENT: Final = re.compile(r"\[\s*(?:\[\s*)?[{\]]|\{[ \t]*[\r\n]")
_PREFACE: Final = re.compile(r"\ufeff?(?:```|//|#)")
_OBJECT: Final = re.compile(r'\{ *"')
_XML: Final = re.compile(r"<[?!]|<[\w:]+(?:\s+[\w:]+=|>\s*<)")
# X's archives are scripts.
_ASSIGNMENT: Final = re.compile(r"^\ufeff?window\.YTD\.[\w.]+ = ")


def tables_in(path: Path, options: FileOptions, note: Note) -> Iterator[Table]:
    """Read each table to its end before asking for the next."""
    if path.is_dir():
        yield _convokit_rows(path, options, note)
        return
    name = str(path)
    with open_bytes(path) as file, ExitStack() as stack:
        start = file.peek(16)
        for magic, advice in _NOT_READ.items():
            if start.startswith(magic):
                raise ThreadtoneError(f"{name} is {advice}.")
        if start.startswith(_ZIP):
            from .workbooks import workbook_tables

            yield from workbook_tables(_seekable(file, name, stack), name, options, note)
        elif start.startswith(_PARQUET):
            from .parquet import parquet_rows

            yield unnested(parquet_rows(_seekable(file, name, stack), name), options, note)
        else:
            yield _text_rows(pieces_of(file, options.encoding), path, options, note)


def _seekable(file: IO[bytes], name: str, stack: ExitStack) -> IO[bytes]:
    if not isinstance(file, io.BufferedReader):
        raise ThreadtoneError(f"{name} holds an xlsx, zip or Parquet file, which cannot be read packed. Unpack it.")
    if file.seekable():
        return file
    try:
        copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
    except OSError as error:
        raise ThreadtoneError(
            f"Cannot copy {name} to a temporary file: {error.strerror}. Name the file itself, or set TMPDIR."
        ) from None
    return copy


def _text_rows(pieces: Iterator[str], path: Path, options: FileOptions, note: Note) -> Table:
    head: list[str] = []
    while len(head) < _HEAD_LINES and sum(map(len, head)) < _HEAD_LENGTH and (piece := next(pieces, "")):
        head.append(piece)
    head = _without_preface([_ASSIGNMENT.sub("", line) for line in head[:1]] + head[1:])
    name, pieces = str(path), chain(head, pieces)
    start = "".join(head)[:_HEAD_LENGTH].lstrip("\ufeff \t\r\n")
    if start.count("\0") > len(start) // 10 or start.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise ThreadtoneError(f"{name} is not {options.encoding.upper()} text: {ENCODING_ADVICE}.")
    if _XML.match(start):
        return unnested(xml_rows(pieces, name), options, note)
    if _DOCUMENT.match(start):
        return unnested(document_rows(pieces, name), options, note)
    endings = {ending.lower() for ending in path.suffixes[-2:]}
    has_objects = endings.isdisjoint({".csv", ".tsv"}) and any(line.startswith('{"') for line in head[:5])
    if has_objects or _OBJECT.match(start) or endings & {".jsonl", ".ndjson", ".json"}:
        return unnested(jsonl_rows(pieces, name, ENCODING_ADVICE, has_wrappers=True), options, note)
    return delimited_rows(head, pieces, name, options, note)


def _without_preface(head: list[str]) -> list[str]:
    """Blank out a fence round a pasted file, and comments above JSON. The lines keep their numbers."""
    filled = [at for at, line in enumerate(head) if line.strip("\ufeff \t\r\n")]
    preface = list(takewhile(lambda at: _PREFACE.match(head[at]), filled))
    rest = filled[len(preface) :]
    if not preface or not rest:
        return head
    if "```" in head[preface[0]][:4]:
        preface += [at for at in rest[-1:] if head[at].strip() == "```"]
    elif not head[rest[0]].lstrip().startswith(("[", "{")):
        return head
    return ["\n" if at in preface else line for at, line in enumerate(head)]


def _convokit_rows(folder: Path, options: FileOptions, note: Note) -> Table:
    """A corpus's utterances. The one that opens a conversation gets its title."""
    utterances = [path for path in (folder / "utterances.jsonl", folder / "utterances.json") if path.is_file()]
    if not utterances:
        raise ThreadtoneError(
            f"{folder} is a directory, and has no utterances.jsonl as ConvoKit's do. Name the files in it."
        )
    titles = _convokit_titles(folder / "conversations.json", options)
    for table in tables_in(utterances[0], options, note):
        for row in table:
            if isinstance(row, Row):
                row.record["title"] = titles.get(str(row.record.get("id")))
            yield row


def _convokit_titles(path: Path, options: FileOptions) -> dict[str, object]:
    titles = {}
    if path.is_file():
        with open_bytes(path) as file:
            scanner = Scanner(pieces_of(file, options.encoding), str(path))
            for id_ in scanner.members():
                match scanner.value()[0]:
                    case {"meta": {"title": title}} | {"title": title}:
                        titles[id_] = title
    return titles
