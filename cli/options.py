"""The options that several commands share, and what they open. None leaves the choice to the settings."""

from contextlib import ExitStack, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from ..core.errors import ThreadtoneError
from .terminal import warn

if TYPE_CHECKING:
    from ..core.analysis import Model
    from ..core.settings import Settings
    from ..storage.db.database import Database

DbOption = Annotated[
    str | None, typer.Option("--db", help="A SQLAlchemy URL or a SQLite file.", show_default="threadtone.db")
]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", help="A model's folder, or a shipped one: default or fast.", show_default="default"),
]
DeviceOption = Annotated[
    str | None, typer.Option("--device", help="auto, or a torch device such as cpu or cuda:1.", show_default="auto")
]
EncodersOption = Annotated[
    Path | None, typer.Option("--encoders", help="A folder of base encoders, in place of the Hugging Face hub.")
]
SavedOption = Annotated[str | None, typer.Option(help="Only the comments of this saved search.", metavar="NAME")]
AuthorNamesOption = Annotated[
    bool | None, typer.Option("--author-names", help="Store authors' names, not keyed hashes of them.")
]


_PROJECT: Final = ContextVar[str | None]("project", default=None)


def _choose_project(context: typer.Context, name: str | None) -> None:
    if name is not None:
        chosen = _PROJECT.set(name)
        context.call_on_close(lambda: _PROJECT.reset(chosen))


# No command is handed it, so none can forget to pass it on. `main` adds it to each that has --db or --kafka.
ProjectOption = Annotated[
    str | None,
    typer.Option(
        "--project",
        callback=_choose_project,
        expose_value=False,
        metavar="NAME",
        help="A team's own part of the database.",
        show_default="default",
    ),
]


def settings_from(**flags: object) -> "Settings":
    from ..core.settings import load_settings

    flags.setdefault("project", _PROJECT.get())
    return load_settings(**flags, follow_promotions=False if flags.get("model") else None)


def open_database(settings: "Settings", *, create: bool = True) -> "Database":
    from ..storage.opening import database_from

    database = database_from(settings, create=create)
    if database.is_new_project:
        warn(f"Started the new project {database.project}.")
    return database


def load_model(settings: "Settings", database: "Database | None" = None) -> "Model":
    """With `database`, its promoted model, unless --model was given."""
    from ..learning.versions import live_model, load

    return live_model(database, settings) if database else load(settings.model, settings)


def load_live_model(settings: "Settings") -> "Model":
    """The promoted model if there is a database to ask, and else the configured one."""
    with ExitStack() as stack:
        database = None
        with suppress(ThreadtoneError):
            database = stack.enter_context(open_database(settings, create=False))
        return load_model(settings, database)
