"""`threadtone search` and `searches`: find comments by their words, and keep a search under a name."""

from typing import Annotated, Final

import typer

from .options import DbOption, open_database, settings_from
from .period import Since, Until, period_of
from .terminal import console, literal, print_json, print_table, say, warn

commands = typer.Typer()
searches = typer.Typer(help="Keep a search under a name, to chart it and get alerts on it.", no_args_is_help=True)
commands.add_typer(searches, name="searches")

Name = Annotated[str, typer.Argument(help="The saved search's name.")]
Words = Annotated[list[str], typer.Argument(help="""Such as: kettle leak OR drip 'boil*' "water level" -toaster""")]
# So that -word needs no quotes.
_WITH_WORDS: Final = {"ignore_unknown_options": True}


@commands.command(context_settings=_WITH_WORDS)
def search(
    words: Words,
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

    typed = _typed(words)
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


@searches.command(context_settings=_WITH_WORDS)
def save(name: Name, words: Words, db: DbOption = None) -> None:
    """Save a search, in place of any of the same name."""
    from ..answers.searching import search_comments
    from ..answers.wording import plural
    from ..storage.searches import save_search

    _refuse_options([name])
    typed = _typed(words)
    with open_database(settings_from(db=db)) as database:
        new, old = save_search(database, name, typed)
        found = search_comments(database, new.words, 0).total
    replaced = f" Until now it was: {old.words}" if old and old.words != new.words else ""
    say(f"{new.name} is saved, and finds {plural(found, 'comment')}.{replaced}")


@searches.command("list")
def list_searches(
    subject: Annotated[str | None, typer.Option(help="Count their stances on this subject.")] = None,
    since: Since = None,
    until: Until = None,
    db: DbOption = None,
) -> None:
    """List the saved searches, each with its comments and their net sentiment."""
    from ..answers.searching import count_saved
    from ..answers.wording import signed

    with open_database(settings_from(db=db), create=False) as database:
        counts = count_saved(database, subject, *period_of(database, since, until))
    if counts:
        rows = [(*each, n.comments, n.authors, n.positive, n.negative, signed(n.net)) for each, n in counts.items()]
        print_table(("search", "words", "comments", "authors", "positive", "negative", "net"), rows)
    else:
        say("No search is saved. Try: threadtone searches save leaks 'leak* OR drip*'")


@searches.command()
def remove(name: Name, db: DbOption = None) -> None:
    """Forget a saved search. Its comments stay."""
    from ..storage.searches import remove_search

    with open_database(settings_from(db=db), create=False) as database:
        old = remove_search(database, name)
    say(f"{old.name} is removed. It was: {old.words}")


def _refuse_options(words: list[str]) -> None:
    if flag := next((word for word in words if word.startswith("--")), None):
        raise typer.BadParameter(f"There is no option {flag}.")


def _typed(words: list[str]) -> str:
    _refuse_options(words)
    return " ".join(map(_requoted, words)) if len(words) > 1 else words[0]


def _requoted(argument: str) -> str:
    """The shell has taken the quotes off a phrase."""
    if len(argument.split()) < 2 or '"' in argument:
        return argument
    return f'-"{argument[1:]}"' if argument.startswith("-") else f'"{argument}"'
