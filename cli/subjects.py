"""The commands for subjects."""

from typing import TYPE_CHECKING, Annotated

import typer

from .options import DbOption, open_database, settings_from
from .terminal import print_headed, print_query, print_table, say

if TYPE_CHECKING:
    from ..storage.db.database import Database

commands = typer.Typer()
subjects = typer.Typer(help="Say which names mean the same thing. A change applies at once.", no_args_is_help=True)
commands.add_typer(subjects, name="subjects")

Name = Annotated[str, typer.Argument(help="The subject's name.")]
OneName = Annotated[str, typer.Argument(help="A name, as the comments spell it.")]


def _print_family(database: "Database", name: str, said: str) -> None:
    """`said` has `{}` for the name of the subject."""
    from ..answers.queries import SPELLINGS
    from ..answers.subjects import find_subject

    with database.read() as connection:
        _, subject = find_subject(connection, name)
    say(said.replace("{}", subject, 1))
    print_query(database, "\nIts commonest spellings:", SPELLINGS, subject=subject)


@subjects.command("list")
def list_subjects(db: DbOption = None) -> None:
    """List the declared subjects, the commonest of the others, and the share of opinions on neither."""
    from ..answers.counting.rankings import subject_totals
    from ..answers.counting.selection import selecting
    from ..answers.queries import ATTRIBUTION
    from ..answers.subjects import declared_subjects, ignored_names

    with open_database(settings_from(db=db), create=False) as database:
        if declared := declared_subjects(database):
            rows = [
                (s.name, s.parent, ", ".join(s.patterns), ", ".join(s.exclusions), "no" if s.exact else "yes")
                for s in declared
            ]
            print_table(("subject", "parent", "matches", "excludes", "family"), rows)
        else:
            say("No subject is declared. Try: threadtone subjects add Qwen")
        if ignored := ignored_names(database):
            say(f"\nIgnored: {', '.join(ignored)}")
        with selecting(database) as selection:
            others = [(name, n.comments, n.authors) for name, n in subject_totals(selection, 20, declared=False)]
        print_headed("\nThe commonest subjects that are not declared:", ("name", "comments", "authors"), others)
        print_query(database, "\nOpinions by what they are about:", ATTRIBUTION)


@subjects.command("show")
def show_family(name: Name, db: DbOption = None) -> None:
    """Print the subject that a name counts for, and the spellings that it takes."""
    with open_database(settings_from(db=db), create=False) as database:
        _print_family(database, name, "It counts for {}.")


@subjects.command()
def add(
    name: Name,
    match: Annotated[list[str] | None, typer.Option(help="Names that mean it; * is any characters.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A name or pattern that does not mean it.")] = None,
    parent: Annotated[str | None, typer.Option(help='The subject that it counts towards; "" for none.')] = None,
    family: Annotated[bool | None, typer.Option(help="Take the versions and short forms of its names too.")] = None,
    replacing: Annotated[bool, typer.Option("--replace", help="Drop its earlier patterns and parent.")] = False,
    db: DbOption = None,
) -> None:
    """Declare a subject, or add patterns to one, and print the spellings that it takes."""
    from ..answers.patterns import split_patterns
    from ..answers.subjects import save_subject
    from ..core.subjects import Subject

    with open_database(settings_from(db=db)) as database:
        with database.read() as connection:
            patterns, exclusions = (split_patterns(connection, name, each or ()) for each in (match, exclude))
        if len(parts := patterns + exclusions) > len(match or ()) + len(exclude or ()):
            say(f"Commas part patterns, so these are: {' | '.join(parts)}")
        subject = Subject(name, patterns, exclusions, parent)
        save_subject(database, subject, adding=not replacing, exact=None if family is None else not family)
        _print_family(database, name, "{} is declared.")


@subjects.command()
def split(name: OneName, db: DbOption = None) -> None:
    """Take a name and its versions out of their family, as a subject of their own."""
    from ..answers.subjects import split_name

    with open_database(settings_from(db=db), create=False) as database:
        split_name(database, name)
        _print_family(database, name, "{} is a subject of its own.")


@subjects.command()
def join(
    name: OneName, into: Annotated[str, typer.Argument(help="The subject that it joins.")], db: DbOption = None
) -> None:
    """Count a name and its versions for another subject."""
    from ..answers.subjects import join_names

    with open_database(settings_from(db=db), create=False) as database:
        _print_family(database, join_names(database, name, into), "It now counts for {}.")


@subjects.command()
def ignore(name: OneName, db: DbOption = None) -> None:
    """Make a name and its versions no subject, as a common noun is none. `remove` takes this back."""
    from ..answers.subjects import ignore_name

    with open_database(settings_from(db=db), create=False) as database:
        ignore_name(database, name)
    say(f"{name} is ignored.")


@subjects.command()
def remove(name: Name, db: DbOption = None) -> None:
    """Forget a declared subject, or that a name is ignored. The opinions stay, and their names group themselves."""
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
