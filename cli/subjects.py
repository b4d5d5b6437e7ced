"""The commands for subjects and themes."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import DbOption, EncodersOption, ModelOption, open_database, settings_from
from .terminal import print_table, say

if TYPE_CHECKING:
    from ..storage.db.database import Database

commands = typer.Typer()
subjects = typer.Typer(help="Say which names mean the same thing. A change applies at once.", no_args_is_help=True)
themes = typer.Typer(help="What is praised and blamed, grouped by meaning.", no_args_is_help=True)
commands.add_typer(subjects, name="subjects")
commands.add_typer(themes, name="themes")

Name = Annotated[str, typer.Argument(help="The subject's name.")]


def _print_query(database: "Database", heading: str, query: str, **parameters: object) -> None:
    from sqlalchemy import text

    with database.read() as connection:
        result = connection.execute(text(query), parameters)
        if rows := result.all():
            say(heading)
            print_table(result.keys(), rows)


@subjects.command("list")
def list_subjects(db: DbOption = None) -> None:
    """List the declared subjects, the commonest names that none takes, and the share of opinions on neither."""
    from ..answers.queries import ATTRIBUTION, SUGGESTED
    from ..answers.subjects import declared_subjects

    with open_database(settings_from(db=db), create=False) as database:
        if declared := declared_subjects(database):
            rows = [(s.name, s.parent, ", ".join(s.patterns), ", ".join(s.exclusions)) for s in declared]
            print_table(("subject", "parent", "matches", "excludes"), rows)
        else:
            say('No subject is declared. Try: threadtone subjects add Qwen --match "qwen*"')
        _print_query(database, "\nThe commonest names that no subject takes:", SUGGESTED)
        _print_query(database, "\nOpinions by what they are about:", ATTRIBUTION)


@subjects.command()
def add(
    name: Name,
    match: Annotated[list[str] | None, typer.Option(help="A name that means it; * is any characters.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A name or pattern that does not mean it.")] = None,
    parent: Annotated[str | None, typer.Option(help='The subject that it counts towards; "" for none.')] = None,
    replacing: Annotated[bool, typer.Option("--replace", help="Drop its earlier patterns and parent.")] = False,
    db: DbOption = None,
) -> None:
    """Declare a subject, or add patterns to one, and print the spellings that it takes."""
    from ..answers.queries import SPELLINGS
    from ..answers.subjects import find_subject, save_subject
    from ..core.subjects import Subject

    with open_database(settings_from(db=db)) as database:
        save_subject(database, Subject(name, tuple(match or ()), tuple(exclude or ()), parent), adding=not replacing)
        with database.read() as connection:
            _, name = find_subject(connection, name)
        say(f"{name} is declared.")
        _print_query(database, "\nIts commonest spellings:", SPELLINGS, subject=name)


@subjects.command()
def remove(name: Name, db: DbOption = None) -> None:
    """Forget a declared subject. Its opinions stay, under the names that they use."""
    from ..answers.subjects import remove_subject

    with open_database(settings_from(db=db), create=False) as database:
        remove_subject(database, name)
    say(f"{name} is no longer declared.")


@subjects.command()
def default(
    thread: Annotated[str, typer.Argument(help="The thread's id.")],
    name: Annotated[str, typer.Argument(help='The subject; "" for none.')],
    platform: Annotated[str | None, typer.Option(help="Needed only if two platforms share the id.")] = None,
    db: DbOption = None,
) -> None:
    """Give a thread the subject of those of its opinions that name nothing."""
    from ..answers.subjects import set_default_subject

    with open_database(settings_from(db=db), create=False) as database:
        set_default_subject(database, thread, name, platform)
    say(f"In {thread}, opinions that name nothing now count towards {name or 'no subject'}.")


@themes.command()
def show(name: Name, db: DbOption = None, model: ModelOption = None, encoders: EncodersOption = None) -> None:
    """Print what a subject is praised and blamed for. Opinions that lack a theme get one first."""
    from ..answers.queries import THEMES
    from ..answers.subjects import find_subject
    from ..pipeline.assembly import themes_from

    settings = settings_from(db=db, model=model, encoders=encoders)
    with open_database(settings, create=False) as database:
        with database.read() as connection:
            _, name = find_subject(connection, name)
        themes_from(database, settings).catch_up()
        say(f"The commonest themes of {name}")
        for heading, meant in (("\nPraised:", "positive"), ("\nBlamed:", "negative")):
            _print_query(database, heading, THEMES, subject=name, meant=meant)


@themes.command()
def rename(
    theme: Annotated[int, typer.Argument(help="The theme's id.")],
    name: Annotated[str, typer.Argument(help='Its new name; "" for its most typical phrase.')],
    db: DbOption = None,
) -> None:
    """Name a theme, for every subject. Two that are given one name become one."""
    from ..storage.counts.themes import rename_theme

    with open_database(settings_from(db=db), create=False) as database:
        counted = rename_theme(database, theme, name)
    say(f"Theme {theme} is renamed." if counted == theme else f"Theme {theme} now counts as theme {counted}.")
