"""`threadtone dags`: copy the Airflow DAGs out of the package."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Final

import typer

from ..core.errors import ThreadtoneError
from .terminal import say

_SHIPPED: Final = Path(__file__).parents[1] / "dags"

commands = typer.Typer()


@commands.command()
def dags(
    folder: Annotated[Path, typer.Argument(help="Airflow's DAG folder, or one inside it.", metavar="DIR")],
    force: Annotated[bool, typer.Option("--force", help="Replace copies that differ, as after an upgrade.")] = False,
) -> None:
    """Copy the Airflow DAGs into a folder."""
    files = {folder / path.name: path.read_bytes() for path in sorted(_SHIPPED.glob("*.py"))}
    try:
        differing = [path.name for path, shipped in files.items() if path.exists() and path.read_bytes() != shipped]
        if differing and not force:
            raise ThreadtoneError(
                f"Nothing was copied: {folder} has other versions of {', '.join(differing)}.\n"
                "Save any changes of your own, then replace them with --force."
            )
        folder.mkdir(parents=True, exist_ok=True)
        for path, shipped in files.items():
            path.write_bytes(shipped)
    except OSError as error:
        raise ThreadtoneError(f"Cannot copy the DAGs to {folder}: {error}.") from None
    say(f"{len(files)} files are in {folder}. Tell Airflow where threadtone and its threadtone.toml are:")
    for name, path in (("program", Path(sys.argv[0]).absolute()), ("folder", Path.cwd())):
        say(f"  airflow variables set threadtone_{name} {shlex.quote(str(path))}")
