"""`threadtone search`: find comments by their words."""

from typing import Annotated

import typer

from .options import DbOption, open_database, settings_from
from .period import Since, Until, period_of
from .terminal import console, literal, print_json, say, warn

commands = typer.Typer()


# So that -word needs no quotes.
@commands.command(context_settings={"ignore_unknown_options": True})
def search(
    words: Annotated[list[str], typer.Argument(help="""Such as: kettle leak OR drip 'boil*' "water level" -toaster""")],
    subject: Annotated[str | None, typer.Option(help="Only comments with a stance on this subject.")] = None,
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(help="List at most this many.")] = 20,
    json: Annotated[bool, typer.Option("--json", help="Print the comments as JSON Lines.")] = False,
    db: DbOption = None,
) -> None:
    """Find the comments that have some words, and list the newest."""
    from ..answers.searching import search_comments
    from ..core.search import parse_search

    if flag := next((word for word in words if word.startswith("--")), None):
        raise typer.BadParameter(f"There is no option {flag}.")
    typed = " ".join(map(_requoted, words)) if len(words) > 1 else words[0]
    with open_database(settings_from(db=db), create=False) as database:
        found = search_comments(database, typed, limit, subject, platform, *period_of(database, since, until))
    out, sought = console(), parse_search(typed)
    for comment in found.comments:
        if json:
            print_json(comment | {"created_at": comment["created_at"] and comment["created_at"].isoformat()})
            continue
        time = f"{comment['created_at']:%Y-%m-%d %H:%M}" if comment["created_at"] else ""
        text = literal(comment["text"])
        for span in sought.spans(comment["text"]) if sought else ():
            text.stylize("bold underline", span.start, span.end)
        out.print(literal(f"{comment['platform']}  {comment['id']}  {time}".rstrip(), "dim"), text, "", sep="\n")
    total = f"Found {found.total:,} comment{'s' * (found.total != 1)}."
    if len(found.comments) < found.total:
        (warn if json else say)(f"{total} --limit {found.total} lists them all.")
    elif not json:
        say(total)


def _requoted(argument: str) -> str:
    """The shell has taken the quotes off a phrase."""
    if len(argument.split()) < 2 or '"' in argument:
        return argument
    return f'-"{argument[1:]}"' if argument.startswith("-") else f'"{argument}"'
