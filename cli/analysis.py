"""The commands that run the model: `analyze` and `predict`."""

import sys
from collections.abc import Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from ..core.analysis import Passage, public_fields
from ..core.batches import batched, weight
from ..core.comments import Comment, Unreadable
from ..core.errors import ThreadtoneError, UnavailableNetworkError
from .files import Sources, reads_files, reported
from .options import (
    AuthorNamesOption,
    DbOption,
    DeviceOption,
    EncodersOption,
    ModelOption,
    load_model,
    open_database,
    settings_from,
)
from .terminal import print_headed, print_json, progress_bar, say, warn

if TYPE_CHECKING:
    from ..pipeline.batch import BatchStep

_PREDICT_BATCH: Final = 2_048


@reads_files
def analyze(
    sources: Sources,
    retry: Annotated[bool, typer.Option("--retry", help="Try again the comments that the model failed on.")] = False,
    db: DbOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
    author_names: AuthorNamesOption = None,
) -> None:
    """Store comments and analyse them. Safe to interrupt and to repeat."""
    from ..pipeline.assembly import step_from
    from ..storage.comments.lookup import stored_comments
    from ..storage.comments.pending import retry_failed

    if not sources and not retry:
        raise ThreadtoneError("Name a file of comments, or try `threadtone analyze --sample`.")
    settings = settings_from(db=db, model=model, device=device, encoders=encoders, author_names=author_names)
    with open_database(settings) as database:
        step = step_from(database, settings)
        sources.reader.ledger.stored = partial(stored_comments, database)
        all_read = store_all(step, sources)
        if retry:
            retry_failed(database)
        analyze_pending(step)
    raise typer.Exit(0 if all_read else 1)


def store_all(step: "BatchStep", sources: Mapping[str, Iterable[Comment | Unreadable]]) -> bool:
    """Store each named source and print the counts. False if one could not be read at all."""
    from ..pipeline.batch import Tally

    total, refused = Tally(), list[str]()
    with progress_bar() as bar:
        task = bar.add_task("Storing", total=None)
        for name, items in sources.items():
            for tally in step.store(reported(name, items, refused)):
                total += tally
                bar.advance(task, tally.new + tally.changed + tally.unchanged + tally.unreadable)
    say(
        f"{total.new:,} new, {total.changed:,} changed, {total.unchanged:,} unchanged, {total.unreadable:,} unreadable."
    )
    if total.unreadable:
        say('Unreadable rows are kept: threadtone sql "SELECT source, reason FROM unreadable"')
    return not refused


def analyze_pending(step: "BatchStep") -> None:
    """Analyse all that is out of date, and print what is discussed most."""
    from ..answers.counting.rankings import subject_totals
    from ..answers.counting.selection import selecting
    from ..storage.comments.pending import count_pending

    analyzed = waiting = 0
    with progress_bar() as bar:
        task = bar.add_task("Analysing", total=count_pending(step.db))
        for tally in step.catch_up():
            analyzed, waiting = analyzed + tally.analyzed, waiting + tally.waiting
            bar.advance(task, tally.analyzed + tally.failed + tally.waiting)
    say(f"{analyzed:,} analysed.")
    if failed := count_pending(step.db, failed=True):
        warn(f"The model failed on {failed:,}. The view failed_comments says why, and --retry tries them again.")
    with selecting(step.db) as selection:
        rows = [(name, n.comments, n.positive, n.negative) for name, n in subject_totals(selection, 10)]
    print_headed("\nMost discussed:", ("about", "comments", "positive", "negative"), rows)
    if waiting:
        raise ThreadtoneError(f"{waiting:,} stay queued for the next run, since their network cannot be loaded.")


def _weight_of_row(row: Unreadable | tuple[object, Passage]) -> int:
    return weight(row if isinstance(row, Unreadable) else (row[0], row[1].text, row[1].parent, row[1].title))


def predict(
    file: Annotated[Path, typer.Argument(help="JSON Lines of {id, text, parent, title}; - is standard input.")],
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Analyse plain texts and print JSON Lines, with no database."""
    from ..pipeline.isolation import analyze_each
    from ..sources.files.passages import read_passages

    settings = settings_from(model=model, device=device, encoders=encoders)
    analyzer = cache(lambda: load_model(settings))
    complete, causes = True, set[str]()
    for batch in batched(read_passages(file), _PREDICT_BATCH, _weight_of_row):
        problems = [f"{row.source}: {row.reason}" for row in batch if isinstance(row, Unreadable)]
        rows = [row for row in batch if not isinstance(row, Unreadable)]
        outcomes = analyze_each(analyzer(), [passage for _, passage in rows]) if rows else []
        for (id_, _), outcome in zip(rows, outcomes, strict=True):
            if isinstance(outcome, UnavailableNetworkError):
                problems.append(f"{id_} was not analysed, since its network cannot be loaded.")
                causes.add(str(outcome))
            elif isinstance(outcome, Exception):
                problems.append(f"The model failed on {id_}: {outcome!r}")
            else:
                print_json({"id": id_, **public_fields(outcome)})
        sys.stdout.flush()
        for problem in problems:
            warn(problem)
            complete = False
    for cause in sorted(causes):
        warn(cause)
    raise typer.Exit(0 if complete else 1)
