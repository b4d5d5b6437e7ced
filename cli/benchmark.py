"""The command that times threadtone on the user's machine."""

import sys
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import DeviceOption, EncodersOption, ModelOption, settings_from
from .terminal import print_json, print_table, say

if TYPE_CHECKING:
    from ..models.analyzer import Analyzer

commands = typer.Typer()


@commands.command()
def benchmark(
    files: Annotated[list[Path] | None, typer.Argument(help="Comments to time; by default the package's own.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Read only this many rows.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Measure speed, latency, memory and each stage's share of the time. Your database is not touched."""
    from ..models.analyzer import load_analyzer
    from ..pipeline.benchmark import measure, written_comments
    from ..sources.files.reader import read_comments

    settings = settings_from(model=model, device=device, encoders=encoders)

    def load() -> "Analyzer":
        analyzer = load_analyzer(settings.model, device=settings.device, encoders=settings.encoders)
        analyzer.warm_up()
        return analyzer

    items = chain.from_iterable(map(read_comments, files)) if files else list(written_comments())
    timings, peak = measure(islice(items, limit), load), _peak_megabytes()
    if as_json:
        print_json({**asdict(timings), "peak_mb": peak})
        return
    say(f"{timings.comments:,} comments in {timings.seconds:.1f} s: {timings.comments_per_second:,.0f} a second.")
    say(f"One comment with its parent: {timings.latency_ms:.0f} ms. Peak memory: {peak:,} MB.\n")
    print_table(("stage", "% of the time"), list(timings.shares.items()))


def _peak_megabytes() -> int:
    if sys.platform == "win32":
        import psutil

        return round(psutil.Process().memory_info().peak_wset / 1e6)
    import resource

    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
