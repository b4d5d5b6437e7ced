"""The command that erases comments."""

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.comments import platform_key, storable
from ..core.errors import ThreadtoneError
from ..core.times import moment_from
from .options import DbOption, open_database, settings_from
from .terminal import say, warn

if TYPE_CHECKING:
    from ..storage.erasure.choosing import Selection
    from ..storage.erasure.forgetting import Found

commands = typer.Typer()


@commands.command()
def forget(
    author: Annotated[str | None, typer.Option(help="An account's name or id, or its stored hash.")] = None,
    thread: Annotated[str | None, typer.Option(help="A thread's id, or a comment's with all under it.")] = None,
    older_than: Annotated[str | None, typer.Option(help="An age such as 12h, 30d, 8w or 1y.", metavar="AGE")] = None,
    before: Annotated[str | None, typer.Option(help="A date such as 2026-03-02, in UTC.", metavar="DATE")] = None,
    platform: Annotated[str | None, typer.Option(help="Only on this platform.")] = None,
    labelled: Annotated[
        bool, typer.Option("--include-labelled", help="By age, erase labelled comments and their context too.")
    ] = False,
    keep_totals: Annotated[
        bool | None, typer.Option(help="By age, keep each subject's daily totals, in the view subject_history.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would go, and erase nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    db: DbOption = None,
) -> None:
    """Erase comments for good, by author, thread or age, with their results and unreadable copies."""
    from ..storage.comments.pending import count_pending
    from ..storage.db.database import projects_at
    from ..storage.erasure import choosing, forgetting
    from ..storage.erasure.sqlite_files import clean_files

    selection = choosing.Selection(
        author=_name("--author", author),
        thread=_name("--thread", thread),
        before=_cutoff(older_than, before),
        platform=_name("--platform", platform and platform_key(platform)),
        labelled_too=labelled,
    )
    if keep_totals and not selection.is_by_age_alone:
        raise ThreadtoneError("--keep-totals is only for erasing by age. Leave it out, or --author and --thread.")
    # A name is looked for both as it is and hashed, whichever way the writers stored it.
    settings = settings_from(db=db, author_names=False, keep_totals=keep_totals)
    keeps = settings.keep_totals and selection.is_by_age_alone
    with open_database(settings, create=False) as database:
        if (author or thread) and (others := sorted(projects_at(settings.db).keys() - {database.project})):
            warn(f"The other projects were not searched: {', '.join(others)}. Repeat this with --project for each.")
        if dry_run or (sys.stdin.isatty() and not yes):
            _report("Would erase", selection, found := forgetting.find(database, selection))
            if dry_run:
                return
            if found.comments or found.unreadable:
                typer.confirm("This cannot be undone. Erase them?", abort=True)
        found = forgetting.forget(database, selection, keep_totals=keeps)
        # Also when nothing fits: an earlier run may have had to leave this undone.
        clean_files(database, lambda: warn("Waiting for another program to finish its query of the database."))
        _report("Erased", selection, found)
        if found.comments and keeps:
            say("Their subjects' totals are kept in the view subject_history.")
        if found.comments and (waiting := count_pending(database)):
            say(f"{waiting:,} await analysis, such as replies that lost their context: threadtone analyze --retry")


def _name(flag: str, value: str | None) -> str | None:
    # A script's unset variable must not widen what is erased.
    if value is not None and not value.strip():
        raise ThreadtoneError(f"{flag} is empty. Give it a value, or leave it out.")
    return value and storable(value.strip())


def _cutoff(older_than: str | None, before: str | None) -> datetime | None:
    if older_than is not None and before is not None:
        raise ThreadtoneError("--older-than and --before say the same thing. Give only one.")
    # Whoever writes 6m means months, and would lose all but the last six minutes.
    return moment_from("--older-than", older_than, units="hdwy") or moment_from("--before", before, units="hdwy")


def _report(verb: str, selection: "Selection", found: "Found") -> None:
    where = ", ".join(f"{count:,} on {platform}" for platform, count in found.comments.items())
    total = found.comments.total()
    say(f"{verb} {total:,} comments{where and f' ({where})'} and {len(found.unreadable):,} unreadable rows.")
    if selection.author and not total:
        warn("No comment fits. Letter case counts, and where an export has an account's id, that is the author.")
    elif selection.thread and not total:
        warn("No comment fits. Give the thread's id, as `comment_facts.thread` has it, and not its address.")
    if found.spared:
        say(f"{found.spared:,} are spared, as labelled or as a label's context. --include-labelled erases them too.")
