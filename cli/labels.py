"""`threadtone labels`: people's labels in and out, and how far they agree."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer

from ..core.comments import MAX_LABEL_LENGTH, Unreadable, storable
from ..core.errors import ThreadtoneError
from .options import DbOption, open_database, settings_from
from .terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from ..learning.label_files import Entry
    from ..learning.stance_files import StanceEntry

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_FAULTS_SHOWN: Final = 20

commands = typer.Typer(no_args_is_help=True, help="Import, export and count people's labels.")


class Side(StrEnum):
    train = "train"
    test = "test"


@commands.command()
def status(as_json: JsonOption = False, db: DbOption = None) -> None:
    """Count the labels, and those that are new since the last retraining."""
    from ..learning.material import label_status

    settings = settings_from(db=db)
    with open_database(settings) as database:
        found = label_status(database, settings.retrain_min_new)
    if as_json:
        print_json(asdict(found) | {"judge": bool(settings.judge_url)})
        return
    say(f"{found.labels:,} labels: {found.train:,} for training, {found.test:,} for testing.")
    say(f"{found.random:,} test labels were drawn at random, and the gate needs {settings.gate_min_labels:,}.")
    say(f"{found.new:,} are new since the last retraining, which takes {found.needed:,}.")
    if found.undecided:
        say(f"{found.undecided:,} more comments have blind labels and no decision.")


@commands.command()
def draw(
    size: Annotated[int, typer.Argument(min=0, help="How many are to await an answer.")] = 300, db: DbOption = None
) -> None:
    """Draw comments at random for audits of the most discussed subjects. The gate tests on their answers."""
    from ..learning.drawing import top_up

    with open_database(settings_from(db=db)) as database:
        drawn = top_up(database, size)
    parts = ", ".join(f"{number:,} for {name}" for name, number in drawn.items())
    say(f"{sum(drawn.values()):,} comments drawn{parts and ': '}{parts}.")


@commands.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(help="JSON Lines, or SemEval's JSON if the name ends in .json.")],
    person: Annotated[str, typer.Option(help="Who made the labels that name nobody.")] = "import",
    platform: Annotated[str, typer.Option(help="The platform of comments that name none.")] = "unknown",
    blind: Annotated[bool, typer.Option("--blind", help="Store them as votes of the first round.")] = False,
    sampled: Annotated[
        bool | None,
        typer.Option(
            "--random/--not-random",
            help="Whether the comments were drawn at random. The gate judges only on those that were.",
            show_default="as each line says, or else not",
        ),
    ] = None,
    db: DbOption = None,
) -> None:
    """Store labels, and those of their comments that the database lacks. Safe to repeat."""
    from ..learning.importing import import_labels
    from ..learning.stance_files import StanceEntry, import_stances
    from ..storage.counts.recount import finish_recount

    if not 0 < len(person := storable(person).strip()) <= MAX_LABEL_LENGTH:
        raise ThreadtoneError(f"--person takes a name of 1 to {MAX_LABEL_LENGTH} characters.")
    settings, counts = settings_from(db=db), Counter[str]()

    def refuse(fault: Unreadable) -> None:
        counts["refused"] += 1
        if counts["refused"] <= _FAULTS_SHOWN:
            warn(f"{fault.source}: {fault.reason}")

    stances: list[StanceEntry] = []

    def entries() -> Iterator["Entry"]:
        for path in files:
            for item in _read(path, platform):
                if isinstance(item, Unreadable):
                    refuse(item)
                elif not isinstance(item, StanceEntry):
                    yield replace(item, blind=item.blind or blind)
                elif blind:
                    refuse(Unreadable(f"{path}, comment {item.comment.id}", "stances take no blind round", ""))
                else:
                    stances.append(item)

    with open_database(settings) as database:
        read = list(entries())
        counts.update(import_labels(database, read, person, settings.blind_labels, sampled=sampled))
        outcomes, unknown = import_stances(database, stances, person, sampled=sampled)
        finish_recount(database)
    counts.update(outcomes)
    for comment in unknown:
        refuse(
            Unreadable(
                f"{comment.id} on {comment.platform}", "no such comment; check its platform, or give its text", ""
            )
        )
    stored = counts["new"] + counts["apart"] + counts["outdated"]
    erased = f", {counts['erased']:,} left out because their comments were erased" * bool(counts["erased"])
    say(f"{stored:,} labels stored, {counts['unchanged']:,} unchanged, {counts['refused']:,} refused{erased}.")
    if counts["apart"]:
        warn(f"{counts['apart']:,} have the id of a comment with another text. They are kept apart, as ID~DIGEST.")
    if counts["outdated"]:
        warn(
            f"{counts['outdated']:,} are of another text than their stored comment has. They are kept for training, "
            "as labels of an earlier text. If they are of other comments, import them with another --platform."
        )
    if sampled is None and any(entry.sampled is None for entry in read):
        say("Were these comments drawn at random? If so, repeat this with --random, and the gate will count them.")
    raise typer.Exit(1 if counts["refused"] else 0)


def _read(path: Path, platform: str) -> Iterator["Entry | StanceEntry | Unreadable"]:
    from ..learning.label_files import entry_from, is_semeval, semeval_entries
    from ..learning.stance_files import is_stance_line, stance_entry
    from ..sources.files.jsonl import read_jsonl

    def convert(record: Mapping[str, Any]) -> "Entry | StanceEntry":
        return (stance_entry if is_stance_line(record) else entry_from)(record, platform)

    try:
        if is_semeval(path):
            yield from semeval_entries(path, platform)
        else:
            yield from read_jsonl(path, convert)
    except ThreadtoneError as error:
        yield Unreadable("Not read", str(error), "")
    except RecursionError:
        yield Unreadable("Not read", f"{path} is nested too deeply to be SemEval's JSON.", "")


@commands.command("export")
def export_file(
    file: Annotated[Path, typer.Argument(help="A .jsonl file for all, or .json for SemEval's decided opinions.")],
    split: Annotated[Side | None, typer.Option(help="Only this side.")] = None,
    db: DbOption = None,
) -> None:
    """Write the labels with their comments."""
    from ..learning.label_files import is_semeval, write_labels
    from ..learning.stance_files import stance_records
    from ..storage.labels.stored import decided, load_labels

    if file.suffix.lower() not in (".json", ".jsonl"):
        raise ThreadtoneError(f"Cannot tell the format of {file}. End its name in .jsonl, or in .json for SemEval's.")
    with open_database(settings_from(db=db), create=False) as database:
        labels = [label for label in load_labels(database) if split in (None, label.split)]
        stances = [] if is_semeval(file) else list(stance_records(database, split and split.value))
    labels = decided(labels) if is_semeval(file) else labels
    write_labels(file, labels, stances)
    say(f"{len(labels) + sum(len(line['stances']) for line in stances):,} labels written to {file}.")


@commands.command("agreement")
def show_agreement(as_json: JsonOption = False, db: DbOption = None) -> None:
    """Fleiss' kappa among the blind labels, and TAE against the decisions, for each label."""
    from ..core.agreement import agreement
    from ..storage.labels.stored import load_labels, rounds_of

    with open_database(settings_from(db=db), create=False) as database:
        found = agreement(rounds_of(load_labels(database)))
    if as_json:
        print_json([asdict(each) for each in found])
    elif found:
        rows = [(e.label, e.comments, e.decided, *(v and round(v, 2) for v in (e.kappa, e.tae))) for e in found]
        print_table(("label", "comments", "decided", "kappa", "TAE"), rows)
    else:
        say("No comment has two blind labels yet. Make them on the dashboard's Review page, or import with --blind.")
