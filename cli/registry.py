"""`threadtone models`: the versions in the database, and which of them runs."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import ModelError
from .labels import JsonOption
from .options import (
    DbOption,
    DeviceOption,
    EncodersOption,
    ModelOption,
    load_live_model,
    load_model,
    open_database,
    settings_from,
)
from .terminal import print_json, print_table, say

if TYPE_CHECKING:
    from ..core.settings import Settings
    from ..storage.db.database import Database
    from ..storage.versions.checks import Figures

BaseOption = Annotated[
    str | None, typer.Option("--model", help="The current model, while none is promoted.", show_default="default")
]
VersionArgument = Annotated[str, typer.Argument(help="A version, or the start of one.")]

commands = typer.Typer(no_args_is_help=True, help="Fetch models, and list, compare, promote and move the database's.")


def print_figures(figures: "Figures") -> None:
    columns = ("baseline", "value", "change", "low", "high")
    rows = [(where, task, row) for where, tasks in figures.items() for task, row in tasks.items()]
    if shown := [name for name in columns if any(name in row for _, _, row in rows)]:
        cells = [(where, task, *(round(row[name], 1) for name in shown)) for where, task, row in rows]
        print_table(("test set", "task", *shown), cells)


@commands.command()
def fetch(
    db: DbOption = None, model: ModelOption = None, device: DeviceOption = None, encoders: EncodersOption = None
) -> None:
    """Fetch and build every network, so that later commands need no connection."""
    settings = settings_from(db=db, model=model, device=device, encoders=encoders)
    # The configured one too, since a rollback returns to it.
    for version, each in {each.version: each for each in (load_model(settings), load_live_model(settings))}.items():
        each.warm_up()
        say(f"The model {version} is ready.")


@commands.command("list")
def list_models(as_json: JsonOption = False, db: DbOption = None) -> None:
    """List each version with its parent, its standing and its latest figures."""
    from ..learning.comparison import HEADLINES
    from ..storage.versions.checks import standings

    with open_database(settings := settings_from(db=db), create=False) as database:
        found = standings(database, _live(database, settings))
    if as_json:
        print_json(
            [asdict(e.version) | {"status": e.status, "evaluation": e.verdict and asdict(e.verdict)} for e in found]
        )
        return
    if not found:
        say("The database has no model of its own yet. `threadtone retrain` and `threadtone models import` add one.")
        return
    rows = []
    for each in found:
        version, own = each.version, each.verdict.figures.get("own", {}) if each.verdict else {}
        figures = (round(own[name]["value"], 1) if name in own else None for name in HEADLINES)
        made = f"{version.created_at:%Y-%m-%d %H:%M}"
        rows.append((version.version, each.status, made, version.parent, version.data_fingerprint, *figures))
    print_table(("version", "status", "made (UTC)", "parent", "data", *HEADLINES), rows)


@commands.command()
def compare(
    version: VersionArgument,
    baseline: Annotated[str | None, typer.Argument(help="Another.", show_default="the current model")] = None,
    as_json: JsonOption = False,
    db: DbOption = None,
    model: BaseOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Score two versions on today's test labels and the shipped test set. No verdict is stored."""
    from ..learning import gate
    from ..learning.versions import current_place, folder_of, load

    settings = settings_from(db=db, model=model, device=device, encoders=encoders)
    with open_database(settings, create=False) as database:
        one = load(folder_of(database, version), settings)
        other = load(folder_of(database, baseline) if baseline else current_place(database, settings), settings)
        figures = gate.compare(database, one, other, gate.held_out(database, settings))
    if as_json:
        print_json({"version": one.version, "baseline": other.version, "figures": figures})
    else:
        say(f"{one.version} against {other.version}, with the 95% interval of each change:")
        print_figures(figures)


@commands.command()
def promote(
    version: VersionArgument, db: DbOption = None, device: DeviceOption = None, encoders: EncodersOption = None
) -> None:
    """Make a version the current model, whatever the gate says. A damaged one is refused."""
    from ..learning.versions import promote_if_sound
    from ..storage.versions.registry import find_version

    settings = settings_from(db=db, device=device, encoders=encoders)
    with open_database(settings, create=False) as database:
        name = find_version(database, version).version
        changed = promote_if_sound(database, settings, name, "Promoted with `threadtone models promote`.")
    say(f"{name} is promoted. Workers take it up by themselves." if changed else f"{name} was promoted already.")


@commands.command()
def rollback(db: DbOption = None) -> None:
    """Return to the model that ran before the promoted one. Repeat it to go further back."""
    from ..storage.versions.registry import roll_back

    with open_database(settings_from(db=db), create=False) as database:
        left, now = roll_back(database)
    say(f"Rolled back from {left} to {now or 'the configured model'}. `threadtone reanalyze` replaces its results.")


@commands.command("export")
def export_model(
    version: VersionArgument, folder: Annotated[Path, typer.Argument(help="A new folder.")], db: DbOption = None
) -> None:
    """Write a version to a folder, which --model and `models import` take."""
    from ..learning.versions import export_version

    with open_database(settings_from(db=db), create=False) as database:
        say(f"{export_version(database, version, folder)} is in {folder}.")


@commands.command("import")
def import_model(
    folder: Annotated[str, typer.Argument(help="A model's folder, or a shipped one: default or fast.")],
    db: DbOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Store a model in the database. A new one becomes the candidate."""
    from ..learning.versions import import_version

    settings = settings_from(db=db, device=device, encoders=encoders)
    with open_database(settings) as database:
        version = import_version(database, settings, folder)
        is_live = version == _live(database, settings)
    advice = "It is the model in use." if is_live else f"Judge it with `threadtone evaluate {version} --promote`."
    say(f"{version} is stored. {advice}")


def _live(database: "Database", settings: "Settings") -> str | None:
    """None if the configured model cannot be read, which is when the stored ones are most wanted."""
    from ..learning.versions import live_version

    with suppress(ModelError):
        return live_version(database, settings)
    return None
