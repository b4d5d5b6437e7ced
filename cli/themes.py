"""The commands for topics."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import DbOption, DeviceOption, EncodersOption, ModelOption, open_database, settings_from
from .terminal import print_headed, print_query, print_table, say

if TYPE_CHECKING:
    from ..answers.added_themes import Analyze
    from ..core.settings import Settings
    from ..storage.db.database import Database

commands = typer.Typer()
themes = typer.Typer(help="The topics that subjects are praised and blamed for.", no_args_is_help=True)
commands.add_typer(themes, name="themes")

Id = Annotated[int, typer.Argument(help="The topic's id.")]
Name = Annotated[str, typer.Argument(help="The topic's name.")]


def _analyzer(database: "Database", settings: "Settings") -> "Analyze":
    """The model is loaded only if there is something to read."""
    from ..learning.versions import live_model
    from ..pipeline.isolation import analyze_each

    return lambda passages: analyze_each(live_model(database, settings), passages)


@themes.command()
def show(
    name: Annotated[str, typer.Argument(help="The subject's name.")],
    db: DbOption = None,
    model: ModelOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Print what a subject is praised and blamed for."""
    from ..answers.added_themes import read_members
    from ..answers.counting.rankings import topics
    from ..answers.counting.selection import selecting
    from ..answers.counting.totals import count_comments
    from ..answers.subjects import find_subject
    from ..storage.counts.recount import finish_recount

    settings = settings_from(db=db, model=model, encoders=encoders)
    with open_database(settings, create=False) as database:
        read_members(database, _analyzer(database, settings))
        finish_recount(database)
        with selecting(database) as everything:
            key, name = find_subject(everything.connection, name)
            subject = everything.about(key)
            sides = {"\nPraised:": topics(subject, "positive", 10), "\nBlamed:": topics(subject, "negative", 10)}
            out_of = count_comments(subject)
    say(f"The commonest topics of {name}")
    for heading, found in sides.items():
        rows = [(each.pk, each.name, each.comments, each.authors, out_of) for each in found]
        print_headed(heading, ("id", "theme", "comments", "authors", "out_of"), rows)


@themes.command("list")
def list_themes(db: DbOption = None) -> None:
    """List the commonest topics of all subjects, and those that you have added, renamed or joined."""
    from ..answers.counting.rankings import shared_topics
    from ..answers.themes import changed_themes

    with open_database(settings_from(db=db), create=False) as database, database.read() as connection:
        print_headed("The commonest topics:", ("id", "theme", "praised", "blamed"), shared_topics(connection))
        changed = changed_themes(connection)
    if not changed:
        say("\nYou have changed no topic. Try: threadtone themes add delivery --keyword courier")
        return
    say("\nYour changes:")
    print_table(
        ("id", "first name", "renamed", "counts as", "keywords", "examples"),
        [
            (r.pk, r.label, r.name, r.joined_pk, ", ".join(r.keywords or ()), "\n".join(r.examples or ()))
            for r in changed
        ],
    )


@themes.command()
def add(
    name: Name,
    keyword: Annotated[
        list[str] | None, typer.Option(help="A word or phrase of its opinions; * is any letters.")
    ] = None,
    example: Annotated[list[str] | None, typer.Option(help="A sentence that praises or blames it.")] = None,
    replacing: Annotated[bool, typer.Option("--replace", help="Drop its earlier keywords and examples.")] = False,
    db: DbOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Add a topic, or add to one, and print the commonest opinions that it takes."""
    from ..answers.added_themes import add_theme
    from ..answers.queries import THEME_WORDS

    settings = settings_from(db=db, model=model, device=device, encoders=encoders)
    with open_database(settings) as database:
        analyze = _analyzer(database, settings)
        pk = add_theme(database, name, keyword or (), example or (), analyze, replacing=replacing)
        say(f"{name} is topic {pk}, for every subject.")
        if not print_query(database, "\nIts commonest opinions:", THEME_WORDS, id=pk):
            say("It takes no stored opinion yet. Add to it with --keyword or --example.")


@themes.command()
def remove(name: Name, db: DbOption = None) -> None:
    """Forget a topic that you added. Its opinions go back to the topics that the model gave them."""
    from ..answers.added_themes import remove_theme

    with open_database(settings_from(db=db), create=False) as database:
        remove_theme(database, name)
    say(f"{name} is removed.")


@themes.command()
def rename(
    theme: Id,
    name: Annotated[str, typer.Argument(help='Its new name; "" undoes its renames and joins.')],
    db: DbOption = None,
) -> None:
    """Name a topic, for every subject. Given the name of another, it joins that one."""
    from ..answers.themes import rename_theme

    with open_database(settings_from(db=db), create=False) as database:
        counted = rename_theme(database, theme, name)
    done = (
        f"now counts as topic {counted}" if counted != theme else "is renamed" if name else "has its first name again"
    )
    say(f"Topic {theme} {done}, for every subject.")


@themes.command()
def join(
    theme: Id,
    into: Annotated[int, typer.Argument(help="The id of the one that it is to count as.")],
    db: DbOption = None,
) -> None:
    """Count one topic as another, for every subject."""
    from ..answers.themes import join_themes

    with open_database(settings_from(db=db), create=False) as database:
        counted = join_themes(database, theme, into)
    say(f'Topic {theme} now counts as topic {counted}, for every subject. `themes rename {theme} ""` parts them.')
