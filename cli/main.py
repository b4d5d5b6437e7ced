"""The `threadtone` command. Its modules import nothing heavy until a command runs."""

import gc
import sys
from importlib.metadata import version
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..core.errors import ThreadtoneError
from . import (
    alerts,
    analysis,
    benchmark,
    collecting,
    dags,
    dashboard,
    export,
    forgetting,
    judge,
    learning,
    projects,
    reading,
    reports,
    search,
    streaming,
    subjects,
    themes,
    time_zone,
    training,
)
from .options import ProjectOption
from .terminal import warn


class _Commands(TyperGroup):
    def __init__(self, **parts: Any) -> None:
        super().__init__(**parts)
        project, waiting = next(each for each in self.params if each.name == "project"), [*self.commands.values()]
        for command in waiting:
            waiting += command.commands.values() if isinstance(command, TyperGroup) else ()
            if any(each.name in ("db", "kafka") for each in command.params):
                command.params.append(project)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ThreadtoneError as error:
            warn(str(error))
            raise typer.Exit(1) from None


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"threadtone {version('threadtone')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    project: ProjectOption = None,
) -> None:
    """Who thinks what of which thing, and whether they mean it: comment threads in, SQL out."""


app.command()(analysis.analyze)
app.command()(analysis.predict)
app.command()(reading.show)
app.command()(reading.sql)
for module in (
    search,
    collecting,
    streaming,
    subjects,
    themes,
    time_zone,
    projects,
    dashboard,
    reports,
    export,
    alerts,
    forgetting,
    judge,
    learning,
    dags,
    training,
    benchmark,
):
    app.add_typer(module.commands)


def main() -> None:
    # By default Python looks for cycles after every 700 new objects, and imports and batches make millions.
    gc.set_threshold(50_000)
    # A terminal or a pipe that is not UTF-8 cannot take every comment's characters.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="threadtone")
