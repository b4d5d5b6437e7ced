"""The commands of the learning loop that a scheduler runs. Each succeeds when there is nothing to do."""

from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Final

import typer

from ..core.extras import need_extra
from . import audits, labels, registry
from .labels import JsonOption
from .options import DbOption, DeviceOption, EncodersOption, ModelOption, open_database, settings_from
from .registry import BaseOption, print_figures
from .terminal import print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from ..models.training.loop import Report

DRIFTED: Final = 3
_MOST_DAYS: Final = 3_650

commands = typer.Typer()
commands.add_typer(audits.commands)
commands.add_typer(labels.commands, name="labels")
commands.add_typer(registry.commands, name="models")


@commands.command()
def retrain(
    min_new: Annotated[
        int | None, typer.Option(min=0, help="Train only if this many labels are new.", show_default="50")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="The most steps of 32 comments.", show_default="400")] = None,
    as_json: JsonOption = False,
    db: DbOption = None,
    model: BaseOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Continue the current model on your labels, and store the result as a candidate."""
    need_extra("torch", "Retraining")
    from ..learning import retraining

    settings = settings_from(
        db=db, model=model, device=device, encoders=encoders, retrain_min_new=min_new, retrain_steps=steps
    )
    with open_database(settings) as database, progress_bar() as bar:
        task = bar.add_task("Reading the labels", total=None)

        def progress(network: str, now: "Report") -> None:
            bar.update(task, description=network, completed=now.step, total=now.steps)

        result = retraining.retrain(database, settings, progress)
    if as_json:
        print_json(asdict(result))
    else:
        say(result.reason + "\nJudge it with `threadtone evaluate --promote`." * result.trained)


@commands.command()
def evaluate(
    version: Annotated[str | None, typer.Argument(help="The model to judge.", show_default="the candidate")] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Promote it if it passes.")] = False,
    as_json: JsonOption = False,
    db: DbOption = None,
    model: BaseOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Judge the candidate against the current model. With no candidate, score the current model."""
    from ..learning.gate import run_gate

    settings = settings_from(db=db, model=model, device=device, encoders=encoders)
    with open_database(settings) as database, progress_bar() as bar:
        bar.add_task("Scoring", total=None)
        gated = run_gate(database, settings, version, promote=promote)
    verdict, reason = gated.verdict, "Nothing to evaluate: there is no candidate and no test label."
    if as_json:
        nothing = dict[str, object](outcome="nothing", version=None, baseline=None, reason=reason, figures={})
        print_json({name: getattr(verdict, name, nothing[name]) for name in nothing} | {"promoted": gated.promoted})
    elif verdict:
        print_figures(verdict.figures)
        say(f"{verdict.version}: {'promoted' if gated.promoted else verdict.outcome}. {verdict.reason}")
        if gated.promoted:
            say("Workers take it up by themselves. `threadtone reanalyze` brings it to the stored comments.")
    else:
        say(reason)


@commands.command()
def reanalyze(
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many comments.")] = None,
    as_json: JsonOption = False,
    db: DbOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Analyse the stored comments that the current model has not, latest first. Safe to interrupt and to repeat."""
    from ..pipeline.assembly import step_from
    from ..pipeline.batch import Tally
    from ..pipeline.rollout import backfill
    from ..storage.comments.backfill import count_stale
    from ..storage.versions.registry import promoted_versions

    settings, total = settings_from(db=db, model=model, device=device, encoders=encoders), Tally()
    with open_database(settings) as database, progress_bar() as bar:
        promoted, step = promoted_versions(database), step_from(database, settings)
        stale = count_stale(database, step.model.version)
        task = bar.add_task("Analysing", total=min(stale, limit or stale))
        for tally in backfill(step, limit, promoted):
            total += tally
            bar.advance(task, tally.analyzed + tally.failed)
        version, remaining = step.model.version, count_stale(database, step.model.version)
    if as_json:
        print_json({"version": version, "analyzed": total.analyzed, "failed": total.failed, "remaining": remaining})
    else:
        say(f"{total.analyzed:,} analysed by {version}, {total.failed:,} failed, {remaining:,} remain.")
    raise typer.Exit(1 if total.waiting else 0)


@commands.command()
def drift(
    recent_days: Annotated[int, typer.Option(min=1, max=_MOST_DAYS, help="Up to the latest comment.")] = 7,
    reference_days: Annotated[int, typer.Option(min=1, max=_MOST_DAYS, help="Just before the recent ones.")] = 28,
    fail: Annotated[bool, typer.Option("--fail", help=f"Exit with {DRIFTED} if there is drift.")] = False,
    as_json: JsonOption = False,
    db: DbOption = None,
) -> None:
    """Compare recent confidence, rates of opinion and subtext, and audited errors with a reference window."""
    from ..learning.drift import check_drift

    with open_database(settings_from(db=db)) as database:
        found = check_drift(database, timedelta(recent_days), timedelta(reference_days))
    if as_json:
        print_json(
            {"version": found.version or None} | {n: getattr(found, n) for n in ("drifted", "reason", "measures")}
        )
    else:
        shares = ("reference", "recent", "margin")
        if rows := [(each["name"], *(round(100 * each[name], 1) for name in shares)) for each in found.measures]:
            print_table(("measure", *(f"{name} %" for name in shares)), rows)
        say(found.reason)
    raise typer.Exit(DRIFTED if fail and found.drifted else 0)
