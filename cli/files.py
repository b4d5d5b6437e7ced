"""The arguments of every command that reads files of comments."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import wraps
from inspect import Parameter, signature
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer

from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError
from ..core.settings import load_settings
from ..sources import SAMPLE_FEED
from ..sources.files.options import FileOptions, columns_from, zone_from
from .terminal import print_table, say, warn

if TYPE_CHECKING:
    from ..sources.files.columns import Layout
    from ..sources.files.rows import Row

_UNREADABLE_SHOWN: Final = 5
_ROWS_SHOWN, _ROWS_TRIED = 5, 2_000
_PREVIEWED: Final = ("platform", "id", "thread_id", "parent_id", "created_at", "text")


class Sources(dict[str, Iterable[Comment | Unreadable]]):
    """Each file's name and its rows, which are read only when asked for."""

    def __init__(self, paths: Sequence[Path], options: FileOptions) -> None:
        from ..sources.files.reader import FileReader

        self.reader = FileReader(options, warn)
        super().__init__({str(path): self._rows(path, is_last=path == paths[-1]) for path in paths})

    def _rows(self, path: Path, is_last: bool) -> Iterator[Comment | Unreadable]:
        yield from self.reader.read(path)
        if is_last:
            self.reader.warn_of_missing_titles()


def _flag(name: str, meaning: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=meaning, metavar=metavar, rich_help_panel="Reading files", show_default=False)


def _sources(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="CSV, TSV, JSON, JSON Lines, XML, xlsx, Parquet or a ConvoKit folder; - is standard input."
        ),
    ] = None,
    sample: Annotated[bool, _flag("--sample", "Read the sample feed that ships in the package.")] = False,
    dry_run: Annotated[bool, _flag("--dry-run", "Show the columns and the first rows, and change nothing.")] = False,
    column: Annotated[
        list[str] | None, _flag("--column", "A field's column or JMESPath; id= says none.", "FIELD=COLUMN")
    ] = None,
    keep: Annotated[list[str] | None, _flag("--keep", "Carry this column into `extra`; * is all.", "COLUMN")] = None,
    tag: Annotated[str | None, _flag("--tag", "A label for this import.")] = None,
    platform: Annotated[str | None, _flag("--platform", "The platform of rows that name none.")] = None,
    thread: Annotated[str | None, _flag("--thread", "The thread of rows that name none.", "ID")] = None,
    encoding: Annotated[str, _flag("--encoding", "Such as gb18030 or cp1252, if the text is not UTF-8.")] = "utf-8",
    markup: Annotated[str | None, _flag("--markup", "The text's markup: plain, markdown, html or bbcode.")] = None,
    sheet: Annotated[list[str] | None, _flag("--sheet", "Read only this sheet of a workbook.", "NAME")] = None,
    timezone: Annotated[
        str | None, _flag("--timezone", "The zone of times that name none, if not UTC.", "ZONE")
    ] = None,
    date_order: Annotated[str | None, _flag("--date-order", "How to read 01/02/2026: dmy, mdy or ymd.")] = None,
) -> Sources:
    paths = [*(files or []), *([SAMPLE_FEED] if sample else [])]
    options = FileOptions(
        columns=columns_from(column or ()),
        keep=keep or (),
        tag=tag,
        platform=platform,
        thread=thread,
        encoding=encoding,
        markup=markup,
        sheets=sheet or (),
        timezone=zone_from(timezone) if timezone else None,
        date_order=date_order,
        presets=load_settings().presets,
    )
    sources = Sources(paths, options)
    if dry_run:
        with closing(sources.reader):
            raise typer.Exit(0 if _preview(sources) else 1)
    return sources


def _preview(sources: Sources) -> bool:
    """Show how each file would be read. False if one would be refused."""
    if not sources:
        raise ThreadtoneError("Name a file for --dry-run to look at.")
    sources.reader.on_table = _show_columns
    refused: list[str] = []
    for name, items in sources.items():
        first = list(islice(reported(name, items, refused), _ROWS_TRIED))
        comments = [item for item in first if isinstance(item, Comment)]
        if comments:
            print_table(_PREVIEWED, [[_short(getattr(c, f)) for f in _PREVIEWED] for c in comments[:_ROWS_SHOWN]])
            which = "the first" if len(first) == _ROWS_TRIED else "its"
            say(f"{name}: of {which} {len(first):,} rows, {len(first) - len(comments):,} are unreadable.\n")
    say("Nothing was stored.")
    return not refused


def _show_columns(row: "Row", layout: "Layout") -> None:
    say(f"From {row.source}, read as: {layout.name}")
    print_table(("field", "column"), [*layout.columns.items(), *(("extra", name) for name in layout.kept)])
    if layout.unread:
        say(f"Not read, unless named with --keep: {', '.join(layout.unread)}")
    say("")


def _short(value: object) -> object:
    line = " ".join(value.split()) if isinstance(value, str) else value
    return f"{line[:60]}…" if isinstance(line, str) and len(line) > 60 else line


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `FILE...` and the flags for reading them, in place of its parameter `sources: Sources`.

    `sources` is empty if no file was named. Under `--dry-run` the command itself does not run.
    """
    shared = signature(_sources).parameters
    own = [parameter for name, parameter in signature(command).parameters.items() if name != "sources"]
    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in (*shared.values(), *own)]

    @wraps(command)
    def run(**flags: Any) -> None:
        sources = _sources(**{name: flags.pop(name) for name in shared})
        with closing(sources.reader):
            command(sources=sources, **flags)

    # Typer reads a command's options from both.
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def reported(name: str, items: Iterable[Comment | Unreadable], refused: list[str]) -> Iterator[Comment | Unreadable]:
    """Pass `items` on, telling of the first unreadable ones. A source that fails joins `refused`, and ends."""
    rows = unreadable = 0
    try:
        for item in items:
            rows += 1
            if isinstance(item, Unreadable) and (unreadable := unreadable + 1) <= _UNREADABLE_SHOWN:
                warn(f"{item.source}: {item.reason}")
            yield item
        if rows and rows == unreadable:
            raise ThreadtoneError(f"No row of {name} is a comment, for the reasons above.")
    except ThreadtoneError as error:
        warn(str(error))
        refused.append(name)
