"""`threadtone projects`: list the projects of a database."""

import typer

from .options import DbOption, settings_from
from .terminal import print_table, say

commands = typer.Typer()


@commands.command()
def projects(db: DbOption = None) -> None:
    """List the projects. Each has its own comments, subjects, topics, labels, live model and time zone."""
    from ..storage.db.database import projects_at

    settings = settings_from(db=db)
    if found := projects_at(settings.db):
        rows = [(name, place, "yes" if name == settings.project else "") for name, place in found.items()]
        print_table(("project", "kept in", "in use"), rows)
    else:
        say("There is no project yet. Start one with `threadtone analyze FILE --project NAME`.")
