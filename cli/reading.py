"""The commands that read the database: `show` and `sql`."""

from itertools import islice
from typing import Annotated, Final

import typer

from .options import DbOption, open_database, settings_from
from .terminal import print_json, print_table, warn

_TABLE_ROWS: Final = 1_000


def show(
    thread: Annotated[str | None, typer.Argument(help="The id of a thread or of a comment.")] = None,
    platform: Annotated[str | None, typer.Option(help="Needed only if two platforms share the id.")] = None,
    db: DbOption = None,
) -> None:
    """Print a thread as a tree, with opinions coloured and subtext flagged. With no id, list the largest threads."""
    from ..answers.cards import thread_titles
    from ..answers.counting.rankings import largest_threads
    from ..answers.counting.selection import selecting
    from ..core.comments import storable
    from ..storage.comments.trees import load_tree
    from .tree import print_tree

    with open_database(settings_from(db=db), create=False) as database:
        if thread is not None:
            print_tree(load_tree(database, thread, platform))
            return
        with selecting(database) as selection:
            found = largest_threads(selection.narrowed(platform=platform and storable(platform)), 20)
            titles = thread_titles(selection.connection, [id_ for _, id_ in found])
    rows = [(*each, count.comments, titles.get(each)) for each, count in found.items()]
    print_table(("platform", "thread", "comments", "title"), rows)


def sql(
    query: Annotated[str, typer.Argument(help="One SELECT, such as: SELECT * FROM opinion_facts LIMIT 5")],
    json: Annotated[bool, typer.Option("--json", help="Print every row as JSON Lines, not a table.")] = False,
    db: DbOption = None,
) -> None:
    """Run a read-only SQL query."""
    from ..answers.sql import distinct_names, run_query

    with open_database(settings_from(db=db), create=False) as database, run_query(database, query) as result:
        if json:
            names = distinct_names(result.keys())
            for row in result:
                print_json(dict(zip(names, row, strict=True)))
            return
        rows = list(islice(result, _TABLE_ROWS + 1))
        print_table(result.keys(), rows[:_TABLE_ROWS])
        if len(rows) > _TABLE_ROWS:
            warn(f"These are the first {_TABLE_ROWS:,} rows. --json prints them all.")
