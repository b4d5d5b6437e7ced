"""The arguments of every command that reads files of comments."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from inspect import Parameter, signature
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Final

import typer

from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError
from ..sources.file_options import FileOptions, columns_from, zone_from
from .terminal import say, warn

SAMPLE_FEED: Final = Path(__file__).parents[1] / "sources" / "sample.jsonl"
_UNREADABLE_SHOWN: Final = 5

Sources = dict[str, Iterable[Comment | Unreadable]]
"""Each file's name and its rows, which are read only when asked for."""


def _flag(name: str, meaning: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=meaning, metavar=metavar, rich_help_panel="Reading files", show_default=False)


def _sources(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="CSV, TSV, JSON, JSON Lines, xlsx, Parquet or a ConvoKit folder; - is standard input."),
    ] = None,
    sample: Annotated[bool, _flag("--sample", "Read the sample feed that ships in the package.")] = False,
    dry_run: Annotated[bool, _flag("--dry-run", "Show the columns and the first rows, and change nothing.")] = False,
    column: Annotated[
        list[str] | None, _flag("--column", "A field's column, as in text=msg_body; id= says none.", "FIELD=COLUMN")
    ] = None,
    keep: Annotated[list[str] | None, _flag("--keep", "Carry this column into `extra`; * is all.", "COLUMN")] = None,
    tag: Annotated[str | None, _flag("--tag", "A label for this import.")] = None,
    platform: Annotated[str | None, _flag("--platform", "The platform of rows that name none.")] = None,
    thread: Annotated[str | None, _flag("--thread", "The thread of rows that name none.", "ID")] = None,
    encoding: Annotated[str, _flag("--encoding", "Such as gb18030 or cp1252, if the text is not UTF-8.")] = "utf-8",
    markup: Annotated[str | None, _flag("--markup", "What the text is written in: plain, markdown or html.")] = None,
    sheet: Annotated[list[str] | None, _flag("--sheet", "Read only this sheet of a workbook.", "NAME")] = None,
    timezone: Annotated[str, _flag("--timezone", "The zone of times that name none, if not UTC.", "ZONE")] = "UTC",
    date_order: Annotated[str | None, _flag("--date-order", "How to read 01/02/2026: dmy, mdy or ymd.")] = None,
) -> Sources:
    from ..sources.files import read_comments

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
        timezone=zone_from(timezone),
        date_order=date_order,
    )
    if dry_run:
        for path in paths:
            for item in islice(read_comments(path, options), 5):
                say(str(item))
        raise typer.Exit
    return {str(path): read_comments(path, options) for path in paths}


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
            raise ThreadtoneError(f'No row of {name} is a comment. A row is like {{"id": "1", "text": "Love it"}}.')
    except ThreadtoneError as error:
        warn(str(error))
        refused.append(name)
